#pragma once

#include <cstdint>

#include "api/destination.h"

// Compatible Parquet holds only the types and values that Spark, Athena, DuckDB, pandas and Polars all read
// exactly.
namespace headrace {

// Its first and last day, counted from 1970-01-01: the years 1 to 9999, which are all that Python has.
inline constexpr int32_t kFirstCompatibleDay = -719'162;
inline constexpr int32_t kLastCompatibleDay = 2'932'896;

// The type in which it stores the values of `type`. That holds them all, but for timestamps that are finer
// than a microsecond. An extension type that is neither JSON nor UUID stays as it is.
TypePtr CompatibleType(const TypePtr& type);

// Narrows the capabilities of Parquet to it.
Capabilities MakeCompatible(Capabilities parquet);

}  // namespace headrace
