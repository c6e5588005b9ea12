#pragma once

#include <arrow/csv/options.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "formats/text/text_input.h"

namespace headrace::files {

// Where the table is in a CSV file, and what separates its fields.
struct CsvLayout {
  // How the header's fields differ from those of the rows.
  enum class Header {
    kAsRows,
    kLacksFirst,  // The rows start with their names, as R's write.table has it.
    kLacksLast,   // Only the rows end in a delimiter.
    kEndsInDelimiter,
  };

  char delimiter = ',';
  size_t title_bytes = 0;   // What stands above the header, with any blank lines.
  int64_t title_lines = 0;  // Without blank lines.
  Header header = Header::kAsRows;
  bool may_lose_header = false;  // The title's last line has several fields, and nothing sets it off.
};

// Finds the layout that the first rows of `input` show, within what the options leave open. The delimiter of
// `syntax` is the one to expect, and the only one if `is_certain`. Nothing if they show no table of several
// columns. Throws kSource if they read as well with two delimiters.
//
// Lines are a title only if the row below them is plainly a header, since they would be lost otherwise.
std::optional<CsvLayout> FindLayout(const TextInput& input, const arrow::csv::ParseOptions& syntax,
                                    bool is_certain, const SourceFileOptions& options);

// Throws if the first line of `input`, or half of the others, have another of the usual delimiters outside
// quotes. For a file whose layout was not found.
void CheckDelimiter(const TextInput& input, const arrow::csv::ParseOptions& syntax);

// Whether the numbers among these names are a run of years, which head the columns of many statistics.
bool NamesYears(std::span<const std::string_view> names);

}  // namespace headrace::files
