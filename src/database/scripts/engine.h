#pragma once

#include <functional>
#include <memory>
#include <string>

#include "api/script_engine.h"
#include "database/scripts/session.h"

namespace headrace::database {

using LazyWarehouse = std::function<std::unique_ptr<Warehouse>()>;
using ScriptSessionFactory = std::function<std::unique_ptr<ScriptSession>(const SessionOptions&)>;

// The `ScriptEngine` of an operational database. Its sessions are `ScriptSession`s, and `namespace_query`
// gives the current database and schema of one. The warehouse is opened only if it is asked for, so scripts
// also run on a server that takes no loads.
std::unique_ptr<ScriptEngine> NewScriptEngine(LazyWarehouse open_warehouse, ScriptSessionFactory open,
                                              std::string namespace_query);

}  // namespace headrace::database
