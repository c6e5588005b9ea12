#pragma once

#include "copy/plan/column_plan.h"

// How a column whose type is only a guess, as api/untyped.h has it, meets one that exists at the destination.
namespace headrace {

// Whether each value can be converted to the existing type, or else is unfit. Timestamps with and without a
// zone cannot, since that would take a zone for granted, and nor is true a number.
bool TakesExistingType(const ColumnPlan& column);

// Whether the existing type is tried first, even where another holds both: pandas has floats for integers
// with NULLs, and timestamps for dates.
bool TriesExistingType(const ColumnPlan& column);

}  // namespace headrace
