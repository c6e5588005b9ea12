#include "database/commit/in_place.h"

#include <fmt/format.h>

#include <algorithm>
#include <list>
#include <optional>
#include <ranges>
#include <utility>

#include "base/try_to_clean_up.h"
#include "database/commit/commit_point.h"
#include "database/rows/row_writer.h"

namespace headrace::database {
namespace {

bool SameColumns(const LiveTable& a, const LiveTable& b) {
  return std::ranges::equal(a.columns, b.columns, [](const TableColumn& first, const TableColumn& second) {
    return first.name == second.name && first.type->sql() == second.type->sql();
  });
}

// One table's part in the three steps.
class InPlaceTable {
 public:
  explicit InPlaceTable(const TableWrite& write)
      : rows_(*write.rows),
        database_(rows_.database()),
        connection_(rows_.connection()),
        change_(write.planned.change),
        live_(write.table->live),
        entry_(write.table->entry),
        notices_(NoticesOf(live_, change_)) {}

  RowWriter& writer() { return writer_.value(); }

  void Prepare(const std::vector<TableName>& mirrors) {
    database_.ledger().Ensure(connection_, live_.name.schema);
    TableChange first = change_;
    first.dropped.clear();
    Alter(first);
    has_altered_ = true;
    if (!live_.identity_is_stable && ContinuesAppend(rows_.request())) Mark();
    writer_.emplace(RowWriter::Inputs{database_, connection_, live_, rows_.staged(), rows_.request(),
                                      NamesOf(change_.added), change_.dropped, mirrors});
  }

  void Undo() {
    if (has_altered_) Alter({.dropped = NamesOf(change_.added)}, /*retries=*/false);
  }

  // The table is locked against DDL by now, so the rows went into the columns that they were checked for.
  void FinishRows(const std::string& receipt) {
    result_ = writer().Finish();
    if (!SameColumns(Described(), live_))
      throw Error(ErrorKind::kDestination, live_.name.Display() + " was altered during the run", "run again");
    const std::string& state = rows_.request().state;
    const bool is_unfinished = !change_.dropped.empty();
    committed_ = {
        .state = is_unfinished ? AsInherited(entry_.state) : state, .own = entry_.own, .receipt = receipt};
    committed_.own.layout = LayoutOf(live_, rows_);
    database_.ledger().Write(connection_, live_.name, live_.identity, committed_);
  }

  CommitResult Complete() {
    writer_.reset();
    entry_ = committed_;
    entry_.state = rows_.request().state;
    try {
      Alter({.dropped = change_.dropped});
      if (change_.drops_key) BuildKey();
    } catch (const Error& error) {
      throw Error(error.kind() == ErrorKind::kCancelled ? error.kind() : ErrorKind::kDestination,
                  fmt::format("the table has its new rows, but not yet its new definition: {}", error.what()),
                  "run again");
    }
    result_.rows_repeated += rows_.outdated();
    result_.notices = notices_;
    return result_;
  }

 private:
  LiveTable Described() const {
    std::optional<LiveTable> live = database_.catalog().Describe(connection_, live_.name);
    if (!live)
      throw Error(ErrorKind::kDestination, live_.name.Display() + " was dropped during the run", "run again");
    return std::move(*live);
  }

  // DDL may give the table another identity.
  void Record(const OwnDefinition& own) {
    LiveTable live = Described();
    connection_.Begin();
    database_.ledger().Write(connection_, live.name, live.identity, {entry_.state, own, entry_.receipt});
    connection_.Commit();
    live_ = std::move(live);
    entry_.own = own;
  }

  void Alter(const TableChange& change, bool retries = true) {
    if (change.empty()) return;
    SessionOptions options = connection_.options();
    if (!retries) options.lock_timeout = {};
    RetryWhileLocked(options, live_.name, [&] {
      try {
        if (database_.definitions().is_transactional()) connection_.Begin();
        database_.definitions().Alter(connection_, live_, change);
        Record(AfterChange(entry_.own, change));
      } catch (...) {
        connection_.Rollback();
        throw;
      }
    });
  }

  void Mark() {
    RetryWhileLocked(connection_.options(), live_.name,
                     [&] { database_.definitions().Mark(connection_, live_); });
    Record(entry_.own);
  }

  void BuildKey() {
    Constraints constraints = rows_.request().constraints;
    constraints.not_null.clear();
    if (constraints.key.empty()) return;
    OwnDefinition own = entry_.own;
    RetryWhileLocked(connection_.options(), live_.name,
                     [&] { rows_.Constrain(live_.name, constraints, own, notices_); });
    Record(own);
  }

  CheckedRows& rows_;
  Database& database_;
  PooledConnection& connection_;
  const TableChange& change_;
  LiveTable live_;
  LedgerEntry entry_;
  LedgerEntry committed_;
  std::vector<std::string> notices_;
  bool has_altered_ = false;
  std::optional<RowWriter> writer_;
  CommitResult result_;
};

void CommitRows(std::list<InPlaceTable>& tables, const CheckedRows& first) {
  CommitPoint point(first.database(), first.connection(), first.table());
  const auto write = [&] {
    for (InPlaceTable& table : tables | std::views::reverse) table.writer().RemoveUnreferenced();
    for (InPlaceTable& table : tables) table.writer().Write();
    for (InPlaceTable& table : tables | std::views::reverse) table.writer().RemoveRest();
    for (InPlaceTable& table : tables) table.FinishRows(point.receipt());
  };
  while (true) {
    try {
      return RetryWhileLocked(first.connection().options(), first.table(),
                              [&] { point.Commit(LockWait::kBrief, write); });
    } catch (const Error& error) {
      const auto retries = [](InPlaceTable& table) { return table.writer().RetryByReinserting(); };
      if (!first.database().catalog().IsDuplicate(error) || std::ranges::none_of(tables, retries)) throw;
    }
  }
}

}  // namespace

std::vector<CommitOutcome> CommitInPlace(std::span<const TableWrite> writes) {
  std::vector<TableName> mirrors;
  for (const TableWrite& write : writes) {
    const CommitRequest& request = write.rows->request();
    if (request.As<op::Sync>() != nullptr || request.As<op::Replace>() != nullptr)
      mirrors.push_back(write.rows->table());
  }
  std::list<InPlaceTable> tables;
  try {
    for (const TableWrite& write : writes) tables.emplace_back(write).Prepare(mirrors);
    CommitRows(tables, *writes.front().rows);
  } catch (const Error& error) {
    for (InPlaceTable& table : tables) {
      if (error.code() != kUnknownOutcome) TryToCleanUp([&] { table.Undo(); });
    }
    throw;
  }
  std::vector<CommitOutcome> outcomes;
  for (InPlaceTable& table : tables) {
    try {
      outcomes.emplace_back(table.Complete());
    } catch (const Error& error) {
      outcomes.emplace_back(error);
    }
  }
  return outcomes;
}

}  // namespace headrace::database
