#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/mysql/destination/tables/rights.h"
#include "connectors/mysql/destination/types/server_types.h"
#include "database/live_table.h"

namespace headrace::mysql {

// The invisible primary key of a table that has none of its own, on a server that demands one. It is left out
// of a table's description.
inline constexpr std::string_view kSurrogateKey = "_headrace_row";
// How the names of a staging table's indexes start, which the table loses before it is published.
inline constexpr std::string_view kLookupPrefix = "_headrace_lookup_";

// The `LiveTable::native` of this system.
struct NativeTable {
  std::string comment;
  std::optional<int64_t> created;  // In seconds since 1970, if that is the table's identity.
  bool has_surrogate_key = false;
  std::vector<std::string> lookups;  // The indexes of `kLookupPrefix`.
  std::vector<std::string> indexed;  // The first column of each other index.
  std::string definition;            // A text that changes with the columns, indexes and constraints.
};

inline const NativeTable& NativeOf(const database::LiveTable& table) {
  return std::any_cast<const NativeTable&>(table.native);
}

std::optional<database::LiveTable> DescribeTable(Connection& connection, const TableName& table,
                                                 const Server& server, ServerTypes& types, Rights& rights);

}  // namespace headrace::mysql
