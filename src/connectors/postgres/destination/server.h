#pragma once

#include <map>
#include <string>

#include "api/connection.h"
#include "connectors/postgres/dialect/server.h"
#include "connectors/postgres/types.h"

namespace headrace::postgres {

inline constexpr const char* kPrimaryHint =
    "connect to the primary, as with ?target_session_attrs=read-write";

inline constexpr size_t kLongestName = 63;  // In bytes.

// What is asked once about the database that is written.
struct DestinationFacts : ServerFacts {
  int version = 0;  // The major version.
  bool is_standby = false;
  std::string database;
  std::string role;
  std::string default_schema;
  // The other schema in which the search path finds a table, by the table's name.
  std::map<std::string, std::string> schemas_on_path;
  TypeCatalog builtin_types;
};

DestinationFacts AskAboutDestination(Connection& connection);

}  // namespace headrace::postgres
