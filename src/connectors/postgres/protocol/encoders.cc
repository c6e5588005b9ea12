#include "connectors/postgres/protocol/encoders.h"

#include <arrow/type.h>

#include <algorithm>
#include <limits>
#include <numeric>

#include "base/error.h"
#include "connectors/postgres/protocol/wire.h"
#include "values/array_view.h"
#include "values/decimal.h"
#include "values/geometry/geometry.h"
#include "values/geometry/wkb.h"

namespace headrace::postgres {
namespace {

using arrow::ArrayData;
using Interval = arrow::MonthDayNanoIntervalType::MonthDayNanos;
using Uuid = std::array<char, 16>;

// Values of `T`, which `Store` writes in as many bytes.
template <typename T, void (*Store)(T, char*)>
class FixedEncoder final : public Encoder {
 public:
  int64_t Measure(const ArrayData& array, int64_t first, std::span<int64_t> sizes) override {
    return MeasureFixed(array, first, sizes, sizeof(T));
  }
  void Write(const ArrayData& array, int64_t first, std::span<char*> cursors) override {
    const T* const values = array.GetValues<T>(1) + first;
    WriteFixed<sizeof(T)>(array, first, cursors, [values](size_t i, char* to) { Store(values[i], to); });
  }
};

// Integers and floats alike.
template <typename T>
void StoreBits(T value, char* to) {
  StoreBigEndian(value, to);
}

void StoreUuid(Uuid value, char* to) { std::memcpy(to, value.data(), value.size()); }

// Moves a date or timestamp to PostgreSQL's epoch. Its infinities are the extremes of the integer. What is
// too early to be moved is made a value that the server refuses.
template <typename T, T Offset>
void StoreMoved(T value, char* to) {
  constexpr T kInfinite = std::numeric_limits<T>::max();
  if (value > Offset - kInfinite && value < kInfinite) [[likely]] {
    value -= Offset;
  } else if (value != kInfinite) {
    value = value == -kInfinite ? std::numeric_limits<T>::min() : -kInfinite;
  }
  StoreBigEndian(value, to);
}

class IntervalEncoder final : public BufferingEncoder {
  void Encode(const ArrayData& array, int64_t row, ByteSink& out) override {
    const auto [months, days, nanos] = array.GetValues<Interval>(1)[row];
    if (nanos % 1000 != 0) throw Error(ErrorKind::kValue, "an interval cannot hold nanoseconds");
    StoreBigEndian(months, StoreBigEndian(days, StoreBigEndian(nanos / 1000, out.Extend(16))));
  }
};

class BoolEncoder final : public Encoder {
 public:
  int64_t Measure(const ArrayData& array, int64_t first, std::span<int64_t> sizes) override {
    return MeasureFixed(array, first, sizes, 1);
  }
  void Write(const ArrayData& array, int64_t first, std::span<char*> cursors) override {
    WriteFixed<1>(array, first, cursors, [&](size_t i, char* to) {
      *to = static_cast<char>(BoolAt(array, first + static_cast<int64_t>(i)));
    });
  }
};

// Copies up to `Width` bytes with no branch on their number. It moves them all, and puts back what followed
// the value's place, which may be the start of the next row.
template <size_t Width>
[[gnu::always_inline]] inline void CopyShort(const char* from, size_t size, char* to) {
  static_assert(Width <= ReusableBuffer::kSlack);
  std::array<char, Width> following;
  std::memcpy(following.data(), to + size, Width);
  std::memcpy(to, from, Width);
  std::memcpy(to + size, following.data(), Width);
}

// Text and bytea. jsonb is text too, after one byte that gives its version.
template <bool Versioned>
class BytesEncoder final : public Encoder {
 public:
  int64_t Measure(const ArrayData& array, int64_t first, std::span<int64_t> sizes) override {
    const int32_t* const offsets = array.GetValues<int32_t>(1) + first;
    int64_t* const totals = sizes.data();
    const int64_t rows = std::ssize(sizes);
    uint32_t size_bits = 0;
#pragma omp simd reduction(| : size_bits)
    for (int64_t i = 0; i < rows; ++i) {
      const auto size = static_cast<uint32_t>(offsets[i + 1] - offsets[i]);
      totals[i] += size;
      size_bits |= size;
    }
    // Another library's array has no slack after its last value.
    const bool has_slack =
        array.buffers[2] && offsets[rows] + ReusableBuffer::kSlack <= array.buffers[2]->size();
    size_bits_ = has_slack ? size_bits : UINT32_MAX;
    if (!array.MayHaveNulls()) return 4 + Versioned;
    for (int64_t i = 0; i < rows; ++i)
      totals[i] -= int64_t{IsNull(array, first + i)} * (offsets[i + 1] - offsets[i] + Versioned);
    return 4 + Versioned;
  }

