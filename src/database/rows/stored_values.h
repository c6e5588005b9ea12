#pragma once

#include "database/rows/row_statements.h"

namespace headrace::database {

// Throws kValue unless the table now has each staged row as it was staged. Only a table with triggers, or
// with columns that it computes, could have another; no other is asked. `inserted_all` is whether each staged
// row was simply inserted, and the server counted them all.
void RequireStoredValues(const RowStatements& statements, const LiveTable& table, const StagedRows& staged,
                         const CommitRequest& request, bool inserted_all);

}  // namespace headrace::database
