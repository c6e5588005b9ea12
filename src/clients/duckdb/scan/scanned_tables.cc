#include "clients/duckdb/scan/scanned_tables.h"

#include <fmt/format.h>

#include <utility>

#include "base/strings.h"

namespace headrace::duckdb {

ScanCall ScanCall::Of(std::string table, const Range& range) {
  if (range.payload.empty()) return {.table = std::move(table)};
  const RangeBounds part = RangeBounds::Of(range).value();
  return {.table = std::move(table), .first = part.first.value(), .end = part.end.value()};
}

Range ScanCall::AsRange() const { return {.from = Sql(), .payload = RangeBounds{first, end}.Payload()}; }

std::string ScanCall::Sql() const {
  return fmt::format("{}({}, {}, {}, {}) AS {}", kScanFunction, first, end, with_extras, Enclose(table, '\''),
                     Enclose(table, '"'));
}

}  // namespace headrace::duckdb
