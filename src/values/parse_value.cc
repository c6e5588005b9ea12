#include "values/parse_value.h"

#include <arrow/type.h>
#include <fmt/format.h>

#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include "base/strings.h"
#include "values/calendar.h"
#include "values/decimal.h"
#include "values/geometry/geometry.h"
#include "values/geometry/geometry_values.h"
#include "values/json_text.h"

namespace headrace {
namespace {

void Reject(std::string_view text, ColumnBuilder& out) {
  // Only the first reason is kept, and a column may hold millions of such values.
  out.Reject(text, out.unfit().count > 0 ? "" : fmt::format("{} cannot hold", TypeName(*out.type())));
}

// Makes a Parser of a function that returns the stored value, or nothing.
template <auto kRead>
void Parse(std::string_view text, ColumnBuilder& out) {
  if (const auto value = kRead(text)) {
    out.Append(*value);
  } else {
    Reject(text, out);
  }
}

template <typename T>
std::optional<T> Narrow(std::optional<Int128> value) {
  if (!value || *value < std::numeric_limits<T>::min() || *value > std::numeric_limits<T>::max())
    return std::nullopt;
  return static_cast<T>(*value);
}

std::optional<Int128> ReadScaled(std::string_view text, int scale) {
  const std::optional<Decimal> number = ParseDecimal(text);
  return number ? Rescale(number->unscaled, number->scale, scale) : std::nullopt;
}

std::optional<uint8_t> ReadBool(std::string_view text) {
  const std::string word = Lower(text);
  if (word == "true" || word == "t" || word == "1") return 1;
  if (word == "false" || word == "f" || word == "0") return 0;
  return std::nullopt;
}

template <typename T>
std::optional<T> ReadUnusualInteger(std::string_view text) {
  if (const std::optional<uint8_t> truth = ReadBool(text)) return static_cast<T>(*truth);
  return Narrow<T>(ReadScaled(text, 0));
}

template <typename T>
void ParseInteger(std::string_view text, ColumnBuilder& out) {
  T value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error == std::errc() && end == text.end()) {
    out.Append(value);
  } else {
    Parse<ReadUnusualInteger<T>>(text, out);
  }
}

// A float holds a number if it prints as that number again: with the fewest digits, or with as many as it
// had.
template <typename T>
std::optional<T> ReadFloat(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  T value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  if (!std::isfinite(value) || (text.size() <= std::numeric_limits<T>::digits10 && std::isnormal(value)))
    return value;
  const std::string shortest = fmt::format("{}", value);
  if (shortest == text) return value;
  const std::optional<Decimal> written = ParseDecimal(text);
  if (!written) return std::nullopt;
  const bool same = written == ParseDecimal(shortest) ||
                    written == ParseDecimal(fmt::format("{:.{}e}", value, DigitCount(written->unscaled) - 1));
  return same ? std::optional(value) : std::nullopt;
}

// Handles the usual decimal: a few digits, with no more of them after the point than the column has.
bool AppendShortDecimal(std::string_view text, ColumnBuilder& out) {
  const bool negative = text.starts_with('-');
  if (negative) text.remove_prefix(1);
  if (text.empty() || text.size() > std::numeric_limits<uint64_t>::digits10) return false;
  uint64_t unscaled = 0;
  int scale = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] >= '0' && text[i] <= '9') {
      unscaled = unscaled * 10 + (text[i] - '0');
    } else if (text[i] == '.' && scale == 0 && i + 1 < text.size()) {
      scale = static_cast<int>(text.size() - i - 1);
    } else {
      return false;
    }
  }
  if (scale > out.scale()) return false;
  out.AppendDecimal(negative ? -Int128{unscaled} : Int128{unscaled}, scale);
  return true;
}

