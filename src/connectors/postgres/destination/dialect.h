#pragma once

#include <memory>

#include "connectors/postgres/destination/server.h"
#include "connectors/postgres/destination/types/column_types.h"
#include "database/dialect.h"

namespace headrace::postgres {

// Both arguments outlive the dialect.
std::unique_ptr<database::DatabaseDialect> NewDestinationDialect(const DestinationFacts& server,
                                                                 PostgresTypes& types);

}  // namespace headrace::postgres
