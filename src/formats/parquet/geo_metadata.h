#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "values/geometry/geometry.h"

// GeoParquet: the entry of a footer that says which binary columns hold geometries. Headrace writes version
// 1.1, and not Parquet's own GEOMETRY type, since Polars cannot open a file that has that.
namespace headrace::files {

inline constexpr std::string_view kGeoKey = "geo";

// The kinds of geometry that a column of one file has.
class ShapeSet {
 public:
  void Add(const arrow::ArrayData& geometries, int64_t first, int64_t rows);
  void Merge(ShapeSet other) { bits_ |= other.bits_; }
  // The names, such as "Point Z". None if GeoParquet has no name for some kind.
  std::vector<std::string> Names() const;

 private:
  uint32_t bits_ = 0;
};

// The entry for a file with these geometry columns, by their indexes in the schema.
std::string GeoMetadataText(const arrow::Schema& schema, const std::map<int, ShapeSet>& columns);

// What an entry says about one column.
struct GeoColumn {
  bool is_wkb = false;
  bool is_primary = false;
  bool names_crs = false;  // Otherwise `reference` has the default.
  GeoReference reference;
};

// The columns of an entry of any version, by name. Nothing if it is malformed.
std::optional<std::map<std::string, GeoColumn>> ParseGeoMetadata(std::string_view text);

}  // namespace headrace::files
