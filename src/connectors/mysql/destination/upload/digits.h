#pragma once

#include <bit>
#include <cstdint>
#include <cstring>

// Decimal digits, eight at a time. Each function returns the end of what it has written, and may write up to
// eight bytes beyond that.
namespace headrace::mysql {

static_assert(std::endian::native == std::endian::little);

inline constexpr uint64_t kEightDigits = 100'000'000;

// The digits of a number below 10^8, one in each byte, in the order of memory.
inline uint64_t SpreadDigits(uint64_t value) {
  const uint64_t fours = value / 10'000 | value % 10'000 << 32;
  const uint64_t hundreds = fours * 10'486 >> 20 & 0x7F'0000'007F;
  const uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
  const uint64_t tens = twos * 103 >> 10 & 0x000F'000F'000F'000F;
  return tens | (twos - 10 * tens) << 8;
}

inline char* PutLastDigits(uint64_t spread, int count, char* out) {
  const uint64_t text = (spread | 0x3030'3030'3030'3030) >> (64 - 8 * count);
  std::memcpy(out, &text, sizeof text);
  return out + count;
}

// Writes 1 to 8 digits, with leading zeros.
inline char* PutDigits(uint64_t value, int count, char* out) {
  return PutLastDigits(SpreadDigits(value), count, out);
}

// Writes 1 to 24 digits, with leading zeros.
inline char* PutPadded(uint64_t value, int count, char* out) {
  if (count <= 8) return PutDigits(value, count, out);
  const uint64_t high = value / kEightDigits;
  if (count > 16) {
    out = PutDigits(high % kEightDigits, 8, PutDigits(high / kEightDigits, count - 16, out));
  } else {
    out = PutDigits(high, count - 8, out);
  }
  return PutDigits(value % kEightDigits, 8, out);
}

inline char* PutSmall(uint64_t value, char* out) {
  const uint64_t spread = SpreadDigits(value);
  return PutLastDigits(spread, 8 - std::countr_zero(spread | uint64_t{1} << 56) / 8, out);
}

inline char* PutUnsigned(uint64_t value, char* out) {
  if (value < kEightDigits) [[likely]]
    return PutSmall(value, out);
  constexpr uint64_t kSixteenDigits = kEightDigits * kEightDigits;
  if (value < kSixteenDigits) return PutDigits(value % kEightDigits, 8, PutSmall(value / kEightDigits, out));
  return PutPadded(value % kSixteenDigits, 16, PutSmall(value / kSixteenDigits, out));
}

// Writes the sign, if any, and returns the magnitude.
inline uint64_t PutSign(int64_t value, char*& out) {
  *out = '-';
  out += value < 0 ? 1 : 0;
  return value < 0 ? 0 - static_cast<uint64_t>(value) : static_cast<uint64_t>(value);
}

inline char* PutSigned(int64_t value, char* out) {
  const uint64_t magnitude = PutSign(value, out);
  return PutUnsigned(magnitude, out);
}

}  // namespace headrace::mysql
