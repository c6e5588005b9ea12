#include "values/layouts.h"

#include <arrow/array/array_base.h>
#include <arrow/array/concatenate.h>
#include <arrow/array/util.h>
#include <arrow/buffer.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <arrow/util/bitmap_ops.h>
#include <arrow/util/byte_size.h>

#include <algorithm>
#include <cstring>
#include <limits>
#include <optional>

#include "values/array_view.h"
#include "values/arrow_status.h"
#include "values/decimal.h"

namespace headrace {
namespace {

using arrow::ArrayData;
using arrow::Type;
using BufferPtr = std::shared_ptr<arrow::Buffer>;
using View = arrow::BinaryViewType::c_type;

constexpr int64_t kMostBytes = std::numeric_limits<int32_t>::max();

// The array's validity, from the first bit on.
BufferPtr ValidityOf(const ArrayData& array) {
  if (array.GetNullCount() == 0) return nullptr;
  if (array.offset % 8 == 0)
    return arrow::SliceBuffer(array.buffers[0], array.offset / 8, (array.length + 7) / 8);
  return Unwrap(arrow::internal::CopyBitmap(arrow::default_memory_pool(), array.buffers[0]->data(),
                                            array.offset, array.length));
}

// An array with the NULLs of `array`, and these buffers after its validity.
ArrayDataPtr WithBuffers(const ArrayData& array, const TypePtr& type, arrow::BufferVector buffers) {
  buffers.insert(buffers.begin(), ValidityOf(array));
  return ArrayData::Make(type, array.length, std::move(buffers), array.GetNullCount());
}

// Makes a 64-bit value of each one that is not NULL. Null if `change` gives nothing for one.
template <typename Change>
ArrayDataPtr Changed(const ArrayData& array, const TypePtr& type, const Change& change) {
  BufferPtr buffer = Unwrap(arrow::AllocateBuffer(array.length * 8));
  auto* values = buffer->mutable_data_as<int64_t>();
  for (int64_t row = 0; row < array.length; ++row) {
    const std::optional<int64_t> value = IsNull(array, row) ? 0 : change(row);
    if (!value) return nullptr;
    values[row] = *value;
  }
  return WithBuffers(array, type, {std::move(buffer)});
}

// Many libraries give every exact number 128 bits.
ArrayDataPtr Narrowed(const ArrayData& array, const TypePtr& type) {
  const arrow::DecimalType* decimal = type->id() == Type::DECIMAL64 ? AsDecimal(*type) : nullptr;
  if (decimal == nullptr && type->id() != Type::INT64) return nullptr;
  if (AsDecimal(*array.type)->scale() != (decimal != nullptr ? decimal->scale() : 0)) return nullptr;
  const Int128 limit = decimal != nullptr ? PowerOfTen(decimal->precision()) : Int128{1} << 63;
  const char* bytes = FixedAt(array, 0, sizeof(Int128)).data();
  return Changed(array, type, [&](int64_t row) {
    Int128 value = 0;
    std::memcpy(&value, bytes + row * sizeof(Int128), sizeof(Int128));
    return value < limit && value > -limit ? std::optional(static_cast<int64_t>(value)) : std::nullopt;
  });
}

// An infinity is left to the caller, as it has the same count in every unit.
ArrayDataPtr InUnit(const ArrayData& array, const TypePtr& type, arrow::TimeUnit::type from,
                    arrow::TimeUnit::type to) {
  if (from == to) {
    ArrayDataPtr relabelled = array.Copy();
    relabelled->type = type;
    return relabelled;
  }
  const auto* ticks = array.GetValues<int64_t>(1);
  if (from < to) {
    const int64_t factor = NanosPerTick(from) / NanosPerTick(to);
    return Changed(array, type, [&, limit = kInfiniteTimestamp / factor](int64_t row) {
      return ticks[row] < limit && ticks[row] > -limit ? std::optional(ticks[row] * factor) : std::nullopt;
    });
  }
  if (from != arrow::TimeUnit::NANO || to != arrow::TimeUnit::MICRO) return nullptr;
  return Changed(array, type, [&](int64_t row) {
    return ticks[row] % 1000 == 0 ? std::optional(ticks[row] / 1000) : std::nullopt;
  });
}

template <typename Time>
ArrayDataPtr InUnit(const ArrayData& array, const TypePtr& type) {
  if (type->id() != array.type->id() || IsZoned(*type) != IsZoned(*array.type)) return nullptr;
  return InUnit(array, type, static_cast<const Time&>(*array.type).unit(),
                static_cast<const Time&>(*type).unit());
}

// Counts the offsets from the first row's, and leaves the bytes where they are.
template <typename Offset>
ArrayDataPtr Rebased(const ArrayData& array, const TypePtr& type) {
  const auto* offsets = array.GetValues<Offset>(1);
  const int64_t size = offsets[array.length] - offsets[0];
  if (size > kMostBytes || !array.buffers[2]) return nullptr;
  BufferPtr rebased = Unwrap(arrow::AllocateBuffer((array.length + 1) * 4));
  std::transform(offsets, offsets + array.length + 1, rebased->mutable_data_as<int32_t>(),
                 [start = offsets[0]](Offset offset) { return static_cast<int32_t>(offset - start); });
  return WithBuffers(array, type,
                     {std::move(rebased), arrow::SliceBuffer(array.buffers[2], offsets[0], size)});
}

int64_t ViewedBytes(const ArrayData& array, int64_t first, int64_t count) {
  const auto* views = array.GetValues<View>(1);
  int64_t size = 0;
  for (int64_t row = first; row < first + count; ++row) size += IsNull(array, row) ? 0 : views[row].size();
  return size;
}

// Lays `size` bytes of values end to end. `copy` puts a row's value somewhere, and returns its size.
template <typename Copy>
ArrayDataPtr Gathered(const ArrayData& array, const TypePtr& type, int64_t size, const Copy& copy) {
  if (size > kMostBytes) return nullptr;
  BufferPtr offsets = Unwrap(arrow::AllocateBuffer((array.length + 1) * 4));
  const BufferPtr bytes = Unwrap(arrow::AllocateBuffer(size + arrow::BinaryViewType::kInlineSize));
  auto* ends = offsets->mutable_data_as<int32_t>();
  char* out = bytes->mutable_data_as<char>();
  int32_t end = ends[0] = 0;
  for (int64_t row = 0; row < array.length; ++row) {
    if (!IsNull(array, row)) end += copy(row, out + end);
    ends[row + 1] = end;
  }
  return WithBuffers(array, type, {std::move(offsets), arrow::SliceBuffer(bytes, 0, size)});
}

ArrayDataPtr FromViews(const ArrayData& array, const TypePtr& type) {
  const auto* views = array.GetValues<View>(1);
  return Gathered(array, type, ViewedBytes(array, 0, array.length), [&](int64_t row, char* out) {
    const View& view = views[row];
    if (view.is_inline()) {
      std::memcpy(out, view.inline_data(), arrow::BinaryViewType::kInlineSize);
    } else {
      std::memcpy(out, array.buffers[2 + view.ref.buffer_index]->data() + view.ref.offset, view.size());
    }
    return view.size();
  });
}

// A dictionary that is larger than the rows is left to the caller, who looks at only the values in use.
template <typename Index>
ArrayDataPtr FromDictionary(const ArrayData& array, const TypePtr& type) {
  const ArrayData& given = *array.dictionary;
  if (given.length == 0 || given.length > array.length || given.GetNullCount() > 0) return nullptr;
  const ArrayDataPtr values = given.type->Equals(type) ? array.dictionary : InOtherLayout(given, type);
  if (!values) return nullptr;
  const auto value_at = [&, indices = array.GetValues<Index>(1)](int64_t row) {
    return BytesAt(*values, indices[row]);
  };
  int64_t size = 0;
  for (int64_t row = 0; row < array.length; ++row) size += IsNull(array, row) ? 0 : std::ssize(value_at(row));
  return Gathered(array, type, size, [&](int64_t row, char* out) {
    return static_cast<int32_t>(value_at(row).copy(out, std::string_view::npos));
  });
}

// No index is negative, so its width alone says how to read it.
ArrayDataPtr FromDictionary(const ArrayData& array, const TypePtr& type) {
  if (type->id() != Type::STRING && type->id() != Type::BINARY) return nullptr;
  switch (array.type->byte_width()) {
    case 1: return FromDictionary<uint8_t>(array, type);
    case 2: return FromDictionary<uint16_t>(array, type);
    case 4: return FromDictionary<uint32_t>(array, type);
    default: return FromDictionary<int64_t>(array, type);
  }
}

template <typename Offset>
int64_t BytesByOffsets(const ArrayData& array, int64_t first, int64_t count) {
  const auto* offsets = array.GetValues<Offset>(1) + first;
  const int64_t parts = offsets[count] - offsets[0];
  return 4 * count +
         (array.child_data.empty() ? parts : BytesOfRows(*array.child_data[0], offsets[0], parts));
}

int64_t AverageBytes(const ArrayData& values) {
  constexpr int64_t kSample = 1024;
  const int64_t count = std::min(values.length, kSample);
  return count == 0 ? 1 : BytesOfRows(values, 0, count) / count + 1;
}

}  // namespace

ArrayDataPtr InOtherLayout(const ArrayData& array, const TypePtr& type) {
  if (array.length == 0) return nullptr;
  const Type::type narrow = arrow::is_string(array.type->id()) || array.type->id() == Type::STRING_VIEW
                                ? Type::STRING
                                : Type::BINARY;
  switch (array.type->id()) {
    case Type::LARGE_STRING:
    case Type::LARGE_BINARY: return type->id() == narrow ? Rebased<int64_t>(array, type) : nullptr;
    case Type::STRING_VIEW:
    case Type::BINARY_VIEW: return type->id() == narrow ? FromViews(array, type) : nullptr;
    case Type::DICTIONARY: return FromDictionary(array, type);
    case Type::DECIMAL128: return Narrowed(array, type);
    case Type::TIMESTAMP: return InUnit<arrow::TimestampType>(array, type);
    case Type::TIME64: return InUnit<arrow::TimeType>(array, type);
    default: return nullptr;
  }
}

int64_t BytesOfRows(const ArrayData& array, int64_t first, int64_t count) {
  if (count == 0) return 0;
  const arrow::DataType& type = StorageOf(*array.type);
  switch (type.id()) {
    case Type::STRING:
    case Type::BINARY:
    case Type::LIST:
    case Type::MAP: return BytesByOffsets<int32_t>(array, first, count);
    case Type::LARGE_STRING:
    case Type::LARGE_BINARY:
    case Type::LARGE_LIST: return BytesByOffsets<int64_t>(array, first, count);
    case Type::STRING_VIEW:
    case Type::BINARY_VIEW: return 4 * count + ViewedBytes(array, first, count);
    case Type::DICTIONARY: return count * AverageBytes(*array.dictionary);
    case Type::STRUCT: {
      int64_t size = 0;
      for (const ArrayDataPtr& field : array.child_data)
        size += BytesOfRows(*field, array.offset + first, count);
      return size;
    }
    case Type::FIXED_SIZE_LIST: {
      const int64_t size = static_cast<const arrow::FixedSizeListType&>(type).list_size();
      return BytesOfRows(*array.child_data[0], (array.offset + first) * size, count * size);
    }
    default:
      if (arrow::is_fixed_width(type.id())) return count * std::max(type.byte_width(), 1);
      return count * (arrow::util::TotalBufferSize(array) / array.length + 1);
  }
}

ArrayDataPtr Trimmed(const ArrayDataPtr& array) {
  constexpr int64_t kSlack = 4096;
  const ArrayData& rows = *array;
  if (arrow::util::TotalBufferSize(rows) <= 2 * BytesOfRows(rows, 0, rows.length) + kSlack) return array;
  const arrow::DataType& type = StorageOf(*rows.type);
  if (arrow::is_binary_like(type.id())) {
    const ArrayDataPtr rebased = Rebased<int32_t>(rows, rows.type);
    return rebased ? rebased : array;
  }
  if (const int64_t width = type.byte_width(); width > 0)
    return WithBuffers(rows, rows.type,
                       {arrow::SliceBuffer(rows.buffers[1], rows.offset * width, rows.length * width)});
  return Unwrap(arrow::Concatenate({arrow::MakeArray(array)}))->data();
}

}  // namespace headrace
