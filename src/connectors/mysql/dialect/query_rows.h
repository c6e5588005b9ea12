#pragma once

#include <span>
#include <string>
#include <vector>

#include "api/relation.h"
#include "connectors/mysql/dialect/session.h"

// Reading the rows of a query exactly, in a session whose settings are the user's.
namespace headrace::mysql {

// See `SqlText::Derived`.
std::string DerivedTable(const ServerFacts& server, const std::string& query,
                         std::span<const std::string> names);

// Makes the expressions of TIMESTAMP columns give UTC. Unless they `are_stored`, a query or a view has passed
// their values through the session's zone.
void ReadTimestampsInUtc(const ServerFacts& server, bool are_stored, std::vector<Column>& columns);

}  // namespace headrace::mysql
