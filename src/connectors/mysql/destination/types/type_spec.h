#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sql/tokenizer.h"

namespace headrace::mysql {

enum class Kind : uint8_t {
  kInteger,
  kYear,
  kBit,
  kDecimal,
  kFloat,
  kDate,
  kDateTime,
  kTimestamp,
  kTime,
  kChar,
  kVarchar,
  kText,
  kEnum,
  kSet,
  kBinary,
  kVarbinary,
  kBlob,
  kVector,
  kJson,
  kUuid,
  kAddress,
  kGeometry,
  kUnknown,
};

// The comments that give a column a meaning for which the server has no exact type.
inline constexpr std::string_view kUtcMark = "UTC";
inline constexpr std::string_view kJsonMark = "JSON";

// How the server prints its definitions.
inline constexpr SqlSyntax kPrintedSyntax{.backslash_escapes = true, .backtick_names = true};

// A column's type, taken apart. SQL is only ever made from these parts, so no server's text becomes SQL.
struct TypeSpec {
  Kind kind = Kind::kUnknown;
  std::string base;  // As in "varchar".
  // The first number in brackets: a length, a precision, or the digits of a second. For a TEXT or a BLOB, its
  // most bytes. An integer has one only if it means something, as in tinyint(1).
  int64_t size = 0;
  std::optional<int> scale;
  bool is_unsigned = false;
  bool zerofill = false;
  std::vector<std::string> labels;
  std::string collation;
  std::optional<uint32_t> srid;
  std::string mark;

  // Takes the COLUMN_TYPE, COLLATION_NAME and COLUMN_COMMENT of information_schema.
  static TypeSpec Parse(std::string_view type, std::string_view collation = {},
                        std::string_view comment = {});

  bool Is(std::initializer_list<Kind> kinds) const { return std::ranges::count(kinds, kind) > 0; }
  bool is_bool() const { return base == "tinyint" && size == 1 && !is_unsigned; }
  bool has_characters() const {
    return Is({Kind::kChar, Kind::kVarchar, Kind::kText, Kind::kEnum, Kind::kSet});
  }
  std::string character_set() const { return collation.substr(0, collation.find('_')); }
  // Whether the stored bytes of a text are its UTF-8.
  bool stores_utf8() const;
  int integer_bits() const;

  std::string Name() const;      // varchar(20)
  std::string Unmarked() const;  // With the collation or the SRID.
  std::string Sql() const;       // And with the comment.
};

// A string for the places in DDL that take no hexadecimal literal, in a session with backslash escapes.
std::string EscapedText(std::string_view text);

}  // namespace headrace::mysql
