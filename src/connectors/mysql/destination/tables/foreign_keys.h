#pragma once

#include <vector>

#include "connectors/mysql/destination/server.h"
#include "database/live_table.h"

namespace headrace::mysql {

// The foreign keys of which a table is the parent or the child. The catalog shows none of a table on which
// the login has no privilege.
std::vector<database::ForeignKey> ForeignKeysOf(Connection& connection, const TableName& table,
                                                const Server& server);

}  // namespace headrace::mysql
