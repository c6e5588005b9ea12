#include "copy/plan/nearest_double.h"

#include <arrow/type.h>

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

ArrayDataPtr ConvertAsPlanned(const ArrayDataPtr& array, const ColumnPlan& column, Unfit& unfit) {
  if (!column.takes_nearest || column.type->id() != arrow::Type::DOUBLE ||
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
