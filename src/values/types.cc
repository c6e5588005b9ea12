#include "values/types.h"

#include <arrow/extension/json.h>
#include <arrow/extension/uuid.h>
#include <arrow/extension_type.h>
#include <arrow/type.h>
#include <fmt/format.h>

#include <array>
#include <vector>

#include "base/strings.h"
#include "values/geometry/geometry.h"

namespace headrace {
namespace {

bool IsExtension(const arrow::DataType& type, std::string_view name) {
  return type.id() == arrow::Type::EXTENSION &&
         static_cast<const arrow::ExtensionType&>(type).extension_name() == name;
}

std::string StructName(const arrow::DataType& type) {
  std::vector<std::string> fields;
  for (const auto& field : type.fields()) fields.push_back(field->name() + " " + TypeName(*field->type()));
  return fmt::format("STRUCT({})", Join(fields, ", "));
}

}  // namespace

TypePtr DecimalOf(int precision, int scale) {
  return precision <= 18 ? arrow::decimal64(precision, scale) : arrow::decimal128(precision, scale);
}

TypePtr ListOf(TypePtr element) { return arrow::list(std::move(element)); }
TypePtr TimeType() { return arrow::time64(arrow::TimeUnit::MICRO); }
TypePtr TimestampType() { return arrow::timestamp(arrow::TimeUnit::MICRO); }
TypePtr TimestampTzType() { return arrow::timestamp(arrow::TimeUnit::MICRO, "UTC"); }
TypePtr JsonType() { return arrow::extension::json(); }
TypePtr UuidType() { return arrow::extension::uuid(); }

bool IsJson(const arrow::DataType& type) { return IsExtension(type, "arrow.json"); }
bool IsZoned(const arrow::DataType& type) {
  return type.id() == arrow::Type::TIMESTAMP &&
         !static_cast<const arrow::TimestampType&>(type).timezone().empty();
}

bool IsUuid(const arrow::DataType& type) { return IsExtension(type, "arrow.uuid"); }

const arrow::DataType& StorageOf(const arrow::DataType& type) {
  if (type.id() != arrow::Type::EXTENSION) return type;  // NOLINT(bugprone-return-const-ref-from-parameter)
  return *static_cast<const arrow::ExtensionType&>(type).storage_type();
}

bool SameType(const arrow::DataType& a, const arrow::DataType& b) {
  return a.Equals(b, /*check_metadata=*/false);
}

std::string TypeName(const arrow::DataType& type) {
  if (IsJson(type)) return "JSON";
  if (IsUuid(type)) return "UUID";
  if (const GeometryType* geometry = AsGeometry(type)) return geometry->DisplayName();
  switch (type.id()) {
    case arrow::Type::BOOL: return "BOOLEAN";
    case arrow::Type::INT8: return "TINYINT";
    case arrow::Type::INT16: return "SMALLINT";
    case arrow::Type::INT32: return "INTEGER";
    case arrow::Type::INT64: return "BIGINT";
    case arrow::Type::UINT8: return "UTINYINT";
    case arrow::Type::UINT16: return "USMALLINT";
    case arrow::Type::UINT32: return "UINTEGER";
    case arrow::Type::UINT64: return "UBIGINT";
    case arrow::Type::FLOAT: return "FLOAT";
    case arrow::Type::DOUBLE: return "DOUBLE";
    case arrow::Type::STRING: return "VARCHAR";
    case arrow::Type::BINARY: return "BLOB";
    case arrow::Type::DATE32: return "DATE";
    case arrow::Type::TIME64: return "TIME";
    case arrow::Type::INTERVAL_MONTH_DAY_NANO: return "INTERVAL";
    case arrow::Type::DECIMAL64:
    case arrow::Type::DECIMAL128: {
      const auto& decimal = static_cast<const arrow::DecimalType&>(type);
      return fmt::format("DECIMAL({},{})", decimal.precision(), decimal.scale());
    }
    case arrow::Type::TIMESTAMP: {
      const auto& timestamp = static_cast<const arrow::TimestampType&>(type);
      return fmt::format("TIMESTAMP{}{}", timestamp.timezone().empty() ? "" : "TZ",
                         timestamp.unit() == arrow::TimeUnit::NANO ? "_NS" : "");
    }
    case arrow::Type::LIST: return TypeName(*type.field(0)->type()) + "[]";
    case arrow::Type::STRUCT: return StructName(type);
    case arrow::Type::MAP: {
      const auto& map = static_cast<const arrow::MapType&>(type);
      return fmt::format("MAP({}, {})", TypeName(*map.key_type()), TypeName(*map.item_type()));
    }
    default: return type.ToString();
  }
}

int64_t NanosPerTick(arrow::TimeUnit::type unit) {
  return static_cast<int64_t>(PowerOfTen(3 * (arrow::TimeUnit::NANO - unit)));
}

Int128 PowerOfTen(int exponent) {
  static constexpr auto kPowers = [] {
    std::array<Int128, kMaxDecimalDigits + 1> powers{1};
    for (size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
    return powers;
  }();
  return kPowers[exponent];
}

}  // namespace headrace
