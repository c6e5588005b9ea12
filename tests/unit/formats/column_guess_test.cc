#include "formats/text/column_guess.h"

#include <gtest/gtest.h>

namespace headrace::files {
namespace {

ColumnGuess GuessOf(std::initializer_list<std::string_view> fields) {
  const Spelling standard;
  ColumnGuess guess;
  for (const std::string_view field : fields)
    guess.AddField(field, {.named = standard, .null_words = true, .decimal_commas = true});
  return guess;
}

std::string TypeAfter(std::string_view stored, std::initializer_list<std::string_view> fields) {
  ColumnGuess guess = ColumnGuess::Parse(stored);
  guess.Merge(GuessOf(fields));
  return TypeName(*guess.Type());
}

TEST(ColumnGuess, TheFirstStoredFormStaysReadable) {
  EXPECT_EQ(TypeAfter("2 0 1 0 3 0 0 0 0 0 0", {"NA", "7"}), "BIGINT");
  EXPECT_EQ(TypeAfter("2 0 1 0 1 2 2 1 0 0 0", {"2.25"}), "DECIMAL(18,2)");
  EXPECT_EQ(TypeAfter("2 0 1 0 1 2 2 1 0 0 0", {"1.9"}), "VARCHAR");
  EXPECT_EQ(TypeAfter("4 0 1 0 0 2147483647 0 0 0 0 0", {"2024-01-31"}), "DATE");
  EXPECT_EQ(TypeAfter("0 0 0 1 0 2147483647 0 0 0 0 0", {"31/01/2024"}), "VARCHAR");
  EXPECT_EQ(TypeAfter("4294967295 0 0 0 0 2147483647 0 0 0 0 0", {"31/01/2024"}), "DATE");
  EXPECT_ANY_THROW(ColumnGuess::Parse("2 0 1 0 3"));
}

TEST(ColumnGuess, WhatIsStoredSettlesLaterValues) {
  EXPECT_EQ(TypeAfter(GuessOf({"31/01/2024"}).Text(), {"01/02/2024"}), "DATE");
  EXPECT_EQ(TypeAfter(GuessOf({"31/01/2024"}).Text(), {"01.02.2024"}), "VARCHAR");
  EXPECT_EQ(TypeAfter(GuessOf({"0,5"}).Text(), {"1,234"}), "DECIMAL(18,3)");
  EXPECT_EQ(TypeAfter(GuessOf({"NaN"}).Text(), {"1"}), "DOUBLE");
}

}  // namespace
}  // namespace headrace::files
