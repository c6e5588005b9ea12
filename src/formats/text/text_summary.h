#pragma once

#include <functional>
#include <vector>

#include "formats/csv/quote_evidence.h"
#include "formats/text/text_input.h"

namespace headrace::files {

// What some rows of a text file hold.
struct RowSummary {
  std::vector<FileColumn> columns;
  int64_t rows = 0;
  int64_t empty_rows = 0;
  int64_t repeated_headers = 0;  // These are not among `rows`.
  std::string
      last_row;  // The start of the last line that has a value, and how many lines of delimiters follow.
  int64_t lines_after = 0;
  QuoteEvidence quotes;
  bool unended = false;  // The last line has no line break.
  std::vector<FileSplit> splits;
};

// Summarizes the rest of `input`, in a large file on several threads. `summarize_rows` is thread-safe. It
// reads an input to its end, marks its rows, and throws if it ends within one.
RowSummary SummarizeText(const FileAccess& access, TextInput& input, int threads,
                         const std::function<RowSummary(TextInput&)>& summarize_rows);

}  // namespace headrace::files
