#include "connectors/mysql/types.h"

#include <arrow/type.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "base/strings.h"
#include "clients/common/unmapped_text.h"
#include "connectors/mysql/errors.h"
#include "values/geometry/geometry_values.h"

namespace headrace::mysql {
namespace {

struct Meaning {
  Family family;
  TypePtr type;
  TypePtr unsigned_type;
};

const std::map<std::string_view, Meaning>& Meanings() {
  static const auto meanings = [] {
    std::map<std::string_view, Meaning> all = {
        {"tinyint", {Family::kNumber, arrow::int8(), arrow::uint8()}},
        {"smallint", {Family::kNumber, arrow::int16(), arrow::uint16()}},
        {"mediumint", {Family::kNumber, arrow::int32(), arrow::uint32()}},
        {"int", {Family::kNumber, arrow::int32(), arrow::uint32()}},
        {"bigint", {Family::kNumber, arrow::int64(), arrow::uint64()}},
        {"year", {Family::kNumber, arrow::int16()}},
        {"decimal", {Family::kNumber}},
        {"float", {Family::kFloat, arrow::float32()}},
        {"double", {Family::kFloat, arrow::float64()}},
        {"bit", {Family::kBit, arrow::uint64()}},
        {"date", {Family::kTemporal, arrow::date32()}},
        {"datetime", {Family::kTemporal, TimestampType()}},
        {"timestamp", {Family::kTimestamp, TimestampTzType()}},
        {"time", {Family::kTemporal, arrow::month_day_nano_interval()}},
        {"json", {Family::kText, JsonType()}},
        {"uuid", {Family::kOther, UuidType()}}};
    for (const char* name :
         {"char", "varchar", "tinytext", "text", "mediumtext", "longtext", "enum", "set"}) {
      all[name] = {Family::kOtherText, arrow::utf8()};
    }
    for (const char* name : {"binary", "varbinary", "tinyblob", "blob", "mediumblob", "longblob", "vector"}) {
      all[name] = {Family::kBytes, arrow::binary()};
    }
    for (const char* name : {"geometry", "point", "linestring", "polygon", "multipoint", "multilinestring",
                             "multipolygon", "geometrycollection", "geomcollection"}) {
      all[name] = {Family::kGeometry, SridAndWkbType()};
    }
    return all;
  }();
  return meanings;
}

// The numbers in the brackets that `rest` starts with, or zeros.
std::pair<int, int> Sizes(std::string_view rest) {
  if (!rest.starts_with('(')) return {0, 0};
  rest = rest.substr(1, rest.find(')') - 1);
  const size_t comma = std::min(rest.find(','), rest.size());
  const auto number = [](std::string_view text) { return static_cast<int>(ToInteger(text).value_or(0)); };
  return {number(rest.substr(0, comma)), number(rest.substr(std::min(comma + 1, rest.size())))};
}

// The server's own text for a value.
std::string TextOf(const std::string& value, Family family, bool mariadb) {
  switch (family) {
    case Family::kText:
    case Family::kAscii:
    case Family::kOtherText: return value;
    case Family::kBytes: return fmt::format("CONCAT(_utf8mb4 X'5C78', LOWER(HEX({})))", value);

    case Family::kBit: return fmt::format("CAST(CAST({} AS UNSIGNED) AS CHAR)", value);
    case Family::kGeometry:
      return fmt::format("CONCAT('SRID=', ST_SRID({0}), ';', ST_AsText({0}{1}))", value,
                         mariadb ? "" : ", 'axis-order=long-lat'");
    default: return fmt::format("CAST({} AS CHAR)", value);
  }
}

// The character sets that convert to Unicode whole. MySQL's latin1 gives every byte a character.
constexpr std::array<std::string_view, 8> kWholeSets = {"utf8mb4", "utf8mb3", "utf8",    "latin1",
                                                        "ucs2",    "utf16",   "utf16le", "utf32"};

std::string AsStored(const std::string& text) { return fmt::format("CAST({} AS BINARY)", text); }
std::string AsUtf8(const std::string& text) {
  return AsStored(fmt::format("CONVERT({} USING utf8mb4)", text));
}

// A condition that a text's character set converts whole, for a column whose set is not known here.
std::string ConvertsWhole(const std::string& text) {
  return fmt::format("CHARSET({}) IN ('{}')", text, fmt::join(kWholeSets, "', '"));
}

// Without a warning, the server puts ? or U+FFFD for a character that it cannot convert. The byte of ? is
// part of no other character in the sets that have such, and only GB 18030 has a U+FFFD of its own.
std::string HasUnmapped(const std::string& text) {
  const auto question_marks = [](const std::string& bytes) {
    return fmt::format("LENGTH({0}) - LENGTH(REPLACE({0}, X'3F', X''))", bytes);
  };
  return fmt::format(
      "(LOCATE(X'3F', {0}) AND {1} > {2} OR CHARSET({3}) NOT IN ('ascii', 'gb18030') AND LOCATE(X'EFBFBD', "
      "{0}))",
      AsUtf8(text), question_marks(AsUtf8(text)), question_marks(AsStored(text)), text);
}

std::string SelectOtherText(const std::string& text, Form form) {
  const std::string checked = fmt::format("IF({}, CONCAT(X'{}', {}), {})", HasUnmapped(text),
                                          ToHex({&kUnmappedMark, 1}), AsStored(text), AsUtf8(text));
  return fmt::format("IF({}, {}, {})", ConvertsWhole(text), AsUtf8(text),
                     form == Form::kBytes ? AsStored(text) : checked);
}

// SQL has no way to raise an error, but the message of an overflow quotes its expression.
std::string FailingIf(const std::string& condition, std::string_view mark, std::string_view column,
                      std::string_view value) {
  return fmt::format("IF(IF({}, EXP(LENGTH(CONCAT('{}', {})) * 1000), 0), NULL, {})", condition, mark, column,
                     value);
}

}  // namespace

Column ColumnOf(std::string name, std::string_view type, std::string_view character_set) {
  Column column{.name = std::move(name), .source_type = std::string(type)};
  const std::string lower = Lower(type);
  const std::string_view base = std::string_view(lower).substr(0, lower.find_first_of("( "));
  const std::string_view rest = std::string_view(lower).substr(base.size());
  const auto found = Meanings().find(base);
  const Meaning meaning = found == Meanings().end() ? Meaning{Family::kOther, arrow::utf8()} : found->second;
  const bool converts = std::ranges::find(kWholeSets, character_set) != kWholeSets.end();
  const Family text = converts                   ? Family::kText
                      : character_set == "ascii" ? Family::kAscii
                                                 : Family::kOtherText;
  column.native = NativeType{.family = meaning.family == Family::kOtherText ? text : meaning.family};
  column.type = meaning.unsigned_type && rest.find("unsigned") != std::string_view::npos
                    ? meaning.unsigned_type
                    : meaning.type;

  const auto [precision, scale] = Sizes(rest);
  if (base == "bit" && precision == 1) column.type = arrow::boolean();
  if (base == "decimal") {
    column.open_scale = precision < 1 || precision > kMaxDecimalDigits || scale < 0 || scale > precision;
    column.type = column.open_scale ? DecimalOf(kMaxDecimalDigits, 0) : DecimalOf(precision, scale);
  }
  return column;
}

std::string_view CharacterSetOf(int64_t collation) {
  const auto is = [&](std::initializer_list<int64_t> numbers) {
    return std::ranges::find(numbers, collation) != numbers.end();
  };
  const auto within = [&](int64_t first, int64_t last) { return collation >= first && collation <= last; };
  // The collations from 2048 are MariaDB's for Unicode 14.
  if (is({45, 46}) || within(224, 247) || within(255, 323) || within(2304, 2559)) return "utf8mb4";
  if (is({33, 83}) || within(192, 215) || within(2048, 2303)) return "utf8mb3";
  if (is({5, 8, 15, 31, 47, 48, 49, 94})) return "latin1";
  return is({11, 65}) ? "ascii" : "";
}

Family FamilyOf(const Column& column) { return std::any_cast<const NativeType&>(column.native).family; }

std::string SelectExpression(const ColumnRead& read, ValueFormat values, bool mariadb) {
  const std::string& value = read.column.expression;
  const Family family = FamilyOf(read.column);
  if ((family == Family::kBytes || family == Family::kGeometry) && read.form != Form::kText) return value;
  // The server cuts a FLOAT's text to six digits, and any cast of a DOUBLE to 22 characters. Only a plain
  // DOUBLE in a result is printed in full.
  if (family == Family::kFloat) return values == ValueFormat::kText ? value + " * 1e0" : value;
  if (family == Family::kAscii) return AsStored(value);
  if (family == Family::kOtherText) return SelectOtherText(value, read.form);
  if (values == ValueFormat::kText) return AsUtf8(TextOf(value, family, mariadb));
  if (read.form != Form::kNative) return TextOf(value, family, mariadb);
  return family == Family::kBit ? fmt::format("CAST({} AS UNSIGNED)", value) : value;
}

std::string InUtc(std::string_view expression) {
  return fmt::format(
      "IF({0} = 0, CAST({0} AS DATETIME(6)), TIMESTAMP'1970-01-01 00:00:00' + INTERVAL UNIX_TIMESTAMP({0}) "
      "SECOND)",
      expression);
}

std::string InUtcUnlessRepeated(std::string_view expression) {
  constexpr int kAround = 3 * 3600;
  const auto clock = [&](const std::string& later) {
    return fmt::format("CAST(FROM_UNIXTIME(UNIX_TIMESTAMP({}) + {}) AS DATETIME(6))", expression, later);
  };
  const std::string set_back = fmt::format("({} - TIMESTAMPDIFF(SECOND, {}, {}))", 2 * kAround,
                                           clock(std::to_string(-kAround)), clock(std::to_string(kAround)));
  const std::string is_repeated =
      fmt::format("{} > 0 AND {} IN ({}, {})", set_back, clock("0"), clock(set_back), clock("-" + set_back));
  return FailingIf(is_repeated, kRepeatedHourMark, expression, InUtc(expression));
}

std::string UnlessUnmapped(const std::string& text) {
  return FailingIf(fmt::format("NOT ({}) AND {}", ConvertsWhole(text), HasUnmapped(text)), kUnmappedTextMark,
                   text, text);
}

}  // namespace headrace::mysql
