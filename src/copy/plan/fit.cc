#include "copy/plan/fit.h"

#include <arrow/type.h>
#include <fmt/format.h>
#include <simdutf.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "api/compatible_parquet.h"
#include "base/option_names.h"
#include "base/strings.h"
#include "copy/verify/reprinted_json.h"
#include "values/array_view.h"
#include "values/geometry/geometry.h"
#include "values/geometry/geometry_values.h"
#include "values/remove_values.h"

namespace headrace {
namespace {

using arrow::ArrayData;

// Nearly every batch fits, so each check first looks at all values in one quick pass, NULL slots included.
bool AllUtf8(const ArrayData& array, ChildRows rows) {
  const auto* offsets = array.GetValues<int32_t>(1);
  const int32_t end = offsets[rows.end];
  if (end == offsets[rows.begin]) return true;
  const auto* bytes = array.GetValues<char>(2, 0);
  const std::string_view all(bytes + offsets[rows.begin], bytes + end);
  if (simdutf::validate_ascii(all.data(), all.size())) return true;
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    const bool starts_mid_character = offsets[row] < end && (bytes[offsets[row]] & 0xC0) == 0x80;
    if (starts_mid_character) return false;
  }
  return IsUtf8(all);
}

class UnfitRemover {
 public:
  UnfitRemover(const Capabilities& destination, Unfit& unfit) : destination_(destination), unfit_(unfit) {}

  ArrayDataPtr Fit(const ArrayDataPtr& array, ChildRows rows) {
    if (rows.begin == rows.end) return array;
    switch (StorageOf(*array->type).id()) {
      case arrow::Type::STRING:
        if (AllUtf8(*array, rows)) return IsJson(*array->type) ? FitJson(array, rows) : array;
        return Remove(array, rows, "is not UTF-8 text",
                      [&](int64_t row) { return !IsUtf8(BytesAt(*array, row)); });
      case arrow::Type::DATE32:
        if (destination_.is_compatible) return Within(array, rows, kFirstCompatibleDay, kLastCompatibleDay);
        return destination_.infinite_times ? array : Below(array, rows, kInfiniteDate);
      case arrow::Type::TIMESTAMP:
        if (destination_.is_compatible) {
          return Within(array, rows, kFirstCompatibleDay * kMicrosPerDay,
                        (kLastCompatibleDay + 1) * kMicrosPerDay - 1);
        }
        return destination_.infinite_times ? array : Below(array, rows, kInfiniteTimestamp);
      case arrow::Type::INTERVAL_MONTH_DAY_NANO:
        return destination_.is_compatible ? InWholeMicros(array, rows) : array;
      case arrow::Type::TIME64: return destination_.end_of_day ? array : Below(array, rows, kMicrosPerDay);
      case arrow::Type::LIST:
      case arrow::Type::MAP:
        return FitChildren(array,
                           {ElementsAt(*array, rows.begin).begin, ElementsAt(*array, rows.end - 1).end});
      case arrow::Type::STRUCT:
        return FitChildren(array, {array->offset + rows.begin, array->offset + rows.end});
      default: return array;
    }
  }

 private:
  ArrayDataPtr FitJson(const ArrayDataPtr& array, ChildRows rows) {
    if (!destination_.reprints_json) return array;
    return Remove(array, rows, fmt::format("has a number that {} would round", destination_.name),
                  [&](int64_t row) { return HasLongNumber(BytesAt(*array, row)); });
  }

  template <typename T>
  ArrayDataPtr Below(const ArrayDataPtr& array, ChildRows rows, T limit) {
    return Within<T>(array, rows, 1 - limit, limit - 1);
  }

  template <typename T>
  ArrayDataPtr Within(const ArrayDataPtr& array, ChildRows rows, T least, T most) {
    const T* values = array->GetValues<T>(1);
    if (!AnyOutside(values, rows, least, most)) return array;
    return Remove(array, rows, CannotHold(),
                  [&](int64_t row) { return AnyOutside(values, {row, row + 1}, least, most); });
  }

  ArrayDataPtr InWholeMicros(const ArrayDataPtr& array, ChildRows rows) {
    const auto* values = array->GetValues<arrow::MonthDayNanoIntervalType::MonthDayNanos>(1);
    return Remove(array, rows, CannotHold(),
                  [&](int64_t row) { return values[row].nanoseconds % 1000 != 0; });
  }

  std::string CannotHold() const { return fmt::format("{} cannot hold", destination_.name); }

  ArrayDataPtr Remove(const ArrayDataPtr& array, ChildRows rows, std::string_view reason,
                      const std::function<bool(int64_t)>& is_unfit) {
    return RemoveValues(array, rows, reason, unfit_, is_unfit);
  }

  ArrayDataPtr FitChildren(const ArrayDataPtr& array, ChildRows rows) {
    ArrayDataPtr result = array->Copy();
    for (ArrayDataPtr& child : result->child_data) child = Fit(child, rows);
    if (result->type->id() == arrow::Type::MAP && result->child_data[0]->child_data[0]->GetNullCount() > 0) {
      throw Error(ErrorKind::kValue,
                  fmt::format("a map has the key {}, which {}", unfit_.value, unfit_.reason),
                  fmt::format("read the column as a string with {}", OptionName("custom_schema")));
    }
    return result;
  }

  const Capabilities& destination_;
  Unfit& unfit_;
};

}  // namespace

ArrayDataPtr RemoveUnfit(const ArrayDataPtr& array, const Capabilities& destination, Unfit& unfit) {
  if (IsGeometry(*array->type)) return FitGeometries(array, unfit);
  return UnfitRemover(destination, unfit).Fit(array, {0, array->length});
}

}  // namespace headrace
