#pragma once

#include <arrow/extension_type.h>

#include <optional>
#include <string>
#include <string_view>

#include "values/geometry/crs.h"
#include "values/types.h"

// The meeting type of geometries: GeoArrow's extension `geoarrow.wkb`, whose values are those of wkb.h. Only
// a whole column has this type, never a part of a list or a struct.
namespace headrace {

// What the coordinates of a column mean.
struct GeoReference {
  Crs crs;
  std::string edges;            // How two points are joined, such as "spherical". Empty for straight lines.
  std::optional<double> epoch;  // The year of the coordinates, in a system that moves.

  // Reads GeoArrow's metadata, or GeoParquet's for a column, which has the same members. Nothing if the text
  // is no JSON object.
  static std::optional<GeoReference> Parse(std::string_view json);
  // GeoArrow's metadata.
  std::string ToJson() const;

  bool operator==(const GeoReference&) const = default;
};

// What a source says about a column beyond its meaning. It is neither stored nor compared.
struct GeoOrigin {
  // The type that the source gives the column where it does not travel as a geometry. Null for its bytes.
  TypePtr plain;
  bool plain_has_srid = false;
  bool is_undecided = false;  // Neither a declaration nor a value names a reference system.
  bool is_primary = false;    // The column is its table's main geometry.
};

class GeometryType final : public arrow::ExtensionType {
 public:
  GeometryType(GeoReference reference, GeoOrigin origin, TypePtr storage);

  const GeoReference& reference() const { return reference_; }
  const GeoOrigin& origin() const { return origin_; }
  // The name that users see, such as "GEOMETRY(EPSG:27700)".
  std::string DisplayName() const;

  std::string extension_name() const override { return "geoarrow.wkb"; }
  bool ExtensionEquals(const arrow::ExtensionType& other) const override;
  std::shared_ptr<arrow::Array> MakeArray(ArrayDataPtr data) const override;
  arrow::Result<TypePtr> Deserialize(TypePtr storage, const std::string& metadata) const override;
  std::string Serialize() const override { return reference_.ToJson(); }

 private:
  GeoReference reference_;
  GeoOrigin origin_;
};

TypePtr GeometryOf(GeoReference reference, GeoOrigin origin = {});

// Null for any other type.
const GeometryType* AsGeometry(const arrow::DataType& type);
inline bool IsGeometry(const arrow::DataType& type) { return AsGeometry(type) != nullptr; }

// The `Capabilities::stored_type` of a destination without geometries: the plain type of one, and any other
// type as it is.
TypePtr WithoutGeometry(const TypePtr& type);

}  // namespace headrace
