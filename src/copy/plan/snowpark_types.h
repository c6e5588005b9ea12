#pragma once

#include "copy/plan/column_plan.h"

// What a column takes beyond its named type, if that is named as Snowpark means it.
namespace headrace {

// The type that such a column of integers takes for a value that does not fit. Null if there is none.
TypePtr WiderIntegerType(const ColumnPlan& column);

// Converts the values that are read to the column's type, as `Convert` does. But such a column of doubles
// takes the nearest one for a fraction.
ArrayDataPtr ConvertAsPlanned(const ArrayDataPtr& array, const ColumnPlan& column, Unfit& unfit);

}  // namespace headrace
