#include "connectors/mysql/destination/types/type_spec.h"

#include <fmt/format.h>

#include <map>
#include <span>

#include "base/strings.h"

namespace headrace::mysql {
namespace {

struct Base {
  Kind kind;
  int64_t capacity = 0;  // The bits of an integer, or the bytes of a TEXT or a BLOB.
};

const std::map<std::string_view, Base>& Bases() {
  static const std::map<std::string_view, Base> bases = {{"tinyint", {Kind::kInteger, 8}},
                                                         {"smallint", {Kind::kInteger, 16}},
                                                         {"mediumint", {Kind::kInteger, 24}},
                                                         {"int", {Kind::kInteger, 32}},
                                                         {"bigint", {Kind::kInteger, 64}},
                                                         {"year", {Kind::kYear}},
                                                         {"bit", {Kind::kBit}},
                                                         {"decimal", {Kind::kDecimal}},
                                                         {"float", {Kind::kFloat}},
                                                         {"double", {Kind::kFloat}},
                                                         {"date", {Kind::kDate}},
                                                         {"datetime", {Kind::kDateTime}},
                                                         {"timestamp", {Kind::kTimestamp}},
                                                         {"time", {Kind::kTime}},
                                                         {"char", {Kind::kChar}},
                                                         {"varchar", {Kind::kVarchar}},
                                                         {"tinytext", {Kind::kText, 0xFF}},
                                                         {"text", {Kind::kText, 0xFFFF}},
                                                         {"mediumtext", {Kind::kText, 0xFF'FFFF}},
                                                         {"longtext", {Kind::kText, 0xFFFF'FFFF}},
                                                         {"enum", {Kind::kEnum}},
                                                         {"set", {Kind::kSet}},
                                                         {"binary", {Kind::kBinary}},
                                                         {"varbinary", {Kind::kVarbinary}},
                                                         {"tinyblob", {Kind::kBlob, 0xFF}},
                                                         {"blob", {Kind::kBlob, 0xFFFF}},
                                                         {"mediumblob", {Kind::kBlob, 0xFF'FFFF}},
                                                         {"longblob", {Kind::kBlob, 0xFFFF'FFFF}},
                                                         {"vector", {Kind::kVector}},
                                                         {"json", {Kind::kJson}},
                                                         {"uuid", {Kind::kUuid}},
                                                         {"inet4", {Kind::kAddress}},
                                                         {"inet6", {Kind::kAddress}},
                                                         {"geometry", {Kind::kGeometry}},
                                                         {"point", {Kind::kGeometry}},
                                                         {"linestring", {Kind::kGeometry}},
                                                         {"polygon", {Kind::kGeometry}},
                                                         {"multipoint", {Kind::kGeometry}},
                                                         {"multilinestring", {Kind::kGeometry}},
                                                         {"multipolygon", {Kind::kGeometry}},
                                                         {"geometrycollection", {Kind::kGeometry}}};
  return bases;
}

std::string Unescaped(std::string_view quoted) {
  std::string text;
  for (size_t i = 1; i + 1 < quoted.size(); ++i) {
    const bool is_escape = quoted[i] == '\\';
    if (is_escape || quoted[i] == '\'') ++i;
    const size_t letter = is_escape ? std::string_view("0nr").find(quoted[i]) : std::string_view::npos;
    text += letter == std::string_view::npos ? quoted[i] : "\0\n\r"[letter];
  }
  return text;
}

// False for a token that no known type has.
bool TakeArguments(std::span<const std::string_view> tokens, TypeSpec& spec) {
  int numbers = 0;
  for (const std::string_view token : tokens) {
    if (const std::optional<int64_t> number = ToInteger(token); number && *number <= UINT16_MAX) {
      if (numbers++ == 0) {
        spec.size = *number;
      } else {
        spec.scale = static_cast<int>(*number);
      }
    } else if (token.starts_with('\'')) {
      spec.labels.push_back(Unescaped(token));
    } else if (IsAnyWord(token, {"unsigned", "zerofill"})) {
      spec.is_unsigned = true;
      spec.zerofill |= IsAnyWord(token, {"zerofill"});
    } else if (!IsAnyWord(token, {"(", ",", ")"})) {
      return false;
    }
  }
  return true;
}

bool IsPlainName(std::string_view name) {
  return name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string_view::npos;
}

}  // namespace

TypeSpec TypeSpec::Parse(std::string_view type, std::string_view collation, std::string_view comment) {
  const std::vector<std::string_view> tokens = TokenizeSql(type, kPrintedSyntax);
  TypeSpec spec{.base = tokens.empty() ? "" : Lower(tokens[0])};
  if (spec.base == "geomcollection") spec.base = "geometrycollection";
  const auto base = Bases().find(spec.base);
  if (base == Bases().end() || !IsPlainName(collation) || !TakeArguments(std::span(tokens).subspan(1), spec))
    return {.base = IsPlainName(spec.base) ? spec.base : "unknown"};
  spec.kind = base->second.kind;
  // MariaDB's year(2) has other values than a year.
  if (spec.kind == Kind::kYear && spec.size == 2) return {.base = "year(2)"};
  if (spec.Is({Kind::kText, Kind::kBlob})) spec.size = base->second.capacity;
  if (spec.kind == Kind::kYear || (spec.kind == Kind::kInteger && !spec.zerofill && !spec.is_bool()))
    spec.size = 0;
  if (spec.has_characters()) spec.collation = collation;
  if ((spec.kind == Kind::kDateTime && comment == kUtcMark) ||
      (spec.Is({Kind::kText, Kind::kVarchar}) && comment == kJsonMark))
    spec.mark = comment;
  return spec;
}

bool TypeSpec::stores_utf8() const {
  return IsAnyWord(character_set(), {"utf8mb4", "utf8mb3", "utf8", "ascii", "binary"});
}

int TypeSpec::integer_bits() const { return static_cast<int>(Bases().at(base).capacity); }

std::string TypeSpec::Name() const {
  std::vector<std::string> arguments;
  for (const std::string& label : labels) arguments.push_back(EscapedText(label));
  const bool needs_size = Is({Kind::kChar, Kind::kVarchar, Kind::kBinary, Kind::kVarbinary});
  if (needs_size || (size > 0 && !Is({Kind::kText, Kind::kBlob}))) arguments.push_back(std::to_string(size));
  if (scale) arguments.push_back(std::to_string(*scale));
  return fmt::format("{}{}{}{}", base, arguments.empty() ? "" : "(" + Join(arguments, ",") + ")",
                     is_unsigned ? " unsigned" : "", zerofill ? " zerofill" : "");
}

std::string TypeSpec::Unmarked() const {
  if (srid) return fmt::format("{} SRID {}", Name(), *srid);
  if (collation == "binary") return Name() + " CHARACTER SET binary";
  return collation.empty() ? Name() : Name() + " COLLATE " + collation;
}

std::string TypeSpec::Sql() const {
  return mark.empty() ? Unmarked() : fmt::format("{} COMMENT '{}'", Unmarked(), mark);
}

std::string EscapedText(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    const size_t special = std::string_view("\\\0\n\r", 4).find(c);
    if (special != std::string_view::npos) escaped += '\\';
    escaped += special == std::string_view::npos ? c : "\\0nr"[special];
  }
  return Enclose(escaped, '\'');
}

}  // namespace headrace::mysql
