#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "api/destination.h"
#include "api/relation.h"

// Tables that Headrace reads itself, such as files and frames, and on which DuckDB runs the user's SQL.
namespace headrace::duckdb {

inline constexpr const char* kScanFunction = "headrace_scan";

// How SQL reads a part of a table: the arguments of the table function.
struct ScanCall {
  std::string table;
  // The part is from `first` to before `end`, in the table's own units.
  int64_t first = 0;
  int64_t end = std::numeric_limits<int64_t>::max();
  bool with_extras = false;  // The table also gives the columns that `*` must not show.

  // The part that a range reads: all of the table, unless the range came from `AsRange`.
  static ScanCall Of(std::string table, const Range& range);
  Range AsRange() const;
  // What to write after FROM.
  std::string Sql() const;
};

struct ScanPlan {
  struct Column {
    std::string name;                     // The name in SQL.
    std::shared_ptr<arrow::Field> field;  // What `read` is asked for. Its type is one of values/types.h.
  };

  std::vector<Column> columns;
  std::optional<int64_t> rows;  // Those of the whole table.
  // Sends the part's rows, with these fields. It is called on a thread of its own.
  std::function<void(const arrow::FieldVector& fields, const ScanSink& sink)> read;
};

// Both functions may be called from several threads at once.
struct ScannedTables {
  // The exact name of the table that SQL means by a name, if there is one.
  std::function<std::optional<std::string>(const std::string& name)> find;
  std::function<ScanPlan(const ScanCall& call)> plan;
};

}  // namespace headrace::duckdb
