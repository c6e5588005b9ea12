#pragma once

#include <string>

#include "api/commit.h"
#include "connectors/postgres/destination/server.h"
#include "sql/names.h"

namespace headrace::postgres {

// Implements `database::Definitions::Constrain`. A staging table's constraints get their `UsualNames` when it
// is published.
std::string Constrain(Connection& connection, const TableName& table, bool is_published,
                      const Constraints& constraints, const DestinationFacts& server);

}  // namespace headrace::postgres
