#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "api/connection.h"
#include "api/sql_text.h"
#include "connectors/postgres/dialect/server.h"

namespace headrace::postgres {

// Every table and view outside the system's own schemas, but for Headrace's own. What an extension keeps for
// itself has a kind that no pattern matches.
std::vector<TableInfo> ListTables(Connection& connection, const ServerFacts& server);

// Resolves typed names. The first is looked up alone, and a second fetches all the names there are, so that
// neither a huge catalog nor a long list of tables is slow.
class TableFinder {
 public:
  std::optional<TableName> Find(const SqlText& dialect, Connection& connection,
                                std::span<const NamePart> typed);

 private:
  struct Entry {
    std::string schema;
    bool visible;  // On the search path, and not hidden by another of its name.
    bool temporary;
  };

  void Load(Connection& connection, const std::string& condition);

  int loads_ = 0;
  std::string database_;
  std::multimap<std::string, Entry> tables_;
};

}  // namespace headrace::postgres
