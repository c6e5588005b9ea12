#include "connectors/mysql/destination/types/holds.h"

#include <algorithm>

#include "values/decimal.h"

namespace headrace::mysql {
namespace {

bool IsWhole(const TypeSpec& type) { return type.Is({Kind::kInteger, Kind::kYear}); }

// Another collation could take two values for one. A column that moves to utf8mb4 must get one all the same.
bool KeepsApart(const TypeSpec& wide, const TypeSpec& narrow) {
  return wide.collation == narrow.collation ||
         (wide.character_set() == "utf8mb4" && narrow.has_characters() &&
          narrow.character_set() != "utf8mb4") ||
         IsAnyWord(wide.collation, {"utf8mb4_0900_bin", "utf8mb4_nopad_bin"});
}

// The most characters in the text of a value, if the server's text is the source's.
std::optional<int64_t> MostCharacters(const TypeSpec& type) {
  constexpr int64_t kLongestInteger = 20;
  constexpr int64_t kLongestUuidOrAddress = 39;
  if (type.Is({Kind::kChar, Kind::kVarchar, Kind::kText})) return type.size;
  if (type.Is({Kind::kEnum, Kind::kSet})) {
    int64_t size = 0;
    for (const std::string& label : type.labels)
      size =
          type.kind == Kind::kSet ? size + std::ssize(label) + 1 : std::max<int64_t>(size, std::ssize(label));
    return size;
  }
  if (type.kind == Kind::kJson) return UINT32_MAX;
  if (type.Is({Kind::kUuid, Kind::kAddress})) return kLongestUuidOrAddress;
  if (type.kind == Kind::kInteger && !type.is_bool() && !type.zerofill) return kLongestInteger;
  return std::nullopt;
}

bool TextHolds(const TypeSpec& wide, const TypeSpec& narrow) {
  const std::optional<int64_t> characters = MostCharacters(narrow);
  if (!characters || !KeepsApart(wide, narrow)) return false;
  if (!wide.mark.empty() && narrow.mark != wide.mark && narrow.kind != Kind::kJson) return false;
  if (wide.kind == Kind::kChar) return narrow.kind == Kind::kChar && *characters <= wide.size;
  const bool counts_alike = wide.kind == Kind::kVarchar || wide.base == "longtext" ||
                            (narrow.kind == Kind::kText && wide.character_set() == narrow.character_set());
  return *characters * (counts_alike ? 1 : 4) <= wide.size;
}

bool DecimalHolds(const TypeSpec& wide, const TypeSpec& narrow) {
  const int64_t whole_digits = wide.size - wide.scale.value_or(0);
  if (IsWhole(narrow)) return DigitCount(RangeOf(narrow).most) <= whole_digits;
  return narrow.kind == Kind::kDecimal && narrow.scale <= wide.scale &&
         narrow.size - narrow.scale.value_or(0) <= whole_digits;
}

bool FloatHolds(const TypeSpec& wide, const TypeSpec& narrow) {
  const bool is_double = wide.base == "double";
  if (wide.scale) return false;
  if (narrow.kind == Kind::kInteger) return narrow.integer_bits() <= (is_double ? 32 : 24);
  return narrow.kind == Kind::kFloat && (is_double || narrow.base == "float");
}

bool DateTimeHolds(const TypeSpec& wide, const TypeSpec& narrow) {
  if (narrow.size > wide.size) return false;
  if (narrow.kind == Kind::kDateTime) return wide.mark == narrow.mark;
  return narrow.kind == (wide.mark.empty() ? Kind::kDate : Kind::kTimestamp);
}

}  // namespace

IntegerRange RangeOf(const TypeSpec& type) {
  if (type.kind == Kind::kYear) return {0, 2155};
  if (type.kind == Kind::kBit) return {0, (Int128{1} << type.size) - 1};
  const Int128 values = Int128{1} << type.integer_bits();
  return type.is_unsigned ? IntegerRange{0, values - 1} : IntegerRange{-values / 2, values / 2 - 1};
}

bool Holds(const TypeSpec& wide, const TypeSpec& narrow) {
  if (wide.Sql() == narrow.Sql()) return true;
  if (wide.is_unsigned && !narrow.is_unsigned) return false;
  const bool is_alike = wide.kind == narrow.kind;
  switch (wide.kind) {
    case Kind::kInteger:
      return IsWhole(narrow) && RangeOf(wide).least <= RangeOf(narrow).least &&
             RangeOf(wide).most >= RangeOf(narrow).most;
    case Kind::kDecimal: return DecimalHolds(wide, narrow);
    case Kind::kFloat: return FloatHolds(wide, narrow);
    case Kind::kDateTime: return DateTimeHolds(wide, narrow);
    case Kind::kBit: return is_alike && narrow.size > 1 && narrow.size <= wide.size;
    case Kind::kTimestamp:
    case Kind::kTime: return is_alike && narrow.size <= wide.size;
    case Kind::kChar:
    case Kind::kVarchar:
    case Kind::kText: return TextHolds(wide, narrow);
    case Kind::kEnum:
      return is_alike && wide.collation == narrow.collation &&
             std::ranges::all_of(narrow.labels, [&](const std::string& label) {
               return std::ranges::count(wide.labels, label) > 0;
             });
    case Kind::kSet:  // Its members are printed in the order of the labels.
      return is_alike && wide.collation == narrow.collation &&
             std::ranges::mismatch(narrow.labels, wide.labels).in1 == narrow.labels.end();
    case Kind::kVarbinary:
    case Kind::kBlob:
      return narrow.Is({Kind::kBinary, Kind::kVarbinary, Kind::kBlob}) && narrow.size <= wide.size;
    case Kind::kGeometry:
      return is_alike && (wide.base == "geometry" || wide.base == narrow.base) &&
             (!wide.srid || wide.srid == narrow.srid);
    default: return false;
  }
}

}  // namespace headrace::mysql