void ParseDecimalValue(std::string_view text, ColumnBuilder& out) {
  if (AppendShortDecimal(text, out)) return;
  if (const std::optional<Decimal> number = ParseDecimal(text)) {
    out.AppendDecimal(number->unscaled, number->scale);
  } else {
    Reject(text, out);
  }
}

// 1 or -1 for an infinity, otherwise 0.
int InfinitySign(std::string_view text) { return text == "infinity" ? 1 : text == "-infinity" ? -1 : 0; }

// Reads ticks since 1970, if the moment is a whole number of them and not taken for an infinity.
template <typename T, int64_t kNanosPerTick>
std::optional<T> ReadMoment(std::string_view text) {
  constexpr T kInfinite = std::numeric_limits<T>::max();
  if (const int sign = InfinitySign(text)) return sign * kInfinite;
  const std::optional<DateTime> moment = ParseDateTime(text);
  if (!moment) return std::nullopt;
  const int64_t nanos = moment->nanos - moment->offset_seconds.value_or(0) * kNanosPerSecond;
  const Int128 ticks = Int128{moment->days} * (kNanosPerDay / kNanosPerTick) + nanos / kNanosPerTick;
  if (nanos % kNanosPerTick != 0 || Magnitude(ticks) >= kInfinite) return std::nullopt;
  return static_cast<T>(ticks);
}

std::optional<int64_t> ReadTime(std::string_view text) {
  const std::optional<int64_t> nanos = ParseTime(text);
  return nanos && *nanos % 1000 == 0 ? std::optional(*nanos / 1000) : std::nullopt;
}

std::optional<arrow::MonthDayNanoIntervalType::MonthDayNanos> ReadInterval(std::string_view text) {
  const size_t months_end = text.find('M');
  const size_t days_end = text.find("DT");
  if (!text.starts_with('P') || !text.ends_with('S') || days_end == std::string_view::npos ||
      months_end > days_end) {
    return std::nullopt;
  }
  const auto months = Narrow<int32_t>(ReadScaled(text.substr(1, months_end - 1), 0));
  const auto days = Narrow<int32_t>(ReadScaled(text.substr(months_end + 1, days_end - months_end - 1), 0));
  const auto nanos = Narrow<int64_t>(ReadScaled(text.substr(days_end + 2, text.size() - days_end - 3), 9));
  if (!months || !days || !nanos) return std::nullopt;
  return {{*months, *days, *nanos}};
}

std::optional<std::array<char, 16>> ReadUuid(std::string_view text) {
  std::string digits(text);
  std::erase(digits, '-');
  const std::optional<std::string> bytes = FromHex(digits);
  std::array<char, 16> uuid{};
  if (!bytes || bytes->size() != uuid.size()) return std::nullopt;
  bytes->copy(uuid.data(), uuid.size());
  return uuid;
}

void ParseText(std::string_view text, ColumnBuilder& out) { out.AppendBytes(text); }

void ParseBinary(std::string_view text, ColumnBuilder& out) {
  if (const std::optional<std::string> bytes =
          text.starts_with("\\x") ? FromHex(text.substr(2)) : std::nullopt) {
    out.AppendBytes(*bytes);
  } else {
    Reject(text, out);
  }
}

void ParseJson(std::string_view text, ColumnBuilder& out) {
  if (IsJsonText(text)) {
    out.AppendBytes(text);
  } else {
    out.Reject(text, "is not JSON");
  }
}

bool IsDigit(char c) { return c >= '0' && c <= '9'; }

// Programs print no number with a plus sign or with leading zeros.
bool HasCodePrefix(std::string_view text) {
  if (text.starts_with('-')) text.remove_prefix(1);
  return text.starts_with('+') || (text.size() > 1 && text[0] == '0' && IsDigit(text[1]));
}

// An exponent as programs print it has a sign, or follows a point.
bool IsCodeIfExact(std::string_view text) {
  const size_t exponent = text.find_first_of("eE");
  const bool has_bare_exponent =
      exponent != std::string_view::npos && text.find_first_of(".+-", 1) == std::string_view::npos;
  return has_bare_exponent || text == "-0" || (!text.empty() && !IsDigit(text.back()) && text.back() != '.');
}