  void Write(const ArrayData& array, int64_t first, std::span<char*> cursors) override {
    array.MayHaveNulls() ? WriteBlock<true>(array, first, cursors) : WriteBlock<false>(array, first, cursors);
  }

 private:
  template <bool HasNulls>
  void WriteBlock(const ArrayData& array, int64_t first, std::span<char*> cursors) const {
    if (size_bits_ < 16) return WriteValues<HasNulls, 16>(array, first, cursors);
    if (size_bits_ < 32) return WriteValues<HasNulls, 32>(array, first, cursors);
    if (size_bits_ < 64) return WriteValues<HasNulls, 64>(array, first, cursors);
    WriteValues<HasNulls, 0>(array, first, cursors);
  }

  // `Width` is zero for values of any size.
  template <bool HasNulls, size_t Width>
  static void WriteValues(const ArrayData& array, int64_t first, std::span<char*> cursors) {
    const int32_t* const offsets = array.GetValues<int32_t>(1) + first;
    const char* const bytes = array.GetValues<char>(2, 0);
    for (int64_t i = 0; i < std::ssize(cursors); ++i) {
      const int32_t is_valid = !HasNulls || !IsNull(array, first + i) ? 1 : 0;
      const int32_t start = offsets[i];
      const int32_t size = is_valid * (offsets[i + 1] - start);
      char* to = StoreBigEndian<int32_t>(size + is_valid * (Versioned + 1) - 1, cursors[i]);
      if (Versioned && is_valid != 0) *to++ = 1;
      cursors[i] = to + size;
      if constexpr (Width > 0) {
        CopyShort<Width>(bytes + start, size, to);
      } else {
        std::copy_n(bytes + start, size, to);
      }
    }
  }

  uint32_t size_bits_ = 0;  // The sizes in the block, ORed together.
};

// PostGIS takes EWKB, which differs from a geometry's own form in its first word, and has the SRID after
// that.
class GeometryEncoder final : public BufferingEncoder {
 public:
  explicit GeometryEncoder(uint32_t srid) : srid_(srid) {}

 private:
  void Encode(const ArrayData& array, int64_t row, ByteSink& out) override {
    constexpr size_t kHeaderSize = 5;
    const std::string_view wkb = BytesAt(array, row);
    const std::optional<WkbHeader> header = WkbHeader::Of(wkb);
    if (!header || header->is_big_endian || header->is_extended)
      throw Error(ErrorKind::kValue, "a geometry is not well-known binary");
    const std::array<uint32_t, 2> words = {static_cast<uint32_t>(header->shape) | kEwkbSrid |
                                               (header->has_z ? kEwkbZ : 0) | (header->has_m ? kEwkbM : 0),
                                           srid_};
    out.Append(wkb.substr(0, 1));
    std::memcpy(out.Extend(sizeof(words)), words.data(), sizeof(words));
    out.Append(wkb.substr(kHeaderSize));
  }

