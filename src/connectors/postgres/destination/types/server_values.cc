#include "connectors/postgres/destination/types/server_values.h"

#include <fmt/format.h>
#include <simdutf.h>

#include <algorithm>
#include <iterator>

#include "base/strings.h"
#include "connectors/postgres/destination/errors.h"
#include "connectors/postgres/dialect/sql_text.h"

namespace headrace::postgres {
namespace {

// The classes in which input functions refuse a text: bad data, a syntax error, a limit, and that of errors
// without a code of their own, as extensions raise them.
bool RefusesText(const Error& error) {
  const std::string& code = error.code();
  return IsRefusal(error) && (code.starts_with("22") || code.starts_with("23") || code == "42601" ||
                              code.starts_with("54") || code == "XX000");
}

std::string InUtf8(char32_t character) {
  std::string text(4, ' ');
  text.resize(simdutf::convert_utf32_to_utf8(&character, 1, text.data()));
  return text;
}

}  // namespace

// Before version 16, and for many extensions' types, a bad text fails the statement. Halving then finds it.
std::vector<TextCell> ServerValues::Spell(std::span<const std::string_view> texts,
                                          const BaseType& type) const {
  if (texts.empty()) return {};
  std::vector<std::string> literals;
  for (const std::string_view text : texts) literals.push_back(TextLiteral(text));
  std::string spelled = fmt::format("pg_catalog.concat(v::{})", type.bare);
  if (type.modified != type.bare) {
    spelled = fmt::format(R"(CASE WHEN {0} COLLATE "C" = pg_catalog.concat(v::{1}::{2}) THEN {0} END)",
                          spelled, type.bare, type.modified);
  }
  if (version_ >= 16) {
    spelled = fmt::format("CASE WHEN pg_catalog.pg_input_is_valid(v, {}) THEN {} END",
                          TextLiteral(type.modified), spelled);
  }
  const std::string query = fmt::format(
      "SELECT {} FROM pg_catalog.unnest(ARRAY[{}]::pg_catalog.text[]) WITH ORDINALITY AS given (v, n) ORDER "
      "BY n",
      spelled, Join(literals, ","));
  std::vector<TextCell> cells;
  try {
    std::vector<TextRows> results = ask_({&query, 1});
    for (TextRow& row : results.at(0)) cells.push_back(std::move(row.at(0)));
    return cells;
  } catch (const Error& error) {
    if (!RefusesText(error)) throw;
  }
  if (texts.size() == 1) return {std::nullopt};
  cells = Spell(texts.first(texts.size() / 2), type);
  std::ranges::move(Spell(texts.subspan(texts.size() / 2), type), std::back_inserter(cells));
  return cells;
}

// Some encodings have one code for two characters, so the character must also come back.
bool ServerValues::HasCharacter(char32_t character) {
  const std::scoped_lock lock(mutex_);
  if (const auto known = characters_.find(character); known != characters_.end()) return known->second;
  const std::string text = InUtf8(character);
  const std::string_view view = text;
  return characters_[character] = Spell({&view, 1}, {"pg_catalog.text", "pg_catalog.text"}).at(0) == text;
}

}  // namespace headrace::postgres
