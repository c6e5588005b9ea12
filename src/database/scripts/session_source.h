#pragma once

#include <string>
#include <vector>

#include "api/connector.h"
#include "database/scripts/session.h"

namespace headrace::database {

// A source of one query's rows, which are read in a user's own session and so see its
// settings and temporary tables. It holds no lock between statements. The session and the dialect outlive it.
// `names`, if there are any, take the place of the columns' own.
SourceOpener SourceInSession(ScriptSession& session, const Dialect& dialect,
                             std::vector<std::string> names = {});

}  // namespace headrace::database