  uint32_t srid_;
};

template <typename T, void (*Store)(T, char*) = StoreBits<T>>
std::unique_ptr<Encoder> Fixed() {
  return std::make_unique<FixedEncoder<T, Store>>();
}

std::unique_ptr<Encoder> ScalarEncoder(const arrow::DataType& type, WireType wire) {
  if (const GeometryType* geometry = AsGeometry(type))
    return std::make_unique<GeometryEncoder>(geometry->reference().crs.srid());
  switch (wire) {
    case WireType::kBool: return std::make_unique<BoolEncoder>();
    case WireType::kBits16: return Fixed<uint16_t>();
    case WireType::kBits32: return Fixed<uint32_t>();
    case WireType::kBits64:
    case WireType::kTime: return Fixed<uint64_t>();
    case WireType::kNumeric: return AsDecimal(type) ? DecimalEncoder(*AsDecimal(type)) : NumberTextEncoder();
    case WireType::kBytes: return std::make_unique<BytesEncoder<false>>();
    case WireType::kJsonb: return std::make_unique<BytesEncoder<true>>();
    case WireType::kUuid: return Fixed<Uuid, StoreUuid>();
    case WireType::kDate: return Fixed<int32_t, StoreMoved<int32_t, kDaysTo2000>>();
    case WireType::kTimestamp: return Fixed<int64_t, StoreMoved<int64_t, kDaysTo2000 * kMicrosPerDay>>();
    case WireType::kInterval: return std::make_unique<IntervalEncoder>();
  }
  __builtin_unreachable();
}

}  // namespace

void LayOut(std::span<const int64_t> sizes, int64_t each, ByteSink& out, std::span<char*> cursors) {
  char* next = out.Extend(std::reduce(sizes.begin(), sizes.end(), each * std::ssize(sizes)));
  for (size_t i = 0; i < sizes.size(); ++i) {
    cursors[i] = next;
    next += each + sizes[i];
  }
}

int64_t MeasureFixed(const ArrayData& array, int64_t first, std::span<int64_t> sizes, int size) {
  if (!array.MayHaveNulls()) return 4 + size;
  for (int64_t i = 0; i < std::ssize(sizes); ++i) sizes[i] += int64_t{!IsNull(array, first + i)} * size;
  return 4;
}

int64_t BufferingEncoder::Measure(const ArrayData& array, int64_t first, std::span<int64_t> sizes) {
  values_.Clear();
  for (int64_t i = 0; i < std::ssize(sizes); ++i) {
    sizes_[i] = -1;
    if (IsNull(array, first + i)) continue;
    const int64_t before = values_.size();
    Encode(array, first + i, values_);
    sizes_[i] = values_.size() - before;
    if (sizes_[i] > INT32_MAX) throw Error(ErrorKind::kValue, "a value is larger than PostgreSQL allows");
    sizes[i] += sizes_[i];
  }
  return 4;
}

void BufferingEncoder::Write(const ArrayData& /*array*/, int64_t /*first*/, std::span<char*> cursors) {
  const char* from = values_.view().data();
  for (size_t i = 0; i < cursors.size(); ++i) {
    char* const to = StoreBigEndian(static_cast<int32_t>(sizes_[i]), cursors[i]);
    const int64_t size = std::max<int64_t>(sizes_[i], 0);
    std::copy_n(from, size, to);
    from += size;
    cursors[i] = to + size;
  }
}

std::unique_ptr<Encoder> EncoderFor(const arrow::DataType& type, WireFormat format) {
  const arrow::DataType* element = &type;
  int dimensions = 0;
  for (; element->id() == arrow::Type::LIST; ++dimensions) element = element->field(0)->type().get();
  std::unique_ptr<Encoder> scalar = ScalarEncoder(*element, format.wire);
  return dimensions == 0 ? std::move(scalar)
                         : ArrayEncoder(dimensions, format.element_oid, std::move(scalar));
}

}  // namespace headrace::postgres
