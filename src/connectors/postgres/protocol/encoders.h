#pragma once

#include <arrow/array/data.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <string_view>

#include "base/big_endian.h"
#include "base/reusable_buffer.h"
#include "connectors/postgres/types.h"

// Encoders write Arrow's values in the binary format of wire.h. A block of rows is first measured, and then
// written one column at a time, so that each loop knows its type and the bytes stay in the processor's cache.
namespace headrace::postgres {

inline constexpr int64_t kBlockRows = 128;

// The binary format that a column's values are to have.
struct WireFormat {
  WireType wire = WireType::kBytes;
  int64_t element_oid = 0;  // For a list: the type of the array's elements.
};

// Writes the values of one column, each after its length. Throws kValue for one that the format cannot hold.
class Encoder {
 public:
  virtual ~Encoder() = default;

  // Takes up a block: one row for each of `sizes`, from `first` on. Each row's size is the result plus what
  // this adds to its entry.
  virtual int64_t Measure(const arrow::ArrayData& array, int64_t first, std::span<int64_t> sizes) = 0;
  // Writes the block that was just measured, each value at its cursor, and moves the cursors on.
  virtual void Write(const arrow::ArrayData& array, int64_t first, std::span<char*> cursors) = 0;
};

// The encoder for arrays of a type of values/types.h. Text and decimals can become `kNumeric`.
std::unique_ptr<Encoder> EncoderFor(const arrow::DataType& type, WireFormat format);

std::unique_ptr<Encoder> DecimalEncoder(const arrow::DecimalType& type);
// For plain digits with an optional sign and point, NaN, Infinity and -Infinity.
std::unique_ptr<Encoder> NumberTextEncoder();
// For lists that are nested `dimensions` deep, and whose inner lists are equally long, and not empty or NULL.
std::unique_ptr<Encoder> ArrayEncoder(int dimensions, int64_t element_oid, std::unique_ptr<Encoder> elements);

// Bytes that grow at their end, in memory that is used again.
class ByteSink {
 public:
  // Adds `size` bytes for the caller to fill.
  char* Extend(int64_t size) {
    buffer_.Reserve(size_ + size);
    size_ += size;
    return buffer_.As<char>() + (size_ - size);
  }
  void Append(std::string_view bytes) {
    if (!bytes.empty()) std::memcpy(Extend(std::ssize(bytes)), bytes.data(), bytes.size());
  }
  void Clear() { size_ = 0; }
  int64_t size() const { return size_; }
  std::string_view view() const { return {buffer_.As<char>(), static_cast<size_t>(size_)}; }

 private:
  ReusableBuffer buffer_;
  int64_t size_ = 0;
};

// Makes room for rows that have `each` bytes more than their `sizes`, and points a cursor to the start of
// each.
void LayOut(std::span<const int64_t> sizes, int64_t each, ByteSink& out, std::span<char*> cursors);

// An encoder whose values take so much work to measure that it writes them aside at once.
class BufferingEncoder : public Encoder {
 public:
  int64_t Measure(const arrow::ArrayData& array, int64_t first, std::span<int64_t> sizes) final;
  void Write(const arrow::ArrayData& array, int64_t first, std::span<char*> cursors) final;

 private:
  // Appends a value that is not NULL, without its length.
  virtual void Encode(const arrow::ArrayData& array, int64_t row, ByteSink& out) = 0;

  ByteSink values_;
  std::array<int64_t, kBlockRows> sizes_{};  // -1 for NULL.
};

// Writes an integer, which need not be aligned, and returns its end.
template <typename T>
char* StoreBigEndian(T value, char* to) {
  const T swapped = LoadBigEndian<T>(reinterpret_cast<const char*>(&value));
  std::memcpy(to, &swapped, sizeof(T));
  return to + sizeof(T);
}

inline char* StoreNull(char* to) { return StoreBigEndian<int32_t>(-1, to); }

// Measures values that have `size` bytes unless they are NULL.
int64_t MeasureFixed(const arrow::ArrayData& array, int64_t first, std::span<int64_t> sizes, int size);

// Writes values of `Size` bytes. `store(i, to)` writes the block's value `i`, and is also called for a NULL.
template <int Size, typename Store>
void WriteFixed(const arrow::ArrayData& array, int64_t first, std::span<char*> cursors, Store store) {
  if (!array.MayHaveNulls()) {
#pragma GCC unroll 4
    for (size_t i = 0; i < cursors.size(); ++i) {
      char* const value = StoreBigEndian<int32_t>(Size, cursors[i]);
      cursors[i] = value + Size;
      store(i, value);
    }
    return;
  }
  // A branch on each value would be mispredicted wherever NULLs are common.
  std::array<char, Size> discarded;
  const uint8_t* const validity = array.buffers[0]->data();
  const size_t start = array.offset + first;
  for (size_t i = 0; i < cursors.size(); ++i) {
    const int32_t is_valid = (validity[(start + i) / 8] >> ((start + i) % 8)) & 1;
    char* const value = StoreBigEndian<int32_t>(is_valid * (Size + 1) - 1, cursors[i]);
    cursors[i] = value + static_cast<ptrdiff_t>(is_valid) * Size;
    store(i, std::array{discarded.data(), value}[is_valid]);
  }
}

}  // namespace headrace::postgres
