#pragma once

#include <bit>
#include <charconv>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace headrace {

// The grammar of JSON. Each method that returns a bool passes over what it names, or is false and leaves `at`
// within `kLookahead` bytes of the fault.
struct JsonScanner {
  static constexpr int kLookahead = 16;

  const char* at;
  const char* end;
  // A lenient scanner also takes what Python and JavaScript write: NaN, Infinity and half a surrogate pair.
  bool lenient = false;
  bool irregular = false;  // It has taken one of those.

  static char ClosingOf(char opening) { return opening == '{' ? '}' : ']'; }

  bool Sees(char c) const { return at != end && *at == c; }

  bool Accept(char c) {
    const bool found = Sees(c);
    if (found) ++at;
    return found;
  }

  bool Accept(std::string_view text) {
    const bool found = std::string_view(at, end).starts_with(text);
    if (found) at += text.size();
    return found;
  }

  void SkipSpace() {
    while (at != end && *at <= ' ' && (*at == ' ' || *at == '\t' || *at == '\n' || *at == '\r')) ++at;
  }

  bool Token(char c) {
    SkipSpace();
    return Accept(c);
  }

  bool Finished() {
    SkipSpace();
    return at == end;
  }

  // Skips up to a quote, a backslash or a control character, eight bytes at a time.
  void SkipPlainText() {
    static_assert(std::endian::native == std::endian::little);
    constexpr uint64_t kEach = 0x0101'0101'0101'0101;
    for (uint64_t word = 0; end - at >= 8; at += 8) {
      std::memcpy(&word, at, sizeof word);
      const uint64_t borrows =
          ((word ^ kEach * '"') - kEach) | ((word ^ kEach * '\\') - kEach) | (word - kEach * ' ');
      if (const uint64_t found = borrows & ~word & kEach * 0x80) {
        at += std::countr_zero(found) / 8;
        return;
      }
    }
    while (at != end && *at != '"' && *at != '\\' && static_cast<unsigned char>(*at) >= ' ') ++at;
  }

  bool CodeUnit(uint16_t& unit) {
    if (end - at < 6 || at[0] != '\\' || at[1] != 'u') return false;
    if (std::from_chars(at + 2, at + 6, unit, 16).ptr != at + 6) return false;
    at += 6;
    return true;
  }

  // For half a surrogate pair, `character` is that half.
  bool Escape(char32_t& character) {
    static constexpr std::string_view kLetters = "\"\\/bfnrt";
    static constexpr std::string_view kMeanings = "\"\\/\b\f\n\r\t";
    if (end - at < 2 || *at != '\\') return false;
    if (const size_t letter = kLetters.find(at[1]); letter != std::string_view::npos) {
      character = static_cast<unsigned char>(kMeanings[letter]);
      at += 2;
      return true;
    }
    uint16_t high = 0;
    uint16_t low = 0;
    if (!CodeUnit(high)) return false;
    character = high;
    if (high < 0xD800 || high > 0xDFFF) return true;
    const char* const after_high = at;
    if (high > 0xDBFF || !CodeUnit(low) || low < 0xDC00 || low > 0xDFFF) {
      at = after_high;
      irregular = true;
      return lenient;
    }
    character = 0x10000 + ((high - 0xD800) << 10) + (low - 0xDC00);
    return true;
  }

  bool String() {
    if (!Accept('"')) return false;
    for (SkipPlainText(); !Accept('"'); SkipPlainText()) {
      if (char32_t ignored = 0; !Escape(ignored)) return false;
    }
    return true;
  }

  bool Digits() {
    const char* last = at;
    while (last != end && *last >= '0' && *last <= '9') ++last;
    const bool any = last != at;
    at = last;
    return any;
  }

  [[gnu::cold]] bool NonFinite(bool negative) {
    const bool found = lenient && (Accept("Infinity") || (!negative && Accept("NaN")));
    irregular |= found;
    return found;
  }

  bool Number() {
    const bool negative = Accept('-');
    if (!Accept('0') && !Digits()) return NonFinite(negative);
    if (Accept('.') && !Digits()) return false;
    if (!Accept('e') && !Accept('E')) return true;
    if (!Accept('+')) Accept('-');
    return Digits();
  }

  bool Scalar() {
    switch (at == end ? '\0' : *at) {
      case '"': return String();
      case 't': return Accept("true");
      case 'f': return Accept("false");
      case 'n': return Accept("null");
      default: return Number();
    }
  }

  bool Label() {
    SkipSpace();
    return String() && Token(':');
  }

  // Passes over an object or an array without recursion, so that no depth overflows the stack.
  bool Nested() {
    std::string closings;
    while (true) {
      SkipSpace();
      bool needs_part = false;
      if (Accept('{') || Accept('[')) {
        closings += ClosingOf(at[-1]);
        SkipSpace();
        needs_part = !Sees(closings.back());
      } else if (!Scalar()) {
        return false;
      }
      while (!needs_part && Token(closings.back())) {
        closings.pop_back();
        if (closings.empty()) return true;
      }
      if ((!needs_part && !Accept(',')) || (closings.back() == '}' && !Label())) return false;
    }
  }

  bool Value() { return Sees('{') || Sees('[') ? Nested() : Scalar(); }
};

}  // namespace headrace
