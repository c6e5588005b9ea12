#pragma once

#include <charconv>
#include <optional>
#include <string_view>

#include "base/strings.h"

namespace headrace {

// Takes well-known text apart, be it that of a geometry or of a reference system.
class WktTokens {
 public:
  explicit WktTokens(std::string_view text) : rest_(Trim(text)) {}

  bool AtEnd() const { return rest_.empty(); }

  // These take the next token if it is of their kind. A word that is not there is empty.
  bool Accept(char mark) {
    if (!rest_.starts_with(mark)) return false;
    Take(1);
    return true;
  }
  std::string_view Word() {
    return Take(rest_.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_0123456789"));
  }
  std::optional<double> Number() {
    double value = 0;
    const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), value);
    if (error != std::errc()) return std::nullopt;
    Take(end - rest_.begin());
    return value;
  }
  std::optional<std::string_view> Quoted() {
    const size_t end = rest_.starts_with('"') ? rest_.find('"', 1) : std::string_view::npos;
    if (end == std::string_view::npos) return std::nullopt;
    return Take(end + 1).substr(1, end - 1);
  }

 private:
  std::string_view Take(size_t size) {
    const std::string_view token = rest_.substr(0, size);
    rest_ = Trim(rest_.substr(token.size()));
    return token;
  }

  std::string_view rest_;
};

}  // namespace headrace
