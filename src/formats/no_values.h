#pragma once

#include <arrow/type.h>

#include "values/types.h"

namespace headrace::files {

// The type of a Parquet column that has none, as when pandas saw only None. It is equal to text for all
// purposes, and only its address tells it apart.
inline const TypePtr& NoValuesType() {
  static const TypePtr kType = std::make_shared<arrow::StringType>();
  return kType;
}

}  // namespace headrace::files
