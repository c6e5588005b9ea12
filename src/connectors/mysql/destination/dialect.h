#pragma once

#include "connectors/mysql/destination/server.h"
#include "connectors/mysql/dialect/sql_text.h"
#include "database/catalog.h"
#include "database/dialect.h"

namespace headrace::mysql {

// The SQL of a `WritingSession`. Its arguments outlive it.
class WritingDialect final : public database::DatabaseDialect, public MySqlText {
 public:
  WritingDialect(const Server& server, ColumnTypes& types, const database::Catalog& catalog)
      : server_(server), types_(types), catalog_(catalog) {}

  ColumnTypes& types() const override { return types_; }

  SqlSyntax syntax() const override { return Facts().syntax(); }
  std::string Literal(std::string_view text, const arrow::DataType& type) const override;
  std::string SelectExpression(const ColumnRead& read) const override;
  Column ColumnToScan(const ColumnType& type) const override;

  std::vector<TableInfo> ListTables(Connection& connection) override;
  std::optional<TableName> FindTable(Connection& connection, std::span<const NamePart> typed) override;
  std::vector<Column> DescribeQuery(Connection& connection, const std::string& query) override;
  Snapshot BeginSnapshot(Connection& connection, std::span<const Selection> selections,
                         const SessionOptions& options) override;
  std::optional<std::vector<Column>> FindColumns(Connection& connection,
                                                 const TableName& table) const override;
  TableName Canonical(const TableName& table) const override;

  std::string ExactCompareExpr(const std::string& value, const arrow::DataType& type) const override;
  std::string NotDistinct(const std::string& a, const std::string& b) const override {
    // MariaDB would make a bare <=> part of a hash join's key, where a NULL decimal finds no other.
    return server_.mariadb ? "((" + a + " <=> " + b + ") IS TRUE)" : a + " <=> " + b;
  }
  std::string Descending(const std::string& value) const override { return value + " DESC"; }
  std::string AsText(const std::string& value) const override;
  std::string CharacterCount(const std::string& text) const override { return "CHAR_LENGTH(" + text + ")"; }

  std::string AnyDiffers(std::span<const database::DeclaredValue> values,
                         std::span<const std::string> others) const override;
  std::string RowHash(std::span<const database::DeclaredValue> values) const override;
  std::string SameKeyValue(const database::DeclaredValue& value, const std::string& other) const override;
  std::string Widened(const database::DeclaredValue& value, const ColumnType& wider) const override;

  std::string UpdateSql(const database::RowFilter& rows,
                        std::span<const database::Assignment> assignments) const override;
  std::string DeleteSql(const database::RowFilter& rows) const override;
  std::string InsertSql(const std::string& table, const std::string& columns,
                        const std::string& query) const override;

 private:
  ServerFacts Facts() const;
  // A condition, never NULL, that two values are the same in every way.
  std::string Same(const database::DeclaredValue& value, const std::string& other) const;

  const Server& server_;
  ColumnTypes& types_;
  const database::Catalog& catalog_;
};

}  // namespace headrace::mysql
