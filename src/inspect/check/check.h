#pragma once

#include <string_view>

#include "api/connector.h"
#include "inspect/check/check_options.h"
#include "inspect/check/check_report.h"
#include "inspect/check/destination_check.h"

namespace headrace {

// `headrace check`: finds out whether a location works, by logging in and trying it. Throws if the location
// cannot be understood or cannot take the role. Any other failure is a step of the report.
CheckReport RunCheck(std::string_view typed, const CheckOptions& options, const Connectors& connectors,
                     RowsOpener from_memory);

}  // namespace headrace
