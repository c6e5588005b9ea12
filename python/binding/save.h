#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/warehouse.h"

namespace headrace::python {

// Snowpark's modes.
enum class SaveMode { kErrorIfExists, kAppend, kOverwrite, kTruncate, kIgnore };

struct SaveRequest {
  std::string query;
  std::string table;  // As the user typed it.
  SaveMode mode = SaveMode::kErrorIfExists;
  bool by_name = false;  // Whether an append matches columns by name rather than by position.
  // With kOverwrite, a table that exists stays, and loses only the rows that meet this. May be empty.
  std::string overwrite_condition;
  std::string comment;  // The comment of a table that is made.
  bool must_exist = false;
  // A table that holds just the rows of the query, and that may itself become the saved one.
  std::optional<TableName> adoptable;
  std::string schema;  // The schema of a `table` that names none. Empty for the default.

  // Whether a table that exists keeps its definition, and what then becomes of its rows.
  bool KeepsTable() const;
  Operation OperationOnRows() const;
};

TableName TargetOf(const Warehouse& warehouse, const SaveRequest& request);
// False if the save is to do nothing. Throws if the request needs the table to be missing, or to exist.
bool IsToBeSaved(const SaveRequest& request, const TableName& table, bool exists);
// The place among a table's columns of each given one.
std::vector<size_t> MatchColumns(const std::vector<std::string>& given, const std::vector<std::string>& held,
                                 const SaveRequest& request);

// Commits the rows of a query. A table that stays keeps its column types, and refuses what they would
// change. Returns its name if it is the adoptable one, renamed.
std::optional<TableName> SaveAsTable(Warehouse& warehouse, WarehouseConnection& connection,
                                     const SaveRequest& request, const SessionOptions& options);

// The parts of a table's name, from the user's spelling to the warehouse's.
std::vector<std::string> StoredParts(const Warehouse& warehouse, const std::string& typed);

}  // namespace headrace::python
