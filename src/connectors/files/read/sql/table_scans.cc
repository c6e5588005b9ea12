#include "connectors/files/read/sql/table_scans.h"

#include <arrow/type.h>

#include "base/strings.h"

namespace headrace::files {
namespace {

using duckdb::ScanCall;

SplitRange SplitsOf(const ScanCall& call) {
  return {static_cast<size_t>(call.first), static_cast<size_t>(call.end)};
}

duckdb::ScanPlan PlanScan(const FileTable& table, const ScanCall& call) {
  duckdb::ScanPlan plan{.rows = table.rows(),
                        .read = std::bind_front(&FileTable::Read, &table, SplitsOf(call))};
  for (size_t i = 0; const std::string& name : SqlNames(table.columns())) {
    const TableColumn& column = table.columns()[i++];
    plan.columns.push_back({name, arrow::field(column.name, column.type)});
  }
  for (const TableColumn& column : table.columns()) {
    if (column.guessed && call.with_extras)
      plan.columns.push_back({WrittenName(column.name), arrow::field(column.name, arrow::utf8())});
  }
  return plan;
}

}  // namespace

duckdb::ScannedTables ScannedTablesOf(FileTables& tables) {
  const auto find = [&tables](const std::string& name) {
    const TablePlace* place = tables.listing().Find({name});
    return place == nullptr ? std::nullopt : std::optional(place->name);
  };
  return {find, [&tables](const ScanCall& call) { return PlanScan(tables.Open(call.table), call); }};
}

std::string WrittenName(const std::string& column) { return ToHex(column) + " (as written)"; }

Range RangeOf(const std::string& table, SplitRange split_range) {
  return ScanCall{table, static_cast<int64_t>(split_range.first), static_cast<int64_t>(split_range.end)}
      .AsRange();
}

SplitRange SplitRangeOf(const Range& range) { return SplitsOf(ScanCall::Of({}, range)); }

}  // namespace headrace::files
