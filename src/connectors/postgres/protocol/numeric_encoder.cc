#include <arrow/type.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/error.h"
#include "base/strings.h"
#include "connectors/postgres/protocol/encoders.h"
#include "connectors/postgres/protocol/wire.h"
#include "values/array_view.h"

// The server drops groups of zeros at either end of a numeric. So all values of a block can have the same
// number of groups, and no branch depends on a value.
namespace headrace::postgres {
namespace {

using arrow::ArrayData;
using Unsigned128 = unsigned __int128;

constexpr int kBase = 10'000;
constexpr int kHeaderSize = 8;
constexpr int kMostShortGroups = 4;
constexpr int kMostScale = 0x3FFF;
constexpr int kMostWeight = INT16_MAX;

// The four fields, in the order in which they are sent.
uint64_t Header(int64_t groups, int64_t weight, uint16_t sign, int64_t scale) {
  return static_cast<uint64_t>(groups) << 48 | uint64_t{static_cast<uint16_t>(weight)} << 32 |
         uint64_t{sign} << 16 | static_cast<uint64_t>(scale);
}

template <typename T>
class Decimals final : public Encoder {
 public:
  explicit Decimals(int scale)
      : scale_(scale),
        fraction_groups_((scale + 3) / 4),
        factor_(static_cast<uint64_t>(PowerOfTen(4 * fraction_groups_ - scale))) {}

  int64_t Measure(const ArrayData& array, int64_t first, std::span<int64_t> sizes) override {
    const char* const values = Values(array, first);
    // No magnitude is more than one above this.
    T bits = 0;
    for (size_t i = 0; i < sizes.size(); ++i) {
      const T value = At(values, i);
      bits |= value ^ (value >> (8 * sizeof(T) - 1));
    }
    groups_ = 1;
    for (Unsigned128 rest = (static_cast<Unsigned128>(bits) + 1) / (kBase / factor_); rest > 0; rest /= kBase)
      ++groups_;
    return MeasureFixed(array, first, sizes, kHeaderSize + 2 * groups_);
  }

  void Write(const ArrayData& array, int64_t first, std::span<char*> cursors) override {
    switch (groups_) {
      case 1: return WriteShort<1>(array, first, cursors);
      case 2: return WriteShort<2>(array, first, cursors);
      case 3: return WriteShort<3>(array, first, cursors);
      case kMostShortGroups: return WriteShort<kMostShortGroups>(array, first, cursors);
      default: return WriteLong(array, first, cursors);
    }
  }

 private:
  static const char* Values(const ArrayData& array, int64_t first) {
    return array.GetValues<char>(1, (array.offset + first) * static_cast<int64_t>(sizeof(T)));
  }

  // Another library's array need not be aligned for 128 bits.
  static T At(const char* values, size_t index) {
    T value;
    std::memcpy(&value, values + index * sizeof(T), sizeof(T));
    return value;
  }

  uint64_t PositiveHeader() const { return Header(groups_, groups_ - 1 - fraction_groups_, 0, scale_); }

  template <int Groups>
  void WriteShort(const ArrayData& array, int64_t first, std::span<char*> cursors) const {
    using Digits = std::conditional_t<Groups <= 2, uint32_t, uint64_t>;
    const auto store = [values = Values(array, first), header = PositiveHeader(), factor = factor_](
                           size_t i, char* to) {
      const auto value = static_cast<int64_t>(At(values, i));
      const int64_t sign = value >> 63;
      to = StoreBigEndian(header | (sign & Header(0, 0, kNegative, 0)), to);
      auto digits = static_cast<Digits>(((value ^ sign) - sign) * factor);
#pragma GCC unroll 4
      for (ptrdiff_t group = Groups - 1; group > 0; --group) {
        StoreBigEndian(static_cast<uint16_t>(digits % kBase), to + 2 * group);
        digits /= kBase;
      }
      StoreBigEndian(static_cast<uint16_t>(digits), to);
    };
    WriteFixed<kHeaderSize + 2 * Groups>(array, first, cursors, store);
  }

