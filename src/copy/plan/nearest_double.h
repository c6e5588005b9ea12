#pragma once

#include "copy/plan/column_plan.h"

namespace headrace {

// Converts the values that are read to the column's type, as `Convert` does. But a column that
// `takes_nearest` gets the nearest double for a fraction, as it would from Snowpark.
ArrayDataPtr ConvertAsPlanned(const ArrayDataPtr& array, const ColumnPlan& column, Unfit& unfit);

}  // namespace headrace
