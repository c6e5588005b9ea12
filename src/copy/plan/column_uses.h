#pragma once

#include "api/dialect.h"
#include "copy/options/options.h"

namespace headrace {

// Tells a source of files what will become of each column, since text files have no types of their own. Other
// sources are not told. `kept` is the table whose columns stay, or null. Called before the snapshot.
void AnnounceColumnUses(const Selection& selection, const Options& options, const SchemaPtr& kept,
                        const Dialect& dialect);

}  // namespace headrace
