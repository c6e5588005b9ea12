#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// Well-known binary. A geometry column holds ISO WKB in little-endian order, of the seven simple shapes, with
// or without Z and M. PostGIS's extended form, EWKB, marks those dimensions otherwise, and may have an SRID.
namespace headrace {

// The most geometries that may lie one within the other. DuckDB takes no more.
inline constexpr int kDeepestGeometry = 16;

// The bits that EWKB adds to the code of a shape.
inline constexpr uint32_t kEwkbZ = 0x8000'0000;
inline constexpr uint32_t kEwkbM = 0x4000'0000;
inline constexpr uint32_t kEwkbSrid = 0x2000'0000;

enum class Shape : uint8_t {
  kPoint = 1,
  kLineString,
  kPolygon,
  kMultiPoint,
  kMultiLineString,
  kMultiPolygon,
  kGeometryCollection
};

// The name of one of the seven, such as "MultiPoint".
std::string_view ShapeName(Shape shape);

// What a geometry of either form and either byte order starts with.
struct WkbHeader {
  Shape shape = Shape::kPoint;  // May be beyond the seven.
  bool has_z = false;
  bool has_m = false;
  bool is_big_endian = false;
  bool is_extended = false;
  std::optional<uint32_t> srid;

  // Nothing if the bytes start otherwise.
  static std::optional<WkbHeader> Of(std::string_view bytes);
  uint32_t iso_code() const { return static_cast<uint32_t>(shape) + 1000 * has_z + 2000 * has_m; }
  int dimensions() const { return 2 + has_z + has_m; }
};

struct WkbReading {
  std::string_view problem;  // Completes "VALUE, which ...". Empty if a geometry column can hold the value.
  std::optional<uint32_t> srid;
  size_t size = 0;     // The size of the ISO form, which is at most that of the input.
  bool is_iso = true;  // The input is in that form already.
};

// Checks a geometry of either form and either byte order, and writes its ISO form to `out`, unless that is
// null. Every coordinate keeps its bits.
WkbReading ReadWkb(std::string_view bytes, char* out);

// The text that PostGIS has for a geometry: EWKB in hexadecimal, with the SRID unless that is 0. Bytes that
// are no geometry are spelled as they are.
std::string HexEwkb(std::string_view bytes, uint32_t srid);

// Reads well-known text, which may start with SRID=n; and returns its EWKB. Nothing if it is malformed.
std::optional<std::string> WktToWkb(std::string_view text);

// Spells a geometry as well-known text, in DuckDB's style, with the shortest digits that give each coordinate
// back. Nothing if `ReadWkb` finds a problem.
std::optional<std::string> WkbToWkt(std::string_view bytes);

}  // namespace headrace
