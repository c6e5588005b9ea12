#include "formats/text/spelling.h"

#include <arrow/type.h>

#include <algorithm>
#include <array>
#include <ctime>

#include "formats/text/scanning.h"
#include "formats/text/spelled_moment.h"
#include "values/calendar.h"

namespace headrace::files {

std::optional<std::string> ReadMoment(std::string_view text, const std::string& format) {
  const std::string terminated(text);
  std::tm parts{};
  if (strptime(terminated.c_str(), format.c_str(), &parts) != terminated.data() + terminated.size())
    return std::nullopt;
  // strptime takes 24 for a year, 31 for a day of any month, and 2024111 for %Y%m%d.
  const CivilDate date{parts.tm_year + 1900, parts.tm_mon + 1, parts.tm_mday};
  if (date.year < 1000 || DateOf(DaysOf(date)) != date || parts.tm_sec > 59) return std::nullopt;
  if (std::array<char, 64> full{};
      text.find_first_not_of("0123456789") == std::string_view::npos &&
      std::strftime(full.data(), full.size(), format.c_str(), &parts) != text.size()) {
    return std::nullopt;
  }
  std::string standard;
  AppendTimestamp(DaysOf(date), ((parts.tm_hour * 60 + parts.tm_min) * 60 + parts.tm_sec) * kNanosPerSecond,
                  /*utc=*/false, standard);
  return standard;
}

bool IsNullWord(std::string_view text) {
  static constexpr std::array<std::string_view, 12> kWords{"",     "NA",   "N/A",  "n/a",  "#N/A", "<NA>",
                                                           "NULL", "null", "Null", "None", "NaT",  "\\N"};
  return text.size() <= 4 && std::ranges::find(kWords, text) != kWords.end();
}

std::optional<std::string> Ungrouped(std::string_view text, char mark) {
  static constexpr std::array<std::string_view, 6> kSeparators{".", ",", " ", "'", "\u00A0", "\u202F"};
  std::string number = Take(text, '-') ? "-" : "";
  const std::string_view first = TakeDigits(text);
  if (first.empty() || first.size() > 3 || text.starts_with(mark)) return std::nullopt;
  const auto* const separator =
      std::ranges::find_if(kSeparators, [&](std::string_view each) { return text.starts_with(each); });
  if (separator == kSeparators.end()) return std::nullopt;
  number += first;
  while (text.starts_with(*separator)) {
    text.remove_prefix(separator->size());
    const std::string_view group = TakeDigits(text);
    if (group.size() != 3) return std::nullopt;
    number += group;
  }
  return text.starts_with(mark) ? std::optional(number.append(text)) : std::nullopt;
}

std::optional<std::string_view> WithoutUtcWord(std::string_view text) {
  static constexpr std::string_view kWord = " UTC";
  return text.ends_with(kWord) ? std::optional(text.substr(0, text.size() - kWord.size())) : std::nullopt;
}

Respeller::Respeller(const Spelling& named, const ColumnSpelling& found, const arrow::DataType& type) {
  if (type.id() == arrow::Type::STRING) return;
  found_ = found;
  if (type.id() == arrow::Type::DATE32 && !named.date_format.empty()) format_ = &named.date_format;
  if (type.id() == arrow::Type::TIMESTAMP && !named.timestamp_format.empty())
    format_ = &named.timestamp_format;
}

std::optional<std::string_view> Respeller::Standard(std::string_view field) {
  if (found_.null_words && IsNullWord(field)) return std::nullopt;
  if (std::optional<std::string> standard = format_ != nullptr ? ReadMoment(field, *format_) : std::nullopt) {
    text_ = std::move(*standard);
    return text_;
  }
  if (found_.decimal_comma || found_.grouped) {
    text_ = field;
    if (found_.grouped) text_ = Ungrouped(field, found_.decimal_comma ? ',' : '.').value_or(text_);
    std::ranges::replace(text_, ',', '.');
    return text_;
  }
  if (const auto timestamp = found_.utc_word ? WithoutUtcWord(field) : std::nullopt)
    return text_.assign(*timestamp).append("Z");
  const auto moment = found_.spelled_moments ? SpelledMoment::Scan(field) : std::nullopt;
  if (!moment) return field;
  text_.clear();
  moment->AppendStandard(found_.month_first, text_);
  return text_;
}

}  // namespace headrace::files
