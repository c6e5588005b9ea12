#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "api/table_store.h"
#include "database/staging.h"

namespace headrace::database {

// Staged rows that have passed the checks of their request. The database and the connection outlive them.
class CheckedRows {
 public:
  CheckedRows(Database& database, PooledConnection& connection, const RowsToCommit& commit);

  Database& database() const { return database_; }
  PooledConnection& connection() const { return connection_; }
  const TableName& table() const { return table_; }  // Canonical.
  // The request. It has no key if a sync has found that its optional one is of no use.
  const CommitRequest& request() const { return request_; }
  // The rows: of each key, only the newest.
  StagedRows& staged() const { return *staged_; }
  // The number of staged rows that a newer version has left out.
  int64_t outdated() const { return outdated_; }

  // Throws kValue if the request's key is NULL or repeated, and no version or option settles that.
  void CheckKey();
  // Whether these columns, all staged, are NULL or repeated in the rows.
  bool Breaks(const std::vector<std::string>& key) const;

  // Gives a table that has these rows the request's constraints, as far as the rows allow, and records them
  // in `own`. A key that cannot be primary gets an index, and a notice.
  void Constrain(const TableName& table, Constraints constraints, OwnDefinition& own,
                 std::vector<std::string>& notices) const;

 private:
  void KeepNewest(const RowVersion& version);

  Database& database_;
  PooledConnection& connection_;
  TableName table_;
  CommitRequest request_;
  std::shared_ptr<StagedRows> staged_;
  int64_t outdated_ = 0;
};

// Whether later runs add rows from the request's state on, and so would add some twice if it were lost.
bool ContinuesAppend(const CommitRequest& request);

// The `OwnDefinition::layout` of a table that has got these rows.
std::map<std::string, std::string> LayoutOf(const LiveTable& table, const CheckedRows& rows);

}  // namespace headrace::database
