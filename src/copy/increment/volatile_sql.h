#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sql/tokenizer.h"

// What may differ from run to run though no row has changed, as far as the words of some SQL show.
namespace headrace {

// Whether the tokens, which are in lower case, call now(), random() or the like.
bool IsVolatile(std::span<const std::string> tokens);

// The last token, which is the alias if there is one, of each volatile item in any select list of the SQL.
std::vector<std::string> VolatileAliases(std::string_view sql, const SqlSyntax& syntax);

// Whether a query or a condition looks at more than the row itself: at other rows, a function or the clock.
bool DependsOnMoreThanTheRow(std::string_view sql, const SqlSyntax& syntax);

}  // namespace headrace
