#include "copy/verify/reprinted_json.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <limits>

#include "api/column_types.h"
#include "values/array_view.h"
#include "values/column_builder.h"
#include "values/parse_value.h"

namespace headrace {
namespace {

using nlohmann::json;

// The depth of a document is limited because printing is recursive.
constexpr int kDeepest = 500;

// A document in canonical form: keys are sorted, and a number that a double holds has one spelling, so that
// 1.0 is 1.
std::string Canonical(std::string_view text) {
  constexpr double kLargestExact = 1LL << std::numeric_limits<double>::digits;
  bool too_deep = false;
  const auto respell = [&](int depth, json::parse_event_t event, json& value) {
    too_deep = too_deep || depth > kDeepest;
    if (event == json::parse_event_t::value && value.is_number() &&
        std::abs(value.get<double>()) < kLargestExact) {
      value = value.get<double>() + 0.0;
    }
    return !too_deep;
  };
  const json document = json::parse(text, respell, /*allow_exceptions=*/false);
  return too_deep || document.is_discarded() ? std::string(text) : document.dump();
}

}  // namespace

bool HasLongNumber(std::string_view json) {
  for (size_t i = 0; i < json.size(); ++i) {
    if (json[i] == '"') {
      for (++i; i < json.size() && json[i] != '"';) i += json[i] == '\\' ? 2 : 1;
    } else if (json[i] >= '0' && json[i] <= '9') {
      const std::string_view number = json.substr(i, json.find_first_not_of("0123456789.", i) - i);
      i += number.size() - 1;
      const bool has_exponent = i + 1 < json.size() && (json[i + 1] == 'e' || json[i + 1] == 'E');
      const int most = has_exponent ? std::numeric_limits<double>::max_digits10 : kMaxDecimalDigits;
      if (std::ssize(number) - std::ranges::count(number, '.') > most) return true;
    }
  }
  return false;
}

BatchPtr Comparable(const BatchPtr& batch, const Capabilities& destination) {
  if (!destination.reprints_json && destination.column_types == nullptr) return batch;
  const Parser append_text = ParserFor(*arrow::utf8());
  arrow::ArrayDataVector arrays = batch->column_data();
  for (int column = 0; column < batch->num_columns(); ++column) {
    ArrayDataPtr& array = arrays[column];
    if (!IsJson(*array->type)) continue;
    if (!destination.reprints_json && !Declaration::Of(*batch->schema()->field(column)).reprints_json)
      continue;
    Unfit unfit;
    ColumnBuilder respelled(array->type, unfit);
    for (int64_t row = 0; row < array->length; ++row) {
      if (IsNull(*array, row)) {
        respelled.AppendNull();
      } else {
        append_text(Canonical(BytesAt(*array, row)), respelled);
      }
    }
    array = respelled.Finish();
  }
  return arrow::RecordBatch::Make(batch->schema(), batch->num_rows(), std::move(arrays));
}

}  // namespace headrace
