#include "warehouse/checked_commit.h"

#include <arrow/type.h>
#include <fmt/format.h>

#include <utility>

#include "base/error.h"
#include "warehouse/checks.h"
#include "warehouse/merge.h"

namespace headrace {

CheckedCommit::CheckedCommit(WarehouseConnection& connection, const WarehouseDialect& dialect,
                             const TableName& table, const WarehouseRows& staged,
                             const CommitRequest& request, const TemporaryStore& store)
    : connection_(connection),
      dialect_(dialect),
      table_(table),
      staged_(staged),
      request_(request),
      columns_(dialect.FindColumns(connection, table)),
      rows_(staged) {
  if (table_exists() && request.As<op::Create>() != nullptr) throw AlreadyExists(table);
  if (!request.key.empty()) CheckKey(store);
  if (const auto* partitions = request.As<op::ReplacePartitions>())
    scope_ = CheckPartitions(connection, dialect, rows_, request.partition_columns, *partitions);
  if (changes_table()) Statements().CheckValues();
  if (const auto* sync = request.As<op::Sync>(); sync != nullptr && table_exists()) PrepareSync(*sync, store);
  if (!changes_table()) return;

  if (const auto* append = request.As<op::Append>(); append != nullptr && append->overlap)
    ApproveOverlap(*append->overlap);
  if (const auto* upsert = request.As<op::Upsert>()) {
    CheckDeletions(*upsert);
    if (!upsert->insert_only.empty()) CheckReplacedKeys(store);
    JoinWithTable(*upsert, store);
  }
}

std::vector<TableStatements> CheckedCommit::SlicedStatements() const {
  const TableStatements whole(connection_, dialect_, table_, columns_.value_or(std::vector<Column>{}), rows_,
                              request_.scope);
  return whole.Sliced([&] { return RowCount(connection_, staged_.from); }, request_.key,
                      rows_.schema->field_names());
}

std::string CheckedCommit::Gathered(const std::vector<TableStatements>& parts, const TemporaryStore& store,
                                    const std::function<std::string(const TableStatements&)>& query) const {
  if (parts.size() == 1) return query(parts[0]);
  SliceResults results(connection_, store);
  for (const TableStatements& part : parts) results.Add(query(part));
  return results.From();
}

// A respelled key need not have the hash of the one that it replaces.
void CheckedCommit::JoinWithTable(const op::Upsert& upsert, const TemporaryStore& store) {
  const auto joined = [&](const TableStatements& part) { return JoinedWithTable(part, request_, upsert); };
  if (joined(Statements()).empty()) return;
  const std::vector<TableStatements> parts =
      upsert.respelled ? std::vector{Statements()} : SlicedStatements();
  reads_table_ = parts.size() == 1;
  ReadFrom(Gathered(parts, store, joined));
}

void CheckedCommit::ReadFrom(std::string from) {
  rows_.from = std::move(from);
  rows_.adoptable.reset();
}

int64_t CheckedCommit::CountOutdated() const {
  if (sync_ || !request_.version || rows_.from == staged_.from) return 0;
  return RowCount(connection_, staged_.from) - RowCount(connection_, rows_.from);
}

TableStatements CheckedCommit::Statements() const {
  return {connection_, dialect_, table_, columns_.value(), rows_, request_.scope};
}

bool CheckedCommit::Redefines() const {
  const auto* sync = request_.As<op::Sync>();
  return sync != nullptr && sync->redefines;
}

void CheckedCommit::CheckDeletions(const op::Upsert& upsert) const {
  if (!request_.max_deletes || !upsert.source_keys) return;
  const TableStatements statements = Statements();
  const int64_t gone = statements.CountKeysNotIn(upsert.source_keys->text, request_.key);
  if (gone > 0) request_.max_deletes->Check(gone, RowCount(connection_, statements.Current() + " AS old"));
}

void CheckedCommit::PrepareSync(const op::Sync& sync, const TemporaryStore& store) {
  const TableStatements statements(connection_, dialect_, table_, columns_.value(), rows_,
                                   PairedScope(request_, sync));
  CommitRequest request = request_;
  if (ignores_key_) request.key.clear();
  SyncChanges changes = ChangesOfSync(statements, request, sync, store);
  changes.counts.rows_repeated += CountOutdated();
  if (changes.rows != rows_.from) ReadFrom(changes.rows);
  sync_ = std::move(changes);
}

void CheckedCommit::CheckKey(const TemporaryStore& store) {
  std::optional<Error> error = FindBadKey(connection_, dialect_, rows_, request_.key);
  if (error && request_.version) {
    const RowVersion& version = *request_.version;
    ReadFrom(Gathered(SlicedStatements(), store, [&](const TableStatements& part) {
      return NewestOfEachKey(dialect_, part.rows(), dialect_.QuoteAll(request_.key), version);
    }));
    error = FindBadKey(connection_, dialect_, rows_, request_.key);
    if (error) error = WithVersionHint(*error);
  }
  const auto* sync = request_.As<op::Sync>();
  ignores_key_ = error && sync != nullptr && sync->complete && sync->key_is_optional;
  if (error && !ignores_key_) throw Error(*error);
  if (ignores_key_) rows_ = staged_;  // Without a key, no row is a version of another.
}

// Of two rows with one key, only one could keep its values.
void CheckedCommit::CheckReplacedKeys(const TemporaryStore& store) const {
  const auto rows_of = [&](const TableStatements& part) {
    return fmt::format("(SELECT old.* FROM {} AS old JOIN {} AS staged ON {})", part.Current(),
                       part.rows().from, part.SameKey(request_.key));
  };
  const WarehouseRows replaced{.from = Gathered(SlicedStatements(), store, rows_of)};
  if (const std::optional<Error> error = FindBadKey(connection_, dialect_, replaced, request_.key)) {
    throw error->At("in the rows that " + table_.Display() + " already has")
        .WithHint("delete all but one of those rows, since a merge keeps some of their values");
  }
}

void CheckedCommit::ApproveOverlap(const Overlap& overlap) const {
  if (!overlap.approve) return;
  const TableStatements statements = Statements();
  const int64_t staged = RowCount(connection_, rows_.from);
  overlap.approve([&](const Overlap& tried) { return staged - statements.CountBeyond(tried); });
}

}  // namespace headrace
