#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "api/script_engine.h"
#include "connectors/postgres/client/client.h"

// Runs one statement in the extended protocol, on a connection of the linked libpq. The server then refuses a
// text that holds several, and the rows are taken one at a time, so memory does not grow with them.
namespace headrace::postgres {

// The columns of a statement's result. It is not run.
std::vector<ResultColumn> DescribeStatement(Client& client, const std::string& statement);

// Streams binary rows. Each column must be as `SelectExpression` of its read would give it.
void ReadBinaryRows(Client& client, const std::string& statement, std::span<const ColumnRead> columns,
                    BatchLimits limits, const BatchSink& sink);

// Gives the sink the result, if there is one, from the server's text. Values whose text depends on the
// session's settings stay text. Returns the count of a statement that has one and no result.
std::optional<int64_t> ShowTextRows(Client& client, const std::string& statement, ScriptSink& sink);

}  // namespace headrace::postgres
