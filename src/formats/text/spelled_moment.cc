#include "formats/text/spelled_moment.h"

#include <array>

#include "base/strings.h"
#include "formats/text/scanning.h"
#include "values/calendar.h"

namespace headrace::files {
namespace {

constexpr int64_t kHalfDay = kNanosPerDay / 2;

// One of the three parts of a date.
struct Part {
  int value = 0;
  size_t digits = 0;  // None for the name of a month.

  bool is_name() const { return digits == 0; }
  bool is_short() const { return digits == 1 || digits == 2; }
  bool is_year() const { return digits == 4 && value >= 1000; }
};

int MonthCalled(std::string_view name) {
  static constexpr std::array<std::string_view, 12> kMonths{"january",   "february", "march",    "april",
                                                            "may",       "june",     "july",     "august",
                                                            "september", "october",  "november", "december"};
  for (int month = 1; const std::string_view full : kMonths) {
    if (EqualIgnoringCase(name, name.size() == 3 ? full.substr(0, 3) : full)) return month;
    ++month;
  }
  return EqualIgnoringCase(name, "sept") ? 9 : 0;
}

std::optional<Part> TakePart(std::string_view& text) {
  const std::string_view digits = TakeDigits(text);
  if (digits.size() > 4) return std::nullopt;
  Part part{.digits = digits.size()};
  for (const char digit : digits) part.value = part.value * 10 + (digit - '0');
  if (part.is_name()) part.value = MonthCalled(TakeWhile<IsLetter>(text));
  return part.value > 0 ? std::optional(part) : std::nullopt;
}

bool IsSeparator(char c) { return c == '/' || c == '-' || c == '.' || c == ' ' || c == ','; }

std::optional<int64_t> DayOf(const Part& year, const Part& month, const Part& day) {
  if (!year.is_year() || !day.is_short() || month.digits > 2 || month.value > 12) return std::nullopt;
  const CivilDate date{year.value, month.value, day.value};
  const int64_t days = DaysOf(date);
  return day.value <= 28 || DateOf(days) == date ? std::optional(days) : std::nullopt;
}

bool TakeDate(std::string_view& text, SpelledMoment& moment) {
  const std::optional<Part> first = TakePart(text);
  if (!first) return false;
  const std::string_view before = TakeWhile<IsSeparator>(text);
  const std::optional<Part> second = TakePart(text);
  if (!second) return false;
  const std::string_view after = TakeWhile<IsSeparator>(text);
  const std::optional<Part> third = TakePart(text);
  if (!third || before.size() > 2 || after.size() > 2) return false;

  if (first->is_name() || second->is_name()) {
    moment.day_first = moment.month_first = first->is_name()   ? DayOf(*third, *first, *second)
                                            : first->is_year() ? DayOf(*first, *second, *third)
                                                               : DayOf(*third, *second, *first);
  } else if (before != after || (before != "/" && before != "-" && before != ".")) {
    return false;
  } else if (!first->is_year()) {
    moment.separator = before[0];
    moment.day_first = DayOf(*third, *second, *first);
    moment.month_first = DayOf(*third, *first, *second);
  } else if (before != "." || second->digits + third->digits == 4) {  // 2024.1.5 is a version.
    moment.day_first = moment.month_first = DayOf(*first, *second, *third);
  }
  return moment.has_date();
}

// By itself, 9:15 may as well be minutes and seconds, a ratio or a verse.
std::optional<int64_t> TimeOfDay(std::string_view text, bool follows_date) {
  const std::string_view ending = text.size() > 2 ? text.substr(text.size() - 2) : "";
  const bool is_pm = EqualIgnoringCase(ending, "pm");
  const bool has_half = is_pm || EqualIgnoringCase(ending, "am");
  if (has_half) text.remove_suffix(text[text.size() - 3] == ' ' ? 3 : 2);
  const std::optional<int64_t> nanos = ParseTime(text);
  if (!nanos || *nanos % 1000 != 0 || *nanos >= kNanosPerDay) return std::nullopt;
  if (!has_half) return follows_date || text.find(':') != text.rfind(':') ? nanos : std::nullopt;
  const int64_t hour = *nanos / (3600 * kNanosPerSecond);
  if (hour < 1 || hour > 12) return std::nullopt;
  return *nanos % kHalfDay + (is_pm ? kHalfDay : 0);
}

}  // namespace

std::optional<SpelledMoment> SpelledMoment::Scan(std::string_view text) {
  SpelledMoment moment;
  const bool is_time = text.substr(0, 3).find(':') != std::string_view::npos;
  if (!is_time) {
    if (!TakeDate(text, moment)) return std::nullopt;
    if (text.empty()) return moment;
    Take(text, ',');
    if (!Take(text, ' ') && !Take(text, 'T')) return std::nullopt;
    Take(text, ' ');
  }
  moment.nanos = TimeOfDay(text, !is_time);
  return moment.nanos ? std::optional(moment) : std::nullopt;
}

void SpelledMoment::AppendStandard(bool is_month_first, std::string& out) const {
  const std::optional<int64_t> days = (is_month_first && month_first) || !day_first ? month_first : day_first;
  if (days) AppendDate(*days, out);
  if (days && nanos) out += ' ';
  if (nanos) AppendTime(*nanos, out);
}

}  // namespace headrace::files
