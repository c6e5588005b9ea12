#include "connectors/mysql/dialect/catalog.h"

#include <fmt/format.h>

#include <algorithm>

#include "api/scratch_space.h"
#include "api/warehouse_dialect.h"
#include "base/strings.h"
#include "connectors/mysql/errors.h"

namespace headrace::mysql {
namespace {

constexpr size_t kLongestName = 64;
// Statistics can lag behind a load, in pages more than in rows. InnoDB spends about this on the least row.
constexpr int64_t kLeastRowBytes = 24;

TableName NameIn(const TextRow& row) { return {row.at(0).value_or(""), row.at(1).value_or("")}; }

// Vitess answers a question about a keyspace with the name of a shard's database.
TextRows InSchema(const std::string& schema, TextRows rows) {
  const std::string of_shard = "vt_" + schema;
  for (TextRow& row : rows) {
    if (!schema.empty() && row.at(0) == of_shard) row[0] = schema;
  }
  return rows;
}

bool IsView(const std::optional<std::string>& table_type) {
  return table_type.value_or("").ends_with("VIEW");
}

bool IsOwnTable(std::string_view name) {
  return name == kLedgerBesideTables || name.starts_with(kStagingPrefix) || IsScratchName(name);
}

// The catalog lists neither temporary tables nor those that the user may not read. For the latter, the
// server's refusal says more than that the table was not found.
bool IsTemporary(Connection& connection, const TableName& table) {
  try {
    connection.Execute(fmt::format("SELECT 1 FROM {} LIMIT 0", QuoteTable(table)));
    return true;
  } catch (const Error& error) {
    if (!IsRefusal(error) || error.code() == code::kNoTablePrivilege) throw;
    return false;
  }
}

}  // namespace

TextRows AskAbout(Connection& connection, std::span<const TableName> tables, std::string_view list,
                  std::string_view view, std::string_view rest) {
  std::map<std::string, std::vector<std::string>> by_schema;
  for (const TableName& table : tables) by_schema[table.schema].push_back(QuoteText(table.name));
  TextRows rows;
  for (const auto& [schema, names] : by_schema) {
    std::ranges::move(InSchema(schema, connection.Execute(fmt::format(
                                           "SELECT TABLE_SCHEMA, TABLE_NAME, {} FROM information_schema.{} "
                                           "WHERE TABLE_SCHEMA = {} AND TABLE_NAME IN ({}) {}",
                                           list, view, QuoteText(schema), Join(names, ", "), rest))),
                      std::back_inserter(rows));
  }
  return rows;
}

std::vector<TableInfo> ListTables(Connection& connection, const ServerFacts& server) {
  const std::string schemas = server.database.empty()
                                  ? "NOT IN ('information_schema', 'mysql', 'performance_schema', 'sys')"
                                  : "= " + QuoteText(server.database);
  std::vector<TableInfo> tables;
  for (const TextRow& row :
       InSchema(server.database,
                connection.Execute(fmt::format(
                    "SELECT TABLE_SCHEMA, TABLE_NAME, TABLE_TYPE, TABLE_ROWS FROM information_schema.TABLES "
                    "WHERE TABLE_SCHEMA {} AND TABLE_TYPE <> 'SEQUENCE' ORDER BY 1, 2",
                    schemas)))) {
    if (IsOwnTable(NameIn(row).name)) continue;
    const bool is_view = IsView(row.at(2));
    tables.push_back({.name = NameIn(row),
                      .kind = is_view ? "view" : "table",
                      .estimated_rows = is_view ? std::nullopt : IntegerIn(row.at(3))});
  }
  return tables;
}

std::optional<TableName> FindTable(Connection& connection, const ServerFacts& server,
                                   std::span<const NamePart> typed) {
  if (typed.empty() || typed.size() > 2) return std::nullopt;
  const TableName wanted{typed.size() == 2 ? Unquoted(typed[0], '`', '`').text : server.database,
                         Unquoted(typed.back(), '`', '`').text};
  if (wanted.schema.empty()) throw StatementError(1046, "no database is selected");
  for (const TextRow& row : AskAbout(connection, {&wanted, 1}, "1", "TABLES")) {
    if (NameIn(row) == wanted || server.folds_table_names) return NameIn(row);
  }
  return IsTemporary(connection, wanted) ? std::optional(wanted) : std::nullopt;
}

std::map<TableName, TableFacts> AskTableFacts(Connection& connection, std::span<const TableName> tables) {
  std::map<TableName, TableFacts> all;
  for (const TextRow& row :
       AskAbout(connection, tables, "TABLE_TYPE, ENGINE, TABLE_ROWS, DATA_LENGTH", "TABLES")) {
    TableFacts& facts = all[NameIn(row)] = {.is_view = IsView(row.at(2)), .engine = row.at(3).value_or("")};
    if (facts.is_view) continue;
    facts.rows = IntegerIn(row.at(4));
    facts.bytes = std::max(IntegerOrZero(row.at(5)), facts.rows.value_or(0) * kLeastRowBytes);
  }
  return all;
}

std::vector<Relation> DescribeTables(Connection& connection, std::span<const TableName> tables) {
  std::map<TableName, Relation> listed;
  for (const TextRow& row : AskAbout(
           connection, tables, "COLUMN_NAME, COLUMN_TYPE, CHARACTER_SET_NAME, COLLATION_NAME, IS_NULLABLE",
           "COLUMNS", "ORDER BY ORDINAL_POSITION")) {
    Column& column = listed[NameIn(row)].columns.emplace_back(
        ColumnOf(row.at(2).value_or(""), row.at(3).value_or(""), row.at(4).value_or("")));
    column.native =
        NativeType{.family = FamilyOf(column), .is_declared = true, .collation = row.at(5).value_or("")};
    column.not_null = row.at(6) == "NO";
  }
  for (const TextRow& row : AskAbout(connection, tables, "COLUMN_NAME", "STATISTICS",
                                     "AND INDEX_NAME = 'PRIMARY' ORDER BY SEQ_IN_INDEX")) {
    listed[NameIn(row)].primary_key.push_back(row.at(2).value_or(""));
  }
  std::vector<Relation> relations;
  for (const TableName& table : tables) {
    Relation& relation = relations.emplace_back(listed[table]);
    relation.from = QuoteTable(table);
    if (relation.columns.empty())
      relation.columns = DescribeQuery(connection, "SELECT * FROM " + relation.from);
    for (Column& column : relation.columns) column.expression = QuoteName(column.name);
  }
  return relations;
}

std::vector<Column> DescribeQuery(Connection& connection, const std::string& query) {
  std::vector<Column> columns;
  for (ResultColumn& result : connection.Describe(query)) {
    // An expression without an alias is named by its own text, which need not be a possible name.
    const auto starts_character = [](char byte) { return (byte & 0xC0) != 0x80; };
    const auto length = static_cast<size_t>(std::ranges::count_if(result.name, starts_character));
    if (length > kLongestName || result.name.ends_with(' ')) result.name.clear();
    columns.push_back(ColumnOf(std::move(result.name), result.type_name, CharacterSetOf(result.collation)));
  }
  return columns;
}

}  // namespace headrace::mysql
