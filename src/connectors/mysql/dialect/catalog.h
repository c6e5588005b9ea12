#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "api/connection.h"
#include "connectors/mysql/dialect/session.h"

namespace headrace::mysql {

struct TableFacts {
  bool is_view = false;
  std::string engine;
  std::optional<int64_t> rows;
  int64_t bytes = 0;

  bool has_snapshots() const { return engine == "InnoDB"; }
};

// The rows of a view of information_schema about these tables: their schema and name, and then `list`. The
// catalog may compare names in any case, so the caller matches rows with their tables again.
TextRows AskAbout(Connection& connection, std::span<const TableName> tables, std::string_view list,
                  std::string_view view, std::string_view rest = "");

// The tables of the session's database, or without one, of all databases but the system's. Headrace's own
// are left out.
std::vector<TableInfo> ListTables(Connection& connection, const ServerFacts& server);

std::optional<TableName> FindTable(Connection& connection, const ServerFacts& server,
                                   std::span<const NamePart> typed);

// The catalog's facts about these tables. Temporary tables are left out.
std::map<TableName, TableFacts> AskTableFacts(Connection& connection, std::span<const TableName> tables);

// Describes tables with their `from`, columns and primary keys. Invisible columns are included; those that
// the user has no privilege on are not.
std::vector<Relation> DescribeTables(Connection& connection, std::span<const TableName> tables);

std::vector<Column> DescribeQuery(Connection& connection, const std::string& query);

}  // namespace headrace::mysql
