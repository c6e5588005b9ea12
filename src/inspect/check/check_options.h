#pragma once

#include <optional>
#include <span>
#include <string>

#include "copy/options/options.h"
#include "options/option_table.h"

namespace headrace {

enum class CheckedRole { kSource, kDestination };

struct CheckOptions {
  // Nothing for every role that the location can take, or for an operational database as a source.
  std::optional<CheckedRole> role;
  std::string source;  // The location whose server writes a stage.
  Options copy;        // The options that a copy takes too, `table` among them.
};

// The check's own options, and then those that it shares with a copy.
std::span<const OptionSpec> CheckOptionSpecs();

// Throws kUsage for an unknown name or a wrong value.
CheckOptions ParseCheckOptions(OptionValues values);

// The options with which to read a CSV file that was written with these. Those for reading come first.
Options ReadingAsWritten(const Options& options);

}  // namespace headrace
