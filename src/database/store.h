#pragma once

#include <memory>

#include "api/table_store.h"
#include "database/database.h"

namespace headrace::database {

// The `TableStore` of an operational database, which outlives it.
std::unique_ptr<TableStore> NewStore(Database& database, const SessionOptions& options);

}  // namespace headrace::database
