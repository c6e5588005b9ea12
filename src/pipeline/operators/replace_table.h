#pragma once

#include <string>

#include "api/script_engine.h"
#include "copy/summary.h"

namespace headrace::pipeline {

// Does for an operational database what CREATE OR REPLACE TABLE does for a warehouse. It is a copy of the
// query's rows, as the session reads them, so the table keeps its indexes, grants and views. `table` is as
// SQL spells it.
TableSummary ReplaceTable(const ScriptEngine& engine, WarehouseConnection& session, const std::string& table,
                          const std::string& query, const SessionOptions& options);

}  // namespace headrace::pipeline
