#include "database/types/long_number.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "base/strings.h"

namespace headrace::database {
namespace {

// No server takes more digits on either side of the point, and an exponent is spelled out.
constexpr int64_t kMostWholeDigits = 131'072;
constexpr int64_t kMostFractionDigits = 16'383;

std::optional<std::string> NoNumber(std::string_view text) {
  const std::string word = Lower(text);
  if (word == "nan") return "NaN";
  if (word == "inf" || word == "infinity") return "Infinity";
  if (word == "-inf" || word == "-infinity") return "-Infinity";
  return std::nullopt;
}

std::string_view TakeDigits(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  return digits;
}

// Reads what follows the digits: nothing, or an exponent.
std::optional<int64_t> Exponent(std::string_view text) {
  if (text.empty()) return 0;
  if (text[0] != 'e' && text[0] != 'E') return std::nullopt;
  text.remove_prefix(text.substr(1).starts_with('+') ? 2 : 1);
  const std::optional<int64_t> exponent = ToInteger(text);
  return exponent && *exponent >= -kMostWholeDigits && *exponent <= kMostWholeDigits ? exponent
                                                                                     : std::nullopt;
}

void MovePoint(std::string& whole, std::string& fraction, int64_t places) {
  const auto count = static_cast<size_t>(std::abs(places));
  if (places > 0) {
    fraction.resize(std::max(fraction.size(), count), '0');
    whole += fraction.substr(0, count);
    fraction.erase(0, count);
  } else {
    whole.insert(0, count - std::min(count, whole.size()), '0');
    fraction.insert(0, whole.substr(whole.size() - count));
    whole.resize(whole.size() - count);
  }
  whole.erase(0, whole.find_first_not_of('0'));
}

}  // namespace

std::optional<std::string> PlainDigits(std::string_view text, const LongNumber& digits) {
  std::string_view rest = text;
  const bool is_negative = rest.starts_with('-');
  if (is_negative) rest.remove_prefix(1);
  std::string whole(TakeDigits(rest));
  std::string fraction;
  if (rest.starts_with('.')) {
    rest.remove_prefix(1);
    fraction = TakeDigits(rest);
  }
  if (whole.empty() && fraction.empty()) return digits.takes_nan ? NoNumber(text) : std::nullopt;
  const std::optional<int64_t> exponent = Exponent(rest);
  if (!exponent || (whole.size() > 1 && whole[0] == '0')) return std::nullopt;
  MovePoint(whole, fraction, *exponent);

  const size_t significant = fraction.find_last_not_of('0') + 1;
  if (is_negative && whole.empty() && significant == 0) return std::nullopt;
  if (digits.fraction_digits) {
    if (std::cmp_greater(significant, *digits.fraction_digits)) return std::nullopt;
    fraction.resize(*digits.fraction_digits, '0');
  }
  if (std::ssize(whole) > digits.whole_digits.value_or(kMostWholeDigits) ||
      std::ssize(fraction) > kMostFractionDigits)
    return std::nullopt;
  return (is_negative ? "-" : "") + (whole.empty() ? "0" : whole) + (fraction.empty() ? "" : "." + fraction);
}

}  // namespace headrace::database
