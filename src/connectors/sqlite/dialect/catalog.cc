#include "connectors/sqlite/dialect/catalog.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "api/provenance.h"
#include "base/digest.h"
#include "base/error.h"
#include "base/strings.h"
#include "connectors/sqlite/dialect/columns.h"
#include "source/unless_refused.h"

namespace headrace::sqlite {
namespace {

constexpr int64_t kBytesPerValue = 10;

// The columns of PRAGMA table_xinfo.
enum { kName = 1, kType = 2, kNotNull = 3, kKeyPosition = 5, kHidden = 6 };

std::string Database(const TableName& table) { return Enclose(DatabaseOf(table), '"'); }
std::string From(const TableName& table) { return Database(table) + "." + Enclose(table.name, '"'); }

TableName NameIn(const std::string& database, const std::string& name) {
  return {.schema = database == "main" ? "" : database, .name = name};
}

TextRows ColumnsOf(Connection& connection, const TableName& table) {
  return connection.Execute(
      fmt::format("PRAGMA {}.table_xinfo({})", Database(table), Enclose(table.name, '\'')));
}

RowidTable RowidOfOrdinaryTable(Connection& connection, const TableName& table) {
  RowidTable result{.from = From(table)};
  // Only a WITHOUT ROWID table is also an index.
  const std::string as_index =
      fmt::format("PRAGMA {}.index_info({})", Database(table), Enclose(table.name, '\''));
  if (!connection.Execute(as_index).empty()) return result;
  const TextRows columns = ColumnsOf(connection, table);
  for (const std::string_view name : {"rowid", "_rowid_", "oid"}) {
    if (std::ranges::none_of(columns,
                             [&](const TextRow& row) { return EqualIgnoringCase(*row[kName], name); })) {
      result.rowid = name;
      break;
    }
  }
  return result;
}

}  // namespace

std::vector<std::string> ListDatabases(Connection& connection) {
  std::vector<std::string> names;
  for (const TextRow& row : connection.Execute("PRAGMA database_list")) {
    names.insert(row[1] == "temp" ? names.begin() : names.end(), *row[1]);
  }
  return names;
}

std::vector<TableInfo> ListTables(Connection& connection, SchemaTable& schema) {
  std::set<TableName> shadows;  // Where virtual tables keep their data.
  for (const TextRow& row : connection.Execute("PRAGMA table_list")) {
    if (row[2] == "shadow") shadows.insert(NameIn(*row[0], *row[1]));
  }
  std::vector<TableInfo> tables;
  for (const std::string& database : ListDatabases(connection)) {
    const auto first = std::ssize(tables);
    for (const auto& [lower_name, entry] : schema.Entries(connection, database)) {
      TableInfo table{.name = NameIn(database, entry.name), .kind = entry.kind};
      if (lower_name.starts_with("sqlite_") || shadows.contains(table.name)) continue;
      if (table.kind == "table") {
        // A damaged table fails when it is read, and must not hide the others.
        const auto estimate = [&] {
          return EstimateRows(connection, RowidOfOrdinaryTable(connection, table.name));
        };
        table.estimated_rows = UnlessRefused(estimate).value_or(std::nullopt);
        // A dropped table's root page goes to the next new one, so only the columns tell tables apart.
        table.identity = HexDigest(TextOfRows(ColumnsOf(connection, table.name)));
      }
      tables.push_back(std::move(table));
    }
    std::ranges::sort(tables.begin() + first, tables.end(), {}, &TableInfo::name);
  }
  return tables;
}

std::optional<TableName> FindTable(Connection& connection, SchemaTable& schema,
                                   std::span<const NamePart> typed) {
  if (typed.empty() || typed.size() > 2) return std::nullopt;
  for (const std::string& database : ListDatabases(connection)) {
    if (typed.size() == 2 && !EqualIgnoringCase(typed.front().text, database)) continue;
    if (const auto entry = schema.Find(connection, NameIn(database, typed.back().text)))
      return NameIn(database, entry->name);
  }
  return std::nullopt;
}

RowidTable FindRowid(Connection& connection, SchemaTable& schema, const TableName& table) {
  if (schema.Get(connection, table).kind != "table") return {.from = From(table)};
  return RowidOfOrdinaryTable(connection, table);
}

Relation DescribeTable(Connection& connection, SchemaTable& schema, const TableName& table) {
  const std::string kind = schema.Get(connection, table).kind;
  Relation relation{.from = From(table)};
  std::map<int64_t, std::string> key;
  for (const TextRow& row : ColumnsOf(connection, table)) {
    if (row[kHidden] == "1") continue;  // An argument of a virtual table. Generated columns are 2 and 3.
    const std::string& name = *row[kName];
    relation.columns.push_back({.name = name,
                                .source_type = row[kType].value_or(""),
                                .expression = Enclose(name, '"'),
                                .not_null = kind == "table" && row[kNotNull] == "1"});
    if (row[kKeyPosition] != "0") key[*ToInteger(*row[kKeyPosition])] = name;
  }
  for (auto& [position, name] : key) relation.primary_key.push_back(std::move(name));
  AssignTypes(connection, relation.from, kind == "view", relation.columns);
  if (kind == "table") {
    relation.estimated_rows = EstimateRows(connection, RowidOfOrdinaryTable(connection, table));
    relation.estimated_bytes =
        relation.estimated_rows.value_or(0) * std::ssize(relation.columns) * kBytesPerValue;
  }
  return relation;
}

std::vector<StoredColumn> StoredColumns(Connection& connection, const TableName& table) {
  // Any other primary key than the rowid has an index.
  const bool key_is_rowid = std::ranges::none_of(
      connection.Execute(fmt::format("PRAGMA {}.index_list({})", Database(table), Enclose(table.name, '\''))),
      [](const TextRow& index) { return index.at(3) == "pk"; });
  std::vector<StoredColumn> columns;
  for (const TextRow& row : ColumnsOf(connection, table)) {
    if (row[kHidden] != "0") return {};
    columns.push_back({.name = *row[kName],
                       .position = columns.size(),
                       .is_rowid = key_is_rowid && row[kKeyPosition] != "0",
                       .real_affinity = HasRealAffinity(row[kType].value_or(""))});
  }
  return columns;
}

std::vector<std::string> DeclaredTypes(Connection& connection, const std::string& query) {
  // A view is the only way to ask in SQL, and not every client reports declared types.
  const TableName view{.schema = "temp", .name = "headrace_" + RandomId()};
  try {
    connection.Execute(fmt::format("CREATE VIEW {} AS {}", From(view), query));
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kSource) throw;
    return {};  // The view was refused, as under PRAGMA query_only.
  }
  std::vector<std::string> types;
  for (const TextRow& row : ColumnsOf(connection, view)) types.push_back(row[kType].value_or(""));
  connection.Execute("DROP VIEW " + From(view));
  return types;
}

}  // namespace headrace::sqlite
