#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "values/array_view.h"
#include "values/types.h"
#include "values/unfit.h"

namespace headrace {

// Returns the array with NULL in place of those of `rows` that are unfit, and records them. `is_unfit` is not
// asked about NULL.
ArrayDataPtr RemoveValues(const ArrayDataPtr& array, ChildRows rows, std::string_view reason, Unfit& unfit,
                          const std::function<bool(int64_t row)>& is_unfit);

// Whether any of these values is outside a range. It is quick, and also looks at the slots of NULLs.
template <typename T>
bool AnyOutside(const T* values, ChildRows rows, T least, T most) {
  unsigned found = 0;
#pragma omp simd reduction(| : found)
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    found |= static_cast<unsigned>(values[row] > most) | static_cast<unsigned>(values[row] < least);
  }
  return found != 0;
}

}  // namespace headrace
