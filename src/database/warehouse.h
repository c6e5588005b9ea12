#pragma once

#include <memory>
#include <span>

#include "database/system.h"

namespace headrace::database {

// The `Warehouse` of an operational database. Its connections are those of the system's pool, and its store
// commits only the rows of its own loaders.
std::unique_ptr<Warehouse> NewWarehouse(std::unique_ptr<System> system, const SessionOptions& options);

// Removes what the ledger of such a warehouse records of tables that were dropped.
void ForgetTables(Warehouse& warehouse, std::span<const TableName> tables);

}  // namespace headrace::database
