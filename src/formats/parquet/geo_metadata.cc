#include "formats/parquet/geo_metadata.h"

#include <arrow/type.h>
#include <fmt/format.h>

#include "values/array_view.h"
#include "values/geometry/shallow_json.h"
#include "values/geometry/wkb.h"

namespace headrace::files {
namespace {

using Json = nlohmann::ordered_json;

// A shape has the bit of its number, or with Z that many further. Bit 0 stands for all other kinds.
constexpr uint32_t kZBits = 8;
// Headrace's own member of a column, with GeoArrow's metadata where GeoParquet cannot say as much.
constexpr const char* kExactMember = "geoarrow";

Json ColumnJson(const GeoReference& reference, ShapeSet shapes) {
  const Crs& crs = reference.crs;
  Json column{{"encoding", "WKB"}, {"geometry_types", shapes.Names()}};
  if (crs.text() != Crs::Default().text())
    column["crs"] = crs.has_definition() ? ParseShallowObject(crs.text()) : Json();
  if (!reference.edges.empty()) column["edges"] = "spherical";
  if (reference.epoch) column["epoch"] = *reference.epoch;
  if ((crs.known() && !crs.has_definition()) || (!reference.edges.empty() && reference.edges != "spherical"))
    column[kExactMember] = ParseShallowObject(reference.ToJson());
  return column;
}

}  // namespace

void ShapeSet::Add(const arrow::ArrayData& geometries, int64_t first, int64_t rows) {
  for (int64_t row = first; row < first + rows; ++row) {
    if (IsNull(geometries, row)) continue;
    const std::optional<WkbHeader> header = WkbHeader::Of(BytesAt(geometries, row));
    const bool has_name = header && !header->has_m && header->shape <= Shape::kGeometryCollection;
    bits_ |= 1U << (has_name ? static_cast<uint32_t>(header->shape) + (header->has_z ? kZBits : 0) : 0);
  }
}

std::vector<std::string> ShapeSet::Names() const {
  std::vector<std::string> names;
  for (uint32_t bit = 1; bit < 2 * kZBits && (bits_ & 1) == 0; ++bit) {
    if ((bits_ >> bit & 1) == 0) continue;
    names.push_back(
        fmt::format("{}{}", ShapeName(static_cast<Shape>(bit % kZBits)), bit > kZBits ? " Z" : ""));
  }
  return names;
}

std::string GeoMetadataText(const arrow::Schema& schema, const std::map<int, ShapeSet>& columns) {
  Json entry{{"version", "1.1.0"}, {"primary_column", schema.field(columns.begin()->first)->name()}};
  for (const auto& [index, shapes] : columns) {
    const arrow::Field& field = *schema.field(index);
    const GeometryType& type = *AsGeometry(*field.type());
    if (type.origin().is_primary) entry["primary_column"] = field.name();
    entry["columns"][field.name()] = ColumnJson(type.reference(), shapes);
  }
  return entry.dump();
}

std::optional<std::map<std::string, GeoColumn>> ParseGeoMetadata(std::string_view text) {
  const Json entry = ParseShallowObject(text);
  const auto listed = entry.find("columns");
  if (listed == entry.end() || !listed->is_object()) return std::nullopt;
  std::map<std::string, GeoColumn> columns;
  for (const auto& [name, members] : listed->items()) {
    const Json& said = members.contains(kExactMember) ? members[kExactMember] : members;
    const std::optional<GeoReference> reference = GeoReference::Parse(said.dump());
    if (!reference) return std::nullopt;
    GeoColumn& column = columns[name] = {.is_wkb = MemberText(members, "encoding") == "WKB",
                                         .is_primary = MemberText(entry, "primary_column") == name,
                                         .names_crs = members.contains("crs"),
                                         .reference = *reference};
    if (!column.names_crs) column.reference.crs = Crs::Default();
  }
  return columns;
}

}  // namespace headrace::files
