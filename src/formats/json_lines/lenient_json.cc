#include "formats/json_lines/lenient_json.h"

#include "values/json_scanner.h"
#include "values/json_text.h"

namespace headrace::files {

std::string StandardJson(std::string_view json, unsigned& found) {
  std::string standard;
  JsonScanner scanner{json.begin(), json.end(), /*lenient=*/true};
  for (bool in_string = false; scanner.at != scanner.end;) {
    const char* const begin = scanner.at;
    scanner.irregular = false;
    if (char32_t ignored = 0; !(in_string ? scanner.Escape(ignored) : scanner.Number())) {
      in_string ^= *begin == '"';
      scanner.at = begin + 1;
    }
    const std::string_view piece(begin, scanner.at);
    if (!scanner.irregular) {
      standard += piece;
    } else if (in_string) {
      found |= kHalfSurrogate;
      standard.append("\\").append(piece);
    } else {
      found |= kNestedNonFinite;
      standard.append("\"").append(piece).append("\"");
    }
  }
  return standard;
}

std::string KeyText(std::string_view json) {
  std::string buffer;
  if (json.find('\\') == std::string_view::npos) return std::string(JsonStringText(json, buffer));
  unsigned found = 0;
  return std::string(JsonStringText(StandardJson(json, found), buffer));
}

}  // namespace headrace::files
