#include "values/geometry/geometry_values.h"

#include <arrow/type.h>
#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "base/strings.h"
#include "values/array_view.h"
#include "values/geometry/geometry.h"
#include "values/geometry/wkb.h"

namespace headrace {
namespace {

// Appends a value and returns nothing, or else returns why it is unfit. `assumed` is the SRID of a value
// without one.
std::string TryToAppend(std::string_view bytes, std::optional<uint32_t> assumed, ColumnBuilder& out) {
  char* slot = out.ReserveBytes(1, std::ssize(bytes));
  const WkbReading reading = ReadWkb(bytes, slot);
  if (!reading.problem.empty()) return std::string(reading.problem);
  const TypePtr type = out.type();
  const uint32_t expected = AsGeometry(*type)->reference().crs.srid();
  const uint32_t srid = reading.srid.value_or(assumed.value_or(expected));
  if (srid != expected) return fmt::format("has SRID {} in a column of {}", srid, TypeName(*type));
  out.EndBytes(slot + reading.size);
  return {};
}

}  // namespace

void AppendGeometry(std::string_view bytes, uint32_t srid, ColumnBuilder& out) {
  const std::string why = TryToAppend(bytes, srid, out);
  if (!why.empty()) out.Reject(out.unfit().count > 0 ? "" : HexEwkb(bytes, srid), why);
}

void ParseGeometryText(std::string_view text, ColumnBuilder& out) {
  const std::string_view digits = text.substr(text.starts_with("\\x") ? 2 : 0);
  const std::optional<std::string> bytes = digits.starts_with('0') ? FromHex(digits) : WktToWkb(text);
  const std::string why = bytes ? TryToAppend(*bytes, std::nullopt, out) : "is not a simple geometry";
  if (!why.empty()) out.Reject(text, why);
}

ArrayDataPtr FitGeometries(const ArrayDataPtr& array, Unfit& unfit) {
  const auto fits_as_it_is = [&](int64_t row) {
    if (IsNull(*array, row)) return true;
    const WkbReading reading = ReadWkb(BytesAt(*array, row), nullptr);
    return reading.problem.empty() && reading.is_iso;
  };
  if (std::ranges::all_of(std::views::iota(int64_t{0}, array->length), fits_as_it_is)) return array;
  ColumnBuilder out(array->type, unfit);
  for (int64_t row = 0; row < array->length; ++row) {
    if (IsNull(*array, row)) {
      out.AppendNull();
    } else if (const std::string why = TryToAppend(BytesAt(*array, row), std::nullopt, out); !why.empty()) {
      unfit.AddBytes(BytesAt(*array, row), why);
      out.AppendNull();
    }
  }
  return out.Finish();
}

ArrayDataPtr InPlainForm(const arrow::ArrayData& geometries, const TypePtr& plain) {
  const bool is_text = plain->id() == arrow::Type::STRING;
  if (!is_text && !SameType(*plain, *SridAndWkbType())) return nullptr;
  const uint32_t srid = AsGeometry(*geometries.type)->reference().crs.srid();
  Unfit none;
  ColumnBuilder out(plain, none);
  for (int64_t row = 0; row < geometries.length; ++row) {
    if (IsNull(geometries, row)) {
      out.AppendNull();
    } else if (is_text) {
      out.AppendBytes(HexEwkb(BytesAt(geometries, row), srid));
    } else {
      AppendSridAndWkb(srid, BytesAt(geometries, row), out);
    }
  }
  return out.Finish();
}

TypePtr SridAndWkbType() {
  return arrow::struct_({arrow::field("srid", arrow::uint32()), arrow::field("wkb", arrow::binary())});
}

void AppendSridAndWkb(uint32_t srid, std::string_view wkb, ColumnBuilder& out) {
  out.child(0).Append(srid);
  out.child(1).AppendBytes(wkb);
  out.EndNested();
}

}  // namespace headrace
