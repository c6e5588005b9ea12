#pragma once

#include <string>

#include "api/relation.h"
#include "base/strings.h"
#include "connectors/files/read/file_table.h"

namespace headrace::files {

inline constexpr const char* kScanFunction = "headrace_files";

// How SQL reads some splits of a table: the arguments of the table function.
struct ScanCall {
  SplitRange split_range;
  bool with_written = false;  // Each guessed column comes a second time, as text and under `WrittenName`.
  std::string table;

  // What to write after FROM.
  std::string Sql() const;
  static std::string WrittenName(const std::string& column) { return ToHex(column) + " (as written)"; }
};

// The range that reads some splits of a table, with or without SQL.
Range RangeOf(const std::string& table, SplitRange split_range);
// The splits that a range reads: all of the table, unless the range came from `RangeOf`.
SplitRange SplitRangeOf(const FileTable& table, const Range& range);

}  // namespace headrace::files
