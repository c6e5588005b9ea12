#include "formats/text/column_guess.h"

#include <arrow/type.h>
#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "base/error.h"
#include "base/hidden_values.h"
#include "base/option_names.h"
#include "base/strings.h"
#include "formats/text/scanning.h"
#include "formats/text/spelled_moment.h"
#include "values/calendar.h"

namespace headrace::files {
namespace {

constexpr size_t kLongestExample = 100;
// After so many texts, the rarer spellings are no longer tried. They could only improve a notice.
constexpr int64_t kTextsBeforeGivingUp = 64;

bool IsBoolean(std::string_view text) {
  return (text.size() == 4 || text.size() == 5) &&
         EqualIgnoringCase(text, text.size() == 4 ? "true" : "false");
}

// Whether the text is like -0.0, which is what rounding leaves of a small negative float.
bool IsNegativeZero(std::string_view text) {
  return text.size() > 3 && (text.starts_with("-0.") || text.starts_with("-0,")) &&
         text.find_first_not_of('0', 3) == std::string_view::npos;
}

// The text with each run of digits as one 9.
std::string Shape(std::string_view text) {
  std::string shape;
  for (const char c : text) {
    if (!IsDigit(c) || !shape.ends_with('9')) shape += IsDigit(c) ? '9' : c;
  }
  return shape;
}

std::string DateFormat(bool month_first, char separator) {
  return fmt::format("%{0}{2}%{1}{2}%Y", month_first ? 'm' : 'd', month_first ? 'd' : 'm', separator);
}

}  // namespace

void ColumnGuess::AddText(std::string_view text, const Spelling& spelling) {
  Count(StandardKinds(text, {spelling}), text);
}

void ColumnGuess::AddField(std::string_view text, const FieldStyle& style) {
  unsigned kinds = StandardKinds(text, style);
  if (kinds == 0 && texts_ < kTextsBeforeGivingUp) {
    if (style.null_words && IsNullWord(text)) {
      null_words_ = true;
      return;
    }
    kinds = RareKinds(text, style);
  }
  Count(kinds, text);
}

void ColumnGuess::AddJson(std::string_view json) {
  is_json_ = true;
  ++typed_;
  switch (json.front()) {
    case '"': kinds_ &= kJsonString; break;
    case 't':
    case 'f': kinds_ &= kBoolean; break;
    default:
      kinds_ &=
          numbers_.Add(json, NumberGuess::kPoint, /*is_json=*/true) != NumberGuess::kNoNumber ? kNumber : 0U;
  }
}

void ColumnGuess::Merge(const ColumnGuess& other) {
  kinds_ &= other.kinds_;
  is_json_ |= other.is_json_;
  null_words_ |= other.null_words_;
  grouped_ |= other.grouped_;
  named_comma_ |= other.named_comma_;
  may_be_grouped_ |= other.may_be_grouped_;
  suspects_commas_ |= other.suspects_commas_;
  utc_word_ |= other.utc_word_;
  if (texts_ == 0) first_text_ = other.first_text_;
  typed_ += other.typed_;
  texts_ += other.texts_;
  numbers_.Merge(other.numbers_);
}

bool ColumnGuess::HasDecimalCommas() const {
  return Has(kCommaNumber) && !Has(kNumber) && numbers_.has_plain_mark();
}

void ColumnGuess::AssumeDecimalCommas() {
  if (!numbers_.has_fractions()) return;
  if (Has(kCommaNumber)) numbers_.AssumePlainMark();
  may_be_grouped_ = Has(kNumber) && !numbers_.has_plain_mark();
}

bool ColumnGuess::HasDecimalPoints() const {
  return Has(kNumber) && !Has(kCommaNumber) && numbers_.has_plain_mark();
}

void ColumnGuess::AssumeDecimalPoints() {
  if (MayHaveThousandsPoints() && !may_be_grouped_) numbers_.AssumePlainMark();
}

bool ColumnGuess::MayHaveThousandsPoints() const {
  return Has(kNumber) && (may_be_grouped_ || (suspects_commas_ && !numbers_.has_plain_mark()));
}

void ColumnGuess::Learn(const ColumnGuess& earlier) {
  may_be_grouped_ |= earlier.HasDecimalCommas() && MayHaveThousandsPoints();
  if (earlier.IsNumber() && earlier.numbers_.has_fractions()) AssumeDecimalPoints();
  if (earlier.HasDecimalCommas() && Has(kCommaNumber)) numbers_.AssumePlainMark();
  if (HasOpenOrder() && earlier.IsSpelled() && Has(earlier.kinds_ & kSeparators))
    kinds_ &= earlier.kinds_ | ~kOrders;
}

TypePtr ColumnGuess::Type() const {
  if (typed_ == 0 || texts_ > 0 || Has(kJsonString)) return arrow::utf8();
  if (Has(kBoolean)) return arrow::boolean();
  if (Has(kDate | kFormattedDate)) return arrow::date32();
  if (Has(kTimestamp | kFormattedTimestamp)) return TimestampType();
  if (Has(kInstant)) return TimestampTzType();
  if (Has(kTime)) return TimeType();
  if (IsSpelled() && !HasOpenOrder()) return Has(kSpelledDate) ? arrow::date32() : TimestampType();
  if (IsNumber()) return numbers_.Type(is_json_);
  return is_json_ ? JsonType() : arrow::utf8();
}

TypePtr ColumnGuess::TypeBeside(const TypePtr& earlier) const {
  TypePtr own = Type();
  if (typed_ + texts_ == 0 || (IsJson(*earlier) && is_json_)) return earlier;
  if (earlier->id() == arrow::Type::STRING) return IsJson(*own) ? own : earlier;
  TypePtr number = IsNumber() ? numbers_.TypeBeside(earlier) : nullptr;
  return number ? number : own;
}

bool ColumnGuess::Fits(const arrow::DataType& type) const {
  if (typed_ + texts_ == 0) return !null_words_ || type.id() != arrow::Type::BINARY;
  return IsJson(type) ? is_json_ : IsNumber() && numbers_.Fit(type);
}

ColumnSpelling ColumnGuess::spelling() const {
  return {.null_words = null_words_,
          .decimal_comma = IsNumber() && (named_comma_ || !Has(kNumber)),
          .grouped = grouped_,
          .spelled_moments = Has(kTime) || (IsSpelled() && !Has(kStandardMoments)),
          .month_first = Has(kMonthFirst) && !Has(kDayFirst),
          .utc_word = utc_word_};
}

bool ColumnGuess::IsRecognised() const {
  if (is_json_ || Type()->id() == arrow::Type::STRING) return false;
  if (null_words_ || grouped_ || utc_word_ || numbers_.has_negative_zero()) return true;
  if (!IsNumber()) return !Has(kBoolean | kStandardMoments);
  return !Has(kNumber) || numbers_.has_non_finite() || numbers_.has_uneven_zeros();
}

std::string ColumnGuess::Recognised() const {
  std::vector<std::string> parts;
  if (HasDecimalCommas()) parts.emplace_back("decimal commas");
  if (grouped_) parts.emplace_back("thousands separators");
  if (Has(kTime)) parts.emplace_back("times of day");
  if (IsSpelled() && !Has(kStandardMoments)) {
    const char* order = Has(kDayFirst) ? " with the day first" : " with the month first";
    parts.push_back(
        fmt::format("{}{}", Has(kSpelledDate) ? "dates" : "timestamps", Has(kSameDay) ? "" : order));
  }
  if (null_words_) parts.emplace_back("NA or the like for NULL");
  return Join(parts, " and ");
}

std::optional<ColumnGuess::Doubt> ColumnGuess::OpenQuestion() const {
  if (HasOpenOrder()) {
    const char separator = Has(kSlashes) ? '/' : Has(kDots) ? '.' : '-';
    return Doubt{"no value shows whether the day or the month comes first",
                 fmt::format("give {} if the day does, or {}",
                             OptionSetting("source_date_format", DateFormat(false, separator)),
                             OptionSetting("source_date_format", DateFormat(true, separator)))};
  }
  if (!Has(kNumber | kCommaNumber) || IsNumber()) return std::nullopt;
  if (!Has(kNumber)) {
    return Doubt{"its commas may separate thousands",
                 fmt::format("give {} if they mark decimals", OptionName("source_decimal_comma"))};
  }
  return Doubt{fmt::format("its points may separate thousands, as {}",
                           may_be_grouped_ ? "other numbers have decimal commas" : "the file has semicolons"),
               fmt::format("if they do, take them out in {}, as replace(n, '.', '')::BIGINT does; if they "
                           "mark decimals, name a type such as DECIMAL(18,3) in {}",
                           OptionName("select"), OptionName("custom_schema"))};
}

std::optional<std::string> ColumnGuess::StrayText() const {
  if (texts_ == 0 || typed_ < texts_) return std::nullopt;
  ColumnGuess others = *this;
  others.texts_ = 0;
  const ColumnSpelling found = others.spelling();
  return found.spelled_moments || found.decimal_comma || found.grouped || found.utc_word
             ? std::optional(first_text_)
             : std::nullopt;
}

std::string ColumnGuess::WhyText() const {
  if (typed_ + texts_ == 0 || Has(kJsonString) || Type()->id() != arrow::Type::STRING) return "";
  if (const std::optional<Doubt> doubt = OpenQuestion())
    return fmt::format("because {}; {}", doubt->question, doubt->hint);
  if (IsNumber())
    return fmt::format("because no number type keeps all its values as written; {} names a type",
                       OptionName("custom_schema"));
  if (texts_ == 0) return "because its values are of several types or spellings";
  const std::string remedy = RemedyForText();
  return remedy.empty() ? "" : fmt::format("because of the value {}; {}", DataExcerpt(first_text_), remedy);
}

std::string ColumnGuess::RemedyForText() const {
  const std::string shape = Shape(first_text_);
  const std::string_view start = std::string_view(shape).substr(0, shape.find(' '));
  const bool has_month_name = shape.size() == 7 && shape.starts_with("9-") && shape.ends_with("-9");
  if ((start == "9/9/9" || start == "9.9.9" || has_month_name) && first_text_.size() >= 6) {
    return start == shape ? fmt::format("{} reads dates", OptionName("source_date_format"))
                          : fmt::format("{} reads timestamps", OptionName("source_timestamp_format"));
  }
  if (shape == "9,9" || shape == "-9,9") {
    std::string remedy = fmt::format("{} reads decimal commas", OptionName("source_decimal_comma"));
    if (!Ungrouped(first_text_ + ".0", '.')) return remedy;
    return fmt::format("if its commas separate thousands, take them out with replace() in {}; otherwise {}",
                       OptionName("select"), remedy);
  }
  if (typed_ < texts_) return "";
  return first_text_.empty() ? fmt::format("{} reads it as NULL", OptionName("source_quoted_nulls"))
                             : fmt::format("{} names what stands for NULL, and {} a type",
                                           OptionName("source_null"), OptionName("custom_schema"));
}

std::string ColumnGuess::Text() const {
  std::ostringstream out;
  out << fmt::format("{} {:d} {:d} {:d} ", kinds_, is_json_, typed_ > 0, texts_ > 0);
  numbers_.Write(out);
  out << fmt::format(" {:d} {:d} {:d}", null_words_, may_be_grouped_, suspects_commas_);
  return out.str();
}

ColumnGuess ColumnGuess::Parse(std::string_view text) {
  ColumnGuess guess;
  std::istringstream in{std::string(text)};
  in >> guess.kinds_ >> guess.is_json_ >> guess.typed_ >> guess.texts_;
  guess.numbers_.Read(in);
  if (!in.eof()) in >> guess.null_words_ >> guess.may_be_grouped_ >> guess.suspects_commas_;
  if (!in) throw Error(ErrorKind::kDestination, "the record of the files' columns is damaged");
  return guess;
}

// What the user's format reads is never also taken for ISO 8601, so one column is read in only one way.
unsigned ColumnGuess::MomentKinds(std::string_view text, const Spelling& spelling) {
  if (!spelling.date_format.empty() && ReadMoment(text, spelling.date_format)) return kFormattedDate;
  if (!spelling.timestamp_format.empty() && ReadMoment(text, spelling.timestamp_format))
    return kFormattedTimestamp;
  if (text.size() < 10 || text[4] != '-' || (!IsDigit(text.back()) && text.back() != 'Z')) return 0;
  const std::optional<DateTime> moment = ParseDateTime(text);
  if (!moment || moment->nanos % 1000 != 0 || moment->nanos >= kNanosPerDay) return 0;
  if (moment->offset_seconds) return kInstant;
  return (text.size() == 10 ? kDate | kSpelledDate : kTimestamp | kSpelledTimestamp) | kOneOrder | kOrders;
}

// The user's format for dates also gives the order of timestamps with the same separator.
unsigned ColumnGuess::SpelledKinds(std::string_view text, const Spelling& spelling) {
  const std::optional<SpelledMoment> moment = SpelledMoment::Scan(text);
  if (!moment) return 0;
  if (!moment->has_date()) return kTime;
  const unsigned what = moment->nanos ? kSpelledTimestamp : kSpelledDate;
  const char separator = moment->separator;
  if (separator == 0) return what | kOneOrder | kOrders;
  unsigned orders = (moment->day_first ? kDayFirst : 0U) | (moment->month_first ? kMonthFirst : 0U) |
                    (moment->day_first == moment->month_first ? kSameDay : 0U);
  if (!spelling.date_format.empty()) {
    if (spelling.date_format == DateFormat(false, separator)) orders &= kDayFirst;
    if (spelling.date_format == DateFormat(true, separator)) orders &= kMonthFirst;
  }
  if (orders == 0) return 0;
  return what | orders | (separator == '/' ? kSlashes : separator == '.' ? kDots : kDashes);
}

unsigned ColumnGuess::StandardKinds(std::string_view text, const FieldStyle& style) {
  const unsigned kinds = MomentKinds(text, style.named);
  if ((kinds & kDate) != 0) return kinds;
  named_comma_ = style.named.decimal_comma;
  const NumberGuess::Mark marks = named_comma_           ? NumberGuess::kComma
                                  : style.decimal_commas ? NumberGuess::kEither
                                                         : NumberGuess::kPoint;
  switch (numbers_.Add(text, marks, /*is_json=*/false)) {
    case NumberGuess::kEither: return kinds | kNumber | kCommaNumber;
    case NumberGuess::kPoint: return kinds | kNumber;
    case NumberGuess::kComma: return kinds | (named_comma_ ? kNumber | kCommaNumber : kCommaNumber);
    case NumberGuess::kNoNumber: break;
  }
  return IsBoolean(text) ? kBoolean : kinds;
}

unsigned ColumnGuess::RareKinds(std::string_view text, const FieldStyle& style) {
  if (numbers_.AddNonFinite(text)) return kNumber | kCommaNumber;
  if (IsNegativeZero(text)) {
    const unsigned kinds = StandardKinds(text.substr(1), style);
    if (kinds != 0) numbers_.AddNegativeZero();
    return kinds;
  }
  if (const std::optional<std::string_view> timestamp = WithoutUtcWord(text)) {
    if ((MomentKinds(*timestamp, {}) & kTimestamp) == 0) return 0;
    utc_word_ = true;
    return kInstant;
  }
  const unsigned kinds = SpelledKinds(text, style.named);
  return kinds != 0 ? kinds : GroupedKinds(text, style);
}

unsigned ColumnGuess::GroupedKinds(std::string_view text, const FieldStyle& style) {
  std::optional<std::string> number = Ungrouped(text, ',');
  if (!number) number = Ungrouped(text, '.');
  const unsigned kinds = number ? StandardKinds(*number, style) & (kNumber | kCommaNumber) : 0U;
  grouped_ |= kinds != 0;
  return kinds;
}

void ColumnGuess::Count(unsigned kinds, std::string_view text) {
  if (kinds != 0) {
    kinds_ &= kinds;
    ++typed_;
  } else if (texts_++ == 0) {
    first_text_ = text.substr(0, kLongestExample);
  }
}

bool ColumnGuess::IsNumber() const { return Has(kNumber) ? !MayHaveThousandsPoints() : HasDecimalCommas(); }

bool ColumnGuess::IsSpelled() const { return Has(kSpelled) && Has(kSeparators) && Has(kOrders); }

bool ColumnGuess::HasOpenOrder() const {
  return IsSpelled() && Has(kDayFirst) && Has(kMonthFirst) && !Has(kSameDay);
}

}  // namespace headrace::files
