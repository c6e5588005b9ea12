#pragma once

#include <arrow/csv/options.h>

#include <string>
#include <string_view>
#include <utility>
#include <vector>

// The little that Arrow's parser cannot do: rows of any width, and spaces outside a field's quotes.
namespace headrace::files {

// Finds the fields of rows, and leaves them as they are written.
class RowScanner {
 public:
  struct Field {
    std::string_view whole;   // With any spaces around it.
    std::string_view quoted;  // The field with its quotes, if it starts with one.
    bool runs_on = false;     // Other text than spaces follows the closing quote.

    // The text without spaces and outer quotes.
    std::string_view Bare() const;
  };

  // `text` starts a row and ends with a line break. With `allows_padding`, a quote after spaces opens a
  // field.
  RowScanner(std::string_view text, const arrow::csv::ParseOptions& syntax, bool allows_padding)
      : text_(text), syntax_(syntax), allows_padding_(allows_padding && syntax.delimiter != ' ') {}

  // Goes on to the next row, which may be a blank line. False if no whole row is left.
  bool Next();
  const std::vector<Field>& fields() const { return fields_; }
  // Where the row ends in the text, after its line break.
  size_t end() const { return end_; }

 private:
  bool EndsField(size_t at) const;
  size_t AfterQuotes(size_t opening) const;
  bool TakeField(size_t& at);

  std::string_view text_;
  const arrow::csv::ParseOptions& syntax_;
  bool allows_padding_;
  size_t end_ = 0;
  std::vector<Field> fields_;
};

// Copies rows into a form that Arrow's parser takes.
class RowMender {
 public:
  struct Repairs {
    bool padding = false;  // Drop the spaces outside a field's quotes.
    size_t columns = 0;    // Fill shorter rows up to so many fields with `null`.
    std::string null;
  };

  // Returns the whole rows of `text`, mended. They are valid until the next call.
  std::string_view Mend(std::string_view text, const arrow::csv::ParseOptions& syntax,
                        const Repairs& repairs);
  // Where the row that has this offset in the mended text starts in the original.
  size_t Origin(size_t offset) const;

 private:
  std::string mended_;
  std::vector<std::pair<size_t, size_t>> starts_;  // Of each row, in the mended text and in the original.
};

}  // namespace headrace::files