  // The last group is split off before it is filled up, which could overflow the whole. The others are taken
  // four at a time, since dividing 128 bits is slow.
  void WriteLong(const ArrayData& array, int64_t first, std::span<char*> cursors) const {
    constexpr uint64_t kFourGroups = 10'000'000'000'000'000;
    const char* const values = Values(array, first);
    for (size_t i = 0; i < cursors.size(); ++i) {
      if (IsNull(array, first + static_cast<int64_t>(i))) {
        cursors[i] = StoreNull(cursors[i]);
        continue;
      }
      const T value = At(values, i);
      char* to = StoreBigEndian<int32_t>(kHeaderSize + 2 * groups_, cursors[i]);
      char* const start = StoreBigEndian(PositiveHeader() | Header(0, 0, value < 0 ? kNegative : 0, 0), to);
      to = cursors[i] = start + 2 * static_cast<ptrdiff_t>(groups_);
      Unsigned128 rest = value < 0 ? -static_cast<Unsigned128>(value) : static_cast<Unsigned128>(value);
      for (uint64_t factor = factor_; to > start; factor = 1) {
        const uint64_t divisor = kFourGroups / factor;
        uint64_t digits = static_cast<uint64_t>(rest % divisor) * factor;
        rest /= divisor;
        for (int group = 0; group < 4 && to > start; ++group, digits /= kBase)
          StoreBigEndian(static_cast<uint16_t>(digits % kBase), to -= 2);
      }
    }
  }

  int scale_;
  int fraction_groups_;
  uint64_t factor_;  // What fills the last group up with zeros.
  int groups_ = 0;   // Of each value in the block.
};

class NumberTexts final : public BufferingEncoder {
  void Encode(const ArrayData& array, int64_t row, ByteSink& out) override {
    const std::string_view text = BytesAt(array, row);
    if (const uint16_t sign = SpecialSign(text); sign != 0) {
      StoreBigEndian(Header(0, 0, sign, 0), out.Extend(kHeaderSize));
      return;
    }
    const bool is_negative = text.starts_with('-');
    const std::string_view digits = text.substr(is_negative || text.starts_with('+') ? 1 : 0);
    const std::string_view whole = digits.substr(0, digits.find('.'));
    const std::string_view fraction = digits.substr(std::min(whole.size() + 1, digits.size()));
    const int64_t whole_groups = (std::ssize(whole) + 3) / 4;
    const int64_t groups = whole_groups + (std::ssize(fraction) + 3) / 4;
    if (groups == 0 || whole_groups > kMostWeight + 1 || fraction.size() > kMostScale) Refuse(text);
    char* to =
        StoreBigEndian(Header(groups, whole_groups - 1, is_negative ? kNegative : 0, std::ssize(fraction)),
                       out.Extend(kHeaderSize + 2 * groups));
    unsigned group = 0;
    int64_t filled = 4 * whole_groups - std::ssize(whole);
    const auto add = [&](char character) {
      const auto digit = static_cast<unsigned>(character - '0');
      if (digit > 9) Refuse(text);
      group = group * 10 + digit;
      if (++filled % 4 == 0) to = StoreBigEndian(static_cast<uint16_t>(std::exchange(group, 0)), to);
    };
    std::ranges::for_each(whole, add);
    std::ranges::for_each(fraction, add);
    while (filled % 4 != 0) add('0');
  }

  static uint16_t SpecialSign(std::string_view text) {
    if (text.empty() || text.back() <= '9') return 0;
    return text == "NaN" ? kNaN : text == "Infinity" ? kInfinity : text == "-Infinity" ? kMinusInfinity : 0;
  }

  [[noreturn]] static void Refuse(std::string_view text) {
    throw Error(ErrorKind::kValue, fmt::format("numeric cannot hold {}", Excerpt(text)));
  }
};

}  // namespace

std::unique_ptr<Encoder> DecimalEncoder(const arrow::DecimalType& type) {
  if (type.id() == arrow::Type::DECIMAL64) return std::make_unique<Decimals<int64_t>>(type.scale());
  return std::make_unique<Decimals<Int128>>(type.scale());
}

std::unique_ptr<Encoder> NumberTextEncoder() { return std::make_unique<NumberTexts>(); }

}  // namespace headrace::postgres
