#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "api/relation.h"

namespace headrace::mysql {

// The byte that is put before the stored bytes of a text that has no Unicode form. No UTF-8 has this byte.
inline constexpr char kUnmappedMark = '\xFF';

// What decides how a column is selected.
enum class Family : uint8_t {
  kNumber,
  kFloat,
  kText,       // Text in which every character has a Unicode form.
  kAscii,      // ASCII text, which can hold other bytes too. It travels as stored.
  kOtherText,  // Text in another character set, or in one that the catalog does not give.
  kBytes,
  kBit,
  kTemporal,
  kTimestamp,
  kGeometry,
  kOther
};

// The `Column::native` of this dialect.
struct NativeType {
  Family family = Family::kOther;
  // The column's `source_type` is the catalog's, with all its sizes. Only then are the other fields known.
  bool is_declared = false;
  std::string collation;
  std::optional<uint32_t> srid;
};

// The form in which a kind of connection takes values.
enum class ValueFormat : uint8_t {
  kBinary,  // Rows of the binary protocol.
  kText,    // Whatever a driver makes of them, so all but floats are sent as byte strings.
};

// `type` is as in information_schema.COLUMNS.COLUMN_TYPE, such as "decimal(12,2) unsigned".
Column ColumnOf(std::string name, std::string_view type, std::string_view character_set = {});

// The character set of a collation's number. Empty unless it is one of the common sets.
std::string_view CharacterSetOf(int64_t collation);

Family FamilyOf(const Column& column);

std::string SelectExpression(const ColumnRead& read, ValueFormat values, bool mariadb);

// A TIMESTAMP as a DATETIME in UTC, taken from the stored seconds and not through the session's zone.
std::string InUtc(std::string_view expression);
// A TIMESTAMP that has passed through the session's zone, as a DATETIME in UTC. It fails on a value in an
// hour that the zone repeats.
std::string InUtcUnlessRepeated(std::string_view expression);

// An expression for a client that takes text as text. The expression fails, with `kUnmappedTextMark` in the
// server's message, on a character that has no Unicode form.
std::string UnlessUnmapped(const std::string& text);

}  // namespace headrace::mysql
