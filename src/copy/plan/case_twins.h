#pragma once

#include <functional>
#include <string>
#include <vector>

#include "copy/plan/column_plan.h"

namespace headrace {

// Gives equal texts for the names that a destination cannot tell apart.
using NameFold = std::function<std::string(const std::string&)>;

// Renames the columns of text files that differ only in case, for a destination that cannot tell them apart:
// beside `id`, `Id` becomes `Id_2`. A column gets the same name in each run, whatever order the files have
// and whichever of the two they lack. The empty name becomes `unnamed`. `existing` may be null.
void NumberCaseTwins(std::vector<ColumnPlan>& plan, const SchemaPtr& existing, const NameFold& fold,
                     std::vector<std::string>& notices);

}  // namespace headrace
