#include "clients/duckdb/decode.h"

#include <arrow/type.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "values/decimal.h"
#include "values/geometry/wkb.h"

namespace headrace::duckdb {
namespace {

using c::api;
using c::TypeId;

// Some consecutive rows of a vector. The slot of a NULL holds anything.
class Rows {
 public:
  Rows(c::Vector vector, int64_t first, int64_t count)
      : vector_(vector), validity_(api().vector_validity(vector)), first_(first), count_(count) {}

  c::Vector vector() const { return vector_; }
  int64_t first() const { return first_; }
  int64_t count() const { return count_; }
  bool may_have_nulls() const { return validity_ != nullptr; }
  bool IsNull(int64_t i) const {
    return validity_ != nullptr && (validity_[(first_ + i) / 64] >> (first_ + i) % 64 & 1) == 0;
  }
  template <typename T>
  const T* Values() const {
    return static_cast<const T*>(api().vector_data(vector_)) + first_;
  }

 private:
  c::Vector vector_;
  const uint64_t* validity_;
  int64_t first_;
  int64_t count_;
};

// DuckDB aligns its 128-bit numbers to 8 bytes.
template <typename T>
T Load(const void* values, int64_t i) {
  T value;
  std::memcpy(&value, static_cast<const char*>(values) + i * sizeof(T), sizeof(T));
  return value;
}

template <typename From, typename To = From>
void Copy(const Rows& rows, ColumnBuilder& out) {
  const void* values = rows.Values<std::array<char, sizeof(From)>>();
  const int64_t start = out.length();
  To* slots = out.Extend<To>(rows.count());
  if constexpr (std::is_same_v<From, To>) {
    std::memcpy(slots, values, rows.count() * sizeof(To));
  } else {
    for (int64_t i = 0; i < rows.count(); ++i) slots[i] = static_cast<To>(Load<From>(values, i));
  }
  if (!rows.may_have_nulls()) return;
  for (int64_t i = 0; i < rows.count(); ++i) {
    if (!rows.IsNull(i)) continue;
    slots[i] = 0;
    out.SetNull(start + i);
  }
}

// Calls `append` with each value that is not NULL.
template <typename T, typename Append>
void Each(const Rows& rows, ColumnBuilder& out, const Append& append) {
  const void* values = rows.Values<std::array<char, sizeof(T)>>();
  for (int64_t i = 0; i < rows.count(); ++i) rows.IsNull(i) ? out.AppendNull() : append(Load<T>(values, i));
}

int64_t TextBytes(const Rows& rows) {
  const auto* values = rows.Values<c::String>();
  int64_t bytes = 0;
  for (int64_t i = 0; i < rows.count(); ++i) bytes += rows.IsNull(i) ? 0 : values[i].length;
  return bytes;
}

void DecodeBytes(const Rows& rows, ColumnBuilder& out) {
  const auto* values = rows.Values<c::String>();
  char* end = out.ReserveBytes(rows.count(), TextBytes(rows));
  for (int64_t i = 0; i < rows.count(); ++i) {
    if (rows.IsNull(i)) {
      out.AppendNull();
      continue;
    }
    const std::string_view value = values[i].view();
    if (value.size() <= c::String::kInlineBytes) {
      std::memcpy(end, value.data(), c::String::kInlineBytes);
    } else {
      std::memcpy(end, value.data(), value.size());
    }
    end += value.size();
    out.EndBytes(end);
  }
}

void DecodeGeometries(const Rows& rows, ColumnBuilder& out) {
  Each<c::String>(rows, out, [&](const c::String& value) {
    if (const std::optional<std::string> text = WkbToWkt(value.view())) return out.AppendBytes(*text);
    out.Reject(HexEwkb(value.view(), 0), "is not a simple geometry");
  });
}

void DecodeDecimals(const Rows& rows, const arrow::DecimalType& type, ColumnBuilder& out) {
  const bool same = out.type()->Equals(type);
  ForDecimalStorage(type.precision(), [&]<typename T>(T) {
    using Stored = std::conditional_t<std::is_same_v<T, Int128>, Int128, int64_t>;
    if (same) return Copy<T, Stored>(rows, out);
    Each<T>(rows, out, [&](T value) { out.AppendDecimal(value, type.scale()); });
  });
}

template <typename T>
void DecodeHugeints(const Rows& rows, ColumnBuilder& out) {
  const auto limit = static_cast<T>(PowerOfTen(kMaxDecimalDigits));
  Each<T>(rows, out, [&](T value) {
    if (value >= limit || (value < T{1} && static_cast<Int128>(value) <= -static_cast<Int128>(limit))) {
      return out.Reject(fmt::format("{}", value), "has more than 38 digits");
    }
    out.AppendDecimal(static_cast<Int128>(value), 0);
  });
}

void AppendInterval(c::Interval value, ColumnBuilder& out) {
  arrow::MonthDayNanoIntervalType::MonthDayNanos interval{value.months, value.days, 0};
  if (__builtin_mul_overflow(value.micros, 1000, &interval.nanoseconds)) {
    return out.Reject(fmt::format("{} microseconds", value.micros), "is too long for an interval");
  }
  out.Append(interval);
}

void AppendUuid(c::Hugeint value, ColumnBuilder& out) {
  out.Append(std::array{__builtin_bswap64(value.upper ^ uint64_t{1} << 63), __builtin_bswap64(value.lower)});
}

void Decode(const Rows& rows, const NativeType& type, ColumnBuilder& out);

void DecodeLists(const Rows& rows, const NativeType& element, ColumnBuilder& out) {
  c::Vector elements = api().list_child(rows.vector());
  Each<c::ListEntry>(rows, out, [&](c::ListEntry entry) {
    if (entry.length > 0) Decode(Rows(elements, entry.offset, entry.length), element, out.child());
    out.EndNested();
  });
}

// Decodes structs, one run of rows that are not NULL at a time.
void DecodeStructs(const Rows& rows, const NativeType& type, ColumnBuilder& out) {
  for (int64_t start = 0; start < rows.count();) {
    int64_t end = start;
    while (end < rows.count() && !rows.IsNull(end)) ++end;
    for (size_t i = 0; i < type.parts.size() && end > start; ++i) {
      Decode(Rows(api().struct_child(rows.vector(), i), rows.first() + start, end - start), type.parts[i],
             out.child(i));
    }
    for (; start < end; ++start) out.EndNested();
    if (start++ < rows.count()) out.AppendNull();
  }
}

void Decode(const Rows& rows, const NativeType& type, ColumnBuilder& out) {
  if (type.id == kGeometryId) return DecodeGeometries(rows, out);
  switch (type.id) {
    case TypeId::kVarchar:
    case TypeId::kBlob: return DecodeBytes(rows, out);
    case TypeId::kBoolean: return Copy<uint8_t>(rows, out);
    case TypeId::kDecimal: return DecodeDecimals(rows, *AsDecimal(*type.nearest), out);
    case TypeId::kHugeint: return DecodeHugeints<Int128>(rows, out);
    case TypeId::kUhugeint: return DecodeHugeints<unsigned __int128>(rows, out);
    case TypeId::kInterval:
      return Each<c::Interval>(rows, out, [&](auto value) { AppendInterval(value, out); });
    case TypeId::kUuid: return Each<c::Hugeint>(rows, out, [&](auto value) { AppendUuid(value, out); });
    case TypeId::kList:
    case TypeId::kMap: return DecodeLists(rows, type.parts[0], out);
    case TypeId::kStruct: return DecodeStructs(rows, type, out);
    default: break;
  }
  switch (type.nearest->byte_width()) {
    case 1: return Copy<uint8_t>(rows, out);
    case 2: return Copy<uint16_t>(rows, out);
    case 4: return Copy<uint32_t>(rows, out);
    default: return Copy<uint64_t>(rows, out);
  }
}

// About what the rows take once decoded.
int64_t Size(const Rows& rows, const NativeType& type) {
  int64_t bytes = rows.count() * std::max(StorageOf(*type.nearest).byte_width(), 4);
  if (type.id == TypeId::kVarchar || type.id == TypeId::kBlob) return bytes + TextBytes(rows);
  if (type.id == kGeometryId) return bytes + 3 * TextBytes(rows);  // A coordinate has up to 24 characters.
  if (type.id == TypeId::kList || type.id == TypeId::kMap) {
    c::Vector elements = api().list_child(rows.vector());
    const auto* entries = rows.Values<c::ListEntry>();
    for (int64_t i = 0; i < rows.count(); ++i) {
      if (!rows.IsNull(i)) bytes += Size(Rows(elements, entries[i].offset, entries[i].length), type.parts[0]);
    }
    return bytes;
  }
  for (size_t i = 0; i < type.parts.size(); ++i) {
    bytes += Size(Rows(api().struct_child(rows.vector(), i), rows.first(), rows.count()), type.parts[i]);
  }
  return bytes;
}

}  // namespace

void DecodeChunk(c::Chunk chunk, std::span<const NativeType> types, BatchBuilder& batch) {
  const auto size_of = [&](int64_t first, int64_t count) {
    int64_t bytes = 0;
    for (size_t i = 0; i < types.size(); ++i)
      bytes += Size(Rows(api().chunk_vector(chunk, i), first, count), types[i]);
    return bytes;
  };
  const auto total = static_cast<int64_t>(api().chunk_size(chunk));
  for (int64_t first = 0; first < total;) {
    int64_t count = std::min(total - first, batch.rows_left());
    int64_t bytes = size_of(first, count);
    while (count > 1 && bytes > batch.bytes_left()) {
      count = std::min(count - 1, count * batch.bytes_left() / bytes + 1);
      bytes = size_of(first, count);
    }
    for (size_t i = 0; i < types.size(); ++i) {
      Decode(Rows(api().chunk_vector(chunk, i), first, count), types[i], batch.column(i));
    }
    batch.EndRows(count, bytes);
    first += count;
  }
}

}  // namespace headrace::duckdb
