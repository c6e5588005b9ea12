#pragma once

#include <string_view>

#include "copy/options/options.h"
#include "options/option_table.h"

namespace headrace {

// The traits that options of `copy` can have, besides `kRepeats`.
inline constexpr unsigned kPerTable = 2;    // May be set for one table in the --config file.
inline constexpr unsigned kComparing = 4;   // `verify` takes it too.
inline constexpr unsigned kConnecting = 8;  // `verify`, `sql` and `tables` take it too.

// The options of `copy`, or those of them that another command takes. `sql` also has `write`.
const OptionTable<Options>& OptionTableOf(Command command);

// Whether an option keeps values from the destination, so that a further setting adds to it.
inline bool GuardsColumns(std::string_view option) {
  return option == "exclude_column" || option == "hash_column";
}

// Groups that `OptionTableOf` takes in.
using OptionGroup = OptionTable<Options>::Group;
OptionGroup WrittenFileOptions();
OptionGroup ReadFileOptions();

}  // namespace headrace
