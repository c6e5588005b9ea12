#include "connectors/mysql/destination/upload/row_encoder.h"

#include <arrow/array/data.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "connectors/mysql/destination/upload/digits.h"
#include "connectors/mysql/protocol/wire.h"
#include "values/array_view.h"
#include "values/calendar.h"
#include "values/decimal.h"
#include "values/geometry/geometry.h"

namespace headrace::mysql {
namespace {

using Interval = arrow::MonthDayNanoIntervalType::MonthDayNanos;

constexpr int64_t kMicrosPerSecond = 1'000'000;
// No value but a string is longer, with its comma and with what is written beyond its end.
constexpr int64_t kLongestCell = 64;
constexpr size_t kShortString = 32;

template <size_t kSize>
char* Put(const char (&text)[kSize], char* out) {
  std::memcpy(out, text, kSize - 1);
  return out + kSize - 1;
}

char* PutDecimal(int64_t unscaled, int scale, uint64_t unit, char* out) {
  const uint64_t magnitude = PutSign(unscaled, out);
  if (scale == 0) return PutUnsigned(magnitude, out);
  out = PutUnsigned(magnitude / unit, out);
  *out++ = '.';
  return PutPadded(magnitude % unit, scale, out);
}

char* PutLongDecimal(Int128 unscaled, int scale, uint64_t unit, char* out) {
  if (const auto small = static_cast<int64_t>(unscaled); small == unscaled && unit != 0)
    return PutDecimal(small, scale, unit, out);
  constexpr int kHalf = 19;
  constexpr int kDigits = 2 * kHalf + 1;
  if (unscaled < 0) *out++ = '-';
  std::array<char, kDigits + 8> digits{'0'};
  const Int128 half = PowerOfTen(kHalf);
  PutPadded(static_cast<uint64_t>(Magnitude(unscaled) % half), kHalf,
            PutPadded(static_cast<uint64_t>(Magnitude(unscaled) / half), kHalf, &digits[1]));
  char* const point = &digits[kDigits - scale];
  out = std::copy(std::find_if(digits.data(), point - 1, [](char c) { return c != '0'; }), point, out);
  if (scale > 0) *out++ = '.';
  return std::copy_n(point, scale, out);
}

// With an exponent it is a DOUBLE in SQL too, where -0 and 0.1 would be exact numbers.
char* PutDouble(double value, char* out) {
  return std::to_chars(out, out + kLongestCell, value, std::chars_format::scientific).ptr;
}

// Dates and times need no punctuation: 20240131, 20240131235959.5.
char* PutDay(int64_t days, char* out) {
  const CivilDate date = DateOf(days);
  return PutDigits(date.year * 10'000 + int64_t{date.month} * 100 + date.day, 8, out);
}

char* PutFraction(uint64_t micros, char* out) {
  return micros == 0 ? out : PutDigits(micros, 6, Put(".", out));
}

char* PutTimestamp(int64_t micros, char* out) {
  constexpr int64_t kDaysBefore1970 = 719'528;
  const auto since_year_zero = static_cast<uint64_t>(micros + kDaysBefore1970 * kMicrosPerDay);
  const uint64_t seconds = since_year_zero / kMicrosPerSecond;
  const uint64_t clock = seconds % 86'400;
  out = PutDay(static_cast<int64_t>(seconds / 86'400) - kDaysBefore1970, out);
  out = PutDigits(clock / 3600 * 10'000 + clock / 60 % 60 * 100 + clock % 60, 6, out);
  return PutFraction(since_year_zero % kMicrosPerSecond, out);
}

char* PutDuration(int64_t micros, char* out) {
  const uint64_t magnitude = PutSign(micros, out);
  const uint64_t seconds = magnitude / kMicrosPerSecond;
  out = Put(":", PutUnsigned(seconds / 3600, out));
  out = Put(":", PutDigits(seconds / 60 % 60, 2, out));
  return PutFraction(magnitude % kMicrosPerSecond, PutDigits(seconds % 60, 2, out));
}

char* PutUuid(const char* bytes, char* out) {
  constexpr std::string_view kHex = "0123456789abcdef";
#pragma GCC unroll 16
  for (int i = 0; i < 16; ++i) {
    if (i == 4 || i == 6 || i == 8 || i == 10) *out++ = '-';
    *out++ = kHex[static_cast<uint8_t>(bytes[i]) >> 4];
    *out++ = kHex[bytes[i] & 15];
  }
  return out;
}

// Between quotes, only a quote and a backslash mean anything to the server.
char* PutEscaped(std::string_view text, char* out) {
  constexpr uint64_t kEach = 0x0101'0101'0101'0101;
  while (text.size() >= sizeof(uint64_t)) {
    const auto word = Load<uint64_t>(text.data());
    std::memcpy(out, &word, sizeof word);
    const uint64_t found =
        (((word ^ kEach * '\'') - kEach) | ((word ^ kEach * '\\') - kEach)) & ~word & kEach * 0x80;
    if (found == 0) [[likely]] {
      out += sizeof word;
      text.remove_prefix(sizeof word);
      continue;
    }
    const int plain = std::countr_zero(found) / 8;
    out = Put("\\", out + plain);
    *out++ = text[plain];
    text.remove_prefix(plain + 1);
  }
  for (const char c : text) {
    *out = '\\';
    out += c == '\'' || c == '\\' ? 1 : 0;
    *out++ = c;
  }
  return out;
}

}  // namespace

// One column of the current batch.
struct RowEncoder::Cells {
  explicit Cells(const arrow::ArrayData& column);

  template <typename T>
  T At(int64_t row) const {
    return Load<T>(values + row * sizeof(T));
  }

  arrow::Type::type id;
  const uint8_t* validity = nullptr;
  int64_t offset;
  const char* values = nullptr;  // From the first row on. For strings, their offsets.
  int scale = 0;
  uint64_t unit = 0;  // 10 to the power of `scale`, unless that is too large.
  const char* bytes = nullptr;
  int64_t bytes_end = 0;
  bool needs_escapes = false;
  uint32_t srid = 0;
  const arrow::ArrayData* array;
};

RowEncoder::Cells::Cells(const arrow::ArrayData& column)
    : id(StorageOf(*column.type).id()), offset(column.offset), array(&column) {
  if (column.MayHaveNulls()) validity = column.buffers[0]->data();
  if (const GeometryType* geometry = AsGeometry(*column.type)) {
    id = arrow::Type::EXTENSION;
    srid = geometry->reference().crs.srid();
  } else if (id == arrow::Type::STRING || id == arrow::Type::BINARY) {
    values = column.GetValues<char>(1, offset * int64_t{sizeof(int32_t)});
    bytes = column.buffers[2] && column.buffers[2]->size() > 0 ? column.GetValues<char>(2, 0) : "";
    bytes_end = At<int32_t>(column.length);
    const std::string_view all(bytes + At<int32_t>(0), bytes + bytes_end);
    needs_escapes = all.find('\'') != std::string_view::npos || all.find('\\') != std::string_view::npos;
  } else if (id != arrow::Type::STRUCT && id != arrow::Type::BOOL) {
    values = column.GetValues<char>(1, offset * StorageOf(*column.type).byte_width());
  }
  if (const arrow::DecimalType* decimal = AsDecimal(*column.type)) {
    scale = decimal->scale();
    if (scale <= 19) unit = static_cast<uint64_t>(PowerOfTen(scale));
  }
}

RowEncoder::RowEncoder(RowSyntax syntax) : syntax_(syntax) {}
RowEncoder::~RowEncoder() = default;

void RowEncoder::Start(const arrow::RecordBatch& batch) {
  columns_.clear();
  next_row_ = 0;
  rows_ = batch.num_rows();
  if (rows_ == 0) return;
  for (const auto& column : batch.column_data()) columns_.emplace_back(*column);
  fixed_size_ = (std::ssize(columns_) + 1) * kLongestCell;
}

char* RowEncoder::Reserve(char* out, int64_t size) {
  const int64_t used = out - buffer_.As<char>();
  buffer_.Reserve(used + size + fixed_size_);
  limit_ = buffer_.As<char>() + used + size;
  return buffer_.As<char>() + used;
}

[[gnu::always_inline]] inline char* RowEncoder::PutString(const Cells& cells, int64_t row, char* out) {
  const int64_t start = cells.At<int32_t>(row);
  const int64_t size = cells.At<int32_t>(row + 1) - start;
  if (2 * size > limit_ - out) [[unlikely]]
    out = Reserve(out, 2 * size);
  *out++ = '\'';
  const char* text = cells.bytes + start;
  if (cells.needs_escapes) return Put("'", PutEscaped({text, static_cast<size_t>(size)}, out));
  // A copy of a fixed size is a few moves, with no call and no branch on the length.
  if (size <= int64_t{kShortString} && start + int64_t{kShortString} <= cells.bytes_end) {
    std::memcpy(out, text, kShortString);
  } else {
    std::memcpy(out, text, size);
  }
  return Put("'", out + size);
}

char* RowEncoder::PutGeometry(const Cells& cells, int64_t row, char* out) {
  const arrow::ArrayData& array = *cells.array;
  const bool is_struct = cells.id == arrow::Type::STRUCT;
  const uint32_t srid =
      is_struct ? array.child_data[0]->GetValues<uint32_t>(1)[cells.offset + row] : cells.srid;
  const std::string_view wkb =
      is_struct ? BytesAt(*array.child_data[1], cells.offset + row) : BytesAt(array, row);
  if (2 * std::ssize(wkb) > limit_ - out) out = Reserve(out, 2 * std::ssize(wkb));
  if (syntax_ == RowSyntax::kValues) out = Put("_binary", out);
  out = PutEscaped({reinterpret_cast<const char*>(&srid), sizeof srid}, Put("'", out));
  return Put("'", PutEscaped(wkb, out));
}

[[gnu::always_inline]] inline char* RowEncoder::PutValue(const Cells& cells, int64_t row, char* out) {
  using arrow::Type;
  switch (cells.id) {
    case Type::BOOL: *out = BoolAt(*cells.array, row) ? '1' : '0'; return out + 1;
    case Type::INT8: return PutSigned(cells.At<int8_t>(row), out);
    case Type::INT16: return PutSigned(cells.At<int16_t>(row), out);
    case Type::INT32: return PutSigned(cells.At<int32_t>(row), out);
    case Type::INT64: return PutSigned(cells.At<int64_t>(row), out);
    case Type::UINT8: return PutSmall(cells.At<uint8_t>(row), out);
    case Type::UINT16: return PutSmall(cells.At<uint16_t>(row), out);
    case Type::UINT32: return PutUnsigned(cells.At<uint32_t>(row), out);
    case Type::UINT64: return PutUnsigned(cells.At<uint64_t>(row), out);
    // The server parses a FLOAT as a DOUBLE, so a float's own shortest text would be rounded twice.
    case Type::FLOAT: return PutDouble(cells.At<float>(row), out);
    case Type::DOUBLE: return PutDouble(cells.At<double>(row), out);
    case Type::DECIMAL64: return PutDecimal(cells.At<int64_t>(row), cells.scale, cells.unit, out);
    case Type::DECIMAL128: return PutLongDecimal(cells.At<Int128>(row), cells.scale, cells.unit, out);
    case Type::DATE32: return Put("'", PutDay(cells.At<int32_t>(row), Put("'", out)));
    case Type::TIMESTAMP: return Put("'", PutTimestamp(cells.At<int64_t>(row), Put("'", out)));
    case Type::TIME64: return Put("'", PutDuration(cells.At<int64_t>(row), Put("'", out)));
    case Type::INTERVAL_MONTH_DAY_NANO:
      return Put("'", PutDuration(cells.At<Interval>(row).nanoseconds / 1000, Put("'", out)));
    case Type::FIXED_SIZE_BINARY: return Put("'", PutUuid(cells.values + row * 16, Put("'", out)));
    case Type::BINARY:
      if (syntax_ == RowSyntax::kValues) out = Put("_binary", out);
      [[fallthrough]];
    case Type::STRING: return PutString(cells, row, out);
    case Type::STRUCT:
    case Type::EXTENSION: return PutGeometry(cells, row, out);
    default:
      throw Error(ErrorKind::kInternal,
                  fmt::format("{} cannot be sent to MySQL", TypeName(*cells.array->type)));
  }
}

// The branches repeat with each row, so they are predicted, and each byte is written once.
bool RowEncoder::Fill(int64_t size) {
  const bool has_brackets = syntax_ == RowSyntax::kValues;
  const std::span<const Cells> columns = columns_;
  char* out = Reserve(buffer_.As<char>() + size_, std::max<int64_t>(size - size_, 0));
  int64_t row = next_row_;
  for (; row < rows_ && size_ < size; ++row) {
    last_row_ = size_;
    if (has_brackets) *out++ = '(';
    for (const Cells& cells : columns) {
      const bool is_null =
          cells.validity != nullptr && !arrow::bit_util::GetBit(cells.validity, cells.offset + row);
      out = is_null ? Put("NULL", out) : PutValue(cells, row, out);
      *out++ = ',';
    }
    out = has_brackets ? Put("),", out - 1) : Put("\n", out - 1);
    size_ = out - buffer_.As<char>();
  }
  next_row_ = row;
  return size_ >= size;
}

}  // namespace headrace::mysql
