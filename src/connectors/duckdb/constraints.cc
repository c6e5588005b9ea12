#include "connectors/duckdb/constraints.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "api/generated_column.h"
#include "base/option_names.h"
#include "clients/duckdb/sql_text.h"
#include "connectors/duckdb/schemas.h"
#include "sql/tokenizer.h"

namespace headrace::duckdb {
namespace {

// Values of the table's row in duckdb_tables(). A view has none.
TextRows AskAboutTable(Connection& connection, const std::string& catalog, const TableName& table,
                       std::string_view list) {
  const DuckDbSql sql;
  return connection.Execute(fmt::format(
      "SELECT {} FROM duckdb_tables() WHERE database_name = {} AND lower(schema_name) = lower({}) "
      "AND lower(table_name) = lower({}) AND {}",
      list, sql.TextLiteral(catalog), sql.TextLiteral(table.schema.empty() ? "main" : table.schema),
      sql.TextLiteral(table.name), InTopSchema(connection)));
}

}  // namespace

// Only the table's SQL tells a generated column from one with a default. It has the columns first, in order.
void MarkGeneratedColumns(Connection& connection, const std::string& catalog, const TableName& table,
                          std::vector<Column>& columns) {
  static constexpr std::array<std::string_view, 4> kClause = {"GENERATED", "ALWAYS", "AS", "("};
  const SqlSyntax syntax = DuckDbSql().syntax();
  const TextRows found = AskAboutTable(connection, catalog, table, "sql");
  const std::string create = found.empty() ? "" : found[0].at(0).value_or("");
  const std::vector<std::string_view> outer = TopLevelTokens(create, syntax);
  const auto open = std::ranges::find(outer, "(");
  if (outer.end() - open < 2) return;
  const std::vector<std::string> items = SplitSql({open[0].end(), open[1].begin()}, ',', syntax);
  for (size_t i = 0; i < std::min(items.size(), columns.size()); ++i) {
    const std::vector<std::string_view> tokens = TopLevelTokens(items[i], syntax);
    const auto after = std::ranges::search(tokens, kClause).end();
    if (after == tokens.end()) continue;
    const std::string_view expression(after[-1].end(), after[0].begin());
    columns[i].native = GeneratedColumn{fmt::format("CAST({} AS {})", expression, columns[i].source_type)};
  }
}

bool HasFixedTypes(Connection& connection, const std::string& catalog, const TableName& table) {
  const TextRows found =
      AskAboutTable(connection, catalog, table,
                    "index_count + check_constraint_count > 0 OR contains(sql, 'GENERATED ALWAYS')");
  return !found.empty() && found[0].at(0) == "true";
}

// DuckDB has one code for all constraints.
Error WithConstraintHint(const Error& error) {
  const std::string_view message = error.what();
  const auto says = [&](std::string_view words) { return message.find(words) != std::string_view::npos; };
  if (error.code() != "Constraint" && error.code() != "TransactionContext") return error;
  if (says("is still referenced by a foreign key")) {
    return error.WithHint(
        fmt::format("a row is changed by deleting and inserting it, which DuckDB refuses while another table "
                    "refers to it; make that table anew without its foreign key, or copy into another table "
                    "with {}",
                    OptionName("into")));
  }
  if (!says("uplicate key")) return error;
  return error.WithHint(fmt::format(
      "the table's primary key or unique index allows each value once; replace its rows by that key with {} "
      "and {}, or copy into another table with {}",
      OptionSetting("mode", "merge"), OptionName("key"), OptionName("into")));
}

}  // namespace headrace::duckdb
