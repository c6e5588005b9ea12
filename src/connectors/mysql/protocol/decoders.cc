#include "connectors/mysql/protocol/decoders.h"

#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <fmt/format.h>
#include <simdutf.h>

#include <algorithm>
#include <charconv>

#include "base/strings.h"
#include "connectors/mysql/types.h"
#include "values/calendar.h"
#include "values/decimal.h"
#include "values/geometry/geometry.h"
#include "values/geometry/geometry_values.h"

namespace headrace::mysql {
namespace {

bool IsString(const arrow::DataType& type) {
  const arrow::Type::type id = StorageOf(type).id();
  return id == arrow::Type::STRING || type.id() == arrow::Type::BINARY;
}

template <typename T>
void DecodeNumbers(std::span<const Cell> cells, ColumnBuilder& out) {
  const int64_t first = out.length();
  T* slots = out.Extend<T>(std::ssize(cells));
  for (int64_t i = 0; i < std::ssize(cells); ++i) {
    slots[i] = Load<T>(cells[i].data);
    if (cells[i].null()) [[unlikely]] {
      slots[i] = T{};
      out.SetNull(first + i);
    }
  }
}

template <typename T>
Decoder NumberDecoder(const arrow::DataType& type) {
  if (type.id() == arrow::CTypeTraits<T>::ArrowType::type_id) return DecodeNumbers<T>;
  return [parse = StringParser(type)](std::span<const Cell> cells, ColumnBuilder& out) {
    // A FLOAT's shortest text would be another number as a DOUBLE.
    using Printed = std::conditional_t<std::is_floating_point_v<T>, double, T>;
    for (const Cell cell : cells) {
      if (cell.null()) {
        out.AppendNull();
      } else {
        parse(fmt::to_string(Printed{Load<T>(cell.data)}), out);
      }
    }
  };
}

template <typename T>
Decoder IntegerDecoder(const Field& field, const arrow::DataType& type) {
  return field.is_unsigned ? NumberDecoder<std::make_unsigned_t<T>>(type) : NumberDecoder<T>(type);
}

void DecodeBytes(std::span<const Cell> cells, ColumnBuilder& out) {
  constexpr int64_t kShort = 48;
  static_assert(kShort <= ReusableBuffer::kSlack);
  int64_t total = 0;
  for (const Cell& cell : cells) total += std::max<int64_t>(cell.size, 0);
  char* end = out.ReserveBytes(std::ssize(cells), total);
  const int64_t first = out.length();
  int32_t* offsets = out.ExtendBytes(std::ssize(cells));
  const char* start = end - offsets[0];
  for (int64_t i = 0; i < std::ssize(cells); ++i) {
    const Cell cell = cells[i];
    // A copy of a fixed size is a few moves, with no call and no branch on the length.
    if (cell.size >= 0 && cell.size <= kShort) [[likely]] {
      std::memcpy(end, cell.data, kShort);
      end += cell.size;
    } else if (cell.null()) {
      out.SetNull(first + i);
    } else {
      end = std::copy_n(cell.data, cell.size, end);
    }
    offsets[i + 1] = static_cast<int32_t>(end - start);
  }
}

void ParseBytes(std::string_view bytes, ColumnBuilder& out) { out.AppendBytes(bytes); }

void RejectUnmapped(std::string_view stored, ColumnBuilder& out) {
  out.unfit().AddBytes(stored, "has a character with no Unicode form");
  out.AppendNull();
}

void ParseMarked(std::string_view bytes, ColumnBuilder& out) {
  if (bytes.starts_with(kUnmappedMark)) {
    RejectUnmapped(bytes.substr(1), out);
  } else {
    out.AppendBytes(bytes);
  }
}

bool IsAscii(std::string_view bytes) { return simdutf::validate_ascii(bytes.data(), bytes.size()); }

void ParseAscii(std::string_view bytes, ColumnBuilder& out) {
  if (IsAscii(bytes)) {
    out.AppendBytes(bytes);
  } else {
    RejectUnmapped(bytes, out);
  }
}

// A parser that checks text. Null unless the column may hold characters that have no Unicode form.
Parser CheckingParser(const ColumnRead& read) {
  const auto* native = std::any_cast<NativeType>(&read.column.native);
  if (native == nullptr || read.type->id() != arrow::Type::STRING) return nullptr;
  if (native->family == Family::kAscii) return ParseAscii;
  return native->family == Family::kOtherText ? ParseMarked : nullptr;
}

Decoder Parsing(Parser parse) {
  return [parse](std::span<const Cell> cells, ColumnBuilder& out) {
    for (const Cell cell : cells) {
      if (cell.null()) {
        out.AppendNull();
      } else {
        parse(cell.bytes(), out);
      }
    }
  };
}

// The server stores the SRID in front of well-known binary, with longitude first.
void ParseGeometry(std::string_view bytes, ColumnBuilder& out) {
  if (bytes.size() < sizeof(uint32_t)) {
    out.unfit().AddBytes(bytes, "is not a geometry");
    out.AppendNull();
    return;
  }
  const auto srid = Load<uint32_t>(&bytes.front());
  const std::string_view wkb = bytes.substr(sizeof srid);
  if (IsGeometry(*out.type())) return AppendGeometry(wkb, srid, out);
  AppendSridAndWkb(srid, wkb, out);
}

// A TIME, such as -838:59:58.5.
void ParseDuration(std::string_view text, ColumnBuilder& out) {
  const bool negative = text.starts_with('-');
  const std::string_view magnitude = text.substr(negative ? 1 : 0);
  const size_t colon = std::min(magnitude.find(':'), magnitude.size());
  const std::optional<int64_t> hours = ToInteger(magnitude.substr(0, colon));
  const std::optional<int64_t> rest = ParseTime(fmt::format("00{}", magnitude.substr(colon)));
  if (!hours || !rest || colon > 6) return out.Reject(text, "is not a duration");
  const int64_t nanos = *hours * 3600 * kNanosPerSecond + *rest;
  out.Append(arrow::MonthDayNanoIntervalType::MonthDayNanos{0, 0, negative ? -nanos : nanos});
}

// The text is that of the FLOAT as a DOUBLE, so narrowing it is exact.
void ParseFloat(std::string_view text, ColumnBuilder& out) {
  double value = 0;
  if (std::from_chars(text.begin(), text.end(), value).ptr != text.end() || text.empty()) {
    return out.Reject(text, "is not a number");
  }
  out.Append(static_cast<float>(value));
}

}  // namespace

Parser StringParser(const arrow::DataType& type) {
  if (IsString(type)) return ParseBytes;
  if (IsGeometry(type)) return ParseGeometry;
  switch (type.id()) {
    case arrow::Type::STRUCT: return ParseGeometry;
    case arrow::Type::INTERVAL_MONTH_DAY_NANO: return ParseDuration;
    case arrow::Type::FLOAT: return ParseFloat;
    default: return ParserFor(type);
  }
}

Parser StringParser(const ColumnRead& read) {
  const Parser checking = CheckingParser(read);
  return checking != nullptr ? checking : StringParser(*read.type);
}

Decoder BinaryDecoder(const Field& field, const ColumnRead& read) {
  const arrow::DataType& type = *read.type;
  switch (field.wire) {
    case WireType::kTiny: return IntegerDecoder<int8_t>(field, type);
    case WireType::kShort: return IntegerDecoder<int16_t>(field, type);
    case WireType::kYear: return NumberDecoder<int16_t>(type);
    case WireType::kMedium:
    case WireType::kLong: return IntegerDecoder<int32_t>(field, type);
    case WireType::kLongLong: return IntegerDecoder<int64_t>(field, type);
    case WireType::kFloat: return NumberDecoder<float>(type);
    case WireType::kDouble: return NumberDecoder<double>(type);
    case WireType::kDate:
    case WireType::kDateTime:
    case WireType::kTimestamp:
    case WireType::kTime: return TemporalDecoder(field.wire, type);
    default: break;
  }
  if (const Parser checking = CheckingParser(read)) return Parsing(checking);
  if (IsString(type)) return DecodeBytes;
  if (const arrow::DecimalType* decimal = AsDecimal(type)) return DecimalDecoder(decimal->precision());
  return Parsing(StringParser(type));
}

}  // namespace headrace::mysql
