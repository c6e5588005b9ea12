#pragma once

#include <string_view>

// Steps that take a piece off the front of a text.
namespace headrace::files {

inline bool IsDigit(char c) { return c >= '0' && c <= '9'; }
inline bool IsLetter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

template <bool (*kBelongs)(char)>
std::string_view TakeWhile(std::string_view& text) {
  size_t count = 0;
  while (count < text.size() && kBelongs(text[count])) ++count;
  const std::string_view run(text.begin(), text.begin() + count);
  text.remove_prefix(count);
  return run;
}

inline std::string_view TakeDigits(std::string_view& text) { return TakeWhile<IsDigit>(text); }

inline bool Take(std::string_view& text, char c) {
  const bool found = text.starts_with(c);
  if (found) text.remove_prefix(1);
  return found;
}

}  // namespace headrace::files
