#pragma once

#include <string>

namespace headrace {

// Quotes text as one word of a command that the user is told to run.
inline std::string ShellWord(const std::string& text) {
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return word + "'";
}

}  // namespace headrace
