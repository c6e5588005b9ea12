#include "connectors/mysql/destination/types/value_checks.h"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <charconv>
#include <cmath>

#include "base/strings.h"
#include "connectors/mysql/protocol/wire.h"
#include "values/decimal.h"
#include "values/geometry/wkb.h"
#include "values/json_scanner.h"

namespace headrace::mysql {
namespace {

double TenToThe(int64_t exponent) {
  double power = 1;
  constexpr int kExactPowers = 22;
  if (exponent > kExactPowers) return std::pow(10.0, static_cast<double>(exponent));
  while (exponent-- > 0) power *= 10;
  return power;
}

// Takes valid JSON up to the end of its next number, and returns that. Empty if there is none.
std::string_view TakeNumber(std::string_view& json) {
  JsonScanner scanner{json.data(), json.data() + json.size()};
  while (scanner.at != scanner.end) {
    const char* start = scanner.at;
    if (*start == '"') {
      scanner.String();
    } else if (scanner.Number()) {
      json = {scanner.at, scanner.end};
      return {start, scanner.at};
    } else {
      scanner.at = start + 1;
    }
  }
  return {};
}

bool IsIntegerOrDouble(std::string_view number) {
  uint64_t whole = 0;
  const auto [end, error] = std::from_chars(number.begin(), number.end(), whole);
  if ((error == std::errc() && end == number.end()) || ToInteger(number)) return true;
  double nearest = 0;
  if (std::from_chars(number.begin(), number.end(), nearest).ec != std::errc()) return false;
  const std::optional<Decimal> value = ParseDecimal(number);
  return value && value == ParseDecimal(fmt::to_string(nearest));
}

// Passes over valid little-endian WKB.
class ShapeCheck {
 public:
  explicit ShapeCheck(std::string_view wkb) : reader_(wkb) {}

  bool Geometry() {
    reader_.Take(1);
    const uint64_t code = reader_.Integer(4);
    if (code > static_cast<uint64_t>(Shape::kGeometryCollection)) return false;
    const auto shape = static_cast<Shape>(code);
    if (shape == Shape::kPoint) return AreFinite(reader_.Take(kPointSize));
    if (shape == Shape::kLineString) return Line(/*is_ring=*/false);
    const uint64_t parts = reader_.Integer(4);
    for (uint64_t i = 0; i < parts; ++i) {
      if (!(shape == Shape::kPolygon ? Line(/*is_ring=*/true) : Geometry())) return false;
    }
    return parts > 0 || shape == Shape::kGeometryCollection;
  }

 private:
  static constexpr size_t kPointSize = 2 * sizeof(double);

  static bool AreFinite(std::string_view points) {
    for (size_t at = 0; at < points.size(); at += sizeof(double)) {
      if (!std::isfinite(Load<double>(&points[at]))) return false;
    }
    return true;
  }

  bool Line(bool is_ring) {
    const uint64_t count = reader_.Integer(4);
    const std::string_view points = reader_.Take(count * kPointSize);
    return AreFinite(points) &&
           (is_ring ? count >= 4 && points.ends_with(points.substr(0, kPointSize)) : count >= 2);
  }

  PacketReader reader_;
};

// Unlike the standard form, MariaDB's also shortens a single group of zeros.
std::string Ipv6Text(const std::array<uint8_t, 16>& bytes) {
  std::array<unsigned, 8> groups{};
  size_t gap = 0;
  size_t gap_size = 0;
  for (size_t i = 0, zeros = 0; i < groups.size(); ++i) {
    groups[i] = bytes[2 * i] << 8 | bytes[2 * i + 1];
    zeros = groups[i] == 0 ? zeros + 1 : 0;
    if (zeros > gap_size) std::tie(gap, gap_size) = std::pair(i + 1 - zeros, zeros);
  }
  const std::span<const unsigned> all = groups;
  if (gap_size == 0) return fmt::format("{:x}", fmt::join(all, ":"));
  if (gap == 0 && (gap_size == 6 || (gap_size == 5 && groups[5] == 0xFFFF)))
    return fmt::format("::{}{}", gap_size == 5 ? "ffff:" : "", fmt::join(std::span(bytes).last(4), "."));
  return fmt::format("{:x}::{:x}", fmt::join(all.first(gap), ":"),
                     fmt::join(all.subspan(gap + gap_size), ":"));
}

}  // namespace

// This is the server's own arithmetic.
bool SurvivesRounding(double value, const TypeSpec& type) {
  const int decimals = type.scale.value_or(0);
  const double unit = TenToThe(decimals);
  const double whole = std::floor(value);
  const double rounded = whole + std::rint((value - whole) * unit) / unit;
  if (std::abs(rounded) > TenToThe(type.size - decimals) - 1 / unit) return false;
  const double stored = type.base == "float" ? static_cast<float>(rounded) : rounded;
  return stored == value && std::signbit(stored) == std::signbit(value);
}

bool IsCanonicalSet(std::string_view text, std::span<const std::string> labels) {
  auto next = labels.begin();
  for (const std::string& part : SplitAt(text, ',')) {
    next = std::find(next, labels.end(), part);
    if (next == labels.end()) return false;
    ++next;
  }
  return true;
}

bool HasOnlyDoubles(std::string_view json) {
  for (std::string_view number; !(number = TakeNumber(json)).empty();) {
    if (!IsIntegerOrDouble(number)) return false;
  }
  return true;
}

std::string WithoutTrailingZeros(std::string_view json) {
  std::string text;
  const char* copied = json.data();
  for (std::string_view rest = json, number; !(number = TakeNumber(rest)).empty();) {
    const size_t point = number.find('.');
    if (point == std::string_view::npos || number.find('e') != std::string_view::npos) continue;
    text.append(copied, number.data() + std::max(number.find_last_not_of('0'), point + 1) + 1);
    copied = rest.data();
  }
  return text.append(copied, json.data() + json.size());
}

bool IsStorableGeometry(std::string_view wkb, std::string_view shape) {
  const WkbReading reading = ReadWkb(wkb, nullptr);
  const std::optional<WkbHeader> header = WkbHeader::Of(wkb);
  if (!header || !reading.problem.empty() || !reading.is_iso) return false;
  const bool is_collected = shape == "geometrycollection" && header->shape >= Shape::kMultiPoint;
  return (shape == "geometry" || is_collected || EqualIgnoringCase(shape, ShapeName(header->shape))) &&
         ShapeCheck(wkb).Geometry();
}

std::optional<std::string> CanonicalAddress(std::string_view text, bool is_ipv6) {
  std::array<uint8_t, 16> bytes{};
  if (text.find('\0') != std::string_view::npos ||
      inet_pton(is_ipv6 ? AF_INET6 : AF_INET, std::string(text).c_str(), bytes.data()) != 1)
    return std::nullopt;
  return is_ipv6 ? Ipv6Text(bytes) : std::string(text);
}

std::string WithDigitsOf(std::string_view moment, const TypeSpec& type) {
  constexpr std::string_view kZero = "0000-00-00 00:00:00.000000";
  constexpr size_t kToSeconds = 19;
  if (type.kind == Kind::kDate || moment.size() > kZero.size()) return std::string(moment);
  return (std::string(moment) += kZero.substr(moment.size()))
      .substr(0, kToSeconds + (type.size > 0 ? type.size + 1 : 0));
}

}  // namespace headrace::mysql
