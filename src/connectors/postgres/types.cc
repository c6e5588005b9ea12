#include "connectors/postgres/types.h"

#include <arrow/type.h>
#include <fmt/format.h>

#include <algorithm>

#include "values/geometry/geometry.h"

namespace headrace::postgres {
namespace {

struct Scalar {
  TypePtr type;
  WireType wire;
  Cast cast = Cast::kNone;
  bool open_scale = false;
};

Scalar AsText(Cast cast) { return {arrow::utf8(), WireType::kBytes, cast}; }

Scalar Numeric(int64_t modifier) {
  if (const std::optional<NumericModifier> declared = NumericModifier::Of(modifier)) {
    const auto [precision, scale] = *declared;
    const int digits = scale < 0 ? precision - scale : std::max(precision, scale);
    if (digits <= kMaxDecimalDigits) return {DecimalOf(digits, std::max(scale, 0)), WireType::kNumeric};
  }
  return {.type = DecimalOf(kMaxDecimalDigits, 0), .wire = WireType::kNumeric, .open_scale = true};
}

Scalar Builtin(const DeclaredType& declared, int money_scale) {
  switch (declared.oid) {
    case oid::kBool: return {arrow::boolean(), WireType::kBool};
    case oid::kInt2: return {arrow::int16(), WireType::kBits16};
    case oid::kInt4: return {arrow::int32(), WireType::kBits32};
    case oid::kInt8: return {arrow::int64(), WireType::kBits64};
    case 26:  // oid
    case 28:  // xid
    case 29:  // cid
      return {arrow::uint32(), WireType::kBits32};
    case 5069:  // xid8
      return {arrow::uint64(), WireType::kBits64};
    case oid::kFloat4: return {arrow::float32(), WireType::kBits32};
    case oid::kFloat8: return {arrow::float64(), WireType::kBits64};
    case oid::kNumeric: return Numeric(declared.modifier);
    case oid::kMoney: return {DecimalOf(19, money_scale), WireType::kNumeric, Cast::kNumeric};
    case oid::kBytea: return {arrow::binary(), WireType::kBytes};
    case oid::kName:
    case oid::kText:
    case oid::kPaddedChar:
    case oid::kVarchar: return AsText(Cast::kNone);
    case oid::kJson: return {JsonType(), WireType::kBytes};
    case oid::kJsonb: return {JsonType(), WireType::kJsonb};
    case oid::kUuid: return {UuidType(), WireType::kUuid};
    case oid::kDate: return {arrow::date32(), WireType::kDate};
    case oid::kTime: return {TimeType(), WireType::kTime};
    case oid::kTimestamp: return {TimestampType(), WireType::kTimestamp};
    case oid::kTimestampTz: return {TimestampTzType(), WireType::kTimestamp};
    case oid::kInterval: return {arrow::month_day_nano_interval(), WireType::kInterval};
    default: return AsText(Cast::kOutput);
  }
}

// Follows domains down to the type that they restrict, and returns its entry.
TypeEntry Unwrap(DeclaredType& declared, const TypeCatalog& catalog) {
  while (true) {
    const auto found = catalog.entries.find(declared.oid);
    const TypeEntry entry = found == catalog.entries.end() ? TypeEntry{} : found->second;
    if (entry.base == 0) return entry;
    declared = {entry.base, declared.modifier >= 0 ? declared.modifier : entry.modifier,
                std::max(declared.dimensions, entry.dimensions)};
  }
}

}  // namespace

// The precision lies above a scale of 11 bits.
std::optional<NumericModifier> NumericModifier::Of(int64_t modifier) {
  const int64_t packed = modifier - 4;
  if (packed < 0) return std::nullopt;
  return NumericModifier{.precision = static_cast<int>((packed >> 16) & 0xffff),
                         .scale = static_cast<int>((packed & 0x7ff) ^ 1024) - 1024};
}

// The SRID has the 21 bits above a modifier's lowest 8. With 0 there, the column takes any.
std::optional<uint32_t> DeclaredSrid(int64_t modifier) {
  const uint32_t srid = modifier < 0 ? 0 : (modifier >> 8) & 0x1F'FFFF;
  return srid == 0 ? std::nullopt : std::optional(srid);
}

// A cast to text is not always the output function, and IS NULL is true of a row of NULLs.
std::string OutputText(const std::string& value) {
  return fmt::format("CASE WHEN {0} IS DISTINCT FROM NULL THEN pg_catalog.concat({0}) END", value);
}

Column MapType(DeclaredType declared, const TypeCatalog& catalog) {
  const TypeEntry outer = Unwrap(declared, catalog);
  TypeEntry inner = outer;
  int dimensions = 0;
  if (outer.element != 0) {
    dimensions = std::clamp(declared.dimensions, 1, kMaxDimensions);
    declared.oid = outer.element;
    inner = Unwrap(declared, catalog);
  }
  Scalar scalar = inner.is_enum ? AsText(Cast::kNone) : Builtin(declared, catalog.money_scale);
  if (scalar.cast == Cast::kOutput && !outer.comma_separated) scalar.cast = Cast::kText;
  for (int i = 0; i < dimensions; ++i) scalar.type = ListOf(scalar.type);
  return {.type = scalar.type,
          .open_scale = scalar.open_scale,
          .native = NativeType{.wire = scalar.wire,
                               .cast = scalar.cast,
                               .dimensions = dimensions,
                               .spatial = outer.spatial,
                               .base = declared}};
}

// As in any SQL_ASCII database, the conversion from that encoding leaves the bytes as they are.
void ConvertText(Column& column, const std::string& encoding) {
  auto& native = std::any_cast<NativeType&>(column.native);
  const arrow::DataType* element = column.type.get();
  for (int i = 0; i < native.dimensions; ++i) element = element->field(0)->type().get();
  const bool is_text = native.wire == WireType::kBytes || native.wire == WireType::kJsonb;
  if (native.spatial != Spatial::kNone) return;
  if (!is_text || element->id() == arrow::Type::BINARY || native.cast == Cast::kText) return;
  column.expression = fmt::format(
      "pg_catalog.convert_from(pg_catalog.convert(pg_catalog.textsend({}), '{}', 'UTF8'), 'SQL_ASCII'){}",
      OutputText(column.expression), encoding, native.dimensions > 0 ? "::pg_catalog.text[]" : "");
  native.wire = WireType::kBytes;
  native.cast = Cast::kNone;
  native.is_converted = true;
}

std::string SelectExpression(const ColumnRead& read) {
  const auto& native = std::any_cast<const NativeType&>(read.column.native);
  const bool array = native.dimensions > 0;
  std::string value = read.column.expression;
  if (native.cast == Cast::kNumeric) value = fmt::format("({})::numeric{}", value, array ? "[]" : "");
  if (read.form == Form::kNative) {
    if (native.cast == Cast::kText) return fmt::format("({})::pg_catalog.text[]", value);
    if (native.cast != Cast::kOutput || IsGeometry(*read.type)) return value;
    // Reading an array's text back as text[] keeps its shape, and each element's output text.
    return array ? fmt::format("({})::pg_catalog.text[]", OutputText(value)) : OutputText(value);
  }
  if (read.form == Form::kText) return OutputText(value);
  if (read.column.type->id() == arrow::Type::BINARY) return value;
  return fmt::format("pg_catalog.textsend({})", OutputText(value));
}

}  // namespace headrace::postgres
