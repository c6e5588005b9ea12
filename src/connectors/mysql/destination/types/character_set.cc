#include "connectors/mysql/destination/types/character_set.h"

#include <fmt/format.h>
#include <simdutf.h>

#include <algorithm>

#include "base/strings.h"
#include "connectors/mysql/errors.h"
#include "sql/tokenizer.h"

namespace headrace::mysql {
namespace {

constexpr char32_t kAscii = 0x80;
constexpr char32_t kPlane = 0x1'0000;
constexpr char32_t kAskedAtOnce = 0x2000;

std::string Utf8Of(char32_t character) {
  std::string text(4, '\0');
  text.resize(simdutf::convert_utf32_to_utf8(&character, 1, text.data()));
  return text;
}

}  // namespace

std::shared_ptr<const CharacterSet> CharacterSet::Of(const std::string& name, Connection& connection) {
  auto set = std::make_shared<CharacterSet>();
  if (name == "ascii") {
    set->widths_.assign(kAscii, 1);
  } else if (IsAnyWord(name, {"utf8", "utf8mb3"})) {
    set->widths_.assign(kAscii, 1);
    set->widths_.resize(0x800, 2);
    set->widths_.resize(kPlane, 3);
  } else if (IsAnyWord(name, {"ucs2", "utf16", "utf16le"})) {
    set->widths_.assign(kPlane, 2);
  } else if (name != "utf32") {
    set->widths_.assign(kPlane, 0);
    set->widths_['\n'] = 1;
    for (char32_t first = 0; first < kPlane; first += kAskedAtOnce)
      set->Ask(name, first, first + kAskedAtOnce, connection);
  }
  set->beyond_ = IsAnyWord(name, {"utf16", "utf16le", "utf32", "gb18030"}) ? 4 : 0;
  set->extends_ascii_ = true;
  for (char32_t c = 0; c < kAscii; ++c) set->extends_ascii_ &= set->Width(c) == 1;
  return set;
}

// Each character goes there and back on a line of its own. No other character has the byte of a line break.
void CharacterSet::Ask(const std::string& name, char32_t first, char32_t end, Connection& connection) {
  std::vector<char32_t> characters;
  std::string lines;
  for (char32_t c = first; c < end; ++c) {
    if (c == '\n' || (c >= 0xD800 && c < 0xE000)) continue;
    characters.push_back(c);
    lines += Utf8Of(c) + '\n';
  }
  const TextRow row =
      connection
          .Execute(fmt::format("SELECT CONVERT({0} USING binary), CONVERT({0} USING utf8mb4)",
                               fmt::format("CONVERT(_utf8mb4 X'{}' USING {})", ToHex(lines), name)))
          .at(0);
  const std::vector<std::string> stored = SplitAt(row.at(0).value_or(""), '\n');
  const std::vector<std::string> returned = SplitAt(row.at(1).value_or(""), '\n');
  if (std::min(stored.size(), returned.size()) < characters.size())
    ThrowDamaged("a converted text is cut short");
  for (size_t i = 0; i < characters.size(); ++i) {
    if (returned[i] == Utf8Of(characters[i])) widths_[characters[i]] = static_cast<uint8_t>(stored[i].size());
  }
}

std::optional<int64_t> CharacterSet::Size(std::string_view text) const {
  if (extends_ascii_ && simdutf::validate_ascii(text.data(), text.size())) return std::ssize(text);
  std::u32string characters(text.size(), U'\0');
  characters.resize(simdutf::convert_utf8_to_utf32(text.data(), text.size(), characters.data()));
  int64_t size = 0;
  for (const char32_t character : characters) {
    if (Width(character) == 0) return std::nullopt;
    size += Width(character);
  }
  return size;
}

}  // namespace headrace::mysql
