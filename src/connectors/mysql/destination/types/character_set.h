#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/connection.h"

namespace headrace::mysql {

// The characters that a character set gives back unchanged, and the bytes that each takes.
class CharacterSet {
 public:
  // Asks the server about any set that is not a form of Unicode or ASCII. `name` is a plain word.
  static std::shared_ptr<const CharacterSet> Of(const std::string& name, Connection& connection);

  // Zero for a character that the set lacks.
  int Width(char32_t character) const { return character < widths_.size() ? widths_[character] : beyond_; }
  // The bytes that a UTF-8 text takes. Nothing if the set lacks one of its characters.
  std::optional<int64_t> Size(std::string_view text) const;
  // Whether each ASCII character takes one byte.
  bool extends_ascii() const { return extends_ascii_; }

 private:
  void Ask(const std::string& name, char32_t first, char32_t end, Connection& connection);

  std::vector<uint8_t> widths_;  // Of the first characters.
  int beyond_ = 0;               // Of all others.
  bool extends_ascii_ = false;
};

}  // namespace headrace::mysql
