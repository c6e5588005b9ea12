#pragma once

#include <string>
#include <vector>

#include "database/rows/guarded_removal.h"
#include "database/rows/row_statements.h"

namespace headrace::database {

// Changes rows that no statement can tell apart, or that cannot be updated where they are. They are taken in
// groups that share a hash, which is that of the key or, without one, of all compared values.
//
// 1. `Find` lists the groups that change.
// 2. The table's rows in those groups are copied to a work table, and numbered within each. So are the staged
//    rows. Hash and number are now a key, by which the usual statements change the copies.
// 3. The groups are deleted from the table, and their copies and any new rows are inserted.
//
// A group that is all gone or only gains rows needs no copies.
class RowGroups {
 public:
  enum class Choice {
    kUnequal,   // Without a key: the groups that have more rows on one side, or values for new columns.
    kRepeated,  // The staged keys that the table has several rows of.
    kChanged,   // Those, and the keys whose rows differ. For rows that trade the values of a unique index.
  };

  // Makes the work tables in `schema`, so no transaction may be open. The arguments outlive it.
  RowGroups(Database& database, const SessionOptions& options, const RowStatements& statements,
            const LiveTable& table, const StagedRows& staged, const std::string& schema, Choice choice);

  // The rest is called within the transaction.
  void Find() const;
  // The current rows of the groups that are gone.
  RowFilter Gone() const;
  void Rewrite(const GuardedRemoval& removal, RowCounts& counts) const;
  // A condition that `old` is in no group that was found.
  std::string IsOutside() const;

 private:
  std::string Hash(const std::string& alias) const;
  // A condition for the table's rows that can be matched with staged ones.
  std::string IsMatchable() const;
  std::string Preference() const;
  void CopyGroups() const;

  const Definitions& definitions_;
  const RowStatements& statements_;
  const DatabaseDialect& dialect_;
  const RowPlan& plan_;
  const StagedRows& staged_;
  const std::string table_;
  const Choice choice_;
  std::vector<ColumnSpec> identity_;
  std::vector<ColumnSpec> stored_;  // The table's columns that take values.
  StagingTable groups_;
  StagingTable old_copies_;
  StagingTable staged_copies_;
};

}  // namespace headrace::database
