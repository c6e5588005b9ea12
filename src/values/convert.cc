#include "values/convert.h"

#include <arrow/array/data.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <arrow/util/float16.h>
#include <fmt/format.h>

#include <cmath>
#include <functional>
#include <limits>
#include <utility>
#include <vector>

#include "base/error.h"
#include "values/array_view.h"
#include "values/calendar.h"
#include "values/column_builder.h"
#include "values/decimal.h"
#include "values/format_value.h"
#include "values/geometry/geometry.h"
#include "values/layouts.h"
#include "values/parse_value.h"

namespace headrace {
namespace {

using arrow::ArrayData;
using arrow::DataType;
using arrow::Type;
using Interval = arrow::MonthDayNanoIntervalType::MonthDayNanos;

// Appends one row of an array to a builder. Null if the types have no conversion.
using Converter = std::function<void(const ArrayData& array, int64_t row, ColumnBuilder& out)>;

// Only the converters that `ConverterFor` returns take NULL rows. All others in this file need a value.
Converter ConverterFor(const DataType& from, const DataType& to);

// Calls `visit` with a value of the C++ type that stores the integer type `id`.
template <typename Visit>
Converter ForInteger(Type::type id, Visit visit) {
  switch (id) {
    case Type::INT8: return visit(int8_t{});
    case Type::INT16: return visit(int16_t{});
    case Type::INT32: return visit(int32_t{});
    case Type::INT64: return visit(int64_t{});
    case Type::UINT8: return visit(uint8_t{});
    case Type::UINT16: return visit(uint16_t{});
    case Type::UINT32: return visit(uint32_t{});
    default: return visit(uint64_t{});
  }
}

Converter ToDecimal(const DataType& from) {
  if (const arrow::DecimalType* decimal = AsDecimal(from)) {
    return [scale = decimal->scale()](const ArrayData& array, int64_t row, ColumnBuilder& out) {
      out.AppendDecimal(DecimalAt(array, row), scale);
    };
  }
  return ForInteger(from.id(), []<typename T>(T) -> Converter {
    return [](const ArrayData& array, int64_t row, ColumnBuilder& out) {
      out.AppendDecimal(array.GetValues<T>(1)[row], 0);
    };
  });
}

// The bytes of a value that is stored as bytes, in any of Arrow's layouts.
std::string_view AnyBytesAt(const ArrayData& array, int64_t row) {
  const DataType& type = StorageOf(*array.type);
  if (type.id() == Type::FIXED_SIZE_BINARY) return FixedAt(array, row, type.byte_width());
  if (arrow::is_binary_view_like(type.id())) {
    const auto& view = array.GetValues<arrow::BinaryViewType::c_type>(1)[row];
    const uint8_t* data = view.is_inline()
                              ? view.inline_data()
                              : array.buffers[2 + view.ref.buffer_index]->data() + view.ref.offset;
    return {reinterpret_cast<const char*>(data), static_cast<size_t>(view.size())};
  }
  if (!arrow::is_large_binary_like(type.id())) return BytesAt(array, row);
  const int64_t* offsets = array.GetValues<int64_t>(1) + row;
  return {array.GetValues<char>(2, offsets[0]), static_cast<size_t>(offsets[1] - offsets[0])};
}

bool IsText(const DataType& type) {
  const Type::type id = StorageOf(type).id();
  return id == Type::STRING || id == Type::LARGE_STRING || id == Type::STRING_VIEW;
}

bool IsBytes(const DataType& type) {
  const Type::type id = type.id();
  return id == Type::BINARY || id == Type::LARGE_BINARY || id == Type::BINARY_VIEW ||
         id == Type::FIXED_SIZE_BINARY;
}

bool IsList(const DataType& type) {
  return type.id() == Type::LIST || type.id() == Type::LARGE_LIST || type.id() == Type::FIXED_SIZE_LIST ||
         arrow::is_list_view(type.id());
}

template <typename Offset>
ChildRows ViewedElementsAt(const ArrayData& array, int64_t row) {
  const int64_t begin = array.GetValues<Offset>(1)[row];
  return {begin, begin + array.GetValues<Offset>(2)[row]};
}

ChildRows AnyElementsAt(const ArrayData& array, int64_t row) {
  const DataType& type = StorageOf(*array.type);
  if (type.id() == Type::LIST_VIEW) return ViewedElementsAt<int32_t>(array, row);
  if (type.id() == Type::LARGE_LIST_VIEW) return ViewedElementsAt<int64_t>(array, row);
  if (type.id() == Type::LARGE_LIST) {
    return {array.GetValues<int64_t>(1)[row], array.GetValues<int64_t>(1)[row + 1]};
  }
  if (type.id() != Type::FIXED_SIZE_LIST) return ElementsAt(array, row);
  const int64_t size = static_cast<const arrow::FixedSizeListType&>(type).list_size();
  return {(array.offset + row) * size, (array.offset + row + 1) * size};
}

Converter ToList(const DataType& from, const DataType& to) {
  if (to.id() == Type::MAP ? from.id() != Type::MAP : !IsList(from)) return nullptr;
  Converter element = ConverterFor(*from.field(0)->type(), *to.field(0)->type());
  if (!element) return nullptr;
  return [element = std::move(element)](const ArrayData& array, int64_t row, ColumnBuilder& out) {
    const auto [begin, end] = AnyElementsAt(array, row);
    for (int64_t i = begin; i < end; ++i) element(*array.child_data[0], i, out.child());
    out.EndNested();
  };
}

Converter ToStruct(const DataType& from, const DataType& to) {
  if (from.id() != Type::STRUCT || from.num_fields() != to.num_fields()) return nullptr;
  std::vector<Converter> fields;
  for (int i = 0; i < to.num_fields(); ++i) {
    const bool is_map_entry = !to.field(0)->nullable() && to.field(0)->name() == "key";
    if (!is_map_entry && from.field(i)->name() != to.field(i)->name()) return nullptr;
    if (!fields.emplace_back(ConverterFor(*from.field(i)->type(), *to.field(i)->type()))) return nullptr;
  }
  return [fields = std::move(fields)](const ArrayData& array, int64_t row, ColumnBuilder& out) {
    for (size_t i = 0; i < fields.size(); ++i)
      fields[i](*array.child_data[i], array.offset + row, out.child(i));
    out.EndNested();
  };
}

Converter FromDictionary(const arrow::DictionaryType& from, const DataType& to) {
  const Converter value = ConverterFor(*from.value_type(), to);
  if (!value) return nullptr;
  return ForInteger(from.index_type()->id(), [&]<typename T>(T) -> Converter {
    return [value](const ArrayData& array, int64_t row, ColumnBuilder& out) {
      value(*array.dictionary, static_cast<int64_t>(array.GetValues<T>(1)[row]), out);
    };
  });
}

// Converts through the value's exact text, so that the parser alone decides what a type can hold.
Converter ThroughText(const DataType& from, const DataType& to) {
  const Parser parse = to.id() == Type::BINARY || (IsJson(from) && IsJson(to)) ? ParserFor(*arrow::utf8())
                       : IsText(from)                                          ? TextParserFor(to)
                                                                               : ParserFor(to);
  if (parse == nullptr || (arrow::is_nested(from.id()) && !IsText(to) && !IsBytes(to))) return nullptr;
  if (IsText(from) || (IsBytes(from) && IsBytes(to))) {
    return [parse](const ArrayData& array, int64_t row, ColumnBuilder& out) {
      parse(AnyBytesAt(array, row), out);
    };
  }
  return [parse, format = IsJson(to) ? JsonFormatterFor(from) : FormatterFor(from), text = std::string()](
             const ArrayData& array, int64_t row, ColumnBuilder& out) mutable {
    text.clear();
    format(array, row, text);
    parse(text, out);
  };
}

// The shortest text of a large float may end in zeros that are not its digits, as that of 2^62 does.
template <typename Float>
Converter FloatToExact(const DataType& from, const DataType& to) {
  return [convert = ThroughText(from, to)](const ArrayData& array, int64_t row, ColumnBuilder& out) {
    constexpr auto kAllDigitsBelow = static_cast<Float>(int64_t{1} << std::numeric_limits<Float>::digits);
    const Float value = array.GetValues<Float>(1)[row];
    if (std::abs(value) <= kAllDigitsBelow ||
        ParseDecimal(FormatValue(array, row)) == ParseDecimal(fmt::format("{:.0f}", value))) {
      return convert(array, row, out);
    }
    out.Reject(FormatValue(array, row), "is a float too large to have all the digits of a whole number");
  };
}

Converter FromFloat(const DataType& from, const DataType& to) {
  const bool is_single = from.id() == Type::FLOAT;
  if (arrow::is_integer(to.id()) || AsDecimal(to) != nullptr)
    return is_single ? FloatToExact<float>(from, to) : FloatToExact<double>(from, to);
  if (!is_single || to.id() != Type::DOUBLE) return ThroughText(from, to);
  return [](const ArrayData& array, int64_t row, ColumnBuilder& out) {
    out.Append<double>(array.GetValues<float>(1)[row]);
  };
}

// Multiplies a count of coarse ticks, for the time types that have no text of their own here.
template <typename From>
Converter ToFinerTicks(int64_t factor) {
  return [factor](const ArrayData& array, int64_t row, ColumnBuilder& out) {
    out.Append(int64_t{array.GetValues<From>(1)[row]} * factor);
  };
}

void ToTimeOfDay(const ArrayData& array, int64_t row, ColumnBuilder& out) {
  const auto [months, days, nanos] = array.GetValues<Interval>(1)[row];
  if (months == 0 && days == 0 && nanos >= 0 && nanos % 1000 == 0 && nanos / 1000 <= kMicrosPerDay) {
    out.Append<int64_t>(nanos / 1000);
  } else {
    out.Reject(FormatValue(array, row), "TIME cannot hold");
  }
}

// Whole days are counted apart, since nanoseconds alone reach only 292 years.
Converter FromDuration(const arrow::DurationType& from) {
  return [tick = NanosPerTick(from.unit())](const ArrayData& array, int64_t row, ColumnBuilder& out) {
    const int64_t ticks = array.GetValues<int64_t>(1)[row];
    const int64_t per_day = kNanosPerDay / tick;
    if (std::in_range<int32_t>(ticks / per_day)) {
      out.Append(Interval{0, static_cast<int32_t>(ticks / per_day), ticks % per_day * tick});
    } else {
      out.Reject(fmt::format("{} days", ticks / per_day), "INTERVAL cannot hold");
    }
  };
}

void FromMonths(const ArrayData& array, int64_t row, ColumnBuilder& out) {
  out.Append(Interval{array.GetValues<int32_t>(1)[row], 0, 0});
}

void FromDaysAndMillis(const ArrayData& array, int64_t row, ColumnBuilder& out) {
  const auto [days, millis] = array.GetValues<arrow::DayTimeIntervalType::DayMilliseconds>(1)[row];
  out.Append(Interval{0, days, int64_t{millis} * 1'000'000});
}

void FromHalfFloat(const ArrayData& array, int64_t row, ColumnBuilder& out) {
  out.Append(arrow::util::Float16::FromBits(array.GetValues<uint16_t>(1)[row]).ToFloat());
}

// Bytes pass as they are, since `FitGeometries` checks them.
Converter ToGeometry(const DataType& from, const GeometryType& to) {
  const GeometryType* geometry = AsGeometry(from);
  if (geometry != nullptr && geometry->reference() != to.reference()) return nullptr;
  if (IsBytes(StorageOf(from))) return ThroughText(StorageOf(from), *arrow::binary());
  return IsText(from) ? ThroughText(from, to) : nullptr;
}

Converter ValueConverter(const DataType& from, const DataType& to) {
  if (const GeometryType* geometry = AsGeometry(to)) return ToGeometry(from, *geometry);
  if (from.id() == Type::EXTENSION && !IsJson(from) && !IsUuid(from))
    return ValueConverter(StorageOf(from), to);
  if (from.id() == Type::DICTIONARY)
    return FromDictionary(static_cast<const arrow::DictionaryType&>(from), to);
  if (to.id() == Type::LIST || to.id() == Type::MAP) return ToList(from, to);
  if (to.id() == Type::STRUCT) return ToStruct(from, to);
  if (AsDecimal(to) != nullptr &&
      (arrow::is_integer(from.id()) || (AsDecimal(from) && from.byte_width() <= 16))) {
    return ToDecimal(from);
  }
  if (from.id() == Type::FLOAT || from.id() == Type::DOUBLE) return FromFloat(from, to);
  if (from.id() == Type::TIME32 && to.id() == Type::TIME64) {
    return ToFinerTicks<int32_t>(NanosPerTick(static_cast<const arrow::TimeType&>(from).unit()) / 1000);
  }
  if (from.id() == Type::INTERVAL_MONTH_DAY_NANO && to.id() == Type::TIME64) return ToTimeOfDay;
  if (from.id() == Type::HALF_FLOAT && to.id() == Type::FLOAT) return FromHalfFloat;
  if (to.id() == Type::INTERVAL_MONTH_DAY_NANO) {
    if (from.id() == Type::DURATION) return FromDuration(static_cast<const arrow::DurationType&>(from));
    if (from.id() == Type::INTERVAL_MONTHS) return FromMonths;
    if (from.id() == Type::INTERVAL_DAY_TIME) return FromDaysAndMillis;
  }
  return ThroughText(from, to);
}

Converter ConverterFor(const DataType& from, const DataType& to) {
  if (from.id() == Type::NA) return [](const ArrayData&, int64_t, ColumnBuilder& out) { out.AppendNull(); };
  Converter value = ValueConverter(from, to);
  if (!value) return nullptr;
  return [value = std::move(value)](const ArrayData& array, int64_t row, ColumnBuilder& out) {
    if (IsNull(array, row)) {
      out.AppendNull();
    } else {
      value(array, row, out);
    }
  };
}

// Whether the buffers of one type are also those of the other, with the same values.
bool SharesBuffers(const DataType& from, const DataType& to) {
  if (StorageOf(from).id() == Type::STRING) return to.id() == Type::STRING || to.id() == Type::BINARY;
  return StorageOf(from).id() == Type::BINARY && StorageOf(to).id() == Type::BINARY &&
         IsGeometry(from) != IsGeometry(to);
}

// Only a whole column is a geometry.
TypePtr NearestPart(const DataType& type) { return IsGeometry(type) ? arrow::binary() : NearestType(type); }

}  // namespace

bool CanConvert(const DataType& from, const DataType& to) { return ConverterFor(from, to) != nullptr; }

ArrayDataPtr Convert(const ArrayDataPtr& array, const TypePtr& type, Unfit& unfit) {
  if (SameType(*array->type, *type)) return array;
  if (SharesBuffers(*array->type, *type)) {
    ArrayDataPtr relabelled = array->Copy();
    relabelled->type = type;
    return relabelled;
  }
  if (ArrayDataPtr rearranged = InOtherLayout(*array, type)) return rearranged;
  const Converter convert = ConverterFor(*array->type, *type);
  if (!convert) {
    throw Error(ErrorKind::kValue,
                fmt::format("{} cannot become {}", TypeName(*array->type), TypeName(*type)));
  }
  ColumnBuilder out(type, unfit);
  for (int64_t row = 0; row < array->length; ++row) convert(*array, row, out);
  return out.Finish();
}

TypePtr NearestType(const DataType& type) {
  if (IsJson(type)) return JsonType();
  if (IsUuid(type)) return UuidType();
  if (const GeometryType* geometry = AsGeometry(type))
    return GeometryOf(geometry->reference(), geometry->origin());
  if (type.id() == Type::EXTENSION) return NearestType(StorageOf(type));
  if (IsBytes(type)) return arrow::binary();
  if (IsList(type)) return ListOf(NearestPart(*type.field(0)->type()));
  if (const arrow::DecimalType* decimal = AsDecimal(type)) {
    const int scale = std::max(0, decimal->scale());
    const int precision = std::max(scale, decimal->precision() - decimal->scale() + scale);
    return precision <= kMaxDecimalDigits ? DecimalOf(precision, scale) : arrow::utf8();
  }
  switch (type.id()) {
    case Type::DICTIONARY: return NearestType(*static_cast<const arrow::DictionaryType&>(type).value_type());
    case Type::HALF_FLOAT: return arrow::float32();
    case Type::DATE64: return arrow::date32();
    case Type::DURATION:
    case Type::INTERVAL_MONTHS:
    case Type::INTERVAL_DAY_TIME: return arrow::month_day_nano_interval();
    case Type::TIME32:
    case Type::TIME64: return TimeType();
    case Type::TIMESTAMP: {
      const auto& timestamp = static_cast<const arrow::TimestampType&>(type);
      return arrow::timestamp(std::max(timestamp.unit(), arrow::TimeUnit::MICRO),
                              timestamp.timezone().empty() ? "" : "UTC");
    }
    case Type::MAP: {
      const auto& map = static_cast<const arrow::MapType&>(type);
      return arrow::map(NearestPart(*map.key_type()), NearestPart(*map.item_type()));
    }
    case Type::STRUCT: {
      arrow::FieldVector fields;
      for (const auto& field : type.fields())
        fields.push_back(arrow::field(field->name(), NearestPart(*field->type())));
      return arrow::struct_(fields);
    }
    default: {
      const bool is_held = type.id() == Type::BOOL || arrow::is_numeric(type.id()) ||
                           type.id() == Type::DATE32 || type.id() == Type::INTERVAL_MONTH_DAY_NANO;
      return is_held ? type.GetSharedPtr() : arrow::utf8();
    }
  }
}

}  // namespace headrace
