#pragma once

#include <memory>

#include "database/system.h"

namespace headrace::database {

// The `Warehouse` of an operational database. Its connections are those of the system's pool, and its store
// commits only the rows of its own loaders.
std::unique_ptr<Warehouse> NewWarehouse(std::unique_ptr<System> system, const SessionOptions& options);

}  // namespace headrace::database
