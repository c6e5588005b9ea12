#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "api/connector.h"
#include "pipeline/language/value.h"

namespace headrace::pipeline {

struct ActionContext;

struct SqlScript {
  std::string location;
  std::string file;  // As `WarehouseFile` gives it.
  std::string text;
  // In an operational database: the table, if any, that the rows of the first statement replace.
  std::string replaced_table;
  bool may_have_several = false;
  bool keeps_row = false;
  bool may_write = false;  // See `ScriptEngine::AllowWrites`.
  std::string variable;    // A session variable that is set first. Empty for none.
  std::string variable_value;
  SessionOptions session;
};

struct SqlResult {
  // The first row of the last query, by column. A number that a double would change is text.
  Json first_row = Json::object();
  // The server's ids of the queries, or else of the first statement. Not every server has them.
  std::vector<std::string> query_ids;
  std::optional<int64_t> rows;  // Rows that the last statement gave or changed, if it says.
  std::string warning;
};

// Runs the statements in order, up to the first failure, in a session of their own.
SqlResult RunSqlScript(const SqlScript& script, const Connectors& connectors, const ActionContext& job);

// Throws kUsage for none, or for too many.
void CheckStatementCount(size_t count, bool may_have_several);

}  // namespace headrace::pipeline
