#include "copy/plan/snowpark_types.h"

#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <charconv>

#include "values/array_view.h"
#include "values/convert.h"
#include "values/decimal.h"
#include "values/parse_value.h"

namespace headrace {
namespace {

// A whole number may be a key, so it is never rounded.
std::optional<double> NearestToFraction(std::string_view text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  const std::optional<Decimal> written = ParseDecimal(text);
  const bool is_fraction = written ? written->scale > 0 : text.find('.') != std::string_view::npos;
  return is_fraction ? std::optional(value) : std::nullopt;
}

}  // namespace

TypePtr WiderIntegerType(const ColumnPlan& column) {
  if (!column.as_snowpark || column.hasher || !arrow::is_signed_integer(column.type->id())) return nullptr;
  const bool fits_64_bits = arrow::is_signed_integer(column.read.value().column.type->id());
  if (!fits_64_bits) return DecimalOf(kMaxDecimalDigits, 0);
  return column.type->id() == arrow::Type::INT64 ? nullptr : arrow::int64();
}

ArrayDataPtr ConvertAsPlanned(const ArrayDataPtr& array, const ColumnPlan& column, Unfit& unfit) {
  if (!column.as_snowpark || column.type->id() != arrow::Type::DOUBLE ||
      array->type->id() != arrow::Type::STRING)
    return Convert(array, column.type, unfit);
  const Parser parse = TextParserFor(*column.type);
  ColumnBuilder out(column.type, unfit);
  for (int64_t row = 0; row < array->length; ++row) {
    if (IsNull(*array, row)) {
      out.AppendNull();
    } else if (const std::optional<double> nearest = NearestToFraction(BytesAt(*array, row))) {
      out.Append(*nearest);
    } else {
      parse(BytesAt(*array, row), out);
    }
  }
  return out.Finish();
}

}  // namespace headrace
