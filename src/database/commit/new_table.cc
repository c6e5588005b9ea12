#include "database/commit/new_table.h"

#include <utility>

#include "base/try_to_clean_up.h"
#include "database/commit/commit_point.h"

namespace headrace::database {

CommitResult CommitNewTable(CheckedRows& rows) {
  rows.CheckKey();
  StagedRows& staged = rows.staged();
  const TableName& table = rows.table();
  CommitResult result{.rows_repeated = rows.outdated()};
  LedgerEntry entry{.state = rows.request().state};
  for (const ColumnSpec& column : staged.columns()) entry.own.columns[column.name] = column.type->sql();
  rows.Constrain(staged.table().name(), rows.request().constraints, entry.own, result.notices);
  PublishWithEntry(rows, rows.connection(), staged.table(), std::move(entry), [&] {
    rows.database().definitions().Publish(rows.connection(), staged.table().name(), table);
  });
  return result;
}

void PublishWithEntry(const CheckedRows& rows, PooledConnection& connection, StagingTable& staging,
                      LedgerEntry entry, const std::function<void()>& rename) {
  Database& database = rows.database();
  Ledger& ledger = database.ledger();
  const TableName& table = rows.table();
  ledger.Ensure(rows.connection(), table.schema);
  const std::optional<LiveTable> described = database.catalog().Describe(rows.connection(), staging.name());
  if (!described)
    throw Error(ErrorKind::kDestination, "the staging table was dropped during the run", "run again");

  CommitPoint point(database, connection, table);
  entry.receipt = point.receipt();
  entry.own.layout = LayoutOf(*described, rows);
  const bool is_transactional = database.definitions().is_transactional();
  if (!is_transactional) ledger.Write(connection, table, described->identity, entry, /*ahead=*/true);
  point.Commit(LockWait::kLockTimeout, [&] {
    rename();
    if (is_transactional) ledger.Write(connection, table, described->identity, entry);
  });
  staging.Release();
  if (!is_transactional) TryToCleanUp([&] { ledger.Remove(connection, table, described->identity); });
}

}  // namespace headrace::database
