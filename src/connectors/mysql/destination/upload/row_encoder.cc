#include "connectors/mysql/destination/upload/row_encoder.h"

#include <arrow/array/data.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <fmt/compile.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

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
constexpr size_t kShortString = 48;
constexpr int64_t kSlotsInBlock = 400;  // Within the first cache.

template <size_t kSize>
char* Put(const char (&text)[kSize], char* out) {
  std::memcpy(out, text, kSize - 1);
  return out + kSize - 1;
}

char* PutDecimal(int64_t unscaled, int scale, uint64_t unit, char* out) {
  const uint64_t magnitude = PutSign(unscaled, out);
  if (scale == 0) return PutUnsigned(magnitude, out);
  if (magnitude < kEightDigits && scale < 8) [[likely]] {
    const uint64_t spread = SpreadDigits(magnitude);
    const int zeros = std::countr_zero(spread | uint64_t{1} << 8 * (7 - scale)) / 8;
    out = PutLastDigits(spread, 8 - zeros, out) - scale;
    return PutLastDigits(spread, scale, Put(".", out));
  }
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
[[gnu::noinline, gnu::flatten, gnu::nonnull]] char* PutDouble(double value, char* out) {
  char* const end = fmt::format_to(out, FMT_COMPILE("{}"), value);
  const double magnitude = std::abs(value);
  const bool has_exponent = (magnitude < 1e-3 || magnitude > 1e6) && std::find(out, end, 'e') != end;
  return has_exponent ? end : Put("e0", end);
}

char* PutFraction(uint64_t micros, char* out) {
  return micros == 0 ? out : PutDigits(micros, 6, Put(".", out));
}

template <typename Days>
char* PutTimestamp(int64_t micros, Days& days, char* out) {
  constexpr int64_t kDaysBefore1970 = 719'528;
  const auto since_year_zero = static_cast<uint64_t>(micros + kDaysBefore1970 * kMicrosPerDay);
  const uint64_t seconds = since_year_zero / kMicrosPerSecond;
  const uint64_t clock = seconds % 86'400;
  out = days.Put(static_cast<int64_t>(seconds / 86'400) - kDaysBefore1970, out);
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
    uint64_t word = 0;
    std::memcpy(&word, text.data(), sizeof word);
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

[[noreturn, gnu::noinline]] void ThrowUnknown(const arrow::DataType& type) {
  throw Error(ErrorKind::kInternal, fmt::format("{} cannot be sent to MySQL", TypeName(type)));
}

}  // namespace

// The text of one value, with its comma. It is empty for a string, which is not copied twice.
struct RowEncoder::Slot {
  std::array<char, 47> text;
  uint8_t size;
};

// The digits of days that were printed before. Dates and times need no punctuation: 20240131235959.5.
class RowEncoder::DayCache {
 public:
  char* Put(int64_t day, char* out) {
    Entry& entry = entries_[static_cast<uint64_t>(day) % entries_.size()];
    if (entry.day != day) [[unlikely]] {
      const CivilDate date = DateOf(day);
      entry = {day, SpreadDigits(date.year * 10'000 + int64_t{date.month} * 100 + date.day)};
    }
    return PutLastDigits(entry.digits, 8, out);
  }

 private:
  struct Entry {
    int64_t day = INT64_MIN;
    uint64_t digits = 0;
  };

  std::array<Entry, 4096> entries_;
};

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

RowEncoder::RowEncoder(RowSyntax syntax) : syntax_(syntax), days_(std::make_unique<DayCache>()) {}
RowEncoder::~RowEncoder() = default;

void RowEncoder::Start(const arrow::RecordBatch& batch) {
  columns_.clear();
  next_row_ = block_start_ = block_end_ = 0;
  rows_ = batch.num_rows();
  if (rows_ == 0) return;
  for (const auto& column : batch.column_data()) columns_.emplace_back(*column);
  fixed_size_ = (std::ssize(columns_) + 1) * kLongestCell;
}

[[gnu::noinline]] char* RowEncoder::Reserve(const char* out, int64_t size) {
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
  if (cells.id == arrow::Type::BINARY && syntax_ == RowSyntax::kValues) out = Put("_binary", out);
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

[[gnu::noinline]] char* RowEncoder::PutGeometry(const Cells& cells, int64_t row, char* out) {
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

[[gnu::flatten]] void RowEncoder::PrintColumn(const Cells& cells, Slot* slots) {
  // These are copies, since any byte that is written could otherwise be part of them.
  const auto each = [slots, first = block_start_, end = block_end_, stride = columns_.size(),
                     values = cells.values, validity = cells.validity,
                     offset = cells.offset]<typename T>(T /*type*/, auto put) {
    Slot* slot = slots;
    for (int64_t row = first; row < end; ++row, slot += stride) {
      char* const start = slot->text.data();
      char* out = start;
      if (validity != nullptr && !arrow::bit_util::GetBit(validity, offset + row)) {
        out = Put("NULL,", out);
      } else if constexpr (std::is_same_v<T, bool>) {
        out = put(row, out);
      } else {
        out = Put(",", put(Load<T>(values + row * sizeof(T)), out));
      }
      slot->size = static_cast<uint8_t>(out - start);
    }
  };
  const auto quoted = [](auto put) {
    return [put](auto value, char* out) { return Put("'", put(value, Put("'", out))); };
  };
  const auto integer = [](int64_t value, char* out) { return PutSigned(value, out); };
  const auto natural = [](uint64_t value, char* out) { return PutUnsigned(value, out); };
  const auto decimal = [scale = cells.scale, unit = cells.unit]<typename T>(T value, char* out) {
    if constexpr (sizeof(T) == sizeof(int64_t)) return PutDecimal(value, scale, unit, out);
    return PutLongDecimal(value, scale, unit, out);
  };
  DayCache& days = *days_;
  using arrow::Type;
  using Uuid = std::array<char, 16>;
  switch (cells.id) {
    case Type::INT8: return each(int8_t{}, integer);
    case Type::INT16: return each(int16_t{}, integer);
    case Type::INT32: return each(int32_t{}, integer);
    case Type::INT64: return each(int64_t{}, integer);
    case Type::UINT8: return each(uint8_t{}, natural);
    case Type::UINT16: return each(uint16_t{}, natural);
    case Type::UINT32: return each(uint32_t{}, natural);
    case Type::UINT64: return each(uint64_t{}, natural);
    // The server parses a FLOAT as a DOUBLE, so a float's own shortest text would be rounded twice.
    case Type::FLOAT: return each(float{}, PutDouble);
    case Type::DOUBLE: return each(double{}, PutDouble);
    case Type::DECIMAL64: return each(int64_t{}, decimal);
    case Type::DECIMAL128: return each(Int128{}, decimal);
    case Type::DATE32:
      return each(int32_t{}, quoted([&](int64_t day, char* out) { return days.Put(day, out); }));
    case Type::TIMESTAMP:
      return each(int64_t{},
                  quoted([&](int64_t micros, char* out) { return PutTimestamp(micros, days, out); }));
    case Type::TIME64: return each(int64_t{}, quoted(PutDuration));
    case Type::INTERVAL_MONTH_DAY_NANO:
      return each(Interval{},
                  quoted([](Interval span, char* out) { return PutDuration(span.nanoseconds / 1000, out); }));
    case Type::FIXED_SIZE_BINARY:
      return each(Uuid{}, quoted([](const Uuid& bytes, char* out) { return PutUuid(bytes.data(), out); }));
    // With bool for its type, `put` gets the row, and writes the comma itself.
    case Type::BOOL:
      return each(bool{}, [&](int64_t row, char* out) {
        return BoolAt(*cells.array, row) ? Put("1,", out) : Put("0,", out);
      });
    case Type::BINARY:
    case Type::STRING:
    case Type::STRUCT:
    case Type::EXTENSION: return each(bool{}, [](int64_t /*row*/, char* out) { return out; });
    default: ThrowUnknown(*cells.array->type);
  }
}

// Within a column no value waits for the length of the one before it, and none needs a choice of type.
void RowEncoder::PrintBlock() {
  const int64_t rows = std::max<int64_t>(kSlotsInBlock / std::ssize(columns_), 4);
  block_start_ = block_end_;
  block_end_ = std::min(block_start_ + rows, rows_);
  slots_.resize(rows * columns_.size());
  for (size_t i = 0; i < columns_.size(); ++i) PrintColumn(columns_[i], &slots_[i]);
}

bool RowEncoder::Fill(int64_t size) {
  const bool has_brackets = syntax_ == RowSyntax::kValues;
  const std::span<const Cells> columns = columns_;
  char* out = Reserve(buffer_.As<char>() + size_, std::max<int64_t>(size - size_, 0));
  int64_t row = next_row_;
  for (; row < rows_ && size_ < size; ++row) {
    if (row == block_end_) PrintBlock();
    last_row_ = size_;
    if (has_brackets) *out++ = '(';
    const Slot* slot = &slots_[(row - block_start_) * columns.size()];
    for (const Cells& cells : columns) {
      if (const size_t length = slot->size; length > 0) {
        std::memcpy(out, slot, sizeof(Slot));
        out += length;
      } else {
        out = Put(",", cells.bytes != nullptr ? PutString(cells, row, out) : PutGeometry(cells, row, out));
      }
      ++slot;
    }
    out = has_brackets ? Put("),", out - 1) : Put("\n", out - 1);
    size_ = out - buffer_.As<char>();
  }
  next_row_ = row;
  return size_ >= size;
}

}  // namespace headrace::mysql
