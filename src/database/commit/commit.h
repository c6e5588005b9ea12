#pragma once

#include <span>
#include <vector>

#include "api/table_store.h"
#include "database/database.h"

namespace headrace::database {

// Commits to one table, by whichever way suits it.
CommitResult CommitTable(Database& database, const SessionOptions& options, const RowsToCommit& commit);

// Commits to tables that foreign keys may link. Those that are linked go in one transaction, so that rows may
// move from an old parent to a new one. If that fails, each is tried alone, so that only those at fault fail.
std::vector<CommitOutcome> CommitLinkedTables(Database& database, const SessionOptions& options,
                                              std::span<const RowsToCommit> commits);

}  // namespace headrace::database
