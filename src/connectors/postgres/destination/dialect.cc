#include "connectors/postgres/destination/dialect.h"

#include <arrow/type.h>
#include <fmt/format.h>

#include "base/strings.h"
#include "connectors/postgres/destination/live_table.h"
#include "connectors/postgres/dialect/sql_text.h"
#include "connectors/postgres/dialect/table_list.h"
#include "values/number_types.h"

namespace headrace::postgres {
namespace {

using database::DeclaredValue;
using database::RowFilter;

std::string RowOf(std::span<const DeclaredValue> values) {
  std::vector<std::string> parts;
  for (const DeclaredValue& value : values) parts.push_back(value.sql);
  return fmt::format("ROW({})", Join(parts, ", "));
}

std::string ExactText(const std::string& value) {
  return fmt::format(R"(({}) COLLATE "C")", OutputText(value));
}

std::string Filtered(const RowFilter& rows, std::string_view keyword) {
  std::string sql = rows.joined.empty() ? "" : fmt::format(" {} {}", keyword, rows.joined);
  return rows.condition.empty() ? sql : fmt::format("{} WHERE {}", sql, rows.condition);
}

class DestinationDialect final : public database::DatabaseDialect, public PostgresSqlText {
 public:
  DestinationDialect(const DestinationFacts& server, PostgresTypes& types) : server_(server), types_(types) {}

  std::vector<TableInfo> ListTables(Connection& connection) override {
    return postgres::ListTables(connection, server_);
  }

  std::optional<TableName> FindTable(Connection& connection, std::span<const NamePart> typed) override {
    return TableFinder().Find(*this, connection, typed);
  }

  Snapshot BeginSnapshot(Connection& /*connection*/, std::span<const Selection> /*selections*/,
                         const SessionOptions& /*options*/) override {
    throw Error(ErrorKind::kInternal, "a destination's sessions take no snapshot");
  }

  std::optional<std::vector<Column>> FindColumns(Connection& connection,
                                                 const TableName& table) const override {
    const std::optional<database::LiveTable> live =
        DescribeLiveTable(connection, Canonical(table), server_, types_);
    return live ? std::optional(database::ColumnsOf(*live)) : std::nullopt;
  }

  TableName Canonical(const TableName& table) const override {
    if (!table.schema.empty()) return table;
    const auto found = server_.schemas_on_path.find(table.name);
    return {found == server_.schemas_on_path.end() ? server_.default_schema : found->second, table.name};
  }

  std::string RenameSql(const std::string& from, const TableName& table) const override {
    return fmt::format("ALTER TABLE {} RENAME TO {}", from, postgres::Quote(table.name));
  }

  std::string ExactCompareExpr(const std::string& value, const arrow::DataType& /*type*/) const override {
    return ExactText(value);
  }

  std::string AsText(const std::string& value) const override { return OutputText(value); }

  ColumnTypes& types() const override { return types_; }

  // The operator compares what is stored, for any type. Without the casts it would be sought for each field.
  std::string AnyDiffers(std::span<const DeclaredValue> values,
                         std::span<const std::string> others) const override {
    return fmt::format("({}::record OPERATOR(pg_catalog.*<>) ROW({})::record)", RowOf(values),
                       Join(others, ", "));
  }

  std::string RowHash(std::span<const DeclaredValue> values) const override {
    const std::string bytes = fmt::format("pg_catalog.textsend({}::pg_catalog.text)", RowOf(values));
    return server_.version >= 11 ? fmt::format("pg_catalog.sha256({})", bytes) : bytes;
  }

  // Within CASE, the planner does not take the second test for one that few rows pass.
  std::string SameKeyValue(const DeclaredValue& value, const std::string& other) const override {
    const arrow::DataType& type = *value.type->type();
    const bool has_one_spelling = IsExact(type) || IsUuid(type) || arrow::is_temporal(type.id());
    std::string equal = EqualKeyValue(value, other);
    if (has_one_spelling || AsPostgres(*value.type).declared().equality.empty()) return equal;
    return fmt::format("{} AND CASE WHEN {} THEN false ELSE true END", equal,
                       AnyDiffers({&value, 1}, {&other, 1}));
  }

  std::string EqualKeyValue(const DeclaredValue& value, const std::string& other) const override {
    const std::string& equality = AsPostgres(*value.type).declared().equality;
    return equality.empty() ? fmt::format("{} = {}", ExactText(value.sql), ExactText(other))
                            : fmt::format("{} {} {}", value.sql, equality, other);
  }

  std::string KeyValue(const DeclaredValue& value) const override {
    return AsPostgres(*value.type).declared().equality.empty() ? ExactText(value.sql) : value.sql;
  }

  // A cast to text drops the padding of char(n), and adds a mask to an inet. For texts, one that changes
  // nothing spares the rewriting of the table.
  std::string Widened(const DeclaredValue& value, const ColumnType& wider) const override {
    const auto is_text = [](const ColumnType& type) {
      const int64_t base = AsPostgres(type).native().base.oid;
      return base == oid::kText || base == oid::kVarchar;
    };
    const NativeType& to = AsPostgres(wider).native();
    const bool changes_shape = AsPostgres(*value.type).native().dimensions != to.dimensions;
    const bool is_printed = is_text(wider) && (changes_shape || !is_text(*value.type));
    if (to.base.oid == oid::kBytea && AsPostgres(*value.type).native().base.oid != oid::kBytea)
      return fmt::format("pg_catalog.textsend({})", OutputText(value.sql));
    return fmt::format("CAST({} AS {})", is_printed ? OutputText(value.sql) : value.sql, wider.sql());
  }

  std::string UpdateSql(const RowFilter& rows,
                        std::span<const database::Assignment> assignments) const override {
    std::vector<std::string> settings;
    for (const auto& [column, value] : assignments) settings.push_back(fmt::format("{} = {}", column, value));
    return fmt::format("UPDATE {} AS old SET {}{}", rows.table, Join(settings, ", "), Filtered(rows, "FROM"));
  }

  std::string DeleteSql(const RowFilter& rows) const override {
    return fmt::format("DELETE FROM {} AS old{}", rows.table, Filtered(rows, "USING"));
  }

  std::string InsertSql(const std::string& table, const std::string& columns,
                        const std::string& query) const override {
    return fmt::format("INSERT INTO {} ({}) OVERRIDING SYSTEM VALUE {}", table, columns, query);
  }

  // The elements of an array of long numbers are read as text, which no decimal limits.
  Column ColumnToScan(const ColumnType& type) const override {
    Column column = AsPostgres(type).declared().column;
    auto& native = std::any_cast<NativeType&>(column.native);
    if (!column.open_scale || native.dimensions == 0) return column;
    column.type = type.type();
    column.open_scale = false;
    native.wire = WireType::kBytes;
    native.cast = Cast::kText;
    return column;
  }

 private:
  const DestinationFacts& server_;
  PostgresTypes& types_;
};

}  // namespace

std::unique_ptr<database::DatabaseDialect> NewDestinationDialect(const DestinationFacts& server,
                                                                 PostgresTypes& types) {
  return std::make_unique<DestinationDialect>(server, types);
}

}  // namespace headrace::postgres
