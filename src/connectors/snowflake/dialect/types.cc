#include "connectors/snowflake/dialect/types.h"

#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "base/strings.h"
#include "values/decimal.h"
#include "values/geometry/geometry.h"

namespace headrace::snowflake {
namespace {

constexpr int kMicroDigits = 6;
constexpr int kNanoDigits = 9;
constexpr int kDigitsIn64Bits = 18;
// What VARCHAR and BINARY hold if they are given no length.
constexpr int kUsualText = 16 << 20;
constexpr int kUsualBinary = 8 << 20;

// A type's name and arguments, as in NUMBER(10,2). The numbers are -1 if they are not there.
struct ParsedType {
  std::string_view name;
  int first = -1;
  int second = -1;
};

ParsedType Parse(std::string_view type) {
  ParsedType spelled{.name = type.substr(0, type.find_first_of("( "))};
  std::string_view numbers = type.substr(0, type.find(')')).substr(spelled.name.size());
  for (int* number : {&spelled.first, &spelled.second}) {
    if (numbers.empty()) break;
    const std::string_view digits = numbers.substr(1, numbers.find(',', 1) - 1);
    *number = static_cast<int>(ToInteger(Trim(digits)).value_or(-1));
    numbers.remove_prefix(digits.size() + 1);
  }
  return spelled;
}

TypePtr ArrowType(const ParsedType& type) {
  const std::string_view name = type.name;
  if (name == "NUMBER") return DecimalOf(type.first, type.second);
  if (name == "FLOAT") return arrow::float64();
  if (name == "BOOLEAN") return arrow::boolean();
  if (name == "BINARY") return arrow::binary();
  if (name == "DATE") return arrow::date32();
  if (name == "TIME") return TimeType();
  if (name.starts_with("TIMESTAMP")) {
    return arrow::timestamp(type.first > kMicroDigits ? arrow::TimeUnit::NANO : arrow::TimeUnit::MICRO,
                            name == "TIMESTAMP_NTZ" ? "" : "UTC");
  }
  const bool is_json = name == "VARIANT" || name == "OBJECT" || name == "ARRAY" || name == "MAP";
  return is_json ? JsonType() : arrow::utf8();
}

// Parquet keeps unsigned numbers in the bits of signed ones, and Snowflake does not say that COPY heeds that.
TypePtr StoredType(const TypePtr& type) {
  if (IsGeometry(*type)) return StoredType(WithoutGeometry(type));
  if (type->id() == arrow::Type::UINT32) return arrow::int64();
  if (type->id() == arrow::Type::UINT64) return DecimalOf(kMaxDecimalDigits, 0);
  if (IsUuid(*type) || arrow::is_interval(type->id())) return arrow::utf8();
  if (arrow::is_nested(type->id())) return JsonType();
  return type->id() == arrow::Type::FLOAT ? arrow::float64() : type;
}

}  // namespace

std::string StoredName(const std::string& name) {
  const auto is_plain = [](unsigned char c) {
    return c < 0x80 && (std::isalnum(c) != 0 || c == '_' || c == '$');
  };
  if (name.find_first_of("0123456789$") == 0 || !std::ranges::all_of(name, is_plain)) return name;
  return Upper(name);
}

const Capabilities& SnowflakeCapabilities() {
  static const Capabilities capabilities{.name = "Snowflake",
                                         .names_ignore_case = false,
                                         .schemas = true,
                                         .modes = {Mode::kCreate, Mode::kReplace, Mode::kAppend, Mode::kMerge,
                                                   Mode::kReplacePartitions, Mode::kSync},
                                         .background_commits = 4,
                                         .stored_name = StoredName,
                                         .stored_type = StoredType,
                                         .reprints_json = true};
  return capabilities;
}

std::string TypeSql(const arrow::DataType& type) {
  if (IsJson(type) || arrow::is_nested(type.id())) return "VARIANT";
  if (arrow::is_integer(type.id())) return "NUMBER(38,0)";
  if (arrow::is_floating(type.id())) return "FLOAT";
  if (const arrow::DecimalType* decimal = AsDecimal(type)) {
    return fmt::format("NUMBER({},{})", decimal->precision(), decimal->scale());
  }
  switch (type.id()) {
    case arrow::Type::BOOL: return "BOOLEAN";
    case arrow::Type::BINARY: return "BINARY";
    case arrow::Type::DATE32: return "DATE";
    case arrow::Type::TIME64: return "TIME(6)";
    case arrow::Type::TIMESTAMP: {
      const bool nanos = static_cast<const arrow::TimestampType&>(type).unit() == arrow::TimeUnit::NANO;
      return fmt::format("TIMESTAMP_{}({})", IsZoned(type) ? "TZ" : "NTZ",
                         nanos ? kNanoDigits : kMicroDigits);
    }
    default: return "VARCHAR";
  }
}

Column ColumnOf(std::string name, std::string_view described) {
  const ParsedType type = Parse(described);
  const bool usual_length = (type.name == "VARCHAR" && type.first >= kUsualText) ||
                            (type.name == "BINARY" && type.first >= kUsualBinary);
  Column column{
      .name = std::move(name),
      .source_type = std::string(usual_length ? type.name : described.substr(0, described.find(" COLLATE"))),
      .type = ArrowType(type)};
  column.expression = Enclose(column.name, '"');
  // The driver misreads times with fewer digits than these, even in an aggregate.
  if (type.name.starts_with("TIME") && type.first != kMicroDigits && type.first != kNanoDigits) {
    column.expression = fmt::format("CAST({} AS {}({}))", column.expression, type.name,
                                    type.first < kMicroDigits ? kMicroDigits : kNanoDigits);
  }
  return column;
}

TypePtr ReadType(const TypePtr& type) {
  return type->id() == arrow::Type::DECIMAL64 && AsDecimal(*type)->scale() == 0 ? arrow::int64() : type;
}

bool IsWideNumber(const arrow::DataType& type) {
  const arrow::DecimalType* decimal = AsDecimal(type);
  return decimal != nullptr && decimal->precision() > kDigitsIn64Bits;
}

// Nine digits travel as text: the driver fails on a year that 64 bits cannot hold, where only that value is
// unfit. An instant travels without its offset, as a plain count.
std::string Deliverable(const std::string& value, const Column& column) {
  const ParsedType type = Parse(column.source_type);
  if (IsWideNumber(*column.type)) return fmt::format("TO_VARCHAR({})", value);
  if (!type.name.starts_with("TIME")) return PlainValue(value, column);
  if (type.first > kMicroDigits) return TimeText(value, *column.type);
  const std::string_view sent = type.name == "TIMESTAMP_TZ" ? "TIMESTAMP_LTZ" : type.name;
  if (sent == type.name && type.first == kMicroDigits) return value;
  return fmt::format("CAST({} AS {}({}))", value, sent, kMicroDigits);
}

std::string PlainValue(const std::string& value, const Column& column) {
  const ParsedType type = Parse(column.source_type);
  if (IsJson(*column.type)) return fmt::format("TO_JSON(CAST({} AS VARIANT))", value);
  if (type.name == "GEOGRAPHY" || type.name == "GEOMETRY") return fmt::format("ST_ASEWKT({})", value);
  if (type.name == "VECTOR") return fmt::format("TO_JSON(CAST({} AS ARRAY))", value);
  const bool is_unknown = column.type->id() == arrow::Type::STRING && type.name != "VARCHAR";
  return is_unknown ? fmt::format("TO_VARCHAR({})", value) : value;
}

std::string TimeText(const std::string& value, const arrow::DataType& type) {
  if (type.id() == arrow::Type::TIME64) return fmt::format("TO_VARCHAR({}, 'HH24:MI:SS.FF9')", value);
  constexpr std::string_view kFormat = "'YYYY-MM-DD HH24:MI:SS.FF9'";
  if (!IsZoned(type)) return fmt::format("TO_VARCHAR({}, {})", value, kFormat);
  return fmt::format("TO_VARCHAR(CONVERT_TIMEZONE('UTC', {}), {}) || '+00:00'", value, kFormat);
}

}  // namespace headrace::snowflake
