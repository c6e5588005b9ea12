#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "api/file_options.h"
#include "values/types.h"

namespace headrace::files {

// The date or timestamp in ISO 8601, if `text` is a real one in exactly this strptime format.
std::optional<std::string> ReadMoment(std::string_view text, const std::string& format);

// Whether programs write this for a missing value, as R writes NA. It means that only where it is no text.
bool IsNullWord(std::string_view text);

// The number without its thousands separators, if it has those and then a decimal `mark`, as 1.234,5 has.
std::optional<std::string> Ungrouped(std::string_view text, char mark);

// The timestamp before the word UTC, if `text` ends in that, as in BigQuery's exports.
std::optional<std::string_view> WithoutUtcWord(std::string_view text);

// What the values of a column have shown about how it is written.
struct ColumnSpelling {
  bool null_words = false;
  bool decimal_comma = false;
  bool grouped = false;
  bool spelled_moments = false;  // As `SpelledMoment` has them.
  bool month_first = false;
  bool utc_word = false;  // As `WithoutUtcWord` has it.

  bool operator==(const ColumnSpelling&) const = default;
};

// Gives the fields of a column the standard text of their type. A column that is read as text stays as it is.
class Respeller {
 public:
  // `named` outlives this.
  Respeller(const Spelling& named, const ColumnSpelling& found, const arrow::DataType& type);

  bool changes_nothing() const { return format_ == nullptr && found_ == ColumnSpelling(); }
  // Nothing for NULL. The text is valid until the next call.
  std::optional<std::string_view> Standard(std::string_view field);

 private:
  const std::string* format_ = nullptr;
  ColumnSpelling found_;
  std::string text_;
};

}  // namespace headrace::files
