#pragma once

#include <memory>

#include "database/system.h"
#include "location/location.h"

namespace headrace::postgres {

// Logs in to the database that a URL names, as a place that is written.
std::unique_ptr<database::System> OpenSystem(const Location& location, const SessionOptions& options);

}  // namespace headrace::postgres
