#include "clients/duckdb/sql_text.h"

#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <fmt/format.h>

#include "base/strings.h"
#include "clients/duckdb/geometry.h"
#include "clients/duckdb/types.h"

namespace headrace::duckdb {
namespace {

// The mark in `Column::native` of a column with `ResultColumn::needs_cast`.
struct NeedsCast {
  std::string type;
};

// The columns of DESCRIBE.
enum { kType = 1, kNullable = 2, kKey = 3 };

}  // namespace

SqlSyntax DuckDbSql::syntax() const {
  return {.dollar_quotes = true, .escape_strings = true, .nested_comments = true};
}

std::string DuckDbSql::TextLiteral(std::string_view text) const {
  const size_t nul = text.find('\0');
  if (nul == std::string_view::npos) return Enclose(text, '\'');
  return fmt::format("({} || chr(0) || {})", TextLiteral(text.substr(0, nul)),
                     TextLiteral(text.substr(nul + 1)));
}

std::string DuckDbSql::Literal(std::string_view text, const arrow::DataType& type) const {
  if (type.id() == arrow::Type::BINARY) return fmt::format("unhex({})", TextLiteral(text.substr(2)));
  if (arrow::is_floating(type.id())) return Cast(TextLiteral(text), type);
  return SqlText::Literal(text, type);
}

bool DuckDbSql::Matches(const NamePart& typed, std::string_view name) const {
  return EqualIgnoringCase(typed.text, name);
}

std::string DuckDbSql::IsNoTime(const Column& column) const { return column.expression + " = '-infinity'"; }

std::string DuckDbSql::SelectExpression(const ColumnRead& read) const {
  const Column& column = read.column;
  if (IsGeometry(*column.type) && read.form != Form::kText)
    return fmt::format("ST_AsWKB({})", column.expression);
  if (IsGeometry(*column.type) || IsGeometrySql(column.source_type)) return column.expression;
  if (read.form == Form::kNative) {
    const auto* cast = std::any_cast<NeedsCast>(&column.native);
    return cast != nullptr ? fmt::format("CAST({} AS {})", column.expression, cast->type) : column.expression;
  }
  if (read.form == Form::kBytes && column.type->id() == arrow::Type::BINARY) return column.expression;
  const std::string text = Cast(column.expression, *arrow::utf8());
  return read.form == Form::kText ? text : fmt::format("encode({})", text);
}

std::string Cast(const std::string& value, const arrow::DataType& type) {
  return fmt::format("CAST({} AS {})", value, TypeSql(type));
}

std::vector<Column> DescribeColumns(Connection& connection, const std::string& query,
                                    std::vector<std::string>* primary_key) {
  const std::vector<ResultColumn> results = connection.Describe(query);
  const TextRows described = connection.Execute("DESCRIBE " + query);
  std::vector<Column> columns;
  for (const ResultColumn& result : results) {
    const TextRow& row = described.at(columns.size());
    columns.push_back({.name = result.name,
                       .source_type = *row[kType],
                       .type = result.arrow_type,
                       .expression = Enclose(result.name, '"')});
    if (result.needs_cast)
      columns.back().native =
          NeedsCast{result.type_name.empty() ? TypeSql(*result.arrow_type) : result.type_name};
    if (primary_key == nullptr) continue;
    if (row[kKey] == "PRI") primary_key->push_back(result.name);
    columns.back().not_null = row[kNullable] == "NO";
  }
  return columns;
}

}  // namespace headrace::duckdb
