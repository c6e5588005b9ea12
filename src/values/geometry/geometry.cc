#include "values/geometry/geometry.h"

#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <fmt/format.h>

#include <typeinfo>
#include <utility>

#include "values/geometry/shallow_json.h"

namespace headrace {
namespace {

// Arrow gives the type to the schemas that it imports or reads only once it is registered. A host that shares
// the library may have registered a class of its own, whose columns then count as bytes.
// NOLINTNEXTLINE(bugprone-throwing-static-initialization)
[[maybe_unused]] const bool kIsRegistered =
    arrow::RegisterExtensionType(std::make_shared<GeometryType>(GeoReference(), GeoOrigin(), arrow::binary()))
        .ok();

}  // namespace

std::optional<GeoReference> GeoReference::Parse(std::string_view json) {
  const nlohmann::ordered_json members = ParseShallowObject(json.empty() ? "{}" : json);
  if (members.is_null()) return std::nullopt;
  const std::string prefix = MemberText(members, "crs_type") == "srid" ? "SRID:" : "";
  GeoReference reference{.crs = Crs::Parse(prefix + MemberText(members, "crs")),
                         .edges = MemberText(members, "edges")};
  if (reference.edges == "planar") reference.edges.clear();
  if (const auto epoch = members.find("epoch"); epoch != members.end() && epoch->is_number())
    reference.epoch = epoch->get<double>();
  return reference;
}

std::string GeoReference::ToJson() const {
  auto members = nlohmann::ordered_json::object();
  if (crs.has_definition()) {
    members["crs"] = ParseShallowObject(crs.text());
    members["crs_type"] = "projjson";
  } else if (crs.known()) {
    members["crs"] = crs.text();
  }
  if (!edges.empty()) members["edges"] = edges;
  if (epoch) members["epoch"] = *epoch;
  return members.dump();
}

GeometryType::GeometryType(GeoReference reference, GeoOrigin origin, TypePtr storage)
    : ExtensionType(std::move(storage)), reference_(std::move(reference)), origin_(std::move(origin)) {}

std::string GeometryType::DisplayName() const {
  std::string name = reference_.edges.empty() ? "GEOMETRY" : "GEOGRAPHY";
  if (!reference_.crs.known()) return name;
  return fmt::format("{}({}{})", name, reference_.crs.name(),
                     reference_.epoch ? fmt::format("@{}", *reference_.epoch) : "");
}

bool GeometryType::ExtensionEquals(const arrow::ExtensionType& other) const {
  const GeometryType* geometry = AsGeometry(other);
  return geometry != nullptr && storage_type()->Equals(other.storage_type()) &&
         reference_ == geometry->reference_;
}

std::shared_ptr<arrow::Array> GeometryType::MakeArray(ArrayDataPtr data) const {
  return std::make_shared<arrow::ExtensionArray>(data);
}

arrow::Result<TypePtr> GeometryType::Deserialize(TypePtr storage, const std::string& metadata) const {
  std::optional<GeoReference> reference = GeoReference::Parse(metadata);
  if (!reference) return arrow::Status::Invalid("the metadata of a geoarrow.wkb column is not a JSON object");
  const arrow::Type::type id = storage->id();
  if (id != arrow::Type::BINARY && id != arrow::Type::LARGE_BINARY && id != arrow::Type::BINARY_VIEW)
    return arrow::Status::Invalid("a geoarrow.wkb column holds ", storage->ToString(), ", not bytes");
  return std::make_shared<GeometryType>(*std::move(reference), GeoOrigin(), std::move(storage));
}

TypePtr GeometryOf(GeoReference reference, GeoOrigin origin) {
  return std::make_shared<GeometryType>(std::move(reference), std::move(origin), arrow::binary());
}

const GeometryType* AsGeometry(const arrow::DataType& type) {
  return typeid(type) == typeid(GeometryType) ? static_cast<const GeometryType*>(&type) : nullptr;
}

TypePtr WithoutGeometry(const TypePtr& type) {
  const GeometryType* geometry = AsGeometry(*type);
  if (geometry == nullptr) return type;
  return geometry->origin().plain ? geometry->origin().plain : arrow::binary();
}

}  // namespace headrace
