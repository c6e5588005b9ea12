#pragma once

#include <optional>
#include <string>
#include <vector>

#include "database/rows/row_groups.h"
#include "warehouse/table_statements.h"

namespace headrace::database {

// Whether no trigger fires for a request. A replacement is no change to single rows, so none does, unless one
// may have to fill in a column.
bool SuspendsTriggers(const LiveTable& table, const arrow::Schema& staged, const CommitRequest& request,
                      const Definitions& definitions);

// Applies a request to the rows of a table where they are, so that whatever hangs on the table stays, and
// readers never wait.
//
// It is made before the transaction, and its four steps run within it. Among tables that foreign keys link,
// each step is taken for all before the next: the removals with children first, the second with
// parents first. They may be taken again after a rollback. The arguments outlive it.
class RowWriter {
 public:
  struct Inputs {
    Database& database;
    PooledConnection& connection;
    const LiveTable& table;  // As it is after `Definitions::Alter`.
    StagedRows& staged;
    const CommitRequest& request;
    std::vector<std::string> added;  // See `RowPlan`.
    std::vector<std::string> dropped;
    // The tables of the transaction that get all their source's rows, so that a cascade leaves no trace in
    // them.
    std::vector<TableName> mirrors;
  };

  explicit RowWriter(Inputs in);

  // 1. Removes the rows that are gone and that nothing refers to, which frees their unique values.
  void RemoveUnreferenced();
  // 2. Updates and inserts.
  void Write();
  // 3. Removes the other rows that are gone.
  void RemoveRest();
  // 4. Checks the outcome. Throws kValue for more deletions than the request allows, and for values that
  // triggers have changed.
  CommitResult Finish();

  // Rows that trade the values of a unique index cannot be updated one by one. After an update has failed for
  // a repeated key, this readies the next try to delete and insert them. False if that cannot help.
  bool RetryByReinserting();

 private:
  bool HasRepeatedKeys() const;
  void UseGroups(RowGroups::Choice choice);
  // The rows that are gone, if any can be.
  std::optional<RowFilter> Gone() const;
  std::optional<RowFilter> WithKeyIn(const std::optional<StageReference>& keys) const;
  void FollowSpellings();
  void Append();
  void WriteByKey();
  // A foreign key between the staged columns of the table itself, or null.
  const ForeignKey* KeyToItself() const;
  int64_t InsertNew() const;
  // An ORDER BY for the rows to insert. May be empty.
  std::string ParentsFirst() const;
  void RequireRemoved(const RowFilter& gone) const;
  int64_t Respell(const std::string& keys) const;
  void RefuseKeysOutside() const;
  TableStatements AppendStatements() const;

  Inputs in_;
  const DatabaseDialect& dialect_;
  const RowPlan plan_;
  const RowStatements statements_;
  const GuardedRemoval removal_;
  const Pairing by_key_;
  const bool without_triggers_;
  std::optional<RowGroups> groups_;
  bool reinserts_ = false;
  bool is_updating_ = false;
  int64_t rows_before_ = 0;
  RowCounts counts_;
};

}  // namespace headrace::database
