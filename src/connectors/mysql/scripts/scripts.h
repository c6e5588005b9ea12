#pragma once

#include <memory>

#include "database/scripts/engine.h"
#include "location/location.h"

namespace headrace::mysql {

// Runs users' scripts on the server that a URL names. `open_warehouse` opens the same database.
std::unique_ptr<ScriptEngine> NewScriptEngine(const Location& location,
                                              database::LazyWarehouse open_warehouse);

}  // namespace headrace::mysql
