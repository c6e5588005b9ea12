#pragma once

#include <arrow/type.h>
#include <arrow/type_traits.h>

#include "values/decimal.h"

namespace headrace {

// Whether the type is an integer or a decimal.
inline bool IsExact(const arrow::DataType& type) {
  return arrow::is_integer(type.id()) || AsDecimal(type) != nullptr;
}

inline bool IsNumber(const arrow::DataType& type) { return IsExact(type) || arrow::is_floating(type.id()); }

}  // namespace headrace
