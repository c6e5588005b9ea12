#include "connectors/spark/types.h"

#include <arrow/type.h>
#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <vector>

#include "base/strings.h"
#include "connectors/spark/sql.h"
#include "values/decimal.h"
#include "values/geometry/geometry.h"
#include "values/widening.h"

namespace headrace::spark {
namespace {

constexpr int kDeepest = 32;
constexpr size_t kNone = std::string_view::npos;

struct Scalar {
  std::string_view name;
  TypePtr type;
};

const std::vector<Scalar>& Scalars() {
  static const std::vector<Scalar> scalars{
      {"boolean", arrow::boolean()}, {"tinyint", arrow::int8()},         {"smallint", arrow::int16()},
      {"int", arrow::int32()},       {"bigint", arrow::int64()},         {"float", arrow::float32()},
      {"double", arrow::float64()},  {"string", arrow::utf8()},          {"binary", arrow::binary()},
      {"date", arrow::date32()},     {"timestamp_ntz", TimestampType()}, {"timestamp", TimestampTzType()}};
  return scalars;
}

// What stands between the commas of "name<a,b>" or "name(a,b)".
std::vector<std::string_view> ArgumentsOf(std::string_view type, size_t opening) {
  std::vector<std::string_view> arguments;
  size_t start = opening + 1;
  int depth = 0;
  for (size_t i = start; i < type.size(); ++i) {
    if (i + 1 == type.size() || (type[i] == ',' && depth == 0)) {
      arguments.push_back(Trim(type.substr(start, i - start)));
      start = i + 1;
    }
    if (type[i] == '<' || type[i] == '(') ++depth;
    if (type[i] == '>' || type[i] == ')') --depth;
  }
  return arguments;
}

TypePtr Parse(std::string_view name, int depth);

// Spark does not quote the names of fields here, so one that holds a comma or a colon cannot be told apart.
TypePtr ParseStruct(std::span<const std::string_view> arguments, int depth) {
  arrow::FieldVector fields;
  for (const std::string_view argument : arguments) {
    const size_t colon = argument.find(':');
    if (colon == kNone) return arrow::utf8();
    std::string_view name = argument.substr(0, colon);
    const std::string_view type = argument.substr(colon + 1);
    if (type.find(':') < type.find('<')) return arrow::utf8();
    if (name.size() > 1 && name.starts_with('`') && name.ends_with('`'))
      name = name.substr(1, name.size() - 2);
    fields.push_back(arrow::field(std::string(name), Parse(Trim(type), depth)));
  }
  return arrow::struct_(fields);
}

TypePtr Parse(std::string_view name, int depth) {
  const size_t opening = name.find_first_of("<(");
  const std::string word = Lower(name.substr(0, opening));
  if (const auto found = std::ranges::find(Scalars(), word, &Scalar::name); found != Scalars().end()) {
    return found->type;
  }
  if (word == "variant") return JsonType();
  if (word == "time") return TimeType();
  if (opening == kNone || ++depth > kDeepest) return arrow::utf8();
  const std::vector<std::string_view> arguments = ArgumentsOf(name, opening);
  if (word == "decimal" && arguments.size() == 2) {
    const int64_t precision = ToInteger(arguments[0]).value_or(0);
    const int64_t scale = ToInteger(arguments[1]).value_or(-1);
    const bool is_usual = scale >= 0 && scale <= precision && precision > 0 && precision <= kMaxDecimalDigits;
    if (is_usual) return DecimalOf(static_cast<int>(precision), static_cast<int>(scale));
  }
  if (word == "array" && arguments.size() == 1) return ListOf(Parse(arguments[0], depth));
  if (word == "map" && arguments.size() == 2) {
    return arrow::map(Parse(arguments[0], depth), Parse(arguments[1], depth));
  }
  return word == "struct" && !arguments.empty() ? ParseStruct(arguments, depth) : arrow::utf8();
}

std::string FieldName(const std::string& name) {
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  return !name.empty() && std::isdigit(static_cast<unsigned char>(name[0])) == 0 &&
                 std::ranges::all_of(name, is_plain)
             ? name
             : Name(name);
}

}  // namespace

TypePtr ParseType(std::string_view name) { return Parse(name, 0); }

TypePtr StoredType(const TypePtr& type) {
  if (IsGeometry(*type)) return StoredType(WithoutGeometry(type));
  switch (type->id()) {
    case arrow::Type::UINT8:
    case arrow::Type::UINT16:
    case arrow::Type::UINT32:
    case arrow::Type::UINT64: return CommonType(type, arrow::int8());
    case arrow::Type::EXTENSION:
    case arrow::Type::TIME64:
    case arrow::Type::INTERVAL_MONTH_DAY_NANO: return arrow::utf8();
    case arrow::Type::TIMESTAMP: return IsZoned(*type) ? TimestampTzType() : TimestampType();
    case arrow::Type::LIST: return ListOf(StoredType(type->field(0)->type()));
    case arrow::Type::MAP: {
      const auto& map = static_cast<const arrow::MapType&>(*type);
      return arrow::map(StoredType(map.key_type()), StoredType(map.item_type()));
    }
    case arrow::Type::STRUCT: {
      arrow::FieldVector fields;
      for (const auto& field : type->fields()) fields.push_back(field->WithType(StoredType(field->type())));
      return arrow::struct_(fields);
    }
    default: return type;
  }
}

std::string TypeSql(const arrow::DataType& type) {
  const TypePtr stored = StoredType(type.GetSharedPtr());
  for (const Scalar& scalar : Scalars()) {
    if (scalar.type->Equals(*stored)) return std::string(scalar.name);
  }
  if (const arrow::DecimalType* decimal = AsDecimal(*stored)) {
    return fmt::format("decimal({},{})", decimal->precision(), decimal->scale());
  }
  if (stored->id() == arrow::Type::LIST) return fmt::format("array<{}>", TypeSql(*stored->field(0)->type()));
  if (stored->id() == arrow::Type::MAP) {
    const auto& map = static_cast<const arrow::MapType&>(*stored);
    return fmt::format("map<{},{}>", TypeSql(*map.key_type()), TypeSql(*map.item_type()));
  }
  std::vector<std::string> fields;
  for (const auto& field : stored->fields()) {
    fields.push_back(fmt::format("{}:{}", FieldName(field->name()), TypeSql(*field->type())));
  }
  return fmt::format("struct<{}>", Join(fields, ","));
}

std::string Cast(std::string_view value, const arrow::DataType& type) {
  return fmt::format("CAST({} AS {})", value, TypeSql(type));
}

}  // namespace headrace::spark
