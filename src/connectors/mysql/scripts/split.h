#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sql/tokenizer.h"

namespace headrace::mysql {

// The statements of a script. The body of a routine, a trigger or an event stays in one piece, and so does a
// compound statement of MariaDB's. A DELIMITER line has the meaning that it has in the mysql client. Throws
// kUsage for a quote or a block that is left open.
std::vector<std::string> SplitStatements(std::string_view script, const SqlSyntax& syntax);

// Whether a statement has a comment that the server runs, such as /*!80000 ... */.
bool HasExecutableComment(std::string_view statement, const SqlSyntax& syntax);

}  // namespace headrace::mysql
