#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <limits>
#include <memory>
#include <string>

// The Arrow types in which sources and destinations meet. Sources produce no others:
//   bool, int8 to int64, uint8 to uint64, float32, float64, DecimalOf(p, s), utf8, binary, JsonType(),
//   UuidType(), date32, time64[us], timestamp[us or ns] without a zone or in "UTC", month_day_nano_interval,
//   lists (ListOf), structs and maps of these, and geometry/geometry.h's type. Every field is nullable.
namespace headrace {

using TypePtr = std::shared_ptr<arrow::DataType>;
using SchemaPtr = std::shared_ptr<arrow::Schema>;
using ArrayDataPtr = std::shared_ptr<arrow::ArrayData>;
using BatchPtr = std::shared_ptr<arrow::RecordBatch>;
using Int128 = __int128;

inline constexpr int kMaxDecimalDigits = 38;
inline constexpr int64_t kMicrosPerDay = 86'400'000'000;

// Infinite dates and timestamps are these values, and their negations.
inline constexpr int32_t kInfiniteDate = std::numeric_limits<int32_t>::max();
inline constexpr int64_t kInfiniteTimestamp = std::numeric_limits<int64_t>::max();

// Returns decimal64 for up to 18 digits, and decimal128 for more.
TypePtr DecimalOf(int precision, int scale);
TypePtr ListOf(TypePtr element);
TypePtr TimeType();
TypePtr TimestampType();
TypePtr TimestampTzType();
// Arrow's canonical extension types, stored as utf8 and as 16 bytes.
TypePtr JsonType();
TypePtr UuidType();

bool IsJson(const arrow::DataType& type);
bool IsUuid(const arrow::DataType& type);
// Whether the type is a timestamp with a zone.
bool IsZoned(const arrow::DataType& type);

// The type whose buffers hold the values: `type` itself, unless it is an extension type.
const arrow::DataType& StorageOf(const arrow::DataType& type);

// Whether two types are equal but for the names of list and map elements.
bool SameType(const arrow::DataType& a, const arrow::DataType& b);

// The name that users see, such as "DECIMAL(15,2)" or "INTEGER[]".
std::string TypeName(const arrow::DataType& type);

int64_t NanosPerTick(arrow::TimeUnit::type unit);

// 10 to the power of 0 to 38.
Int128 PowerOfTen(int exponent);

}  // namespace headrace