template <Parser kParse, bool kExact = true>
void ParseUnlessCode(std::string_view text, ColumnBuilder& out) {
  if (!HasCodePrefix(text) && !(kExact && IsCodeIfExact(text))) return kParse(text, out);
  out.Reject(text, out.unfit().count > 0
                       ? ""
                       : fmt::format("{} cannot hold as it is written", TypeName(*out.type())));
}

}  // namespace

Parser ParserFor(const arrow::DataType& type) {
  if (IsUuid(type)) return Parse<ReadUuid>;
  if (IsJson(type)) return ParseJson;
  if (IsGeometry(type)) return ParseGeometryText;
  switch (type.id()) {
    case arrow::Type::BOOL: return Parse<ReadBool>;
    case arrow::Type::INT8: return ParseInteger<int8_t>;
    case arrow::Type::INT16: return ParseInteger<int16_t>;
    case arrow::Type::INT32: return ParseInteger<int32_t>;
    case arrow::Type::INT64: return ParseInteger<int64_t>;
    case arrow::Type::UINT8: return ParseInteger<uint8_t>;
    case arrow::Type::UINT16: return ParseInteger<uint16_t>;
    case arrow::Type::UINT32: return ParseInteger<uint32_t>;
    case arrow::Type::UINT64: return ParseInteger<uint64_t>;
    case arrow::Type::FLOAT: return Parse<ReadFloat<float>>;
    case arrow::Type::DOUBLE: return Parse<ReadFloat<double>>;
    case arrow::Type::DECIMAL64:
    case arrow::Type::DECIMAL128: return ParseDecimalValue;
    case arrow::Type::STRING: return ParseText;
    case arrow::Type::BINARY: return ParseBinary;
    case arrow::Type::DATE32: return Parse<ReadMoment<int32_t, kNanosPerDay>>;
    case arrow::Type::TIME64: return Parse<ReadTime>;
    case arrow::Type::TIMESTAMP:
      return static_cast<const arrow::TimestampType&>(type).unit() == arrow::TimeUnit::NANO
                 ? Parse<ReadMoment<int64_t, 1>>
                 : Parse<ReadMoment<int64_t, 1000>>;
    case arrow::Type::INTERVAL_MONTH_DAY_NANO: return Parse<ReadInterval>;
    default: return nullptr;
  }
}

Parser TextParserFor(const arrow::DataType& type) {
  switch (type.id()) {
    case arrow::Type::INT8: return ParseUnlessCode<ParseInteger<int8_t>>;
    case arrow::Type::INT16: return ParseUnlessCode<ParseInteger<int16_t>>;
    case arrow::Type::INT32: return ParseUnlessCode<ParseInteger<int32_t>>;
    case arrow::Type::INT64: return ParseUnlessCode<ParseInteger<int64_t>>;
    case arrow::Type::UINT8: return ParseUnlessCode<ParseInteger<uint8_t>>;
    case arrow::Type::UINT16: return ParseUnlessCode<ParseInteger<uint16_t>>;
    case arrow::Type::UINT32: return ParseUnlessCode<ParseInteger<uint32_t>>;
    case arrow::Type::UINT64: return ParseUnlessCode<ParseInteger<uint64_t>>;
    case arrow::Type::FLOAT: return ParseUnlessCode<Parse<ReadFloat<float>>, /*kExact=*/false>;
    case arrow::Type::DOUBLE: return ParseUnlessCode<Parse<ReadFloat<double>>, /*kExact=*/false>;
    case arrow::Type::DECIMAL64:
    case arrow::Type::DECIMAL128: return ParseUnlessCode<ParseDecimalValue>;
    default: return ParserFor(type);
  }
}

}  // namespace headrace
