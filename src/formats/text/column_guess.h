#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "api/file_options.h"
#include "formats/text/number_guess.h"
#include "formats/text/spelling.h"
#include "values/types.h"

namespace headrace::files {

// How the fields of a CSV file may be written.
struct FieldStyle {
  const Spelling& named;
  bool null_words = false;      // NA and the like may stand for NULL.
  bool decimal_commas = false;  // A comma may be a decimal mark, though the user has not said so.
};

// The type of a column that has none, from all of its values. It is text unless every value is plainly of one
// other type, and that type holds them all.
class ColumnGuess {
 public:
  // A question that the values leave open, and the options that answer it.
  struct Doubt {
    std::string question;
    std::string hint;
  };

  // These methods add a value that is not NULL. A text, such as a folder's name, has a type only in the
  // standard spelling or in the user's. A field of CSV may have others, and is read through `spelling`.
  void AddText(std::string_view text, const Spelling& spelling);
  void AddField(std::string_view text, const FieldStyle& style);
  void AddJson(std::string_view json);
  void Merge(const ColumnGuess& other);

  bool HasDecimalCommas() const;
  // Says that other columns of the file have decimal commas. So 1,234 has one too, and 1.234 is in doubt.
  void AssumeDecimalCommas();
  // Whether some number has a point that cannot separate thousands.
  bool HasDecimalPoints() const;
  // Says that the file may have decimal commas, though no column shows it. So 1.234 is in doubt, until more
  // values or `AssumeDecimalPoints` settle it.
  void SuspectDecimalCommas() { suspects_commas_ = !named_comma_ && numbers_.has_fractions(); }
  // Takes points for decimal marks, unless other numbers have decimal commas.
  void AssumeDecimalPoints();
  bool MayHaveThousandsPoints() const;
  // Answers an open question as the values of earlier files have.
  void Learn(const ColumnGuess& earlier);

  bool empty() const { return typed_ + texts_ == 0 && !null_words_; }
  // Whether some value has no type in any spelling.
  bool has_texts() const { return texts_ > 0; }
  TypePtr Type() const;
  // The type in which to read these values into a column that earlier files have given a type.
  TypePtr TypeBeside(const TypePtr& earlier) const;
  // Whether the values are known to be exact values of `type`, which is not text. They can be read as that.
  bool Fits(const arrow::DataType& type) const;
  ColumnSpelling spelling() const;
  // The numbers, if every value is one.
  const NumberGuess* numbers() const { return IsNumber() ? &numbers_ : nullptr; }

  // Whether the column would be text if only standard spellings counted.
  bool IsRecognised() const;
  // What such a column has, as in "dates with the day first". Empty if there is nothing to tell.
  std::string Recognised() const;
  std::optional<Doubt> OpenQuestion() const;
  // A value that keeps the others, which are in no standard spelling, from being read.
  std::optional<std::string> StrayText() const;
  // Completes "column NAME is text ...", if the column is text and a user might expect otherwise. Else empty.
  std::string WhyText() const;

  // The guess as text to store, without any value, and back. Every released form must stay readable.
  std::string Text() const;
  static ColumnGuess Parse(std::string_view text);

 private:
  enum Kind : unsigned {
    kBoolean = 1,
    kNumber = 2,
    kDate = 4,
    kTimestamp = 8,
    kInstant = 16,
    kFormattedDate = 32,
    kFormattedTimestamp = 64,
    kJsonString = 128,
    kCommaNumber = 1 << 8,
    kTime = 1 << 9,
    // A `SpelledMoment` with a date has one of each of the next three groups.
    kSpelledDate = 1 << 10,
    kSpelledTimestamp = 1 << 11,

    kOneOrder = 1 << 12,  // The year comes first, or the month has a name.
    kSlashes = 1 << 13,
    kDots = 1 << 14,
    kDashes = 1 << 15,

    kDayFirst = 1 << 16,
    kMonthFirst = 1 << 17,
    kSameDay = 1 << 18,  // Both orders give the same date.
  };
  static constexpr unsigned kSpelled = kSpelledDate | kSpelledTimestamp;
  static constexpr unsigned kSeparators = kOneOrder | kSlashes | kDots | kDashes;
  static constexpr unsigned kOrders = kDayFirst | kMonthFirst | kSameDay;
  static constexpr unsigned kStandardMoments =
      kDate | kTimestamp | kInstant | kFormattedDate | kFormattedTimestamp;

  static unsigned MomentKinds(std::string_view text, const Spelling& spelling);
  static unsigned SpelledKinds(std::string_view text, const Spelling& spelling);
  unsigned StandardKinds(std::string_view text, const FieldStyle& style);
  unsigned RareKinds(std::string_view text, const FieldStyle& style);
  unsigned GroupedKinds(std::string_view text, const FieldStyle& style);
  void Count(unsigned kinds, std::string_view text);
  bool Has(unsigned kinds) const { return typed_ > 0 && texts_ == 0 && (kinds_ & kinds) != 0; }
  bool IsNumber() const;
  bool IsSpelled() const;
  bool HasOpenOrder() const;
  std::string RemedyForText() const;

  unsigned kinds_ = ~0U;  // The kinds that every value so far can be, but for those that can be none.
  bool is_json_ = false;
  bool null_words_ = false;
  bool grouped_ = false;         // Some number has thousands separators beside its decimal mark.
  bool named_comma_ = false;     // The user has said that the decimal mark is a comma.
  bool may_be_grouped_ = false;  // The points may separate thousands, as other numbers have decimal commas.
  bool suspects_commas_ = false;
  bool utc_word_ = false;
  int64_t typed_ = 0;
  int64_t texts_ = 0;
  std::string first_text_;
  NumberGuess numbers_;
};

}  // namespace headrace::files
