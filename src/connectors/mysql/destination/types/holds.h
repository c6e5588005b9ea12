#pragma once

#include "connectors/mysql/destination/types/type_spec.h"
#include "values/types.h"

namespace headrace::mysql {

// Whether ALTER TABLE can make a column of `narrow` one of `wide`, with every value as a source would read
// it.
bool Holds(const TypeSpec& wide, const TypeSpec& narrow);

struct IntegerRange {
  Int128 least;
  Int128 most;
};

// For integers, years and bits.
IntegerRange RangeOf(const TypeSpec& type);

}  // namespace headrace::mysql
