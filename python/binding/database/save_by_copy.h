#pragma once

#include <functional>
#include <string>
#include <vector>

#include "api/connector.h"
#include "binding/save.h"
#include "options/option_table.h"

namespace headrace::python {

// Rows as a copy reads them.
struct CopiedRows {
  SourceOpener open;
  OptionValues options;     // Those that say what to read.
  Constraints constraints;  // For a table that is made, in the names that the rows get.
};

// Gives the rows, with these names for their columns.
using RowsNamer = std::function<CopiedRows(const std::vector<std::string>& names)>;

// Does what `SaveAsTable` does, but by a copy, which is how rows get into an operational database. `names`
// are the rows' own. Returns the table if it was made or overwritten.
std::optional<TableName> SaveByCopy(const std::shared_ptr<Warehouse>& warehouse, const SaveRequest& request,
                                    std::vector<std::string> names, const RowsNamer& rows,
                                    const SessionOptions& options);

}  // namespace headrace::python
