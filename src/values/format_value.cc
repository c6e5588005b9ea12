#include "values/format_value.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/scalar.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <fmt/format.h>

#include <array>
#include <charconv>
#include <cmath>
#include <vector>

#include "values/array_view.h"
#include "values/arrow_status.h"
#include "values/calendar.h"
#include "values/decimal.h"
#include "values/geometry/geometry.h"
#include "values/geometry/wkb.h"

namespace headrace {
namespace {

using arrow::ArrayData;

template <typename T>
void AppendNumber(T value, std::string& out) {
  std::array<char, 32> text;
  out.append(text.data(), std::to_chars(text.begin(), text.end(), value).ptr - text.data());
}

template <typename T>
void FormatNumber(const ArrayData& array, int64_t row, std::string& out) {
  const T value = array.GetValues<T>(1)[row];
  if constexpr (std::is_floating_point_v<T>) {
    if (!std::isfinite(value)) {
      out += std::isnan(value) ? "NaN" : value > 0 ? "Infinity" : "-Infinity";
      return;
    }
    // Large whole numbers would be spelled out with digits that are not the shortest.
    if (std::abs(value) >= (sizeof(T) == sizeof(float) ? 1e7 : 1e15)) {
      fmt::format_to(std::back_inserter(out), "{}", value);
      return;
    }
  }
  AppendNumber(value, out);
}

void AppendHex(std::string_view bytes, std::string& out) {
  static constexpr std::string_view kDigits = "0123456789abcdef";
  for (const unsigned char byte : bytes) {
    out += kDigits[byte >> 4];
    out += kDigits[byte & 15];
  }
}

void FormatUuid(const ArrayData& array, int64_t row, std::string& out) {
  std::string_view bytes = FixedAt(array, row, 16);
  for (const size_t group : {4, 2, 2, 2, 6}) {
    AppendHex(bytes.substr(0, group), out);
    bytes.remove_prefix(group);
    if (!bytes.empty()) out += '-';
  }
}

void FormatDate(const ArrayData& array, int64_t row, std::string& out) {
  const int32_t days = array.GetValues<int32_t>(1)[row];
  if (days == kInfiniteDate || days == -kInfiniteDate) {
    out += days > 0 ? "infinity" : "-infinity";
  } else {
    AppendDate(days, out);
  }
}

Formatter TimestampFormatter(const arrow::TimestampType& type) {
  return [tick = NanosPerTick(type.unit()), utc = !type.timezone().empty()](const ArrayData& array,
                                                                            int64_t row, std::string& out) {
    const int64_t ticks = array.GetValues<int64_t>(1)[row];
    if (ticks == kInfiniteTimestamp || ticks == -kInfiniteTimestamp) {
      out += ticks > 0 ? "infinity" : "-infinity";
      return;
    }
    const int64_t per_day = kNanosPerDay / tick;
    const int64_t rest = ticks % per_day;
    AppendTimestamp(ticks / per_day - (rest < 0 ? 1 : 0), (rest < 0 ? rest + per_day : rest) * tick, utc,
                    out);
  };
}

void FormatInterval(const ArrayData& array, int64_t row, std::string& out) {
  const auto value = array.GetValues<arrow::MonthDayNanoIntervalType::MonthDayNanos>(1)[row];
  fmt::format_to(std::back_inserter(out), "P{}M{}DT{}{}", value.months, value.days,
                 value.nanoseconds < 0 ? "-" : "", std::abs(value.nanoseconds / kNanosPerSecond));
  AppendFraction(std::abs(value.nanoseconds % kNanosPerSecond), out);
  out += 'S';
}

Formatter ListFormatter(Formatter element, char opening, char closing) {
  return [element = std::move(element), opening, closing](const ArrayData& array, int64_t row,
                                                          std::string& out) {
    const auto [begin, end] = ElementsAt(array, row);
    out += opening;
    for (int64_t i = begin; i < end; ++i) {
      if (i > begin) out += ',';
      element(*array.child_data[0], i, out);
    }
    out += closing;
  };
}

Formatter MapEntryFormatter(const arrow::MapType& type) {
  return [key = FormatterFor(*type.key_type()), item = JsonFormatterFor(*type.item_type())](
             const ArrayData& entries, int64_t row, std::string& out) {
    std::string name;
    key(*entries.child_data[0], entries.offset + row, name);
    AppendJsonString(name, out);
    item(*entries.child_data[1], entries.offset + row, out += ':');
  };
}

Formatter StructFormatter(const arrow::DataType& type) {
  std::vector<std::pair<std::string, Formatter>> fields;
  for (const auto& field : type.fields()) {
    std::string label = fields.empty() ? "" : ",";
    AppendJsonString(field->name(), label);
    fields.emplace_back(label + ":", JsonFormatterFor(*field->type()));
  }
  return [fields = std::move(fields)](const ArrayData& array, int64_t row, std::string& out) {
    out += '{';
    for (size_t i = 0; i < fields.size(); ++i) {
      fields[i].second(*array.child_data[i], array.offset + row, out += fields[i].first);
    }
    out += '}';
  };
}

// Formats the types outside types.h, such as wide decimals.
void FormatByArrow(const ArrayData& array, int64_t row, std::string& out) {
  out += Unwrap(arrow::MakeArray(array.Copy())->GetScalar(row))->ToString();
}

}  // namespace

Formatter FormatterFor(const arrow::DataType& type) {
  if (IsUuid(type)) return FormatUuid;
  if (const GeometryType* geometry = AsGeometry(type)) {
    return [srid = geometry->reference().crs.srid()](const ArrayData& array, int64_t row, std::string& out) {
      out += HexEwkb(BytesAt(array, row), srid);
    };
  }
  switch (StorageOf(type).id()) {
    case arrow::Type::BOOL:
      return [](const ArrayData& array, int64_t row, std::string& out) {
        out += BoolAt(array, row) ? "true" : "false";
      };
    case arrow::Type::INT8: return FormatNumber<int8_t>;
    case arrow::Type::INT16: return FormatNumber<int16_t>;
    case arrow::Type::INT32: return FormatNumber<int32_t>;
    case arrow::Type::INT64: return FormatNumber<int64_t>;
    case arrow::Type::UINT8: return FormatNumber<uint8_t>;
    case arrow::Type::UINT16: return FormatNumber<uint16_t>;
    case arrow::Type::UINT32: return FormatNumber<uint32_t>;
    case arrow::Type::UINT64: return FormatNumber<uint64_t>;
    case arrow::Type::FLOAT: return FormatNumber<float>;
    case arrow::Type::DOUBLE: return FormatNumber<double>;
    case arrow::Type::DECIMAL32:
    case arrow::Type::DECIMAL64:
    case arrow::Type::DECIMAL128:
      return [scale = AsDecimal(type)->scale()](const ArrayData& array, int64_t row, std::string& out) {
        AppendDecimalText(DecimalAt(array, row), scale, out);
      };
    case arrow::Type::STRING:
      return [](const ArrayData& array, int64_t row, std::string& out) { out += BytesAt(array, row); };
    case arrow::Type::BINARY:
      return [](const ArrayData& array, int64_t row, std::string& out) {
        AppendHex(BytesAt(array, row), out += "\\x");
      };
    case arrow::Type::DATE32: return FormatDate;
    case arrow::Type::TIME64:
      return [tick = NanosPerTick(static_cast<const arrow::TimeType&>(type).unit())](
                 const ArrayData& array, int64_t row, std::string& out) {
        AppendTime(array.GetValues<int64_t>(1)[row] * tick, out);
      };
    case arrow::Type::TIMESTAMP: return TimestampFormatter(static_cast<const arrow::TimestampType&>(type));
    case arrow::Type::INTERVAL_MONTH_DAY_NANO: return FormatInterval;
    case arrow::Type::LIST: return ListFormatter(JsonFormatterFor(*type.field(0)->type()), '[', ']');
    case arrow::Type::MAP:
      return ListFormatter(MapEntryFormatter(static_cast<const arrow::MapType&>(type)), '{', '}');
    case arrow::Type::STRUCT: return StructFormatter(type);
    default: return FormatByArrow;
  }
}

Formatter JsonFormatterFor(const arrow::DataType& type) {
  const arrow::Type::type id = type.id();
  const bool is_bare = id == arrow::Type::BOOL || arrow::is_numeric(id) || arrow::is_decimal(id) ||
                       arrow::is_nested(id) || IsJson(type);
  return [format = FormatterFor(type), id, is_bare](const ArrayData& array, int64_t row, std::string& out) {
    const size_t start = out.size();
    if (IsNull(array, row)) {
      out += "null";
    } else if (id == arrow::Type::STRING) {
      AppendJsonString(BytesAt(array, row), out);
    } else {
      format(array, row, out);
      if (is_bare && (!arrow::is_floating(id) || out.back() <= '9')) return;
      const std::string text = out.substr(start);
      out.resize(start);
      AppendJsonString(text, out);
    }
  };
}

std::string FormatValue(const ArrayData& array, int64_t row) {
  std::string text;
  FormatterFor (*array.type)(array, row, text);
  return text;
}

void AppendDecimalText(Int128 unscaled, int scale, std::string& out) {
  if (unscaled < 0) out += '-';
  const size_t start = out.size();
  if (const Int128 magnitude = Magnitude(unscaled); magnitude >> 64 == 0) {
    AppendNumber(static_cast<uint64_t>(magnitude), out);
  } else {
    fmt::format_to(std::back_inserter(out), "{}", magnitude);
  }
  if (scale <= 0) {
    if (unscaled != 0) out.append(-scale, '0');
    return;
  }
  const auto digits = static_cast<int>(out.size() - start);
  if (digits <= scale) out.insert(start, scale - digits + 1, '0');
  out.insert(out.end() - scale, '.');
}

void AppendJsonString(std::string_view text, std::string& out) {
  out += '"';
  size_t copied = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const auto c = static_cast<unsigned char>(text[i]);
    if (c >= ' ' && c != '"' && c != '\\') continue;
    out += text.substr(copied, i - copied);
    copied = i + 1;
    switch (c) {
      case '"': out += "\\\""; break;
      case '\\': out += "\\\\"; break;
      case '\n': out += "\\n"; break;
      case '\r': out += "\\r"; break;
      case '\t': out += "\\t"; break;
      default: AppendHex(text.substr(i, 1), out += "\\u00"); break;
    }
  }
  out += text.substr(copied);
  out += '"';
}

}  // namespace headrace
