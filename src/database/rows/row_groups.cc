#include "database/rows/row_groups.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/strings.h"

namespace headrace::database {
namespace {

std::string Flag(const std::string& condition) {
  return fmt::format("CASE WHEN {} THEN 1 ELSE 0 END", condition);
}

std::string ListOf(const std::vector<DeclaredValue>& values) {
  std::vector<std::string> list;
  for (const DeclaredValue& value : values) list.push_back(value.sql);
  return Join(list, ", ");
}

}  // namespace

RowGroups::RowGroups(Database& database, const SessionOptions& options, const RowStatements& statements,
                     const LiveTable& table, const StagedRows& staged, const std::string& schema,
                     Choice choice)
    : definitions_(database.definitions()),
      statements_(statements),
      dialect_(statements.dialect()),
      plan_(statements.plan()),
      staged_(staged),
      table_(dialect_.Quote(table.name)),
      choice_(choice),
      identity_(plan_.key),
      groups_(database, options, SiblingOf(staged.table().name(), schema)),
      old_copies_(database, options, SiblingOf(staged.table().name(), schema)),
      staged_copies_(database, options, SiblingOf(staged.table().name(), schema)) {
  if (identity_.empty()) {
    std::ranges::copy_if(plan_.compared, std::back_inserter(identity_), [&](const ColumnSpec& column) {
      return std::ranges::count(plan_.fresh, column.name, &ColumnSpec::name) == 0;
    });
  }
  if (identity_.empty()) identity_ = plan_.compared;
  for (const TableColumn& column : table.columns) {
    if (!column.is_generated) stored_.push_back({.name = column.name, .type = column.type});
  }
  Connection& connection = statements.connection();
  const std::vector<std::string> counters{"old_rows", "staged_rows", "is_copied"};
  const std::vector<std::string> number{"headrace_nth"};
  definitions_.CreateWorkTable(connection, groups_.name(), {}, counters);
  definitions_.CreateWorkTable(connection, old_copies_.name(), stored_, number);
  definitions_.CreateWorkTable(connection, staged_copies_.name(), staged.columns(), number);
}

std::string RowGroups::Hash(const std::string& alias) const {
  return dialect_.RowHash(ValuesOf(identity_, alias, dialect_));
}

std::string RowGroups::IsMatchable() const {
  return plan_.keep == Keep::kDeleted ? AllOf({statements_.InShard()}) : statements_.IsCurrent();
}

void RowGroups::Find() const {
  const std::string staged = staged_.table().quoted() + " AS staged";
  std::string query;
  if (choice_ == Choice::kUnequal) {
    std::vector<std::string> has_value{"1 = 0"};
    for (const ColumnSpec& column : plan_.fresh)
      has_value.push_back(statements_.Staged(column.name) + " IS NOT NULL");
    const std::string needs_copies =
        "sum(is_staged) > 0 AND count(*) > sum(is_staged) AND "
        "(sum(is_old) > sum(is_staged) OR max(is_fresh) = 1 OR count(*) > sum(is_old) + sum(is_staged))";
    query = fmt::format(
        "SELECT headrace_hash, sum(is_old), sum(is_staged), {} FROM (SELECT {} AS headrace_hash, {} AS "
        "is_old, 0 AS "
        "is_staged, 0 AS is_fresh FROM {} AS old WHERE {} UNION ALL SELECT {}, 0, 1, {} FROM {}) AS sides "
        "GROUP BY headrace_hash HAVING sum(is_old) <> sum(is_staged) OR max(is_fresh) = 1",
        Flag(needs_copies), Hash("old"), Flag(statements_.IsCurrent()), table_, IsMatchable(), Hash("staged"),
        Flag(Join(has_value, " OR ")), staged);
  } else {
    query = fmt::format(
        "SELECT headrace_hash, count(*), 1, 1 FROM (SELECT {} AS headrace_hash, {} AS differs FROM {}) AS "
        "pairs "
        "GROUP BY headrace_hash HAVING count(*) > 1 OR max(differs) = 1",
        Hash("staged"), choice_ == Choice::kChanged ? Flag(statements_.NeedsUpdate()) : "0",
        FromOf({table_, staged, AllOf({statements_.SameKey(), IsMatchable()})}));
  }
  statements_.connection().Change(fmt::format(
      "INSERT INTO {} (headrace_hash, old_rows, staged_rows, is_copied) {}", groups_.quoted(), query));
  definitions_.Analyze(statements_.connection(), groups_.name());
}

RowFilter RowGroups::Gone() const {
  return {table_, groups_.quoted() + " AS found",
          AllOf({statements_.IsCurrent(), "found.staged_rows = 0", "found.headrace_hash = " + Hash("old")})};
}

std::string RowGroups::IsOutside() const {
  return fmt::format("NOT EXISTS (SELECT 1 FROM {} AS found WHERE found.headrace_hash = {})",
                     groups_.quoted(), Hash("old"));
}

// Among equal rows, the current ones stay, then those with values of the user's own, and then the oldest. The
// last to be deleted is the first to come back.
std::string RowGroups::Preference() const {
  std::vector<std::string> order{Flag("NOT (" + statements_.IsCurrent() + ")")};
  if (choice_ != Choice::kUnequal) {
    if (const std::string is_newer = statements_.IsNewer(); !is_newer.empty())
      order.push_back(Flag("NOT " + is_newer));
    order.push_back(Flag(statements_.Differs(plan_.compared)));
  }
  if (!plan_.ended.empty()) order.push_back(dialect_.Descending(statements_.Old(plan_.ended)));
  for (const ColumnSpec& column : stored_) {
    if (staged_.Find(column.name) == nullptr)
      order.push_back(Flag(statements_.Old(column.name) + " IS NULL"));
  }
  for (const std::string& time : {plan_.began, plan_.loaded_at}) {
    if (!time.empty()) order.push_back(statements_.Old(time));
  }
  return Join(order, ", ");
}

void RowGroups::CopyGroups() const {
  WarehouseConnection& connection = statements_.connection();
  const auto copy = [&](const StagingTable& into, const std::vector<ColumnSpec>& columns,
                        const std::string& query) {
    connection.Change(fmt::format("INSERT INTO {} ({}, headrace_hash, headrace_nth) {}", into.quoted(),
                                  dialect_.QuoteAll(NamesOf(columns)), query));
    definitions_.Analyze(connection, into.name());
  };
  const bool has_key = choice_ != Choice::kUnequal;
  const std::string joined =
      groups_.quoted() + " AS found" + (has_key ? ", " + staged_.table().quoted() + " AS staged" : "");
  copy(old_copies_, stored_,
       fmt::format(
           "SELECT {}, found.headrace_hash, row_number() OVER (PARTITION BY found.headrace_hash ORDER BY {}) "
           "FROM {}",
           ListOf(ValuesOf(stored_, "old", dialect_)), Preference(),
           FromOf({table_, joined,
                   AllOf({IsMatchable(), "found.is_copied = 1", "found.headrace_hash = " + Hash("old"),
                          has_key ? statements_.SameKey() : ""})})));

  std::vector<std::string> order;
  for (const ColumnSpec& column : plan_.fresh)
    order.push_back(Flag(statements_.Staged(column.name) + " IS NOT NULL"));
  order.emplace_back("found.old_rows");
  copy(staged_copies_, staged_.columns(),
       fmt::format(
           "SELECT {}, headrace_hash, headrace_nth FROM (SELECT {}, found.headrace_hash, row_number() OVER "
           "(PARTITION BY found.headrace_hash ORDER BY {}) AS headrace_nth, CASE WHEN found.is_copied = 1 "
           "THEN 0 ELSE found.old_rows END AS headrace_held FROM {} AS staged, {} AS found WHERE "
           "found.headrace_hash = {}) AS numbered WHERE headrace_nth > headrace_held",
           dialect_.QuoteAll(NamesOf(staged_.columns())),
           ListOf(ValuesOf(staged_.columns(), "staged", dialect_)), Join(order, ", "),
           staged_.table().quoted(), groups_.quoted(), Hash("staged")));
}

void RowGroups::Rewrite(const GuardedRemoval& removal, RowCounts& counts) const {
  WarehouseConnection& connection = statements_.connection();
  if (RowCount(connection, groups_.quoted() + " WHERE staged_rows > 0") == 0) return;
  CopyGroups();
  const Pairing copies{old_copies_.quoted(), staged_copies_.quoted(),
                       "old.headrace_hash = staged.headrace_hash AND old.headrace_nth = staged.headrace_nth",
                       "headrace_hash"};
  const int64_t surplus = statements_.Remove(statements_.Unmatched(copies));
  if (plan_.kind == RowPlan::Kind::kSync) counts.deleted += surplus;
  counts.updated += statements_.Update(copies);
  counts.inserted += statements_.Revive(copies, "");

  if (RowCount(connection, groups_.quoted() + " WHERE is_copied = 1") > 0) {
    removal.DeleteAll(
        {table_, groups_.quoted() + " AS found",
         AllOf({IsMatchable(), "found.is_copied = 1", "found.headrace_hash = " + Hash("old")})});
    const std::string names = dialect_.QuoteAll(NamesOf(stored_));
    connection.Change(
        dialect_.InsertSql(table_, names, fmt::format("SELECT {} FROM {}", names, old_copies_.quoted())));
  }
  counts.inserted += statements_.InsertUnmatched(table_, copies);
}

}  // namespace headrace::database
