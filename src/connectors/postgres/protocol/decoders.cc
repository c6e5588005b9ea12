#include "connectors/postgres/protocol/decoders.h"

#include <arrow/type.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <limits>

#include "connectors/postgres/types.h"
#include "values/calendar.h"
#include "values/decimal.h"
#include "values/geometry/geometry.h"
#include "values/geometry/geometry_values.h"

namespace headrace::postgres {
namespace {

struct Interval {
  int32_t months;
  int32_t days;
  int64_t nanoseconds;
};

// Decodes values of `Size` bytes. `convert(data, slot)` fills the slot, or returns false for a value that
// does not fit, which `describe(data)` then puts into words.
template <typename T, int Size = sizeof(T), typename Convert>
void DecodeFixed(std::span<const Cell> cells, ColumnBuilder& out, Convert convert,
                 std::string (*describe)(const char*) = nullptr, std::string_view why = {}) {
  const int64_t first = out.length();
  T* slots = out.Extend<T>(std::ssize(cells));
  const auto set_null = [&](int64_t i) {
    slots[i] = T{};
    out.SetNull(first + i);
  };
  const auto decode = [&](Cell cell, int64_t i) {
    if (cell.size == Size && convert(cell.data, slots[i])) [[likely]]
      return;
    if (cell.size != Size || !describe) ThrowDamaged("a value is not of its column's type");
    set_null(i);
    out.unfit().Add(describe(cell.data), why);
  };
  int64_t i = 0;
  for (; i < std::ssize(cells) && !cells[i].null(); ++i) decode(cells[i], i);
  if (i == std::ssize(cells)) return;
  for (; i < std::ssize(cells); ++i) decode(OrZeros(cells[i], Size), i);
  ForEachNull(cells, set_null);
}

// Decodes integers and floats alike.
template <typename T>
void DecodeBits(std::span<const Cell> cells, ColumnBuilder& out) {
  DecodeFixed<T>(cells, out, [](const char* data, T& slot) {
    slot = LoadBigEndian<T>(data);
    return true;
  });
}

void DecodeBool(std::span<const Cell> cells, ColumnBuilder& out) {
  DecodeFixed<uint8_t>(cells, out, [](const char* data, uint8_t& slot) {
    slot = LoadBigEndian<uint8_t>(data);
    return slot <= 1;
  });
}

void DecodeUuid(std::span<const Cell> cells, ColumnBuilder& out) {
  using Uuid = std::array<char, 16>;
  DecodeFixed<Uuid>(cells, out, [](const char* data, Uuid& slot) {
    std::memcpy(slot.data(), data, slot.size());
    return true;
  });
}

// Moves a date or timestamp to Arrow's epoch. PostgreSQL's infinities are the extremes of the integer.
template <typename T, T Offset>
bool MoveEpoch(const char* data, T& slot) {
  constexpr T kInfinite = std::numeric_limits<T>::max();
  const T value = LoadBigEndian<T>(data);
  if (value > -kInfinite && value < kInfinite - Offset) [[likely]] {
    slot = value + Offset;
    return true;
  }
  slot = value < 0 ? -kInfinite : kInfinite;
  return value == kInfinite || value == std::numeric_limits<T>::min();
}

std::string TimestampText(const char* data) {
  const auto micros = LoadBigEndian<int64_t>(data);
  if (micros < 0) ThrowDamaged("a timestamp is out of range");
  std::string text;
  AppendTimestamp(micros / kMicrosPerDay + kDaysTo2000, micros % kMicrosPerDay * 1000, /*utc=*/false, text);
  return text;
}

std::string IntervalText(const char* data) {
  const auto micros = LoadBigEndian<int64_t>(data);
  const auto days = LoadBigEndian<int32_t>(data + 8);
  const auto months = LoadBigEndian<int32_t>(data + 12);
  if (months == days && days == INT32_MAX && micros == INT64_MAX) return "infinity";
  if (months == days && days == INT32_MIN && micros == INT64_MIN) return "-infinity";
  const uint64_t magnitude = micros < 0 ? -static_cast<uint64_t>(micros) : micros;
  const uint64_t seconds = magnitude / 1'000'000;
  return fmt::format("{} mons {} days {}{}:{:02}:{:02}.{:06}", months, days, micros < 0 ? "-" : "",
                     seconds / 3600, seconds / 60 % 60, seconds % 60, magnitude % 1'000'000);
}

void DecodeDate(std::span<const Cell> cells, ColumnBuilder& out) {
  DecodeFixed<int32_t>(cells, out, [](const char* data, int32_t& slot) {
    return MoveEpoch<int32_t, kDaysTo2000>(data, slot);
  });
}

void DecodeTimestamp(std::span<const Cell> cells, ColumnBuilder& out) {
  const auto convert = [](const char* data, int64_t& slot) {
    return MoveEpoch<int64_t, kDaysTo2000 * kMicrosPerDay>(data, slot);
  };
  DecodeFixed<int64_t>(cells, out, convert, TimestampText, "is later than a timestamp can be");
}

void DecodeTime(std::span<const Cell> cells, ColumnBuilder& out) {
  DecodeFixed<int64_t>(cells, out, [](const char* data, int64_t& slot) {
    slot = LoadBigEndian<int64_t>(data);
    return slot >= 0 && slot <= kMicrosPerDay;
  });
}

void DecodeInterval(std::span<const Cell> cells, ColumnBuilder& out) {
  const auto convert = [](const char* data, Interval& slot) {
    slot.days = LoadBigEndian<int32_t>(data + 8);
    slot.months = LoadBigEndian<int32_t>(data + 12);
    return !__builtin_mul_overflow(LoadBigEndian<int64_t>(data), 1000, &slot.nanoseconds);
  };
  DecodeFixed<Interval>(cells, out, convert, IntervalText, "is longer than an interval can be");
}

// A copy of a fixed size is a few moves, with no call and no branch on the length.
template <bool Versioned, int32_t FixedSize>
void CopyBytes(std::span<const Cell> cells, char* end, int32_t* offsets) {
  static_assert(FixedSize <= ReusableBuffer::kSlack);
  const char* start = end - offsets[0];
#pragma GCC unroll 2
  for (Cell cell : cells) {
    if (Versioned && !cell.null()) {
      if (cell.size == 0 || cell.data[0] != 1) ThrowDamaged("a jsonb value is of an unknown version");
      cell = {cell.data + 1, cell.size - 1};
    }
    if (cell.size <= FixedSize) [[likely]] {
      std::memcpy(end, cell.data, FixedSize);
      end += cell.size + cell.null();
    } else {
      end = std::copy_n(cell.data, cell.size, end);
    }
    *++offsets = static_cast<int32_t>(end - start);
  }
}

// Decodes text and bytea. jsonb is text too, after one byte that gives its version.
template <bool Versioned>
void DecodeBytes(std::span<const Cell> cells, ColumnBuilder& out) {
  int64_t total = 0;      // With a byte more for each, so that NULL counts as none.
  int32_t size_bits = 0;  // The sizes, ORed together. A NULL makes it negative.
#pragma GCC unroll 4
  for (const Cell& cell : cells) {
    total += static_cast<int64_t>(cell.size) + 1;
    size_bits |= cell.size;
  }
  char* end = out.ReserveBytes(std::ssize(cells), total);
  const int64_t first = out.length();
  const auto copy = size_bits >= 0 && size_bits < 16 ? CopyBytes<Versioned, 16> : CopyBytes<Versioned, 48>;
  copy(cells, end, out.ExtendBytes(std::ssize(cells)));
  if (size_bits < 0) ForEachNull(cells, [&](int64_t i) { out.SetNull(first + i); });
}

// PostGIS sends EWKB, in which SRID 0 is left out.
void DecodeGeometry(std::span<const Cell> cells, ColumnBuilder& out) {
  for (const Cell& cell : cells) {
    if (cell.null()) {
      out.AppendNull();
    } else {
      AppendGeometry({cell.data, static_cast<size_t>(cell.size)}, 0, out);
    }
  }
}

Decoder ScalarDecoder(WireType wire, const arrow::DataType& type) {
  switch (wire) {
    case WireType::kBool: return DecodeBool;
    case WireType::kBits16: return DecodeBits<uint16_t>;
    case WireType::kBits32: return DecodeBits<uint32_t>;
    case WireType::kBits64: return DecodeBits<uint64_t>;
    case WireType::kNumeric: return NumericDecoder(AsDecimal(type)->precision());
    case WireType::kBytes: return DecodeBytes<false>;
    case WireType::kJsonb: return DecodeBytes<true>;
    case WireType::kUuid: return DecodeUuid;
    case WireType::kDate: return DecodeDate;
    case WireType::kTime: return DecodeTime;
    case WireType::kTimestamp: return DecodeTimestamp;
    case WireType::kInterval: return DecodeInterval;
  }
  __builtin_unreachable();
}

}  // namespace

Decoder DecoderFor(const ColumnRead& read) {
  if (read.form != Form::kNative) return DecodeBytes<false>;
  if (IsGeometry(*read.type)) return DecodeGeometry;
  const auto& native = std::any_cast<const NativeType&>(read.column.native);
  const arrow::DataType* type = read.type.get();
  for (int i = 0; i < native.dimensions; ++i) type = type->field(0)->type().get();
  Decoder scalar = ScalarDecoder(native.wire, *type);
  return native.dimensions == 0 ? scalar : ArrayDecoder(native.dimensions, std::move(scalar));
}

}  // namespace headrace::postgres
