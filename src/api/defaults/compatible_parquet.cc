#include "api/compatible_parquet.h"

#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <set>

#include "base/strings.h"
#include "values/columns.h"
#include "values/widening.h"

namespace headrace {
namespace {

bool HasNamesAlike(const arrow::DataType& type) {
  std::set<std::string> names;
  for (const auto& field : type.fields()) names.insert(Lower(field->name()));
  return std::ssize(names) < type.num_fields();
}

}  // namespace

TypePtr CompatibleType(const TypePtr& type) {
  // Spark has no UUID or TIME, and Polars takes JSON for bytes. Spark refuses a struct with the fields a
  // and A, and DuckDB renames one.
  if (IsUuid(*type) || IsJson(*type) || type->id() == arrow::Type::TIME64 || HasNamesAlike(*type))
    return arrow::utf8();
  // Athena takes the bits of an unsigned integer for a signed one.
  if (arrow::is_unsigned_integer(type->id())) return CommonType(type, arrow::int8());
  if (type->id() == arrow::Type::TIMESTAMP) return IsZoned(*type) ? TimestampTzType() : TimestampType();
  return WithParts(type, CompatibleType);
}

Capabilities MakeCompatible(Capabilities parquet) {
  parquet.name = "compatible Parquet";
  parquet.names_ignore_case = true;
  parquet.stored_type = CompatibleType;
  parquet.is_compatible = true;
  return parquet;
}

}  // namespace headrace
