#include "clients/duckdb/types.h"

#include <arrow/type.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/strings.h"
#include "clients/duckdb/geometry.h"
#include "clients/duckdb/library.h"
#include "values/decimal.h"

namespace headrace::duckdb {
namespace {

using c::api;
using c::TypeId;

struct Scalar {
  TypeId id;
  std::string_view sql;
  TypePtr type;
};

// The types that have an exact counterpart.
const std::vector<Scalar>& Scalars() {
  static const std::vector<Scalar> scalars = {
      {TypeId::kVarchar, "VARCHAR", arrow::utf8()},
      {TypeId::kVarchar, "JSON", JsonType()},
      {TypeId::kBoolean, "BOOLEAN", arrow::boolean()},
      {TypeId::kTinyint, "TINYINT", arrow::int8()},
      {TypeId::kSmallint, "SMALLINT", arrow::int16()},
      {TypeId::kInteger, "INTEGER", arrow::int32()},
      {TypeId::kBigint, "BIGINT", arrow::int64()},
      {TypeId::kUtinyint, "UTINYINT", arrow::uint8()},
      {TypeId::kUsmallint, "USMALLINT", arrow::uint16()},
      {TypeId::kUinteger, "UINTEGER", arrow::uint32()},
      {TypeId::kUbigint, "UBIGINT", arrow::uint64()},
      {TypeId::kFloat, "FLOAT", arrow::float32()},
      {TypeId::kDouble, "DOUBLE", arrow::float64()},
      {TypeId::kBlob, "BLOB", arrow::binary()},
      {TypeId::kUuid, "UUID", UuidType()},
      {TypeId::kDate, "DATE", arrow::date32()},
      {TypeId::kTime, "TIME", TimeType()},
      {TypeId::kTimestamp, "TIMESTAMP", TimestampType()},
      {TypeId::kTimestampTz, "TIMESTAMP WITH TIME ZONE", TimestampTzType()},
      {TypeId::kTimestampNs, "TIMESTAMP_NS", arrow::timestamp(arrow::TimeUnit::NANO)},
      {TypeId::kInterval, "INTERVAL", arrow::month_day_nano_interval()},
  };
  return scalars;
}

NativeType InspectOwned(c::LogicalType type) { return Inspect(*c::OwnedType(type)); }

NativeType AsText(TypeId id) { return {.id = id, .nearest = arrow::utf8(), .needs_cast = true}; }

NativeType InspectStruct(c::LogicalType type) {
  NativeType native{.id = TypeId::kStruct};
  arrow::FieldVector fields;
  for (c::Index i = 0; i < api().struct_field_count(type); ++i) {
    const std::string name = c::TakeText(api().struct_field_name(type, i));
    if (name.empty()) return AsText(native.id);
    const NativeType& part = native.parts.emplace_back(InspectOwned(api().struct_field_type(type, i)));
    fields.push_back(arrow::field(name, part.nearest));
    native.needs_cast = native.needs_cast || part.needs_cast;
  }
  if (fields.empty()) return AsText(native.id);
  native.nearest = arrow::struct_(fields);
  return native;
}

NativeType InspectList(TypeId id, c::LogicalType type) {
  const bool is_array = id == TypeId::kArray;
  const NativeType element =
      InspectOwned(is_array ? api().array_element_type(type) : api().list_element_type(type));
  return {.id = id,
          .nearest = id == TypeId::kMap ? arrow::map(element.parts[0].nearest, element.parts[1].nearest)
                                        : ListOf(element.nearest),
          .needs_cast = is_array || element.needs_cast,
          .parts = {element}};
}

// 1.5.1 gives the id 0 to GEOMETRY and to VARIANT, which is stored as a struct.
bool IsGeometryType(TypeId id, c::LogicalType type) {
  return id == kGeometryId ||
         (static_cast<int>(id) == 0 && type != nullptr && c::Library::Current().version() < c::kVersion2 &&
          api().struct_field_count(type) == 0);
}

// The nearest type, but with each geometry as such.
TypePtr KeepingGeometries(const NativeType& type) {
  if (type.id == kGeometryId) return GeometryOf({});
  if (type.parts.empty()) return type.nearest;
  if (type.id == TypeId::kMap) {
    const std::vector<NativeType>& entry = type.parts[0].parts;
    return arrow::map(KeepingGeometries(entry[0]), KeepingGeometries(entry[1]));
  }
  if (type.id != TypeId::kStruct) return ListOf(KeepingGeometries(type.parts[0]));
  arrow::FieldVector fields = type.nearest->fields();
  for (size_t i = 0; i < fields.size(); ++i)
    fields[i] = fields[i]->WithType(KeepingGeometries(type.parts[i]));
  return arrow::struct_(fields);
}

}  // namespace

std::string DecodableSql(const NativeType& type) { return TypeSql(*KeepingGeometries(type)); }

NativeType Inspect(c::LogicalType type) {
  const TypeId id = api().type_id(type);
  if (IsGeometryType(id, type)) return {kGeometryId, arrow::utf8()};
  switch (id) {
    case TypeId::kDecimal: return {id, DecimalOf(api().decimal_width(type), api().decimal_scale(type))};
    case TypeId::kHugeint:
    case TypeId::kUhugeint: return {id, DecimalOf(kMaxDecimalDigits, 0)};
    case TypeId::kTimestampS:
    case TypeId::kTimestampMs: return {.id = id, .nearest = TimestampType(), .needs_cast = true};
    case TypeId::kList:
    case TypeId::kArray:
    case TypeId::kMap: return InspectList(id, type);
    case TypeId::kStruct: return InspectStruct(type);
    case TypeId::kVarchar:
      return {id, c::TakeText(api().type_alias(type)) == "JSON" ? JsonType() : arrow::utf8()};
    default: break;
  }
  const auto scalar = std::ranges::find(Scalars(), id, &Scalar::id);
  return scalar == Scalars().end() ? AsText(id) : NativeType{id, scalar->type};
}

std::string TypeSql(const arrow::DataType& type) {
  if (const GeometryType* geometry = AsGeometry(type)) return GeometrySql(*geometry);
  for (const Scalar& scalar : Scalars()) {
    if (scalar.type->id() == type.id() && scalar.type->Equals(type)) return std::string(scalar.sql);
  }
  if (const arrow::DecimalType* decimal = AsDecimal(type)) {
    return fmt::format("DECIMAL({},{})", decimal->precision(), decimal->scale());
  }
  switch (type.id()) {
    case arrow::Type::TIMESTAMP:
      return TypeSql(*TimestampTzType());  // DuckDB has no instants in nanoseconds.
    case arrow::Type::LIST: return TypeSql(*type.field(0)->type()) + "[]";
    case arrow::Type::MAP: {
      const auto& map = static_cast<const arrow::MapType&>(type);
      return fmt::format("MAP({}, {})", TypeSql(*map.key_type()), TypeSql(*map.item_type()));
    }
    case arrow::Type::STRUCT: {
      std::vector<std::string> fields;
      for (const auto& field : type.fields()) {
        fields.push_back(fmt::format("{} {}", Enclose(field->name(), '"'), TypeSql(*field->type())));
      }
      return fmt::format("STRUCT({})", Join(fields, ", "));
    }
    default: throw Error(ErrorKind::kValue, fmt::format("DuckDB cannot hold the type {}", type.ToString()));
  }
}

}  // namespace headrace::duckdb
