#include "formats/parquet/read/geometry_columns.h"

#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>
#include <fmt/format.h>
#include <parquet/metadata.h>

#include <algorithm>

namespace headrace::files {
namespace {

bool IsBytes(const arrow::DataType& type) {
  return type.id() == arrow::Type::BINARY || type.id() == arrow::Type::LARGE_BINARY ||
         type.id() == arrow::Type::BINARY_VIEW;
}

bool HasGeoArrow(const arrow::Field& field) {
  const auto& metadata = field.metadata();
  return IsGeometry(*field.type()) ||
         (metadata && metadata->Get("ARROW:extension:name").ValueOr("").starts_with("geoarrow.")) ||
         std::ranges::any_of(field.type()->fields(), [](const auto& part) { return HasGeoArrow(*part); });
}

}  // namespace

GeometryColumns::GeometryColumns(const parquet::FileMetaData& footer) : listed_(std::in_place) {
  const auto& entries = footer.key_value_metadata();
  if (const int index = entries ? entries->FindKey(kGeoKey) : -1; index >= 0)
    listed_ = ParseGeoMetadata(entries->value(index));
}

TypePtr GeometryColumns::TypeOf(const arrow::Field& field) const {
  const GeometryType* marked = AsGeometry(*field.type());
  if (!listed_ || !listed_->contains(field.name())) return marked != nullptr ? field.type() : nullptr;
  const GeoColumn& column = listed_->at(field.name());
  const TypePtr storage = marked != nullptr ? marked->storage_type() : field.type();
  if (!column.is_wkb || !IsBytes(*storage)) return nullptr;
  GeoReference reference = column.reference;
  // Beside the logical type, writers leave out of the entry what it cannot say. That type has no way to say
  // "unknown" but the entry's null.
  if (marked != nullptr) {
    const GeoReference& own = marked->reference();
    const bool says_more = !column.names_crs || (!reference.crs.known() && own.crs != Crs::Default());
    if (own.crs.known() && says_more) reference.crs = own.crs;
    if (!own.edges.empty()) reference.edges = own.edges;
  }
  return std::make_shared<GeometryType>(reference, GeoOrigin{.is_primary = column.is_primary}, storage);
}

std::string GeometryColumns::NoticeFor(const arrow::Field& field) const {
  if (!listed_ && IsBytes(*field.type()))
    return fmt::format("column {} is read as bytes, because the GeoParquet metadata is malformed",
                       field.name());
  if (!HasGeoArrow(field) && !(listed_ && listed_->contains(field.name()))) return {};
  return fmt::format(
      "column {} is read as it is stored, without its reference system, because it is not a column of WKB",
      field.name());
}

}  // namespace headrace::files
