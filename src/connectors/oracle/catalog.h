#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "api/connection.h"
#include "api/relation.h"

// What the ALL_ views show, which every user may read.
namespace headrace::oracle {

// The rows of a query in which {} stands for these objects' pairs of owner and name.
TextRows AskAbout(Connection& connection, std::span<const TableName> objects, std::string_view query);
// The owner and the name that stand at `position` of a row.
TableName NameIn(const TextRow& row, size_t position = 0);

// Lists tables without the schemas that come with the server, unless the current one is among them.
std::vector<TableInfo> ListTables(Connection& connection);

// A table, view or synonym. A public synonym has no schema.
std::optional<TableName> FindTable(Connection& connection, std::span<const NamePart> typed);

// What each name leads to in this database: itself, unless it is a synonym.
std::vector<TableName> BehindSynonyms(Connection& connection, std::span<const TableName> tables);

// Each object with itself and all that it reads through synonyms and views.
std::map<TableName, std::set<TableName>> ObjectsBeneath(Connection& connection,
                                                        std::span<const TableName> tables);

// The objects of `ObjectsBeneath`, each once.
std::vector<TableName> AllReached(const std::map<TableName, std::set<TableName>>& beneath);

// Whether one of the tables or views has a column that the server prints into a temporary LOB.
bool HasPrintedColumns(Connection& connection, std::span<const TableName> objects);

// The columns that `SELECT *` passes over, in the order of their names.
std::map<TableName, std::vector<std::string>> InvisibleColumns(Connection& connection,
                                                               std::span<const TableName> tables);

// Gives each table's relation its key, its NOT NULL and its size. Returns the tables that have physical
// ROWIDs.
std::set<TableName> AddTableFacts(Connection& connection, std::span<const TableName> tables,
                                  std::span<Relation> relations);

// Whether one of the tables was made or altered in the last seconds.
bool ChangedJustNow(Connection& connection, std::span<const TableName> tables);

}  // namespace headrace::oracle
