#pragma once

#include <algorithm>
#include <optional>
#include <string_view>
#include <vector>

#include "base/strings.h"
#include "formats/csv/csv_parser.h"
#include "formats/csv/quote_evidence.h"
#include "formats/csv/row_scanner.h"
#include "formats/text/text_input.h"

namespace headrace::files {

// The sides on which a column's unquoted fields lose their spaces.
struct Padding {
  bool left = false;
  bool right = false;
};

// How the rows of one file are written.
struct RowFormat {
  arrow::csv::ParseOptions syntax;
  int columns = 0;
  std::vector<Padding> padding;     // For each column, or empty if none has any.
  bool has_empty_rows = true;       // False once it is known that there are none to look for.
  std::vector<std::string> header;  // Rows with just these fields are left out, unless there are none.
};

// Returns the parser's settings. Throws kUsage if the options contradict each other.
arrow::csv::ParseOptions CsvSyntax(const SourceCsvOptions& options, char delimiter);

// The start of the first quoted field in `text`, which starts a row, that goes on after its closing quote.
// Arrow's parser would drop those quotes, and with a stray one it would take several rows for one.
std::optional<std::string_view> FindRunOn(std::string_view text, const arrow::csv::ParseOptions& syntax);
// The error for such a field, on the line of `input` that holds `at`.
Error RunOnError(std::string_view field, const TextInput& input, const char* at);

// The rows of another program's CSV, a block at a time.
class CsvRows {
 public:
  // `check` also refuses faults that the parser would let pass. The arguments outlive this.
  CsvRows(const SourceCsvOptions& options, const RowFormat& format, TextInput& input, bool check);
  CsvRows(const CsvRows&) = delete;

  // Goes on to the next block. False at the end.
  bool Next();
  int64_t rows() const { return parser_.rows() - empty_rows_ - repeated_headers_; }
  int64_t bytes() const { return parser_.bytes(); }
  std::string_view text() const { return block_; }
  // The number of rows in the block whose fields are all empty, whether or not they are left out.
  int64_t empty_rows() const { return empty_rows_ + uneven_empty_rows_ + kept_empty_rows_; }
  int64_t repeated_headers() const { return repeated_headers_; }
  // Adds what the block says, unless the options settle whether the file has quoting.
  void AddEvidence(QuoteEvidence& evidence) const;

  // Calls `visit` with each value of a column in the block, or `visit_null` for NULL.
  template <typename Visit, typename VisitNull>
  void ForEach(size_t column, Visit visit, VisitNull visit_null) const {
    const Padding padding = format_.padding.empty() ? Padding() : format_.padding[column];
    const bool has_padding = padding.left || padding.right;
    const char* is_left_out = rows() < parser_.rows() ? is_left_out_.data() : nullptr;
    parser_.ForEachField(column, [&](std::string_view text, bool quoted) {
      if (is_left_out != nullptr) {
        if (*is_left_out++ != 0) return;
      }
      if (has_padding && !quoted) text = Unpadded(text, padding);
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
  static std::string_view Unpadded(std::string_view text, Padding padding);
  void RefuseUnlessBlank(const arrow::csv::InvalidRow& row);
  std::string HintForWidth(bool is_short, bool is_first);
  const char* InInput(const char* at) const;
  bool ParseBlock();
  void FindEmptyRows();
  void FindRepeatedHeaders();

  const SourceCsvOptions& options_;
  const RowFormat& format_;
  const arrow::csv::ParseOptions& syntax_;
  TextInput& input_;
  const bool check_;
  const bool skips_empty_;
  RowMender mender_;
  bool is_mended_ = false;
  std::string_view block_;  // The text that the parser was given, which is the mender's or the input's.
  CsvParser parser_;
  bool has_parsed_ = false;
  std::vector<char> is_left_out_;
  int64_t repeated_headers_ = 0;
  int64_t empty_rows_ = 0;  // Those that the parser has, and that are left out.
  int64_t kept_empty_rows_ = 0;
  int64_t uneven_empty_rows_ = 0;  // Those of another width, which the parser has dropped.
};

}  // namespace headrace::files
