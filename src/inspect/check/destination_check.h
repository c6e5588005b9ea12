#pragma once

#include <functional>
#include <memory>

#include "api/connector.h"
#include "api/scratch_space.h"
#include "copy/options/options.h"
#include "inspect/check/check_report.h"

namespace headrace {

using ScratchOpener = std::function<std::unique_ptr<ScratchSpace>(const DestinationOptions&)>;
// Makes the source of one table in memory, from its name, its rows and the column of its primary key.
using RowsOpener = SourceOpener (*)(const std::string&, const BatchPtr&, const std::string&);

// Adds the steps that copy hard values into scratch tables in each mode and compare what is read back. The
// last drops the tables, also after a failure or a stop. `writer` opens the source whose server writes the
// place, and is empty if Headrace writes it. Returns whether no step failed.
bool CheckDestination(const ScratchOpener& open, const SourceOpener& writer, RowsOpener from_memory,
                      const Options& options, CheckReport& report);

}  // namespace headrace
