#pragma once

#include <set>
#include <string>
#include <vector>

#include "database/database.h"

namespace headrace::database {

// The changes to a table's definition that a request needs. Only what loads have made is ever changed.
struct PlannedChange {
  TableChange change;
  // Whether a column takes a type that does not hold its old values, so that the table must be made anew.
  bool loses_values = false;
};

// What is known of the staged rows. Before they are read, nothing is.
struct StagedFacts {
  std::set<std::string> columns_with_nulls;
  bool breaks_key = false;  // The table's primary key is NULL or repeated in them.
};

// Plans the change for rows of this schema. Throws, and names the cause, if the table cannot take them or the
// change would lose something of the user's.
PlannedChange PlanChange(const KnownTable& table, const arrow::Schema& schema, const CommitRequest& request,
                         const StagedFacts& staged, const Database& database);

// The error for a column that something of the user's needs.
Error CannotDrop(const std::string& column, const std::string& dependent);

// What loads have made of the table once the change is made.
OwnDefinition AfterChange(OwnDefinition own, const TableChange& change);

// The summary's lines about the change.
std::vector<std::string> NoticesOf(const LiveTable& table, const TableChange& change);

}  // namespace headrace::database
