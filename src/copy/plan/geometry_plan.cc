#include "copy/plan/geometry_plan.h"

#include <arrow/type.h>
#include <fmt/format.h>

#include "base/error.h"
#include "base/option_names.h"
#include "base/strings.h"
#include "values/geometry/geometry.h"

namespace headrace {
namespace {

TypePtr HeldType(const arrow::Schema* existing, const std::string& name) {
  if (existing == nullptr) return nullptr;
  if (const auto field = existing->GetFieldByName(name)) return field->type();
  for (const auto& field : existing->fields()) {
    if (EqualIgnoringCase(field->name(), name)) return field->type();
  }
  return nullptr;
}

// Why a new column cannot be a geometry. Empty if it can.
std::string Obstacle(const TypePtr& type, const Capabilities& destination) {
  const GeometryType& geometry = *AsGeometry(*type);
  const Crs& crs = geometry.reference().crs;
  if (destination.stored_type != nullptr && !IsGeometry(*destination.stored_type(type))) {
    return fmt::format("{} cannot hold {}{}", destination.name, TypeName(*type),
                       destination.embedded ? " in the format of this file" : "");
  }
  if (geometry.origin().is_undecided) return "it declares no SRID, and has no value yet that shows one";
  if (geometry.origin().plain_has_srid && crs.known() && !crs.has_definition())
    return fmt::format("the source has no definition of {} that Headrace can pass on", crs.name());
  return {};
}

// What the summary adds if the plain form leaves something out.
std::string LossOf(const GeometryType& geometry) {
  const GeoReference& reference = geometry.reference();
  if (geometry.origin().plain_has_srid || !reference.crs.known()) return {};
  return fmt::format("; the values do not say that their reference system is {}", reference.crs.name());
}

Error OtherReference(const ColumnPlan& column, const arrow::DataType& held) {
  const std::string source = TypeName(*column.type);
  return {ErrorKind::kValue,
          fmt::format("column {} is {} at the source and {}{} at the destination, and a column has one "
                      "reference system",
                      column.name, source, source == TypeName(held) ? "another " : "", TypeName(held)),
          fmt::format("copy into another table with {}", OptionName("into"))};
}

// The usual hint for a conflict of types names the table's type, and a geometry has no name to give.
void RequireGeometries(const ColumnPlan& column, const TypePtr& held) {
  if (!held || !IsGeometry(*held) || TakesAsGeometry(*held, *column.type)) return;
  throw Error(ErrorKind::kValue,
              fmt::format("column {} is {} at the source and {} at the destination", column.name,
                          TypeName(*column.type), TypeName(*held)),
              fmt::format("select it as WKB or WKT in that reference system with {}, or copy into another "
                          "table with {}",
                          OptionName("select"), OptionName("into")));
}

}  // namespace

Column ColumnToRead(Column column, const arrow::DataType& wanted) {
  const GeometryType* geometry = AsGeometry(*column.type);
  if (geometry == nullptr || IsGeometry(wanted)) return column;
  if (const TypePtr plain = geometry->origin().plain) {
    column.type = plain;
  } else {
    // The bytes are those of the geometry. Saved fingerprints know such a column of a file by this name.
    column.source_type = TypeName(*arrow::binary());
  }
  return column;
}

void SettleGeometry(ColumnPlan& column, const arrow::Schema* existing, Existing fate,
                    const Capabilities& destination, std::vector<std::string>& notices) {
  const TypePtr type = column.type;
  const GeometryType* geometry = AsGeometry(*type);
  if (!column.read) return;
  if (geometry == nullptr) {
    const bool is_clear = column.read->column.exposure != Exposure::kHashed;
    if (fate == Existing::kExtended && is_clear) RequireGeometries(column, HeldType(existing, column.name));
    return;
  }
  Column source = column.read->column;
  const TypePtr plain = WithoutGeometry(type);
  if (source.exposure == Exposure::kHashed) return column.ReadAs(source, plain);

  const TypePtr held = HeldType(existing, column.name);
  if (held && IsGeometry(*held)) {
    if (geometry->origin().is_undecided || (fate != Existing::kReplaced && SameType(*held, *type))) {
      // The table's own wording of the reference system stays, so that its type never seems to change.
      source.type = GeometryOf(AsGeometry(*held)->reference(), geometry->origin());
      return column.ReadAs(source, source.type);
    }
    if (fate == Existing::kExtended) throw OtherReference(column, *held);
    if (fate == Existing::kCompared) return;
  }
  std::string obstacle = Obstacle(type, destination);
  if (obstacle.empty() && held && (fate != Existing::kReplaced || SameType(*held, *plain)))
    obstacle = fmt::format("it is {} at the destination", TypeName(*held));
  if (!obstacle.empty()) {
    column.ReadAs(source, plain);
    if (fate != Existing::kCompared) {
      notices.push_back(fmt::format("column {} is not copied as a geometry, because {}{}", column.name,
                                    obstacle, LossOf(*geometry)));
    }
  } else if (const Crs& crs = geometry->reference().crs; crs.known() && !crs.has_definition()) {
    notices.push_back(
        fmt::format("column {} is in {}, which the source does not define in PROJJSON, so "
                    "readers of GeoParquet take its reference system for unknown",
                    column.name, crs.name()));
  }
}

bool TakesAsGeometry(const arrow::DataType& existing, const arrow::DataType& incoming) {
  return IsGeometry(existing) &&
         (incoming.id() == arrow::Type::STRING || incoming.id() == arrow::Type::BINARY);
}

}  // namespace headrace
