#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <optional>

#include "connectors/postgres/protocol/decoders.h"

// The server leaves out the groups of zeros at either end of a numeric.
namespace headrace::postgres {
namespace {

constexpr int kMaxShortDigits = 16;
constexpr int kMaxDecimal64Digits = 18;

// Multiplies by a power of ten from -3 up with one multiplication and one rotation. Dividing by 10^k is
// multiplying by the inverse of 5^k modulo 2^64 and rotating by k; a remainder makes the result exceed
// 2^64 / 10^k, which has more than kMaxShortDigits.
struct Shift {
  uint64_t factor;
  int rotation;
  uint64_t input_limit;  // Above it the product could wrap around.
};

constexpr int kLeastShift = -3;
constexpr auto kShifts = [] {
  constexpr uint64_t kInverseOfFive = 0xCCCC'CCCC'CCCC'CCCD;
  std::array<Shift, kMaxShortDigits - kLeastShift + 1> shifts{};
  for (int power = kLeastShift; power <= kMaxShortDigits; ++power) {
    uint64_t factor = 1;
    for (int i = 0; i < std::max(power, -power); ++i) factor *= power < 0 ? kInverseOfFive : 10;
    shifts[power - kLeastShift] = {factor, std::max(-power, 0), power < 0 ? UINT64_MAX : UINT64_MAX / factor};
  }
  return shifts;
}();

// The usual case, without a branch on the number of groups: up to four of them, and a result below `limit`
// that needs no rounding at `scale`.
[[gnu::always_inline]] inline bool DecodeShort(Cell cell, int scale, uint64_t limit, int64_t& value) {
  const int groups = LoadBigEndian<uint16_t>(cell.data);
  const auto sign = LoadBigEndian<uint16_t>(cell.data + 4);
  const auto index =
      static_cast<size_t>(scale + 4 * (LoadBigEndian<int16_t>(cell.data + 2) + 1 - groups) - kLeastShift);
  if (groups > 4 || cell.size != 8 + 2 * groups || (sign & ~kNegative) != 0 || index >= kShifts.size()) {
    return false;
  }
  const int unused_bits = 8 * (4 - groups);  // Shifted twice, since one shift by 64 is undefined.
  const uint64_t packed = LoadBigEndian<uint64_t>(cell.data + 8) >> unused_bits >> unused_bits;
  constexpr uint64_t kEachGroup = 0x0001'0001'0001'0001;
  if ((((packed + (0x8000 - 10'000) * kEachGroup) | packed) & (0x8000 * kEachGroup)) != 0) return false;
  constexpr uint64_t kLowGroups = 0x0000'FFFF'0000'FFFF;
  const uint64_t pairs = ((packed >> 16) & kLowGroups) * 10'000 + (packed & kLowGroups);
  const uint64_t digits = (pairs >> 32) * 100'000'000 + (pairs & 0xFFFF'FFFF);
  const Shift& shift = kShifts[index];
  const uint64_t magnitude = std::rotr(digits * shift.factor, shift.rotation);
  if (digits > shift.input_limit || magnitude >= limit) return false;
  value = sign == kNegative ? -static_cast<int64_t>(magnitude) : static_cast<int64_t>(magnitude);
  return true;
}

// Decodes any numeric at all.
class Numeric {
 public:
  explicit Numeric(Cell cell)
      : digits_(cell.data + 8),
        groups_(LoadBigEndian<uint16_t>(cell.data)),
        weight_(LoadBigEndian<int16_t>(cell.data + 2)),
        sign_(LoadBigEndian<uint16_t>(cell.data + 4)) {
    if (cell.size != 8 + 2 * groups_) ThrowDamaged("a numeric has the wrong length");
  }

  void AppendTo(ColumnBuilder& out) const {
    Int128 unscaled = 0;
    int scale = 4 * (groups_ - 1 - weight_);
    bool fits = sign_ == 0 || sign_ == kNegative;
    for (int i = 0; fits && i < groups_; ++i) {
      int group = Group(i);
      int base = 10'000;
      // Zeros at the end of the last group could overflow a number that fits.
      for (; i == groups_ - 1 && base > 1 && group % 10 == 0; --scale) {
        group /= 10;
        base /= 10;
      }
      fits = !__builtin_mul_overflow(unscaled, base, &unscaled) &&
             !__builtin_add_overflow(unscaled, group, &unscaled);
    }
    if (fits && unscaled == 0) scale = 0;
    if (fits && std::abs(scale) <= kMaxDecimalDigits) {
      out.AppendDecimal(sign_ == kNegative ? -unscaled : unscaled, scale);
    } else {
      out.Reject(Text(),
                 sign_ > kNegative ? "a decimal cannot hold" : "has more digits than a decimal can hold");
    }
  }

 private:
  int Group(int index) const {
    if (index < 0 || index >= groups_) return 0;
    const int group = LoadBigEndian<uint16_t>(digits_ + 2 * index);
    if (group > 9999) ThrowDamaged("a numeric has an impossible digit");
    return group;
  }

  // As much of the number's text as a message shows.
  std::string Text() const {
    constexpr size_t kEnough = 200;
    if (sign_ == kNaN) return "NaN";
    if (sign_ == kInfinity) return "Infinity";
    if (sign_ == kMinusInfinity) return "-Infinity";
    if (sign_ != 0 && sign_ != kNegative) ThrowDamaged("a numeric has an impossible sign");
    std::string text = fmt::format("{}{}", sign_ == kNegative ? "-" : "", weight_ < 0 ? 0 : Group(0));
    for (int i = std::min(weight_, 0) + 1; (i <= weight_ || i < groups_) && text.size() < kEnough; ++i) {
      text += fmt::format("{}{:04}", i == weight_ + 1 ? "." : "", Group(i));
    }
    if (groups_ > weight_ + 1 && text.size() < kEnough) text.erase(text.find_last_not_of('0') + 1);
    return text;
  }

  const char* digits_;
  int groups_;
  int weight_;
  uint16_t sign_;
};

template <typename T>
void DecodeNumerics(std::span<const Cell> cells, ColumnBuilder& out, uint64_t limit) {
  const std::span<const Cell> all = cells;
  const int64_t first = out.length();
  bool has_nulls = false;
  while (!cells.empty()) {
    // Values are gathered apart from the builder, whose length and scale would be loaded again
    // after every store.
    std::array<T, 128> run;
    const size_t most = std::min(run.size(), cells.size());
    const int scale = out.scale();
    size_t count = 0;
    for (int64_t value = 0; count < most && DecodeShort(cells[count], scale, limit, value); ++count) {
      run[count] = value;
    }
    has_nulls |= count < most && cells[count].null();
    for (int64_t value = 0;
         has_nulls && count < most && DecodeShort(OrZeros(cells[count], 8), scale, limit, value); ++count) {
      run[count] = value;
    }
    if (count > 0) std::memcpy(out.Extend<T>(count), run.data(), count * sizeof(T));
    if (count < most) Numeric(OrZeros(cells[count++], 8)).AppendTo(out);
    cells = cells.subspan(count);
  }
  if (has_nulls) ForEachNull(all, [&](int64_t i) { out.SetNull(first + i); });
}

}  // namespace

Decoder NumericDecoder(int precision) {
  const auto decode = precision <= kMaxDecimal64Digits ? DecodeNumerics<int64_t> : DecodeNumerics<Int128>;
  const auto limit = static_cast<uint64_t>(PowerOfTen(std::min(precision, kMaxShortDigits)));
  return [decode, limit](std::span<const Cell> cells, ColumnBuilder& out) { decode(cells, out, limit); };
}

}  // namespace headrace::postgres
