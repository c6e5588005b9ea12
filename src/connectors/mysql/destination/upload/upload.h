#pragma once

#include <memory>
#include <span>

#include "connectors/mysql/destination/server.h"
#include "connectors/mysql/protocol/wire_connection.h"
#include "database/session.h"

namespace headrace::mysql {

// Streams rows through LOAD DATA LOCAL, or through INSERT where the server or a proxy refuses that. Both only
// warn of some values that they change, so a warning is an error. The connection outlives the upload.
std::unique_ptr<database::Upload> NewUpload(WireConnection& connection, const Server& server,
                                            const TableName& table,
                                            std::span<const database::ColumnSpec> columns);

}  // namespace headrace::mysql
