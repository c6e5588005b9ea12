#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>

#include "api/relation.h"

namespace headrace::postgres {

inline constexpr int kMaxDimensions = 6;
inline constexpr uint32_t kGeographySrid = 4326;  // Of a geography that names none.

// The built-in types that code has to tell apart. Their OIDs are the same in every version.
namespace oid {
inline constexpr int64_t kBool = 16;
inline constexpr int64_t kBytea = 17;
inline constexpr int64_t kOneChar = 18;  // "char"
inline constexpr int64_t kName = 19;
inline constexpr int64_t kInt8 = 20;
inline constexpr int64_t kInt2 = 21;
inline constexpr int64_t kInt4 = 23;
inline constexpr int64_t kText = 25;
inline constexpr int64_t kJson = 114;
inline constexpr int64_t kFloat4 = 700;
inline constexpr int64_t kFloat8 = 701;
inline constexpr int64_t kMoney = 790;
inline constexpr int64_t kPaddedChar = 1042;  // char(n)
inline constexpr int64_t kVarchar = 1043;
inline constexpr int64_t kDate = 1082;
inline constexpr int64_t kTime = 1083;
inline constexpr int64_t kTimestamp = 1114;
inline constexpr int64_t kTimestampTz = 1184;
inline constexpr int64_t kInterval = 1186;
inline constexpr int64_t kNumeric = 1700;
inline constexpr int64_t kUuid = 2950;
inline constexpr int64_t kJsonb = 3802;
inline constexpr int64_t kFirstUnfixed = 10'000;  // From here on, an OID may differ between servers.
}  // namespace oid

// The binary formats that have a decoder and an encoder.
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

  auto operator<=>(const DeclaredType&) const = default;
};

// The arguments of numeric(p,s). The scale may be negative, or exceed the precision.
struct NumericModifier {
  int precision = 0;
  int scale = 0;

  // Nothing for a plain numeric.
  static std::optional<NumericModifier> Of(int64_t modifier);
  int64_t Packed() const { return (int64_t{precision} << 16 | (scale & 0x7ff)) + 4; }
};

// The SRID that the modifier of a spatial type demands, if any.
std::optional<uint32_t> DeclaredSrid(int64_t modifier);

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

// SQL for the text that the server prints for a value of any type, or NULL.
std::string OutputText(const std::string& value);

// The select list entry that `DecoderFor` the same read expects.
std::string SelectExpression(const ColumnRead& read);

}  // namespace headrace::postgres
