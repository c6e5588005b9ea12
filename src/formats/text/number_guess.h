#pragma once

#include <cstdint>
#include <iosfwd>
#include <limits>
#include <string_view>

#include "values/types.h"

namespace headrace::files {

// What the numbers of a column have shown, from which follows the type that holds them all.
class NumberGuess {
 public:
  // The decimal mark that a number has, or that numbers may have.
  enum Mark : unsigned { kNoNumber = 0, kPoint = 1, kComma = 2, kEither = 3 };

  // Adds `text` if it is a number as programs print them, with one of `marks`. Returns its mark, which is
  // kEither for a whole number.
  Mark Add(std::string_view text, Mark marks, bool is_json);
  // Adds `text` if it is NaN or an infinity.
  bool AddNonFinite(std::string_view text);
  // Says that a zero that was added had a minus sign, which only a float keeps.
  void AddNegativeZero() { floating_ = negative_zero_ = true; }
  void Merge(const NumberGuess& other);

  // Whether some number's mark cannot separate thousands, as that of 1,234 can.
  bool has_plain_mark() const { return plain_mark_; }
  void AssumePlainMark() { plain_mark_ = true; }
  bool has_fractions() const { return scale_ > 0; }
  int scale() const { return scale_; }
  bool has_non_finite() const { return non_finite_; }
  bool has_negative_zero() const { return negative_zero_; }
  // Whether two numbers may differ only in their last zeros, as 0.0 and 0.00 do.
  bool has_uneven_zeros() const { return !floating_ && padded_ && least_scale_ != scale_; }
  // Whether some number is like 1.10, which as a version is not 1.1.
  bool has_version() const { return versioned_; }

  // Text if no type keeps the numbers as they are meant.
  TypePtr Type(bool is_json) const;
  // The type in which to read them into a column of decimals or doubles. Null if that is no help.
  TypePtr TypeBeside(const TypePtr& earlier) const;
  // The least decimal that holds the numbers, however they are written. Null if there is none, or if a column
  // of `type`, which is an integer or a decimal, has digits enough.
  TypePtr DecimalBeyond(const arrow::DataType& type) const;
  // Whether `type` is known to hold every number exactly.
  bool Fit(const arrow::DataType& type) const;

  // The stored form, which holds no value. Every released form must stay readable.
  void Write(std::ostream& out) const;
  void Read(std::istream& in);

 private:
  void AddDigits(bool negative, std::string_view whole, std::string_view fraction, int exponent);
  bool MayBeVersions() const;

  int whole_digits_ = 0;
  int scale_ = 0;
  int least_scale_ = std::numeric_limits<int>::max();
  int least_fraction_ = std::numeric_limits<int>::max();  // The least scale above zero.
  bool padded_ = false;                                   // Some number is like 1.10 or 1.00.
  bool versioned_ = false;                                // Some number is like 1.10.
  bool negative_ = false;
  bool floating_ = false;  // Some number needs a float: it has an exponent, or is a negative zero.
  bool non_finite_ = false;
  bool plain_mark_ = false;
  bool beyond_bigint_ = false;
  bool beyond_double_ = false;

  // These are not stored, since the numbers of earlier runs are in their table already.
  bool negative_zero_ = false;
  int needed_scale_ = 0;  // Without last zeros.
  int needed_whole_ = 0;  // None for 0.5.
  uint64_t highest_ = 0;  // The whole parts furthest from zero, if they have at most 19 digits.
  uint64_t lowest_ = 0;
};

}  // namespace headrace::files
