#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sql/tokenizer.h"

namespace headrace::postgres {

// The statements of a script. A routine's BEGIN ATOMIC ... END stays in one piece.
std::vector<std::string> SplitStatements(std::string_view script, const SqlSyntax& syntax);

}  // namespace headrace::postgres
