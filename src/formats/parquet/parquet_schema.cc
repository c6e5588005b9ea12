#include "formats/parquet/parquet_schema.h"

#include <arrow/type.h>
#include <fmt/format.h>
#include <parquet/schema.h>

#include "base/error.h"
#include "base/option_names.h"
#include "values/geometry/geometry.h"

namespace headrace::files {
namespace {

using parquet::LogicalType;
using parquet::Repetition;
using parquet::schema::GroupNode;
using parquet::schema::NodePtr;
using parquet::schema::NodeVector;
using parquet::schema::PrimitiveNode;
using Physical = parquet::Type;

const arrow::DataType& IntervalGroup() {
  static const TypePtr type = arrow::struct_({arrow::field("months", arrow::int32(), false),
                                              arrow::field("days", arrow::int32(), false),
                                              arrow::field("microseconds", arrow::int64(), false)});
  return *type;
}

struct Primitive {
  Physical::type physical;
  std::shared_ptr<const LogicalType> logical = LogicalType::None();
};

Primitive PrimitiveOf(const arrow::DataType& type) {
  if (IsJson(type)) return {Physical::BYTE_ARRAY, LogicalType::JSON()};
  if (IsUuid(type)) return {Physical::FIXED_LEN_BYTE_ARRAY, LogicalType::UUID()};
  if (IsGeometry(type)) return {Physical::BYTE_ARRAY};
  switch (type.id()) {
    case arrow::Type::BOOL: return {Physical::BOOLEAN};
    case arrow::Type::INT8:
    case arrow::Type::INT16: return {Physical::INT32, LogicalType::Int(type.bit_width(), true)};
    case arrow::Type::INT32: return {Physical::INT32};
    case arrow::Type::INT64: return {Physical::INT64};
    case arrow::Type::UINT8:
    case arrow::Type::UINT16:
    case arrow::Type::UINT32: return {Physical::INT32, LogicalType::Int(type.bit_width(), false)};
    case arrow::Type::UINT64: return {Physical::INT64, LogicalType::Int(64, false)};
    case arrow::Type::FLOAT: return {Physical::FLOAT};
    case arrow::Type::DOUBLE: return {Physical::DOUBLE};
    case arrow::Type::DECIMAL64:
    case arrow::Type::DECIMAL128: {
      const auto& decimal = static_cast<const arrow::DecimalType&>(type);
      const auto narrow = decimal.precision() <= 9 ? Physical::INT32 : Physical::INT64;
      return {type.id() == arrow::Type::DECIMAL64 ? narrow : Physical::FIXED_LEN_BYTE_ARRAY,
              LogicalType::Decimal(decimal.precision(), decimal.scale())};
    }
    case arrow::Type::STRING: return {Physical::BYTE_ARRAY, LogicalType::String()};
    case arrow::Type::BINARY: return {Physical::BYTE_ARRAY};
    case arrow::Type::DATE32: return {Physical::INT32, LogicalType::Date()};
    case arrow::Type::TIME64:
      return {Physical::INT64, LogicalType::Time(false, LogicalType::TimeUnit::MICROS)};
    case arrow::Type::TIMESTAMP: {
      const auto& timestamp = static_cast<const arrow::TimestampType&>(type);
      const bool nanos = timestamp.unit() == arrow::TimeUnit::NANO;
      // Readers that know only the older annotations need one even where there is no zone.
      return {Physical::INT64,
              LogicalType::Timestamp(!timestamp.timezone().empty(),
                                     nanos ? LogicalType::TimeUnit::NANOS : LogicalType::TimeUnit::MICROS,
                                     /*is_from_converted_type=*/false, /*force_set_converted_type=*/!nanos)};
    }
    default:
      throw Error(ErrorKind::kValue, fmt::format("Parquet cannot hold the type {}", TypeName(type)),
                  fmt::format("read the column as text, with {}", OptionName("custom_schema")));
  }
}

NodePtr PrimitiveNodeOf(const std::string& name, const arrow::DataType& type, Repetition::type repetition) {
  const auto [physical, logical] = PrimitiveOf(type);
  return PrimitiveNode::Make(name, repetition, logical, physical,
                             physical == Physical::FIXED_LEN_BYTE_ARRAY ? 16 : -1);
}

NodePtr NodeOf(const std::string& name, const TypePtr& type, int field, std::vector<LeafSource>& leaves,
               Repetition::type repetition = Repetition::OPTIONAL) {
  NodeVector parts;
  if (type->id() == arrow::Type::LIST) {
    parts.push_back(NodeOf("element", type->field(0)->type(), field, leaves));
    return GroupNode::Make(name, repetition, {GroupNode::Make("list", Repetition::REPEATED, parts)},
                           LogicalType::List());
  }
  if (type->id() == arrow::Type::MAP) {
    const auto& map = static_cast<const arrow::MapType&>(*type);
    parts.push_back(NodeOf("key", map.key_type(), field, leaves, Repetition::REQUIRED));
    parts.push_back(NodeOf("value", map.item_type(), field, leaves));
    return GroupNode::Make(name, repetition, {GroupNode::Make("key_value", Repetition::REPEATED, parts)},
                           LogicalType::Map());
  }
  if (type->id() == arrow::Type::STRUCT && type->num_fields() > 0) {
    for (const auto& part : type->fields())
      parts.push_back(NodeOf(part->name(), part->type(), field, leaves));
    return GroupNode::Make(name, repetition, parts);
  }
  if (type->id() == arrow::Type::INTERVAL_MONTH_DAY_NANO) {
    for (const auto& part : IntervalGroup().fields()) {
      leaves.push_back({field, type, static_cast<int>(parts.size())});
      parts.push_back(PrimitiveNodeOf(part->name(), *part->type(), Repetition::REQUIRED));
    }
    return GroupNode::Make(name, repetition, parts);
  }
  leaves.push_back({field, type});
  return PrimitiveNodeOf(name, *type, repetition);
}

}  // namespace

ParquetSchema ToParquetSchema(const arrow::Schema& schema) {
  if (schema.num_fields() == 0) throw Error(ErrorKind::kValue, "a Parquet file needs at least one column");
  ParquetSchema result{std::make_shared<parquet::SchemaDescriptor>()};
  NodeVector nodes;
  for (int i = 0; i < schema.num_fields(); ++i) {
    const arrow::Field& field = *schema.field(i);
    try {
      nodes.push_back(NodeOf(field.name(), field.type(), i, result.leaves));
    } catch (...) {
      throw Error::Current().At(fmt::format("column {}", field.name()));
    }
  }
  result.descriptor->Init(GroupNode::Make("schema", Repetition::REQUIRED, nodes));
  return result;
}

bool IsIntervalGroup(const arrow::DataType& type) { return type.Equals(IntervalGroup()); }

}  // namespace headrace::files
