#include "formats/text/number_guess.h"

#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <istream>
#include <ostream>

#include "base/strings.h"
#include "formats/text/scanning.h"
#include "values/decimal.h"

namespace headrace::files {
namespace {

constexpr int kBigintDigits = 18;
constexpr int kLongestVersionPart = 4;
constexpr int kBeyondAnyExponent = 10000;

// Whether the nearest double prints as the same number again.
bool DoubleHolds(std::string_view written) {
  std::string text(written);
  std::ranges::replace(text, ',', '.');
  double value = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), value).ec != std::errc()) return false;
  const std::string shortest = fmt::format("{}", value);
  if (shortest == text) return true;
  const std::optional<Decimal> number = ParseDecimal(text);
  return number && number == ParseDecimal(shortest);
}

NumberGuess::Mark TakeMark(std::string_view& text, NumberGuess::Mark marks) {
  if ((marks & NumberGuess::kPoint) != 0 && Take(text, '.')) return NumberGuess::kPoint;
  if ((marks & NumberGuess::kComma) != 0 && Take(text, ',')) return NumberGuess::kComma;
  return NumberGuess::kEither;
}

// Takes what follows the E of a number. Nothing if that is no exponent.
std::optional<int> TakeExponent(std::string_view& text, bool needs_sign) {
  const bool negative = Take(text, '-');
  const bool has_sign = negative || Take(text, '+');
  const std::string_view digits = TakeDigits(text);
  if (digits.empty() || (needs_sign && !has_sign)) return std::nullopt;
  int exponent = 0;
  for (const char digit : digits) exponent = std::min(exponent * 10 + (digit - '0'), kBeyondAnyExponent);
  return negative ? -exponent : exponent;
}

}  // namespace

// 007, +1, 1. and 12E3 are as likely to be codes.
NumberGuess::Mark NumberGuess::Add(std::string_view text, Mark marks, bool is_json) {
  std::string_view rest = text;
  const bool negative = Take(rest, '-');
  const std::string_view whole = TakeDigits(rest);
  if (whole.empty() || (whole.size() > 1 && whole[0] == '0')) return kNoNumber;
  const Mark mark = TakeMark(rest, marks);
  const std::string_view fraction = TakeDigits(rest);
  if (mark != kEither && fraction.empty()) return kNoNumber;
  const bool has_exponent = Take(rest, 'e') || Take(rest, 'E');
  const std::optional<int> exponent = has_exponent ? TakeExponent(rest, mark == kEither && !is_json) : 0;
  if (!exponent) return kNoNumber;
  const bool is_negative_zero =
      negative && whole == "0" && fraction.find_first_not_of('0') == std::string_view::npos;
  if (!rest.empty() || (is_negative_zero && !is_json)) return kNoNumber;

  AddDigits(negative, whole, fraction, *exponent);
  floating_ |= has_exponent;
  if (is_negative_zero) AddNegativeZero();
  plain_mark_ |= has_exponent && mark != kEither;
  beyond_bigint_ = beyond_bigint_ || (whole.size() > kBigintDigits && !ToInteger(text));
  const bool is_short =
      !has_exponent && whole.size() + fraction.size() <= std::numeric_limits<double>::digits10;
  beyond_double_ = beyond_double_ || !(is_short || DoubleHolds(text));
  return mark;
}

bool NumberGuess::AddNonFinite(std::string_view text) {
  static constexpr std::array<std::string_view, 8> kWords{"NaN",  "nan",  "inf",      "Inf",
                                                          "-inf", "-Inf", "Infinity", "-Infinity"};
  if (std::ranges::find(kWords, text) == kWords.end()) return false;
  non_finite_ = true;
  return true;
}

void NumberGuess::AddDigits(bool negative, std::string_view whole, std::string_view fraction, int exponent) {
  const auto digits = static_cast<int>(whole.size());
  const auto scale = static_cast<int>(fraction.size());
  whole_digits_ = std::max(whole_digits_, digits);
  least_scale_ = std::min(least_scale_, scale);
  negative_ |= negative;
  uint64_t magnitude = 0;
  for (const char digit : whole) magnitude = magnitude * 10 + (digit - '0');
  uint64_t& furthest = negative ? lowest_ : highest_;
  furthest = std::max(furthest, magnitude);
  int needed = scale;
  while (needed > 0 && fraction[needed - 1] == '0') --needed;
  needed_whole_ = std::max(needed_whole_, (whole[0] != '0' ? digits : 0) + exponent);
  needed_scale_ = std::max(needed_scale_, needed - exponent);
  if (scale == 0) return;

  scale_ = std::max(scale_, scale);
  least_fraction_ = std::min(least_fraction_, scale);
  padded_ |= scale > 1 && needed < scale;
  versioned_ |= needed > 0 && needed < scale;
  plain_mark_ |= scale != 3 || digits > 3 || whole[0] == '0';
}

