#include "api/warehouse_dialect.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <fmt/format.h>

#include "api/scratch_space.h"
#include "api/warehouse.h"
#include "base/strings.h"

namespace headrace {

std::vector<std::string> WarehouseDialect::ExactGrouping(std::span<const TypedValue> values) const {
  std::vector<std::string> exact;
  for (const TypedValue& value : values) exact.push_back(ExactCompareExpr(value.sql, *value.field->type()));
  return exact;
}

std::string WarehouseDialect::NotDistinct(const std::string& a, const std::string& b) const {
  return fmt::format("{} IS NOT DISTINCT FROM {}", a, b);
}

std::string WarehouseDialect::AsStaged(const std::string& value, const Column* /*held*/,
                                       const arrow::Field& staged) const {
  return fmt::format("CAST({} AS {})", value, TypeSql(*staged.type()));
}

std::string WarehouseDialect::TryCast(const std::string& value, const std::string& type) const {
  return fmt::format("TRY_CAST({} AS {})", value, type);
}

// An aggregate spills into a few partitions, each of which must then fit.
std::optional<int64_t> WarehouseDialect::MostGroups(Connection& connection) const {
  constexpr int64_t kBytesPerGroup = 32;
  const std::optional<int64_t> memory = JoinMemory(connection);
  return memory ? std::optional(*memory / kBytesPerGroup) : std::nullopt;
}

std::string WarehouseDialect::RenameSql(const std::string& from, const TableName& table) const {
  return fmt::format("ALTER TABLE {} RENAME TO {}", from, Quote(table));
}

std::string TransactionalDialect::ReplaceSql(const TableName& /*table*/, const std::string& /*from*/,
                                             const std::string& /*comment*/, bool /*exists*/,
                                             std::string_view /*kind*/) const {
  return {};
}

void WarehouseDialect::Scan(WarehouseConnection& connection, const std::string& from,
                            const arrow::Schema& /*schema*/, const ScanSink& sink) const {
  connection.Run("SELECT * FROM " + from, [&](const BatchPtr& batch) {
    if (batch->num_rows() > 0) sink(batch);
  });
}

std::string WarehouseDialect::ColumnDefinition(const arrow::Field& field) const {
  return fmt::format("{} {}", Quote(field.name()), TypeSql(*field.type()));
}

TableName StagingName(const TableName& target) {
  return {.schema = target.schema, .name = std::string(kStagingPrefix) + RandomId()};
}

void RefuseOwnName(const TableName& table, std::string_view hint) {
  if (IsScratchName(table.name)) return;
  if (EqualIgnoringCase(table.schema, kOwnSchema) || Lower(table.name).starts_with(kStagingPrefix) ||
      EqualIgnoringCase(table.name, kLedgerBesideTables)) {
    throw Error(ErrorKind::kUsage, "the name " + table.Display() + " is kept for Headrace's own use", hint);
  }
}

}  // namespace headrace
