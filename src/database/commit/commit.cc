#include "database/commit/commit.h"

#include <algorithm>
#include <list>
#include <map>
#include <optional>
#include <utility>

#include "database/commit/commit_point.h"
#include "database/commit/exchange.h"
#include "database/commit/new_table.h"
#include "warehouse/checks.h"

namespace headrace::database {
namespace {

// A key that the source enforces needs no look at the rows.
bool BreaksOwnKey(const CheckedRows& rows, const KnownTable& table) {
  const CommitRequest& request = rows.request();
  const std::vector<std::string>& key = table.live.primary_key;
  const bool has_all_rows =
      request.As<op::Replace>() != nullptr || (request.As<op::Sync>() != nullptr && request.key.empty());
  const auto is_staged = [&](const std::string& name) { return rows.staged().Find(name) != nullptr; };
  return has_all_rows && table.entry.own.HasKeyOf(table.live) &&
         !std::ranges::is_permutation(key, request.constraints.key) && std::ranges::all_of(key, is_staged) &&
         rows.Breaks(key);
}

// The table as it is now, or null if there was none. The rows may be an increment, which only suits the table
// that the run began with.
std::shared_ptr<const KnownTable> DescribeAgain(const CheckedRows& rows) {
  Database& database = rows.database();
  const std::shared_ptr<const KnownTable> before = database.Recall(rows.connection().options(), rows.table());
  database.Forget(rows.table());
  std::shared_ptr<const KnownTable> now = database.Describe(rows.connection(), rows.table());
  if (before && (!now || now->live.identity != before->live.identity)) {
    throw Error(ErrorKind::kDestination, rows.table().Display() + " was dropped or made anew during the run",
                "run again");
  }
  return now;
}

TableWrite PlanWrite(CheckedRows& rows, std::shared_ptr<const KnownTable> table) {
  if (rows.request().As<op::Create>() != nullptr) throw AlreadyExists(rows.table());
  rows.CheckKey();
  const StagedFacts facts{rows.staged().columns_with_nulls(), BreaksOwnKey(rows, *table)};
  PlannedChange planned = PlanChange(*table, *rows.staged().schema(), rows.request(), facts, rows.database());
  return {&rows, std::move(table), std::move(planned)};
}

CommitResult ResultOf(CommitOutcome outcome) {
  if (const Error* error = std::get_if<Error>(&outcome)) throw Error(*error);
  return std::get<CommitResult>(std::move(outcome));
}

using Linked = std::vector<const TableWrite*>;

bool RefersTo(const TableWrite& child, const TableWrite& parent) {
  return &child != &parent && std::ranges::any_of(child.table->live.foreign_keys, [&](const ForeignKey& key) {
    return key.child == child.rows->table() && key.parent == parent.rows->table();
  });
}

// Takes the first table out of `left`, with all that are linked to it. Parents come first, as far as no cycle
// prevents it.
Linked TakeLinked(Linked& left) {
  Linked linked{left.front()};
  left.erase(left.begin());
  for (size_t i = 0; i < linked.size(); ++i) {
    const auto is_apart = [&](const TableWrite* other) {
      return !RefersTo(*linked[i], *other) && !RefersTo(*other, *linked[i]);
    };
    const auto found = std::ranges::stable_partition(left, is_apart);
    linked.insert(linked.end(), found.begin(), found.end());
    left.erase(found.begin(), found.end());
  }
  for (auto next = linked.begin(); next != linked.end(); ++next) {
    const auto root = std::find_if(next, linked.end(), [&](const TableWrite* child) {
      return std::none_of(next, linked.end(),
                          [&](const TableWrite* parent) { return RefersTo(*child, *parent); });
    });
    if (root != linked.end()) std::rotate(next, root, root + 1);
  }
  return linked;
}

// Whether the tables might be committed one by one, although not together.
bool MayBeFaultOfOne(const Error& error) {
  return error.kind() != ErrorKind::kCancelled && error.kind() != ErrorKind::kTimeout &&
         error.code() != kUnknownOutcome;
}

}  // namespace

CommitResult CommitTable(Database& database, const SessionOptions& options, const RowsToCommit& commit) {
  const std::unique_ptr<PooledConnection> connection = database.Connect(options);
  CheckedRows rows(database, *connection, commit);
  std::shared_ptr<const KnownTable> table = DescribeAgain(rows);
  if (!table) return CommitNewTable(rows);
  const TableWrite write = PlanWrite(rows, std::move(table));
  if (std::optional<CommitResult> result = CommitByExchange(write)) return std::move(*result);
  return ResultOf(CommitInPlace({&write, 1}).at(0));
}

std::vector<CommitOutcome> CommitLinkedTables(Database& database, const SessionOptions& options,
                                              std::span<const RowsToCommit> commits) {
  std::vector<CommitOutcome> outcomes(commits.size());
  std::vector<size_t> alone;
  {
    const std::unique_ptr<PooledConnection> connection = database.Connect(options);
    std::list<CheckedRows> rows;
    std::list<TableWrite> writes;
    std::map<const TableWrite*, size_t> places;
    Linked left;
    for (size_t place = 0; place < commits.size(); ++place) {
      try {
        CheckedRows& checked = rows.emplace_back(database, *connection, commits[place]);
        left.push_back(&writes.emplace_back(PlanWrite(checked, DescribeAgain(checked))));
        places[left.back()] = place;
      } catch (...) {
        outcomes[place] = Error::Current();
      }
    }
    while (!left.empty()) {
      const Linked linked = TakeLinked(left);
      std::vector<TableWrite> together;
      for (const TableWrite* write : linked) together.push_back(*write);
      try {
        std::vector<CommitOutcome> done = CommitInPlace(together);
        for (size_t i = 0; i < linked.size(); ++i) outcomes[places[linked[i]]] = std::move(done[i]);
      } catch (...) {
        const Error error = Error::Current();
        for (const TableWrite* write : linked) {
          outcomes[places[write]] = error;
          if (linked.size() > 1 && MayBeFaultOfOne(error)) alone.push_back(places[write]);
        }
      }
    }
  }
  for (const size_t place : alone) {
    try {
      outcomes[place] = CommitTable(database, options, commits[place]);
    } catch (...) {
      outcomes[place] = Error::Current();
    }
  }
  return outcomes;
}

}  // namespace headrace::database
