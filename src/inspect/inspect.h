#pragma once

#include <string>
#include <vector>

#include "api/connector.h"
#include "copy/options/options.h"
#include "copy/summary.h"
#include "warehouse/script.h"

// Looking into a database: its tables, their columns, and the results of statements.
namespace headrace {

std::vector<TableInfo> ListTables(const SourceOpener& open, const Options& options);
std::vector<PlannedColumn> ListColumns(const SourceOpener& open, const std::string& table,
                                       const Options& options);

// Runs a script up to its first failure, where the connector runs scripts. On any other source it runs
// queries, read-only, and so it does on an operational database without `Options::write`.
void RunSql(const Location& database, const std::string& script, const Options& options,
            const Connectors& connectors, ScriptSink& sink);

}  // namespace headrace
