#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>

#include "api/relation.h"

namespace headrace::postgres {

inline constexpr int kMaxDimensions = 6;

// The binary formats that have a decoder.
enum class WireType {
  kBool,
  kBits16,
  kBits32,
  kBits64,
  kNumeric,
  kBytes,
  kJsonb,
  kUuid,
  kDate,
  kTime,
  kTimestamp,
  kInterval
};

// What the server makes of a value before sending it.
enum class Cast {
  kNone,
  kNumeric,  // For money, whose scale depends on a setting.
  kOutput,   // The text of the type's output function.
  kText,     // A cast to text, for the elements of an array that are not separated by commas.
};

// PostGIS's types.
enum class Spatial { kNone, kGeometry, kGeography };

// A column's type as it is declared.
struct DeclaredType {
  int64_t oid = 0;
  int64_t modifier = -1;
  int dimensions = 0;
};

// This dialect's `Column::native`. For an array, `wire` and `cast` are those of its elements.
struct NativeType {
  WireType wire = WireType::kBytes;
  Cast cast = Cast::kNone;
  int dimensions = 0;
  bool is_converted = false;  // By `ConvertText`.
  // A spatial column is text unless `Column::type` is a geometry. An array of such values always is.
  Spatial spatial = Spatial::kNone;
  DeclaredType base;  // The type without its domains.
};

// What pg_type says about a type that is not built in, or is an array.
struct TypeEntry {
  bool is_enum = false;
  int64_t base = 0;  // A domain's base type. The next two fields are a domain's too.
  int64_t modifier = -1;
  int dimensions = 0;
  int64_t element = 0;  // An array's element type. The next field is an array's too.
  bool comma_separated = true;
  Spatial spatial = Spatial::kNone;
};

struct TypeCatalog {
  std::unordered_map<int64_t, TypeEntry> entries;
  int money_scale = 2;
};

// A column with its `type`, `open_scale` and `native`.
Column MapType(DeclaredType declared, const TypeCatalog& catalog);

// Makes a column of text, of JSON or of arrays of them read the UTF-8 for what is stored in that encoding.
void ConvertText(Column& column, const std::string& encoding);

// The select list entry that `DecoderFor` the same read expects.
std::string SelectExpression(const ColumnRead& read);

}  // namespace headrace::postgres
