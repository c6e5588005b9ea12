#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace headrace::files {

// A date, a time of day or both, in one of the usual spellings beside ISO 8601: 2024/01/31, 31 Jan 2024,
// Jan 31, 2024, 31.01.2024 or 1/31/2024, and 9:15:00 or 9:15 PM. A year has four digits.
struct SpelledMoment {
  // The day since 1970 with each order of day and month. Nothing where that gives no date. They are the same
  // if the spelling leaves no choice.
  std::optional<int64_t> day_first;
  std::optional<int64_t> month_first;
  char separator = 0;  // What stands between the numbers of a date that ends in its year.
  std::optional<int64_t> nanos;

  // Nothing unless the whole text is such a moment, and a real one.
  static std::optional<SpelledMoment> Scan(std::string_view text);

  bool has_date() const { return day_first || month_first; }
  // Appends the moment in ISO 8601. A date that has only one reading gets that.
  void AppendStandard(bool is_month_first, std::string& out) const;
};

}  // namespace headrace::files
