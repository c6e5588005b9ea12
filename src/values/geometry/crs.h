#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace headrace {

// A row of a database's table of spatial reference systems.
struct SpatialReference {
  std::string authority;
  int64_t code = 0;
  std::string wkt;
};

// A coordinate reference system. The default is the unknown one. Whatever order it gives its axes, a
// geometry's x is the longitude or the easting.
class Crs {
 public:
  // Takes PROJJSON, WKT, or a name such as EPSG:27700. A text that it cannot interpret is kept as it is.
  static Crs Parse(std::string_view text);
  // What a database means by an SRID, given its row for that number if it has one. 0 is the unknown system.
  static Crs OfSrid(uint32_t srid, const std::optional<SpatialReference>& row);
  // WGS 84 with longitude first, which GeoParquet and Parquet assume where a file says nothing.
  static const Crs& Default();

  bool known() const { return !text_.empty(); }
  // The PROJJSON if there is a definition, and else what `Parse` was given.
  const std::string& text() const { return text_; }
  bool has_definition() const { return has_definition_; }
  // AUTHORITY:CODE, or else the system's own name. A database's private number has the authority SRID.
  const std::string& name() const { return name_; }
  // The number that databases give the system, or 0.
  uint32_t srid() const { return srid_; }

  // Whether coordinates mean the same in both. Two definitions under one registered code count as one.
  bool operator==(const Crs& other) const;

 private:
  static Crs OfProjJson(std::string_view text);
  void Identify(std::string_view authority, std::string_view code);

  std::string text_;
  std::string name_;
  uint32_t srid_ = 0;
  bool has_definition_ = false;
  bool is_registered_ = false;
};

}  // namespace headrace
