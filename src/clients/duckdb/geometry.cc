#include "clients/duckdb/geometry.h"

#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/strings.h"
#include "clients/duckdb/types.h"
#include "values/arrow_status.h"
#include "values/columns.h"
#include "values/geometry/shallow_json.h"

namespace headrace::duckdb {
namespace {

constexpr std::string_view kName = "GEOMETRY";
// The member of a stand-in definition that has the metadata of a scanned column.
constexpr const char* kScanned = "geoarrow";

std::string WithCrs(std::string_view crs) { return fmt::format("{}({})", kName, Enclose(crs, '\'')); }

// The type for a name that DESCRIBE gives. Null unless it is that of a geometry.
TypePtr ParseGeometrySql(std::string_view sql) {
  const GeoOrigin origin{.plain = arrow::utf8()};
  if (sql == kName) return GeometryOf({}, origin);
  if (!IsGeometrySql(sql)) return nullptr;
  std::string crs;
  for (size_t i = kName.size() + 2; i + 2 < sql.size(); i += sql[i] == '\'' ? 2 : 1) crs += sql[i];
  const nlohmann::ordered_json definition = ParseShallowObject(crs);
  if (!definition.contains(kScanned)) return GeometryOf({.crs = Crs::Parse(crs)}, origin);
  return GeometryOf(GeoReference::Parse(MemberText(definition, kScanned)).value_or(GeoReference()),
                    {.is_primary = definition.contains("primary")});
}

}  // namespace

bool IsGeometrySql(std::string_view sql) {
  return sql == kName || (sql.starts_with("GEOMETRY('") && sql.ends_with("')"));
}

TypePtr FetchedType(const TypePtr& type) { return IsGeometry(*type) ? arrow::binary() : type; }

void DescribeGeometries(Connection& connection, const std::string& query,
                        std::vector<ResultColumn>& columns) {
  if (std::ranges::count(columns, static_cast<int64_t>(kGeometryId), &ResultColumn::type_id) == 0) return;
  // The C interface of 1.5.1 has no way to a reference system.
  const TextRows described = connection.Execute("DESCRIBE " + query);
  for (size_t i = 0; i < columns.size(); ++i) {
    if (TypePtr type = ParseGeometrySql(described.at(i).at(1).value_or("")))
      columns[i].arrow_type = std::move(type);
  }
}

void ScanWithGeometries(WarehouseConnection& connection, const std::string& from, const arrow::Schema& schema,
                        const ScanSink& sink) {
  arrow::FieldVector geometries = schema.fields();
  std::erase_if(geometries, [](const auto& field) { return !IsGeometry(*field->type()); });
  std::vector<std::string> as_bytes;
  for (const auto& field : geometries)
    as_bytes.push_back(fmt::format("ST_AsWKB({0}) AS {0}", Enclose(field->name(), '"')));
  const std::string list = as_bytes.empty() ? "*" : fmt::format("* REPLACE ({})", Join(as_bytes, ", "));
  connection.Run(fmt::format("SELECT {} FROM {}", list, from), [&](BatchPtr batch) {
    for (const auto& field : geometries) {
      const int index = batch->schema()->GetFieldIndex(field->name());
      batch = Unwrap(batch->SetColumn(index, field,
                                      arrow::MakeArray(ConvertExactly(batch->column_data(index), *field))));
    }
    if (batch->num_rows() > 0) sink(batch);
  });
}

std::string GeometrySql(const GeometryType& type) {
  const Crs& crs = type.reference().crs;
  if (crs.name() == Crs::Default().name()) return WithCrs(crs.name());
  return crs.has_definition() ? WithCrs(crs.text()) : std::string(kName);
}

std::string ScannedTypeSql(const arrow::DataType& type) {
  const GeometryType* geometry = AsGeometry(type);
  if (geometry == nullptr) return TypeSql(type);
  // DuckDB compares systems by their names, and would put its own definition for a name that it knows.
  nlohmann::ordered_json stand_in{{"type", "EngineeringCRS"},
                                  {"name", geometry->DisplayName()},
                                  {kScanned, geometry->reference().ToJson()}};
  if (geometry->origin().is_primary) stand_in["primary"] = true;
  return WithCrs(stand_in.dump());
}

TypePtr StoredWithGeometry(const TypePtr& type) {
  const GeometryType* geometry = AsGeometry(*type);
  if (geometry == nullptr) return type;
  const GeoReference& reference = geometry->reference();
  const bool is_held = reference.edges.empty() && !reference.epoch &&
                       (reference.crs.has_definition() || !reference.crs.known());
  return is_held ? type : WithoutGeometry(type);
}

}  // namespace headrace::duckdb
