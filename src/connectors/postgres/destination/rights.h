#pragma once

#include <string>

#include "connectors/postgres/destination/server.h"
#include "database/catalog.h"

// The methods of `database::Catalog` that are about the role's privileges.
namespace headrace::postgres {

void RequireCreate(Connection& connection, const std::string& schema, const DestinationFacts& server);

void RequireRows(Connection& connection, const database::LiveTable& table, const database::RowRights& rights,
                 const DestinationFacts& server);

// A ledger that is beside the tables and usable comes first, then Headrace's own. If neither is, it is made
// in Headrace's schema where the role may do that.
database::LedgerPlace FindLedger(Connection& connection, const std::string& schema, bool writes,
                                 const DestinationFacts& server);

}  // namespace headrace::postgres
