#pragma once

#include <string>

#include "api/connection.h"
#include "connectors/postgres/types.h"

namespace headrace::postgres {

inline constexpr const char* kMoneyScale = "SELECT pg_catalog.scale(0::pg_catalog.money::numeric)";

// A query for the types whose OIDs the query `seed` selects, and for those that they are made of.
std::string TypesQuery(const std::string& seed);

// Reads the results of `TypesQuery` and `kMoneyScale`.
TypeCatalog ParseTypes(const TextRows& types, const TextRows& money_scale);

}  // namespace headrace::postgres
