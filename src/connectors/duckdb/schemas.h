#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "api/connection.h"

// From DuckDB 2.0 on, a schema may lie in another. Its catalog functions give the table `a.b.t` the same
// `schema_name` as `b.t`, so Headrace calls the first one's schema `a.b`.
namespace headrace::duckdb {

// The names that lead to each nested schema of a database, outermost first, by the schema's oid. Throws
// kSource if, joined by dots, they are also the name of another schema.
std::map<std::string, std::vector<std::string>> NestedSchemas(Connection& connection,
                                                              const std::string& catalog);

// Throws kDestination if `schema` is Headrace's name for a nested one. A load would make a namesake of that.
void RequireTopSchema(Connection& connection, const std::string& catalog, const std::string& schema);

// The condition that a row of a catalog function, such as duckdb_tables(), is in no nested schema.
std::string InTopSchema(const Connection& connection);

}  // namespace headrace::duckdb
