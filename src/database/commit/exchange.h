#pragma once

#include <optional>

#include "database/commit/in_place.h"

namespace headrace::database {

// Commits by putting another table in the place of one that exists, in the steps that `Definitions` lists.
// That is done where it is much quicker than changing rows, or where readers would otherwise wait for a
// rewrite:
//
// - A replacement adopts its staging table.
// - A column that changes its type is changed in a copy of the table, to which the rows are then applied.
//
// A reader whose snapshot is older than the new table's rows would not see them, so the exchange waits for
// such readers to end. Returns nothing if the commit is better made in place, which leaves the table as it
// was.
std::optional<CommitResult> CommitByExchange(const TableWrite& write);

}  // namespace headrace::database
