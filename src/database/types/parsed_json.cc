#include "database/types/parsed_json.h"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <cstdlib>
#include <limits>
#include <set>
#include <string>
#include <vector>

#include "values/decimal.h"
#include "values/json_text.h"

namespace headrace::database {
namespace {

template <typename Integer>
bool IsInteger(std::string_view number) {
  Integer value = 0;
  const auto [end, error] = std::from_chars(number.begin(), number.end(), value);
  return error == std::errc() && end == number.end();
}

// A quick parser of doubles is exact only where the digits and the power of ten are both exact doubles.
bool SurvivesAsDouble(std::string_view number) {
  constexpr int kLargestExactPower = 22;
  if (IsInteger<int64_t>(number) || IsInteger<uint64_t>(number)) return true;
  const std::optional<Decimal> value = ParseDecimal(number);
  return value && DigitCount(value->unscaled) <= std::numeric_limits<double>::digits10 &&
         std::abs(value->scale) <= kLargestExactPower;
}

// Returns the length of the string that `text` starts with, or zero if it has \u0000 and may not.
size_t StringLength(std::string_view text, bool takes_nul) {
  size_t end = 1;
  for (; end < text.size() && text[end] != '"'; ++end) {
    if (text[end] != '\\') continue;
    if (!takes_nul && text.substr(end + 1).starts_with("u0000")) return 0;
    ++end;
  }
  return std::min(end + 1, text.size());
}

}  // namespace

bool KeepsValue(std::string_view document, const ParsedJson& type) {
  std::vector<std::set<std::string>> keys;  // Of each object or array that is open.
  std::string_view last_string;
  std::string buffer;
  for (size_t length = 1; !document.empty(); document.remove_prefix(length)) {
    length = 1;
    const char first = document[0];
    if (first == '"') {
      length = StringLength(document, type.takes_nul);
      if (length == 0) return false;
      last_string = document.substr(0, length);
    } else if (first == '{' || first == '[') {
      keys.emplace_back();
      if (type.deepest > 0 && std::ssize(keys) > type.deepest) return false;
    } else if ((first == '}' || first == ']') && !keys.empty()) {
      keys.pop_back();
    } else if (first == ':' && !keys.empty()) {
      if (!keys.back().emplace(JsonStringText(last_string, buffer)).second) return false;
    } else if (first == '-' || (first >= '0' && first <= '9')) {
      length = std::min(document.find_first_not_of("0123456789+-.eE"), document.size());
      if (type.numbers_are_doubles && !SurvivesAsDouble(document.substr(0, length))) return false;
    }
  }
  return true;
}

}  // namespace headrace::database
