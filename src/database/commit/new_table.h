#pragma once

#include <functional>

#include "database/commit/checked_rows.h"

namespace headrace::database {

// Publishes the staging table under the name of a table that does not exist, with its constraints.
CommitResult CommitNewTable(CheckedRows& rows);

// Runs the DDL that gives a staging table the table's name, and stores its entry in the same step.
// `connection` may have a transaction open.
void PublishWithEntry(const CheckedRows& rows, PooledConnection& connection, StagingTable& staging,
                      LedgerEntry entry, const std::function<void()>& rename);

}  // namespace headrace::database
