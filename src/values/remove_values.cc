#include "values/remove_values.h"

#include <arrow/buffer.h>

#include "values/arrow_status.h"
#include "values/format_value.h"

namespace headrace {

ArrayDataPtr RemoveValues(const ArrayDataPtr& array, ChildRows rows, std::string_view reason, Unfit& unfit,
                          const std::function<bool(int64_t row)>& is_unfit) {
  const auto is_removed = [&](int64_t row) { return !IsNull(*array, row) && is_unfit(row); };
  while (rows.begin < rows.end && !is_removed(rows.begin)) ++rows.begin;
  if (rows.begin == rows.end) return array;

  const std::shared_ptr<arrow::Buffer> validity =
      Unwrap(arrow::AllocateEmptyBitmap(array->offset + array->length));
  int64_t nulls = 0;
  for (int64_t row = 0; row < array->length; ++row) {
    const bool removed = row >= rows.begin && row < rows.end && is_removed(row);
    if (removed) unfit.Add(FormatValue(*array, row), reason);
    if (removed || IsNull(*array, row)) {
      ++nulls;
    } else {
      arrow::bit_util::SetBit(validity->mutable_data(), array->offset + row);
    }
  }
  ArrayDataPtr result = array->Copy();
  result->buffers[0] = validity;
  result->null_count = nulls;
  return result;
}

}  // namespace headrace
