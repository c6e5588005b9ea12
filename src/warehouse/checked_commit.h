#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "warehouse/sync.h"
#include "warehouse/table_statements.h"

namespace headrace {

// The part of a commit that is the same in every `TableStore`: it checks the request against the rows and the
// table, and works out which rows to write. It changes nothing but temporary tables. Its arguments
// outlive it.
class CheckedCommit {
 public:
  // Throws for a table that must not exist, a bad key, a row outside the scope, a value that its column would
  // change, an overlap that is not approved, and more deletions than the request allows.
  CheckedCommit(WarehouseConnection& connection, const WarehouseDialect& dialect, const TableName& table,
                const WarehouseRows& staged, const CommitRequest& request, const TemporaryStore& store);

  const TableName& table() const { return table_; }
  const CommitRequest& request() const { return request_; }
  bool table_exists() const { return columns_.has_value(); }
  // The columns of a table that exists.
  const std::vector<Column>& columns() const { return columns_.value(); }
  // Whether the table exists, and some of its rows may stay.
  bool changes_table() const { return table_exists() && request_.keeps_rows() && !Redefines(); }
  // The scope of `op::ReplacePartitions`, safe to embed in SQL. May be empty.
  const std::string& scope() const { return scope_; }

  // The rows to write: the newest of each key, with the table's values where the request keeps those.
  const WarehouseRows& rows() const { return rows_; }
  // Whether `rows` are joined with the table, so that deleting from it would change them.
  bool reads_table() const { return reads_table_; }
  // Makes `rows` read from `from`, which holds a copy of them.
  void ReadFrom(std::string from);
  // The staged rows that a newer version has left out of `rows`.
  int64_t CountOutdated() const;

  // For a sync of a table that exists, what is to be done. Its rows are also in `rows`.
  const std::optional<SyncChanges>& sync() const { return sync_; }

  // The statements for `rows` and a table that exists.
  TableStatements Statements() const;

 private:
  bool Redefines() const;
  void CheckKey(const TemporaryStore& store);
  void CheckDeletions(const op::Upsert& upsert) const;
  void PrepareSync(const op::Sync& sync, const TemporaryStore& store);
  void CheckReplacedKeys(const TemporaryStore& store) const;
  void JoinWithTable(const op::Upsert& upsert, const TemporaryStore& store);
  // The slices in which to group the rows by the key, or to join them with the table's.
  std::vector<TableStatements> SlicedStatements() const;
  // The rows of a query on each of `parts`, to follow FROM. Those of several parts are stored.
  std::string Gathered(const std::vector<TableStatements>& parts, const TemporaryStore& store,
                       const std::function<std::string(const TableStatements&)>& query) const;
  void ApproveOverlap(const Overlap& overlap) const;

  WarehouseConnection& connection_;
  const WarehouseDialect& dialect_;
  const TableName& table_;
  const WarehouseRows& staged_;
  const CommitRequest& request_;
  std::optional<std::vector<Column>> columns_;
  WarehouseRows rows_;
  std::string scope_;
  bool reads_table_ = false;
  bool ignores_key_ = false;
  std::optional<SyncChanges> sync_;
};

}  // namespace headrace
