#pragma once

#include <memory>
#include <span>
#include <vector>

#include "database/commit/checked_rows.h"
#include "database/commit/table_change.h"

namespace headrace::database {

// A commit to a table that exists.
struct TableWrite {
  CheckedRows* rows;
  std::shared_ptr<const KnownTable> table;
  PlannedChange planned;
};

// Commits rows to tables where they are. An exclusive lock must not last while rows are written, and in MySQL
// DDL commits, so there are three steps:
//
// 1. Columns are added and widened, and lose NOT NULL or the primary key. The rows stay as they are. If step
// 2 fails,
//    the new columns are dropped again.
// 2. One transaction changes the rows of all the tables, and their states.
// 3. Columns are dropped, and a new key is built. Until then the states are marked as inherited, so after a
// kill the
//    next run does it all again.
//
// The tables share one connection, and parents come before their children. It throws if the rows were not
// committed, and an outcome is an error if its step 3 has failed.
std::vector<CommitOutcome> CommitInPlace(std::span<const TableWrite> writes);

}  // namespace headrace::database
