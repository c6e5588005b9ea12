#pragma once

#include <set>

#include "database/live_table.h"

namespace headrace::database {

// Throws kDestination if a trigger of the table writes another of these tables, whose rows would then differ
// from their source's. It goes by the trigger's own text, and does not follow the routines which that calls.
void RefuseTriggersThatWrite(const LiveTable& table, const std::set<TableName>& loaded);

}  // namespace headrace::database
