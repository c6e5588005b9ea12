#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <functional>
#include <span>
#include <string_view>

#include "base/big_endian.h"
#include "values/column_builder.h"

// PostgreSQL's binary format: integers are big-endian, and each value follows its length, which is -1 for
// NULL.
namespace headrace::postgres {

inline constexpr int32_t kDaysTo2000 = 10'957;  // PostgreSQL counts from 2000, Arrow from 1970.

// A binary COPY starts with the signature, no flags and no extension.
inline constexpr std::string_view kCopyHeader{"PGCOPY\n\xFF\r\n\0\0\0\0\0\0\0\0\0", 19};
inline constexpr std::string_view kCopyTrailer = "\xFF\xFF";

// A numeric is four 16-bit fields (a count of groups, the weight of the first, a sign, a scale for display)
// and then its groups, which are digits in base 10000. These are the signs besides zero.
inline constexpr uint16_t kNegative = 0x4000;
inline constexpr uint16_t kNaN = 0xC000;
inline constexpr uint16_t kInfinity = 0xD000;
inline constexpr uint16_t kMinusInfinity = 0xF000;

// One value. `ReusableBuffer::kSlack` bytes after it may be read, so that decoders can load whole words.
struct Cell {
  const char* data;
  int32_t size;

  bool null() const { return size < 0; }
};

// Calls `visit(index)` for each NULL. Decoders take these in a pass of their own, because a branch on every
// cell is mispredicted wherever NULLs are common.
template <typename Visit>
void ForEachNull(std::span<const Cell> cells, Visit visit) {
  for (int64_t start = 0; start < std::ssize(cells); start += 64) {
    uint64_t nulls = 0;
    for (int64_t i = std::min<int64_t>(start + 64, std::ssize(cells)) - 1; i >= start; --i) {
      nulls = nulls << 1 | uint64_t{cells[i].null()};
    }
    for (; nulls != 0; nulls &= nulls - 1) visit(start + std::countr_zero(nulls));
  }
}

// The cell, or for NULL one of `size` zero bytes, chosen without a branch.
inline Cell OrZeros(Cell cell, int32_t size) {
  static constexpr std::array<char, 16 + ReusableBuffer::kSlack> kZeros{};
  const std::array choices{cell.data, kZeros.data()};
  return {choices[cell.null()], cell.size + (size + 1) * cell.null()};
}

// Appends a row for each cell. Throws kSource for bytes that no server would send.
using Decoder = std::function<void(std::span<const Cell> cells, ColumnBuilder& out)>;

[[noreturn]] void ThrowDamaged(std::string_view what);

// Takes the value at `at`, which is at or before `end`, and moves past it. Slack follows `end`, as for a
// Cell.
inline Cell TakeCell(const char*& at, const char* end) {
  const Cell cell{at + 4, LoadBigEndian<int32_t>(at)};
  // Any negative size but that of NULL counts as huge.
  const int64_t used = int64_t{4} + (cell.size == -1 ? 0 : static_cast<uint32_t>(cell.size));
  if (used > end - at) [[unlikely]]
    ThrowDamaged("a value overruns its row");
  at += used;
  return cell;
}

}  // namespace headrace::postgres
