#pragma once

#include "copy/plan/column_plan.h"

namespace headrace {

// Gives the columns of `plan`, which are those of `relation`, the types and names of --custom-schema. Columns
// that are renamed are added to `notices`. Throws kUsage for a column or a conversion that does not exist.
void NameTypes(const Relation& relation, const Options& options, const SqlText& dialect,
               std::vector<ColumnPlan>& plan, std::vector<std::string>& notices);

}  // namespace headrace
