#include "values/geometry/wkb.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/strings.h"

namespace headrace {
namespace {

constexpr std::string_view kDamaged = "is not a geometry in well-known binary";
constexpr size_t kHeaderSize = 5;
constexpr uint32_t kLastShape = 17;  // The triangle. Those from 8 on are curves and surfaces.

uint32_t LoadWord(const char* bytes, bool is_big_endian) {
  uint32_t word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return is_big_endian ? __builtin_bswap32(word) : word;
}

// Walks one value, and writes it in little-endian order. Each step returns false once there is a problem.
class Rewriter {
 public:
  // With `ewkb_srid`, the output is EWKB.
  Rewriter(std::string_view bytes, char* out, std::optional<uint32_t> ewkb_srid = std::nullopt)
      : rest_(bytes), out_(out), ewkb_srid_(ewkb_srid) {}

  WkbReading Run() {
    if (Geometry(nullptr, 1) && !rest_.empty()) Fail(kDamaged);
    return reading_;
  }

 private:
  bool Fail(std::string_view problem) {
    reading_.problem = problem;
    return false;
  }

  template <typename T>
  void Put(T value) {
    if (out_ != nullptr) std::memcpy(out_ + reading_.size, &value, sizeof value);
    reading_.size += sizeof value;
  }

  static bool Belongs(const WkbHeader& part, const WkbHeader& whole) {
    return part.has_z == whole.has_z && part.has_m == whole.has_m &&
           (whole.shape == Shape::kGeometryCollection ||
            static_cast<int>(part.shape) + 3 == static_cast<int>(whole.shape));
  }

  void PutHeader(const WkbHeader& header, bool is_outermost) {
    Put<uint8_t>(1);
    if (!ewkb_srid_) return Put(header.iso_code());
    const bool has_srid = is_outermost && *ewkb_srid_ != 0;
    Put(static_cast<uint32_t>(header.shape) | (header.has_z ? kEwkbZ : 0) | (header.has_m ? kEwkbM : 0) |
        (has_srid ? kEwkbSrid : 0));
    if (has_srid) Put(*ewkb_srid_);
  }

  bool Geometry(const WkbHeader* whole, int depth) {
    const std::optional<WkbHeader> header = WkbHeader::Of(rest_);
    if (!header) return Fail(kDamaged);
    if (whole == nullptr) reading_.srid = header->srid;
    if (header->shape > Shape::kGeometryCollection)
      return Fail("is a curve or a surface, and no simple geometry");
    if (whole != nullptr && (!Belongs(*header, *whole) || (header->srid && header->srid != reading_.srid)))
      return Fail(kDamaged);
    if (depth > kDeepestGeometry) return Fail("has collections that are nested too deeply");
    rest_.remove_prefix(kHeaderSize + (header->srid ? sizeof(uint32_t) : 0));
    reading_.is_iso &= !header->is_big_endian && !header->is_extended;
    PutHeader(*header, whole == nullptr);
    if (header->shape == Shape::kPoint) return Points(*header, 1);
    if (header->shape == Shape::kLineString) return Line(*header);
    uint32_t parts = 0;
    if (!Count(*header, parts)) return false;
    for (; parts > 0; --parts) {
      if (!(header->shape == Shape::kPolygon ? Line(*header) : Geometry(&*header, depth + 1))) return false;
    }
    return true;
  }

  bool Count(const WkbHeader& header, uint32_t& count) {
    if (rest_.size() < sizeof count) return Fail(kDamaged);
    count =
        LoadWord(rest_.data(), header.is_big_endian);  // NOLINT(bugprone-suspicious-stringview-data-usage)
    rest_.remove_prefix(sizeof count);
    Put(count);
    return true;
  }

  bool Line(const WkbHeader& header) {
    uint32_t points = 0;
    return Count(header, points) && Points(header, points);
  }

  bool Points(const WkbHeader& header, uint64_t count) {
    const uint64_t size = count * header.dimensions() * sizeof(double);
    if (size > rest_.size()) return Fail(kDamaged);
    if (out_ != nullptr) {
      char* copy = out_ + reading_.size;
      rest_.copy(copy, size);
      for (uint64_t at = 0; header.is_big_endian && at < size; at += sizeof(double))
        std::reverse(copy + at, copy + at + sizeof(double));
    }
    reading_.size += size;
    rest_.remove_prefix(size);
    return true;
  }

  std::string_view rest_;
  char* out_;
  std::optional<uint32_t> ewkb_srid_;
  WkbReading reading_;
};

}  // namespace

std::string_view ShapeName(Shape shape) {
  static constexpr std::array kNames{"Point",           "LineString",   "Polygon",           "MultiPoint",
                                     "MultiLineString", "MultiPolygon", "GeometryCollection"};
  return kNames.at(static_cast<size_t>(shape) - 1);
}

std::optional<WkbHeader> WkbHeader::Of(std::string_view bytes) {
  if (bytes.size() < kHeaderSize || static_cast<uint8_t>(bytes[0]) > 1) return std::nullopt;
  const bool is_big_endian = bytes[0] == 0;
  const uint32_t word = LoadWord(&bytes[1], is_big_endian);
  const uint32_t code = word & ~(kEwkbZ | kEwkbM | kEwkbSrid);
  const uint32_t shape = code % 1000;
  if (code >= 4000 || shape == 0 || shape > kLastShape) return std::nullopt;
  WkbHeader header{.shape = static_cast<Shape>(shape),
                   .has_z = (word & kEwkbZ) != 0 || code / 1000 % 2 == 1,
                   .has_m = (word & kEwkbM) != 0 || code >= 2000,
                   .is_big_endian = is_big_endian,
                   .is_extended = word != code};
  if ((word & kEwkbSrid) == 0) return header;
  if (bytes.size() < kHeaderSize + sizeof(uint32_t)) return std::nullopt;
  header.srid = LoadWord(&bytes[kHeaderSize], is_big_endian);
  return header;
}

WkbReading ReadWkb(std::string_view bytes, char* out) { return Rewriter(bytes, out).Run(); }

std::string HexEwkb(std::string_view bytes, uint32_t srid) {
  std::string extended(bytes.size() + sizeof srid, '\0');
  const WkbReading reading = Rewriter(bytes, extended.data(), srid).Run();
  const bool is_restated = reading.problem.empty() && !reading.srid;
  return Upper(ToHex(is_restated ? std::string_view(extended).substr(0, reading.size) : bytes));
}

}  // namespace headrace
