#include "connectors/mysql/destination/dialect.h"

#include <arrow/type.h>
#include <fmt/format.h>

#include "base/strings.h"
#include "connectors/mysql/destination/types/declared_type.h"
#include "connectors/mysql/dialect/catalog.h"

namespace headrace::mysql {
namespace {

using database::DeclaredValue;

// CAST would give NULL for a value that is longer than max_allowed_packet.
std::string Bytes(const std::string& value) { return fmt::format("CONVERT({} USING binary)", value); }

// A text without commas that only this value has, or NULL. No long value is joined with others, since the
// result could be longer than max_allowed_packet.
std::string HashedText(const DeclaredValue& value) {
  const TypeSpec& type = SpecOf(*value.type);
  if (type.Is({Kind::kText, Kind::kBlob, Kind::kJson, Kind::kGeometry, Kind::kVector}))
    return fmt::format("SHA2({}, 256)", Bytes(value.sql));
  if (type.has_characters() || type.Is({Kind::kBinary, Kind::kVarbinary}))
    return fmt::format("HEX({})", value.sql);
  // A number's text is cut short, but a point has all its bits.
  if (type.kind == Kind::kFloat) return fmt::format("HEX(POINT({}, 0))", value.sql);
  const bool is_padded = type.zerofill || type.Is({Kind::kBit, Kind::kYear});
  return fmt::format("CONCAT({}{})", value.sql, is_padded ? " + 0" : "");
}

std::string Tables(const database::RowFilter& rows) {
  return rows.joined.empty()
             ? rows.table + " AS old"
             : fmt::format("{} AS old JOIN {} ON {}", rows.table, rows.joined, rows.condition);
}

std::string Where(const database::RowFilter& rows) {
  return rows.joined.empty() && !rows.condition.empty() ? " WHERE " + rows.condition : "";
}

}  // namespace

ServerFacts WritingDialect::Facts() const {
  return {.mariadb = server_.mariadb,
          .database = server_.database,
          .folds_table_names = server_.folds_table_names};
}

std::string WritingDialect::Literal(std::string_view text, const arrow::DataType& type) const {
  if (type.id() == arrow::Type::BOOL) return text == "true" ? "1" : "0";
  if (type.id() == arrow::Type::BINARY && text.starts_with("\\x")) return "X" + Enclose(text.substr(2), '\'');
  return MySqlText::Literal(text, type);
}

std::string WritingDialect::SelectExpression(const ColumnRead& read) const {
  return mysql::SelectExpression(read, ValueFormat::kBinary, server_.mariadb);
}

Column WritingDialect::ColumnToScan(const ColumnType& type) const { return SourceColumnOf(SpecOf(type)); }

std::vector<TableInfo> WritingDialect::ListTables(Connection& connection) {
  return mysql::ListTables(connection, Facts());
}

std::optional<TableName> WritingDialect::FindTable(Connection& connection, std::span<const NamePart> typed) {
  return mysql::FindTable(connection, Facts(), typed);
}

std::vector<Column> WritingDialect::DescribeQuery(Connection& connection, const std::string& query) {
  return mysql::DescribeQuery(connection, query);
}

Snapshot WritingDialect::BeginSnapshot(Connection& /*connection*/, std::span<const Selection> /*selections*/,
                                       const SessionOptions& /*options*/) {
  throw Error(ErrorKind::kInternal, "a destination's session is not a source");
}

std::optional<std::vector<Column>> WritingDialect::FindColumns(Connection& connection,
                                                               const TableName& table) const {
  const std::optional<database::LiveTable> live = catalog_.Describe(connection, Canonical(table));
  return live ? std::optional(database::ColumnsOf(*live)) : std::nullopt;
}

TableName WritingDialect::Canonical(const TableName& table) const {
  const std::string& schema = table.schema.empty() ? server_.database : table.schema;
  return server_.folds_table_names ? TableName{Lower(schema), Lower(table.name)}
                                   : TableName{schema, table.name};
}

std::string WritingDialect::ExactCompareExpr(const std::string& value, const arrow::DataType& type) const {
  return StorageOf(type).id() == arrow::Type::STRING ? AsText(value) : value;
}

std::string WritingDialect::AsText(const std::string& value) const {
  return fmt::format("(CONVERT({} USING utf8mb4) COLLATE {})", value, server_.exact_collation());
}

std::string WritingDialect::Same(const DeclaredValue& value, const std::string& other) const {
  const TypeSpec& type = SpecOf(*value.type);
  const bool is_loose = type.Is({Kind::kJson, Kind::kGeometry, Kind::kVector}) ||
                        (type.has_characters() && type.collation != server_.exact_collation());
  if (is_loose) return NotDistinct(Bytes(value.sql), Bytes(other));
  // The angle tells 0 from -0.
  if (type.kind == Kind::kFloat && !server_.mariadb)
    return fmt::format("{0} <=> {1} AND (NOT {0} <=> 0 OR ATAN2({0}, -1) = ATAN2({1}, -1))", value.sql,
                       other);
  return NotDistinct(value.sql, other);
}

std::string WritingDialect::AnyDiffers(std::span<const DeclaredValue> values,
                                       std::span<const std::string> others) const {
  std::vector<std::string> same;
  for (size_t i = 0; i < values.size(); ++i) same.push_back(Same(values[i], others[i]));
  return same.empty() ? "FALSE" : fmt::format("(NOT ({}))", Join(same, " AND "));
}

std::string WritingDialect::RowHash(std::span<const DeclaredValue> values) const {
  std::vector<std::string> texts = {"''"};
  for (const DeclaredValue& value : values)
    texts.push_back(fmt::format("IFNULL({}, 'N')", HashedText(value)));
  return fmt::format("UNHEX(SHA2(CONCAT_WS(',', {}), 256))", Join(texts, ", "));
}

std::string WritingDialect::SameKeyValue(const DeclaredValue& value, const std::string& other) const {
  const std::string exact = Same(value, other);
  const std::string equal = fmt::format("{} = {}", value.sql, other);
  return exact == NotDistinct(value.sql, other) ? equal : fmt::format("({} AND {})", equal, exact);
}

std::string WritingDialect::Widened(const DeclaredValue& value, const ColumnType& wider) const {
  const TypeSpec& type = SpecOf(wider);
  if (type.has_characters()) {
    return fmt::format("(CONVERT({} USING {}) COLLATE {})", value.sql, type.character_set(), type.collation);
  }
  switch (type.kind) {
    case Kind::kInteger: return fmt::format("({} + 0)", value.sql);
    case Kind::kDecimal:
      return fmt::format("CAST({} AS DECIMAL({},{}))", value.sql, type.size, type.scale.value_or(0));
    case Kind::kFloat: return fmt::format("({} * 1e0)", value.sql);
    case Kind::kDateTime:
    case Kind::kTimestamp: return fmt::format("CAST({} AS DATETIME({}))", value.sql, type.size);
    case Kind::kTime: return fmt::format("CAST({} AS TIME({}))", value.sql, type.size);
    default: return value.sql;
  }
}

std::string WritingDialect::UpdateSql(const database::RowFilter& rows,
                                      std::span<const database::Assignment> assignments) const {
  std::vector<std::string> list;
  for (const auto& [column, value] : assignments) list.push_back(fmt::format("old.{} = {}", column, value));
  return fmt::format("UPDATE {} SET {}{}", Tables(rows), Join(list, ", "), Where(rows));
}

std::string WritingDialect::DeleteSql(const database::RowFilter& rows) const {
  return fmt::format("DELETE old FROM {}{}", Tables(rows), Where(rows));
}

std::string WritingDialect::InsertSql(const std::string& table, const std::string& columns,
                                      const std::string& query) const {
  return fmt::format("INSERT INTO {} ({}) {}", table, columns, query);
}

}  // namespace headrace::mysql
