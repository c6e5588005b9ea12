#include "values/json_text.h"

#include <simdutf.h>

#include <array>

#include "values/json_scanner.h"

namespace headrace {

bool IsJsonText(std::string_view text) {
  JsonScanner scanner{text.begin(), text.end()};
  scanner.SkipSpace();
  return scanner.Value() && scanner.Finished();
}

std::string_view JsonStringText(std::string_view json, std::string& buffer) {
  JsonScanner scanner{json.begin() + 1, json.end()};
  scanner.SkipPlainText();
  const std::string_view start(json.begin() + 1, scanner.at);
  if (scanner.Sees('"')) return start;
  buffer = start;
  for (char32_t character = 0; scanner.Escape(character);) {
    std::array<char, 4> bytes{};
    buffer.append(bytes.data(), simdutf::convert_valid_utf32_to_utf8(&character, 1, bytes.data()));
    const char* plain = scanner.at;
    scanner.SkipPlainText();
    buffer.append(plain, scanner.at);
  }
  return buffer;
}

JsonParts::JsonParts(std::string_view json, char opening)
    : at_(json.begin()), end_(json.end()), opening_(opening), separator_(opening) {}

[[gnu::flatten]] bool JsonParts::Next(std::string_view likely_key) {
  JsonScanner scanner{at_, end_};
  const bool is_first = separator_ == opening_;
  const bool separated = scanner.Token(separator_);
  scanner.SkipSpace();
  if (scanner.Accept(JsonScanner::ClosingOf(opening_))) {
    whole_ = separated == is_first && scanner.Finished();
    return false;
  }
  if (!separated) return false;
  if (opening_ == '{') {
    const char* key = scanner.at;
    has_likely_key_ = !likely_key.empty() && scanner.Accept(likely_key);
    if (!has_likely_key_ && !scanner.String()) return false;
    key_ = {key, scanner.at};
    if (!scanner.Token(':')) return false;
    scanner.SkipSpace();
  }
  const char* value = scanner.at;
  if (!scanner.Value()) return false;
  value_ = {value, scanner.at};
  at_ = scanner.at;
  separator_ = ',';
  return true;
}

}  // namespace headrace
