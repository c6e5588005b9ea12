#pragma once

#include <cstdint>

#include "values/types.h"

// Work on whole arrays in any of Arrow's layouts, as other libraries make them.
namespace headrace {

// The same values in `type`, where only their layout differs: wide offsets, views, a dictionary of texts, a
// decimal's width, or a time's unit or zone. Null for any other change, and if some value would not fit.
ArrayDataPtr InOtherLayout(const arrow::ArrayData& array, const TypePtr& type);

// About the bytes that rows take in their nearest type, whatever else their buffers hold.
int64_t BytesOfRows(const arrow::ArrayData& array, int64_t first, int64_t count);

// The same rows, in buffers that are not much larger than they are, so that a slice does not count for the
// whole. The array is in a type of types.h. Only nested values are copied.
ArrayDataPtr Trimmed(const ArrayDataPtr& array);

}  // namespace headrace
