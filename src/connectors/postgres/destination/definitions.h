#pragma once

#include <memory>

#include "connectors/postgres/destination/server.h"
#include "connectors/postgres/destination/types/column_types.h"
#include "database/definitions.h"
#include "database/dialect.h"

namespace headrace::postgres {

// All arguments outlive the result.
std::unique_ptr<database::Definitions> NewDefinitions(const DestinationFacts& server, PostgresTypes& types,
                                                      const database::DatabaseDialect& dialect);

}  // namespace headrace::postgres
