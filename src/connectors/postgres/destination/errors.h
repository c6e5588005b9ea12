#pragma once

#include "base/error.h"

namespace headrace::postgres {

// The `database::ErrorExplainer` of PostgreSQL.
Error ExplainForDestination(const Error& error);

// Whether the server refused a statement, as against a lost connection, a timeout or a stop.
bool IsRefusal(const Error& error);

}  // namespace headrace::postgres
