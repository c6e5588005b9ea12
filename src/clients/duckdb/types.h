#pragma once

#include <string>
#include <vector>

#include "clients/duckdb/api.h"
#include "values/types.h"

namespace headrace::duckdb {

// The id of GEOMETRY, which the header of 1.5.1 lacks. Its vectors hold WKB, and are decoded as well-known
// text. They must not be cast to text, since 1.5.1 drops the zeros that end an exponent: 1e+20 becomes 1e+2.
inline constexpr auto kGeometryId = static_cast<c::TypeId>(40);

// One of DuckDB's types.
struct NativeType {
  c::TypeId id;
  TypePtr nearest;
  bool needs_cast = false;        // The type's vectors can be decoded only after a cast to `DecodableSql`.
  std::vector<NativeType> parts;  // A struct's fields, or the element of a list or map.
};

NativeType Inspect(c::LogicalType type);

// The type whose vectors are decoded as `type.nearest`.
std::string DecodableSql(const NativeType& type);

// The column type that holds an Arrow type.
std::string TypeSql(const arrow::DataType& type);

// Calls `visit` with a value of the integer type in which DuckDB stores decimals of this precision.
template <typename Visit>
void ForDecimalStorage(int precision, const Visit& visit) {
  if (precision <= 4) return visit(int16_t{});
  if (precision <= 9) return visit(int32_t{});
  if (precision <= 18) return visit(int64_t{});
  visit(Int128{});
}

}  // namespace headrace::duckdb
