#pragma once

#include <vector>

#include "formats/json_lines/row_cursor.h"
#include "formats/json_lines/row_reader.h"

namespace headrace::files {

// What the values of one key have shown.
struct KeySummary {
  ColumnGuess guess;  // Of all but NaN and Infinity.
  unsigned irregularities = 0;
};

// What some rows of a JSON file hold.
struct JsonSummary {
  Keys keys;
  std::vector<KeySummary> values;  // For each key.
  int64_t rows = 0;
  Surroundings surroundings;
  std::vector<int64_t> marks;  // Positions of rows at which a split may start, in order.
};

// Checks and summarizes the documents from `input` on, in a large file on several threads.
JsonSummary SummarizeJson(const FileAccess& access, JsonInput& input, const JsonLayout& layout, int threads);

}  // namespace headrace::files
