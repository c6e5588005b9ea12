#pragma once

#include <span>
#include <string>
#include <string_view>

#include "api/connection.h"
#include "connectors/postgres/dialect/session.h"
#include "sql/names.h"

// What the statements that define tables have in common.
namespace headrace::postgres {

// Adds one ALTER TABLE, unless there are no actions.
void AddAlter(Statements& statements, const TableName& table, std::span<const std::string> actions);

// Takes a lock in a `mode` that others would queue behind, and waits only a moment for it and for all later
// locks. On kTimeout the transaction is as it was.
void LockBriefly(Connection& transaction, const TableName& table, std::string_view mode);
// The statements of that, for a transaction that fails with them.
Statements BriefLock(const TableName& table, std::string_view mode);

// Gives the open transaction the memory and the workers to build an index quickly.
Statements ForIndexing();

// Statements that leave a table with no grants but its owner's.
Statements RevokeFromOthers(Connection& connection, const TableName& table);

// The statements that rename those of the table's indexes and constraints that were named after it while it
// was a staging table, to what the server would have called them.
Statements UsualNames(Connection& connection, const TableName& table);
// That name for one more index of the table. `label` is as in "pkey".
std::string UsualIndexName(Connection& connection, const TableName& table,
                           std::span<const std::string> columns, std::string_view label);

}  // namespace headrace::postgres
