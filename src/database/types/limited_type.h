#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "api/column_types.h"

namespace headrace::database {

// What a type does with the blanks at the end of a text of fixed length.
enum class Padding { kKept, kAdded, kTrimmed };

// The digits of a number that travels as text, before and after the point. Nothing for any number of them.
struct LongNumber {
  std::optional<int> whole_digits;
  std::optional<int> fraction_digits;  // If given, the server prints them all.
  bool takes_nan = false;              // NaN, Infinity and -Infinity.
};

// How a type that parses JSON stores it.
struct ParsedJson {
  bool numbers_are_doubles = false;  // But for integers of 64 bits.
  bool takes_nul = true;             // \u0000.
  int deepest = 0;                   // Zero for any depth.
};

// The values that a declared type stores unchanged, among those of its carrier. In a list, they are its
// elements' limits. By default it stores them all.
struct ValueLimits {
  // Text and bytes.
  std::optional<int64_t> most_characters;
  std::optional<int64_t> most_bytes;
  std::optional<int64_t> least_bytes;  // The server would pad a shorter value with zeros.
  Padding padding = Padding::kKept;    // To `most_characters`.
  bool takes_nul = true;
  std::optional<std::vector<std::string>> labels;
  // Whether the type's character set has a character beyond ASCII. Empty if it has them all. Thread-safe.
  std::function<bool(char32_t)> has_character;

  // Integers, decimals without their point, days, and the microseconds of times, timestamps and intervals. An
  // interval with a range has neither months nor days.
  std::optional<Int128> least;
  std::optional<Int128> most;
  int64_t step = 1;            // Each value is a multiple of this.
  bool takes_infinity = true;  // Of dates, timestamps and floats; and NaN.
  bool takes_negative_zero = true;

  std::optional<LongNumber> long_number;
  std::optional<ParsedJson> parsed_json;
};

// The facts about one declared type.
struct TypeFacts {
  std::string sql;
  TypePtr type;
  ValueLimits limits;
  // Whether the type holds the values of every type with its Arrow type, or with one that widens to it.
  bool is_widest = false;
  // Types of one family differ only in a size, such as a length, and the greater holds the smaller. May be
  // empty.
  std::string family;
  int64_t size = 0;
  bool has_values_beyond_carrier = false;
};

// A `ColumnType` that is told by its facts. A system derives from it for what these cannot say.
class LimitedType : public ColumnType {
 public:
  explicit LimitedType(TypeFacts facts);

  const TypeFacts& facts() const { return facts_; }

  const std::string& sql() const override { return facts_.sql; }
  const TypePtr& type() const override { return facts_.type; }
  // `other` is a `LimitedType` too. Text holds integers, and more labels hold those that they start with.
  bool Holds(const ColumnType& other) const override;
  // By default the carrier is the type's own Arrow type, if values can be converted to it without taking a
  // zone for granted or spelling bytes out. A long number also travels as a decimal that it always holds.
  TypePtr CarrierFor(const TypePtr& incoming, const Arrival& arrival) const override;
  bool has_values_beyond_carrier() const override { return facts_.has_values_beyond_carrier; }
  bool reprints_json() const override { return facts_.limits.parsed_json.has_value(); }
  // Values that are the type's own are only checked against its labels and its character set. A long number
  // becomes plain digits, with no exponent.
  ArrayDataPtr Fit(const ArrayDataPtr& array, const Arrival& arrival, Unfit& unfit) const override;

 protected:
  // The reason for an unfit value: "varchar(5) cannot hold".
  std::string CannotHold() const { return facts_.sql + " cannot hold"; }

 private:
  TypeFacts facts_;
};

}  // namespace headrace::database
