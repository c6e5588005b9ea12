#pragma once

#include <string>
#include <vector>

#include "values/types.h"

namespace headrace::python {

// Gives a whole result the types that pandas and Polars can print, join, group and export, also within nested
// values. UUID and JSON become text, and an interval a duration. A column becomes its exact text, with a line
// in `notices`, if it has a value that those libraries would misread or fail on: an interval with months, a
// year outside 1 to 9999, or the time 24:00:00.
void UseFrameTypes(SchemaPtr& schema, std::vector<BatchPtr>& batches, std::vector<std::string>& notices);

}  // namespace headrace::python
