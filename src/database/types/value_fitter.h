#pragma once

#include <string>

#include "database/types/limited_type.h"

namespace headrace::database {

// Does what `LimitedType::Fit` describes. `reason` completes "VALUE, which ...".
ArrayDataPtr FitWithin(const ValueLimits& limits, const ArrayDataPtr& array, const Arrival& arrival,
                       const std::string& reason, Unfit& unfit);

}  // namespace headrace::database
