#include "connectors/postgres/protocol/copy_encoder.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <gtest/gtest.h>

#include <optional>
#include <random>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/strings.h"
#include "connectors/postgres/protocol/copy_decoder.h"
#include "values/array_view.h"
#include "values/format_value.h"
#include "values/parse_value.h"

namespace headrace::postgres {
namespace {

using Texts = std::vector<std::optional<std::string>>;

ArrayDataPtr ArrayOf(const TypePtr& type, const Texts& texts) {
  Unfit unfit;
  ColumnBuilder out(type, unfit);
  for (const auto& text : texts) text ? ParserFor (*type)(*text, out) : out.AppendNull();
  EXPECT_EQ(unfit.count, 0) << unfit.value;
  return out.Finish();
}

// Rows that have the array's value in each column. With two, a value that overruns its place spoils another.
std::string Encoded(const ArrayDataPtr& array, WireFormat format, int columns = 1) {
  std::string bytes;
  CopyEncoder encoder(std::vector<EncodedColumn>(columns, {"v", array->type, format}),
                      [&](std::string_view rows) { bytes += rows; });
  encoder.Add(
      *arrow::RecordBatch::Make(arrow::schema(arrow::FieldVector(columns, arrow::field("v", array->type))),
                                array->length, arrow::ArrayDataVector(columns, array)));
  encoder.Flush();
  return bytes;
}

// The one value of a column, in hexadecimal.
std::string Hex(const TypePtr& type, const std::string& text, WireType wire) {
  return ToHex(Encoded(ArrayOf(type, {text}), {wire}).substr(6));
}

Texts TextsOf(const arrow::ArrayData& array) {
  Texts texts(array.length);
  for (int64_t row = 0; row < array.length; ++row) {
    if (!IsNull(array, row)) texts[row] = FormatValue(array, row);
  }
  return texts;
}

// Decodes what was encoded, and expects the same values, also for slices that start anywhere.
void ExpectRoundTrip(const ArrayDataPtr& whole, const Column& column) {
  for (const int64_t offset : {0, 3}) {
    const ArrayDataPtr array = whole->Slice(offset, whole->length - offset);
    std::string bytes = Encoded(array, {std::any_cast<NativeType>(column.native).wire, oid::kInt4}, 2);
    const size_t size = bytes.size();
    bytes.append(ReusableBuffer::kSlack, '\0');
    std::vector<std::string_view> messages = {kCopyHeader};
    for (const char* at = bytes.data(); at < bytes.data() + size;) {
      const char* const start = std::exchange(at, at + 2);
      for (int i = 0; i < 2; ++i) TakeCell(at, bytes.data() + size);
      messages.emplace_back(start, at);
    }
    messages.push_back(kCopyTrailer);
    const std::vector reads(2, ColumnRead::Of(column));
    std::vector<Texts> decoded;
    CopyDecoder decoder(reads, {}, [&](const BatchPtr& batch, std::span<const Unfit>) {
      decoded = {TextsOf(*batch->column_data(0)), TextsOf(*batch->column_data(1))};
    });
    decoder.Add(messages);
    decoder.Finish(array->length);
    EXPECT_EQ(decoded, std::vector(2, TextsOf(*array))) << TypeName(*array->type);
  }
}

void ExpectRoundTrip(DeclaredType declared, Texts texts) {
  const Column column = MapType(declared, {});
  while (texts.size() < 3 * kBlockRows) texts.push_back(texts[texts.size() * 7 % 11 % texts.size()]);
  ExpectRoundTrip(ArrayOf(column.type, texts), column);
  for (size_t row = 1; row < texts.size(); row += 5) texts[row].reset();
  ExpectRoundTrip(ArrayOf(column.type, texts), column);
}

TEST(PostgresCopyEncoder, WritesTheBytesThatTheServerSends) {
  EXPECT_EQ(ToHex(Encoded(ArrayOf(arrow::int32(), {"-2", std::nullopt}), {WireType::kBits32})),
            "000100000004fffffffe0001ffffffff");
  EXPECT_EQ(Hex(DecimalOf(15, 2), "-12345.67", WireType::kNumeric), "0003000140000002000109291a2c");
  EXPECT_EQ(Hex(arrow::date32(), "1999-12-31", WireType::kDate), "ffffffff");
  EXPECT_EQ(Hex(arrow::date32(), "-infinity", WireType::kDate), "80000000");
  EXPECT_EQ(Hex(TimestampType(), "infinity", WireType::kTimestamp), "7fffffffffffffff");
  EXPECT_EQ(Hex(JsonType(), "[]", WireType::kJsonb), "015b5d");
}

TEST(PostgresCopyEncoder, KeepsTheScaleOfANumberThatIsText) {
  const auto hex = [](const std::string& text) { return Hex(arrow::utf8(), text, WireType::kNumeric); };
  EXPECT_EQ(hex("-12345.670"), "0003000140000003000109291a2c");
  EXPECT_EQ(hex("0.00001"), "00030000000000050000000003e8");
  EXPECT_EQ(hex("NaN"), "00000000c0000000");
  EXPECT_EQ(hex("-Infinity"), "00000000f0000000");
  for (const std::string& bad :
       std::vector<std::string>{"", "-", ".", "1e5", "1.2.3", "nan", "0." + std::string(16'384, '1')})
    EXPECT_THROW(hex(bad), Error) << bad;
}

TEST(PostgresCopyEncoder, FixedValuesComeBack) {
  ExpectRoundTrip({oid::kBool}, {"true", "false", "false"});
  ExpectRoundTrip({oid::kInt2}, {"-32768", "1"});
  ExpectRoundTrip({oid::kInt8}, {"9223372036854775807", "-1"});
  ExpectRoundTrip({oid::kFloat4}, {"-0", "NaN", "1e-45"});
  ExpectRoundTrip({oid::kUuid}, {"01020304-0506-0708-090a-0b0c0d0e0f10"});
  ExpectRoundTrip({oid::kDate}, {"0001-01-01", "infinity", "-infinity", "2024-02-29"});
  ExpectRoundTrip({oid::kTime}, {"24:00:00", "00:00:00.000001"});
  ExpectRoundTrip({oid::kTimestamp}, {"1969-12-31 23:59:59.999999", "infinity", "-infinity"});
  ExpectRoundTrip({oid::kInterval}, {"P14M-3DT0.000007S"});
  ExpectRoundTrip({oid::kJsonb}, {"{}", "null"});
}

TEST(PostgresCopyEncoder, TextsOfEveryLengthComeBack) {
  Texts texts;
  for (std::string text; text.size() < 100; text += static_cast<char>('!' + text.size() % 90))
    texts.emplace_back(text);
  // The longest value of a block decides how all are copied.
  for (const int count : {2, 16, 17, 32, 33, 64, 65, 100})
    ExpectRoundTrip({oid::kText}, {texts.begin(), texts.begin() + count});
}

TEST(PostgresCopyEncoder, DecimalsOfEverySizeAndScaleComeBack) {
  std::mt19937_64 random(7);  // NOLINT(bugprone-random-generator-seed)
  for (const int precision : {1, 4, 9, 15, 18, 19, 38}) {
    for (int scale = 0; scale <= precision; scale += scale < 5 ? 1 : 11) {
      const Column column = MapType({oid::kNumeric, NumericModifier{precision, scale}.Packed()}, {});
      Unfit unfit;
      ColumnBuilder out(column.type, unfit);
      // The longest value of a block decides for all, so each length gets a block.
      for (int digits = 1; digits <= precision; ++digits) {
        const Int128 limit = PowerOfTen(digits);
        for (const Int128 edge : {limit - 1, 1 - limit, -limit / 10, Int128{0}})
          out.AppendDecimal(edge, scale);
        digits % 2 == 0 ? out.AppendNull() : out.AppendDecimal(limit / 10, scale);
        while (out.length() % kBlockRows != 0)
          out.AppendDecimal(Int128{static_cast<int64_t>(random())} * static_cast<int64_t>(random()) % limit,
                            scale);
      }
      ExpectRoundTrip(out.Finish(), column);
    }
  }
}

TEST(PostgresCopyEncoder, ArraysComeBack) {
  constexpr int64_t kArrayOid = 1007;
  const Column column = MapType({kArrayOid, -1, 2}, {.entries = {{kArrayOid, {.element = oid::kInt4}}}});
  Unfit unfit;
  ColumnBuilder out(column.type, unfit);
  for (int32_t row = 0; row < 200; ++row) {
    if (row % 7 == 0) {
      out.AppendNull();
      continue;
    }
    for (int32_t list = 0; list < row % 4; ++list) {
      for (int32_t i = 0; i < row; ++i)
        i % 9 == 8 ? out.child().child().AppendNull() : out.child().child().Append(i + list);
      out.child().EndNested();
    }
    out.EndNested();
  }
  ExpectRoundTrip(out.Finish(), column);
}

}  // namespace
}  // namespace headrace::postgres
