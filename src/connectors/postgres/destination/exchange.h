#pragma once

#include "connectors/postgres/destination/live_table.h"
#include "database/definitions.h"

// The steps of `database::Definitions` by which another table takes the place of one without an obstacle.
namespace headrace::postgres {

// The shadow's indexes have names of staging tables until the exchange, since the table's own still have
// theirs.
void CompleteShadow(Connection& connection, const database::LiveTable& table,
                    const database::TableChange& change, const TableName& shadow);

void Exchange(Connection& transaction, const database::LiveTable& table, const TableName& shadow,
              const DestinationFacts& server, PostgresTypes& types);

// Makes a staging table an ordinary one with this name, within the open transaction.
void Publish(Connection& transaction, const TableName& staging, const TableName& table);

}  // namespace headrace::postgres
