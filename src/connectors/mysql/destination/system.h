#pragma once

#include <memory>

#include "database/system.h"
#include "location/location.h"

namespace headrace::mysql {

// Logs in to MySQL or MariaDB as a destination. Throws kUsage unless the location names a database, and
// kDestination for a server that can only be read.
std::unique_ptr<database::System> OpenSystem(const Location& location, const SessionOptions& options);

}  // namespace headrace::mysql
