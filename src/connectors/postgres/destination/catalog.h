#pragma once

#include <memory>

#include "connectors/postgres/destination/server.h"
#include "connectors/postgres/destination/types/column_types.h"
#include "database/catalog.h"

namespace headrace::postgres {

// Both arguments outlive the catalog.
std::unique_ptr<database::Catalog> NewCatalog(const DestinationFacts& server, PostgresTypes& types);

bool HasSchema(Connection& connection, const std::string& schema);

}  // namespace headrace::postgres
