#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <random>

#include "base/strings.h"
#include "connectors/mysql/destination/tables/column_clauses.h"
#include "connectors/mysql/destination/tables/identity.h"
#include "connectors/mysql/destination/types/holds.h"
#include "connectors/mysql/destination/types/value_checks.h"
#include "connectors/mysql/destination/upload/digits.h"
#include "connectors/mysql/destination/upload/row_encoder.h"
#include "values/parse_value.h"

namespace headrace::mysql {
namespace {

using namespace std::string_literals;
using Texts = std::vector<std::optional<std::string>>;

BatchPtr BatchOf(const TypePtr& type, const Texts& values) {
  Unfit unfit;
  ColumnBuilder column(type, unfit);
  for (const std::optional<std::string>& value : values)
    value ? ParserFor (*type)(*value, column) : column.AppendNull();
  EXPECT_EQ(unfit.count, 0);
  const ArrayDataPtr array = column.Finish();
  return arrow::RecordBatch::Make(arrow::schema({arrow::field("a", type)}), array->length, {array});
}

std::string Encoded(const BatchPtr& batch, RowSyntax syntax = RowSyntax::kLoad) {
  RowEncoder encoder(syntax);
  std::string text;
  for (encoder.Start(*batch); encoder.Fill(16); encoder.Clear()) text += encoder.text();
  return text += encoder.text();
}

TEST(MySqlEncoder, PrintsIntegersOfEveryLength) {
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (int i = 0; i < 20'000; ++i) {
    const uint64_t value = i < 40 ? static_cast<uint64_t>(PowerOfTen(i / 2)) - i % 2 : random() >> (i % 64);
    std::array<char, 40> text{};
    EXPECT_EQ(std::string(text.data(), PutUnsigned(value, text.data())), std::to_string(value));
  }
  EXPECT_EQ(Encoded(BatchOf(arrow::int64(), {"-9223372036854775808", "0", {}})),
            "-9223372036854775808\n0\nNULL\n");
}

TEST(MySqlEncoder, PrintsEachType) {
  const std::string nines(38, '9');
  const std::vector<std::tuple<TypePtr, std::string, std::string>> cases = {
      {arrow::boolean(), "true", "1"},
      {arrow::float32(), "0.1", "0.10000000149011612e0"},
      {arrow::float64(), "-0", "-0e0"},
      {arrow::float64(), "1e-5", "1e-05"},
      {arrow::float64(), "1e22", "1e+22"},
      {DecimalOf(8, 7), "0.0000001", "0.0000001"},
      {DecimalOf(8, 1), "1234567.8", "1234567.8"},
      {DecimalOf(5, 2), "-0.05", "-0.05"},
      {DecimalOf(18, 17), "1.00000000000000001", "1.00000000000000001"},
      {DecimalOf(38, 0), "-" + nines, "-" + nines},
      {DecimalOf(38, 38), "0." + nines, "0." + nines},
      {DecimalOf(38, 20), "0", "0.00000000000000000000"},
      {arrow::date32(), "0001-01-01", "'00010101'"},
      {TimestampType(), "1969-12-31 23:59:59.000001", "'19691231235959.000001'"},
      {TimestampTzType(), "9999-12-31 01:00:00+01:00", "'99991231000000'"},
      {TimeType(), "24:00:00", "'24:00:00'"},
      {arrow::month_day_nano_interval(), "P0M0DT-0.5S", "'-0:00:00.500000'"},
      {UuidType(), "123e4567-e89b-12d3-a456-426614174000", "'123e4567-e89b-12d3-a456-426614174000'"},
      {arrow::utf8(), "NULL", "'NULL'"},
      {arrow::utf8(), "", "''"},
      {arrow::utf8(), "it's \\N,\n\0 and '' é\\"s, "'it\\'s \\\\N,\n\0 and \\'\\' é\\\\'"s}};
  for (const auto& [type, value, text] : cases) {
    const BatchPtr batch = BatchOf(type, {value, {}, value, value});
    EXPECT_EQ(Encoded(batch->Slice(1, 2)), "NULL\n" + text + "\n");
    EXPECT_EQ(Encoded(batch->Slice(3), RowSyntax::kValues), "(" + text + "),");
  }
  EXPECT_EQ(Encoded(BatchOf(arrow::binary(), {"\\xff27"}), RowSyntax::kValues), "(_binary'\xff\\''),");
}

TEST(MySqlEncoder, GrowsForLongValues) {
  const std::string quotes(100'000, '\'');
  EXPECT_EQ(Encoded(BatchOf(arrow::utf8(), {quotes, quotes})).size(), 2 * (2 * quotes.size() + 3));
}

TEST(MySqlTypeSpec, IsSpelledAnewFromItsParts) {
  const auto sql = [](std::string_view type, std::string_view collation = "") {
    return TypeSpec::Parse(type, collation).Sql();
  };
  EXPECT_EQ(sql("int(11) unsigned"), "int unsigned");
  EXPECT_EQ(sql("tinyint(1)"), "tinyint(1)");
  EXPECT_EQ(sql("datetime(3) /* mariadb-5.3 */"), "datetime(3)");
  EXPECT_EQ(sql("char(0)", "ascii_bin"), "char(0) COLLATE ascii_bin");
  EXPECT_EQ(sql(R"(enum('a''),(','\\\n\0'))", "latin1_bin"), R"(enum('a''),(','\\\n\0') COLLATE latin1_bin)");
  EXPECT_EQ(TypeSpec::Parse("int, other int").kind, Kind::kUnknown);
  EXPECT_EQ(TypeSpec::Parse("text", "a b").kind, Kind::kUnknown);
}

TEST(MySqlTypeSpec, HoldsOnlyWhatKeepsEveryValue) {
  const auto spec = [](std::string_view type) { return TypeSpec::Parse(type, "latin1_bin"); };
  const std::vector<std::pair<std::string_view, std::string_view>> wider = {
      {"int", "mediumint unsigned"}, {"decimal(20,0)", "bigint unsigned"}, {"decimal(6,3)", "decimal(5,2)"},
      {"double", "float"},           {"datetime(6)", "datetime"},          {"varchar(3)", "char(3)"},
      {"mediumtext", "text"},        {"enum('a','b')", "enum('a')"},       {"blob", "binary(4)"}};
  for (const auto& [wide, narrow] : wider) {
    EXPECT_TRUE(Holds(spec(wide), spec(narrow))) << wide;
    EXPECT_FALSE(Holds(spec(narrow), spec(wide))) << wide;
  }
  EXPECT_FALSE(Holds(spec("bigint unsigned"), spec("tinyint")));
  EXPECT_FALSE(Holds(spec("longtext"), spec("tinyint(1)")));
  EXPECT_FALSE(Holds(TypeSpec::Parse("longtext", "latin1_swedish_ci"), spec("text")));
}

TEST(MySqlColumnClauses, ChangeOnlyWhatIsAsked) {
  const ColumnClauses clauses(
      "CREATE TABLE `t(` (\n  `a,` varchar(5) CHARACTER SET latin1 COLLATE latin1_bin NOT NULL DEFAULT "
      "'NULL' "
      "/*!80023 INVISIBLE */ COMMENT 'NOT NULL',\n  `b` timestamp NULL DEFAULT NULL CHECK (`b` is not "
      "null),\n"
      "  `c` datetime(3) DEFAULT NULL COMMENT 'UTC',\n  KEY `b` (`b`)\n) ENGINE=InnoDB",
      /*mariadb=*/false);
  const auto words = [](const std::string& sql) {
    return fmt::to_string(fmt::join(NonEmptyParts(sql, ' '), " "));
  };
  const TypeSpec text = TypeSpec::Parse("text", "ascii_bin");
  EXPECT_EQ(
      words(clauses.Modify("a,", {}, {.type = &text, .not_null = false})),
      "MODIFY `a,` text COLLATE ascii_bin NULL DEFAULT ('NULL') /*!80023 INVISIBLE */ COMMENT 'NOT NULL'");
  EXPECT_EQ(words(clauses.Modify("b", {}, {.not_null = true})),
            "MODIFY `b` timestamp NOT NULL CHECK (`b` is not null)");
  EXPECT_EQ(words(clauses.Modify("c", TypeSpec::Parse("datetime(3)", "", "UTC"), {.type = &text})),
            "MODIFY `c` text COLLATE ascii_bin DEFAULT NULL");
}

TEST(MySqlValueChecks, PrintAddressesAsMariaDbDoes) {
  EXPECT_EQ(CanonicalAddress("0:0:0:0:0:0:0:0", true), "::");
  EXPECT_EQ(CanonicalAddress("1:0:0:2:0:0:0:A", true), "1:0:0:2::a");
  EXPECT_EQ(CanonicalAddress("::FFFF:102:304", true), "::ffff:1.2.3.4");
  EXPECT_EQ(CanonicalAddress("1.2.3.4", true), std::nullopt);
}

TEST(MySqlIdentity, ANewMarkKeepsTheRemark) {
  const std::string first = WithNewMark("orders [headrace:x]");
  const std::string second = WithNewMark(first + " of today");
  EXPECT_EQ(second, fmt::format("orders [headrace:x] [headrace:{}] of today", MarkedIdentity(second)));
  EXPECT_NE(MarkedIdentity(first), MarkedIdentity(second));
  EXPECT_EQ(MarkedIdentity("orders [headrace:x]"), "");
}

}  // namespace
}  // namespace headrace::mysql
