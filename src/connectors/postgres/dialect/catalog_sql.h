#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "api/connection.h"
#include "api/sql_text.h"

// What the queries on the catalog have in common.
namespace headrace::postgres {

// The relations that the session has locked. It ends in a condition that others may follow.
inline constexpr const char* kOwnLocks =
    "SELECT relation FROM pg_catalog.pg_locks WHERE locktype = 'relation' AND pid = "
    "pg_catalog.pg_backend_pid()";

// An array of the tables' OIDs. The statement fails if one of them does not exist.
std::string OidArray(const SqlText& dialect, std::span<const TableName> tables);

// Defines `tree (position, oid, root)`: each table of an OidArray, and all that inherit from it or partition
// it.
std::string WithTree(const std::string& oids);

// Whether a boolean's text is true. psqlODBC gives a number.
inline bool IsTrue(const std::optional<std::string>& value) {
  return value == "t" || value == "1" || value == "-1";
}

// SQL for the number of the advisory lock that stands for a name.
std::string AdvisoryKey(const std::string& name);

std::string ForeignTableNotice(const TableName& table);

}  // namespace headrace::postgres
