#pragma once

#include "api/connection.h"
#include "connectors/mysql/client/settings.h"
#include "connectors/mysql/protocol/wire_connection.h"
#include "location/location.h"

namespace headrace::mysql {

std::unique_ptr<WireConnection> OpenConnection(const Settings& settings, const SessionOptions& options);

// Connections that Headrace opens itself. Throws kUsage for a wrong location.
ConnectionFactory ConnectionsTo(const Location& location);

}  // namespace headrace::mysql
