#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "api/connection.h"
#include "api/sql_text.h"

// What any source needs whose SQL DuckDB runs, whether its tables are a database's or files.
namespace headrace::duckdb {

// How DuckDB spells SQL, but for the names of tables, which depend on the catalog.
class DuckDbSql : public virtual SqlText {
 public:
  SqlSyntax syntax() const override;
  std::string TextLiteral(std::string_view text) const override;
  std::string Literal(std::string_view text, const arrow::DataType& type) const override;
  bool Matches(const NamePart& typed, std::string_view name) const override;
  std::string IsNoTime(const Column& column) const override;
  std::string SelectExpression(const ColumnRead& read) const override;
};

std::string Cast(const std::string& value, const arrow::DataType& type);

// The columns of a query, as `DuckDbSql` expects them. With `primary_key`, the query reads one table: its
// key is added there, and its columns get their `not_null`.
std::vector<Column> DescribeColumns(Connection& connection, const std::string& query,
                                    std::vector<std::string>* primary_key = nullptr);

}  // namespace headrace::duckdb
