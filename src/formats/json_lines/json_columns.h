#pragma once

#include <string>
#include <vector>

#include "formats/json_lines/json_summary.h"

namespace headrace::files {

// The columns of a JSON file, one for each of its keys.
struct JsonColumns {
  std::vector<FileColumn> columns;
  std::vector<bool> nan_is_null;  // The column's other values are not numbers, so NaN marks a missing one.
  std::vector<std::string> notices;
};

JsonColumns ColumnsOf(const JsonSummary& summary, const JsonLayout& layout);

}  // namespace headrace::files
