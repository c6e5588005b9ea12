#pragma once

#include <string>
#include <string_view>

// What a lenient `JsonScanner` takes, and no column of text or JSON can hold.
namespace headrace::files {

// The kinds of such values, as bits.
enum Irregularity : unsigned {
  kNan = 1,
  kInfinity = 2,
  kNestedNonFinite = 4,  // NaN or Infinity within an array or an object.
  kHalfSurrogate = 8,
};

// Whether a value is NaN, Infinity or -Infinity.
inline bool IsNonFinite(std::string_view json) { return json == "NaN" || json.ends_with("Infinity"); }

// Returns a value as standard JSON, and adds what it has found to `found`. NaN and Infinity become strings,
// as in the JSON that Headrace writes. Half a surrogate pair becomes the six characters of its escape.
std::string StandardJson(std::string_view json, unsigned& found);

// The text of a key, which is given with its quotes.
std::string KeyText(std::string_view json);

}  // namespace headrace::files
