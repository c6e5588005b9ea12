#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "api/warehouse.h"

namespace headrace::python {

// A value's type in the words of `custom_schema`, and its text as `FormatValue` gives it. No text is NULL.
using Parameter = std::pair<std::string, std::optional<std::string>>;

// Puts a literal in place of each question mark outside strings, quoted names and comments. Throws kUsage
// unless there is one parameter for each, and kValue for a text that is no value of its type.
std::string WithParameters(const std::string& sql, const std::vector<Parameter>& parameters,
                           const Warehouse& warehouse);

}  // namespace headrace::python
