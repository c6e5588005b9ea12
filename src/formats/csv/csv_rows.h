#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

#include "base/strings.h"
#include "formats/csv/csv_parser.h"
#include "formats/csv/quote_evidence.h"
#include "formats/text/text_input.h"

namespace headrace::files {

// Returns the parser's settings. Throws kUsage if the options contradict each other.
arrow::csv::ParseOptions CsvSyntax(const FileAccess& access);

// Throws if a quoted field in `text`, which starts a row, goes on after its closing quote. Arrow's parser
// would drop those quotes, and with a stray one it would take several rows for one.
void CheckQuotes(std::string_view text, const arrow::csv::ParseOptions& syntax, const TextInput& input);

// The rows of another program's CSV, a block at a time, as the --source options describe them.
class CsvRows {
 public:
  // `check` also refuses faults that the parser would let pass.
  CsvRows(const FileAccess& access, TextInput& input, int columns, bool check);
  CsvRows(const CsvRows&) = delete;

  // Goes on to the next block. False at the end.
  bool Next();
  int64_t rows() const { return parser_.rows() - (skips_empty_ ? empty_rows_ : 0); }
  int64_t bytes() const { return parser_.bytes(); }
  // The number of rows in the block whose fields are all empty, and the index of the first.
  int64_t empty_rows() const { return empty_rows_; }
  int64_t first_empty_row() const { return std::ranges::find(is_empty_, 1) - is_empty_.begin(); }
  // Adds what the block says, unless the options settle whether the file has quoting.
  void AddEvidence(QuoteEvidence& evidence) const;

  // Calls `visit` with each value of a column in the block, or `visit_null` for NULL.
  template <typename Visit, typename VisitNull>
  void ForEach(size_t column, Visit visit, VisitNull visit_null) const {
    size_t row = 0;
    parser_.ForEachField(column, [&](std::string_view text, bool quoted) {
      if (skips_empty_ && is_empty_[row++] != 0) return;
      if (options_.trim == true && !quoted) text = Trimmed(text);
      if ((!quoted || options_.quoted_nulls) && IsNull(text)) {
        visit_null();
      } else {
        visit(text);
      }
    });
  }

 private:
  bool IsNull(std::string_view text) const {
    return options_.nulls.empty() ? text.empty()
                                  : std::ranges::find(options_.nulls, text) != options_.nulls.end();
  }
  std::string_view Trimmed(std::string_view text) const;
  void RefuseUnlessBlank(const arrow::csv::InvalidRow& row) const;
  bool ParseBlock();
  void FindEmptyRows();

  const SourceCsvOptions& options_;
  TextInput& input_;
  arrow::csv::ParseOptions syntax_;
  const int columns_;
  const bool check_;
  const bool skips_empty_;
  std::string_view block_;
  CsvParser parser_;
  std::vector<char> is_empty_;
  int64_t empty_rows_ = 0;
};

}  // namespace headrace::files
