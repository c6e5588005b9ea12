#pragma once

#include <string_view>

#include "api/relation.h"

namespace headrace {

// The `Column::source_type` of a column whose type is only a guess, as in text files. A column that exists at
// the destination then decides. Stored fingerprints hold this word.
inline constexpr std::string_view kUntyped = "untyped";

inline bool IsUntyped(const Column& column) { return column.source_type == kUntyped; }

}  // namespace headrace