void NumberGuess::Merge(const NumberGuess& other) {
  whole_digits_ = std::max(whole_digits_, other.whole_digits_);
  scale_ = std::max(scale_, other.scale_);
  least_scale_ = std::min(least_scale_, other.least_scale_);
  least_fraction_ = std::min(least_fraction_, other.least_fraction_);
  padded_ |= other.padded_;
  versioned_ |= other.versioned_;
  negative_ |= other.negative_;
  floating_ |= other.floating_;
  non_finite_ |= other.non_finite_;
  plain_mark_ |= other.plain_mark_;
  beyond_bigint_ |= other.beyond_bigint_;
  beyond_double_ |= other.beyond_double_;
  negative_zero_ |= other.negative_zero_;
  needed_scale_ = std::max(needed_scale_, other.needed_scale_);
  needed_whole_ = std::max(needed_whole_, other.needed_whole_);
  highest_ = std::max(highest_, other.highest_);
  lowest_ = std::max(lowest_, other.lowest_);
}

// 1.10 beside 1.9 is a version or a section, unless other numbers show that these are measurements.
bool NumberGuess::MayBeVersions() const {
  return versioned_ && least_fraction_ != scale_ && !negative_ && scale_ <= kLongestVersionPart;
}

TypePtr NumberGuess::Type(bool is_json) const {
  if (floating_) return beyond_double_ ? arrow::utf8() : arrow::float64();
  // JSON says that its values are numbers. In CSV, very long ones are ids.
  const bool may_be_codes = !is_json && (scale_ == 0 ? beyond_bigint_ : MayBeVersions());
  const int digits = whole_digits_ + scale_;
  if (may_be_codes || digits == 0 || digits > kMaxDecimalDigits) return arrow::utf8();
  if (non_finite_) return beyond_double_ ? arrow::utf8() : arrow::float64();
  if (scale_ == 0 && !beyond_bigint_) return arrow::int64();
  return DecimalOf(digits <= kBigintDigits ? kBigintDigits : kMaxDecimalDigits, scale_);
}

TypePtr NumberGuess::TypeBeside(const TypePtr& earlier) const {
  if (earlier->id() == arrow::Type::DOUBLE) return beyond_double_ ? nullptr : earlier;
  // In a column of decimals, 1.10 beside 1.9 is no version.
  const int digits = whole_digits_ + scale_;
  if (AsDecimal(*earlier) == nullptr || floating_ || non_finite_ || digits > kMaxDecimalDigits)
    return nullptr;
  return DecimalOf(digits, scale_);
}

TypePtr NumberGuess::DecimalBeyond(const arrow::DataType& type) const {
  const int digits = needed_whole_ + needed_scale_;
  if (non_finite_ || negative_zero_ || digits > kMaxDecimalDigits) return nullptr;
  const arrow::DecimalType* decimal = AsDecimal(type);
  const int scale = decimal != nullptr ? decimal->scale() : 0;
  const int whole = decimal != nullptr ? decimal->precision() - scale : kBigintDigits;
  return needed_scale_ > scale || needed_whole_ > whole ? DecimalOf(digits, needed_scale_) : nullptr;
}

bool NumberGuess::Fit(const arrow::DataType& type) const {
  if (type.id() == arrow::Type::DOUBLE) return !beyond_double_;
  if (floating_ || non_finite_ || whole_digits_ + scale_ > kMaxDecimalDigits) return false;
  if (const arrow::DecimalType* decimal = AsDecimal(type))
    return needed_scale_ <= decimal->scale() && needed_whole_ <= decimal->precision() - decimal->scale();
  if (!arrow::is_integer(type.id()) || needed_scale_ > 0 ||
      needed_whole_ > std::numeric_limits<uint64_t>::digits10) {
    return false;
  }
  const bool is_signed = arrow::is_signed_integer(type.id());
  const Int128 limit = Int128{1} << (type.bit_width() - (is_signed ? 1 : 0));
  const Int128 highest = highest_;
  const Int128 lowest = lowest_;
  return highest < limit && lowest <= (is_signed ? limit : 0);
}

void NumberGuess::Write(std::ostream& out) const {
  out << fmt::format("{} {} {} {:d} {:d} {:d} {:d} {} {:d} {:d} {:d} {:d}", whole_digits_, least_scale_,
                     scale_, padded_, floating_, beyond_bigint_, beyond_double_, least_fraction_, versioned_,
                     negative_, non_finite_, plain_mark_);
}

void NumberGuess::Read(std::istream& in) {
  in >> whole_digits_ >> least_scale_ >> scale_ >> padded_ >> floating_ >> beyond_bigint_ >> beyond_double_;
  // The first form ends here.
  least_fraction_ = scale_ > 0 ? least_scale_ : std::numeric_limits<int>::max();
  versioned_ = padded_;
  if (!in.eof()) in >> least_fraction_ >> versioned_ >> negative_ >> non_finite_ >> plain_mark_;
}

}  // namespace headrace::files
