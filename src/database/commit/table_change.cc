#include "database/commit/table_change.h"

#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/option_names.h"
#include "base/strings.h"
#include "database/staging.h"
#include "warehouse/unowned_table.h"

namespace headrace::database {
namespace {

class ChangePlanner {
 public:
  ChangePlanner(const KnownTable& table, const CommitRequest& request, const StagedFacts& staged,
                const Database& database)
      : table_(table),
        live_(table.live),
        own_(table.entry.own),
        request_(request),
        staged_(staged),
        database_(database) {}

  PlannedChange Plan(const arrow::Schema& schema) {
    const std::vector<ColumnSpec> written = WrittenColumns(schema, database_.dialect());
    for (const ColumnSpec& column : written) PlanWritten(column);
    for (const TableColumn& column : live_.columns) {
      if (std::ranges::count(written, column.name, &ColumnSpec::name) > 0) continue;
      if (DefinesAnew(request_) && own_.Has(column) && schema.GetFieldIndex(column.name) < 0) {
        Drop(column);
      } else {
        PlanUnwritten(column);
      }
    }
    if (own_.HasKeyOf(live_) && NeedsOtherKey()) change().drops_key = true;
    if (change().drops_key) RefuseReferencedKey();
    if (const auto* sync = request_.As<op::Sync>(); sync != nullptr && sync->keep == Keep::kHistory)
      RequireRoomForVersions(written, sync->began_column);
    if (!change().empty() && !live_.may_alter) RefuseToAlter();
    return planned_;
  }

 private:
  TableChange& change() { return planned_.change; }
  bool IsInKey(const TableColumn& column) const {
    return std::ranges::count(live_.primary_key, column.name) > 0;
  }

  void PlanWritten(const ColumnSpec& column) {
    const TableColumn* held = live_.Find(column.name);
    if (held == nullptr) return change().added.push_back(column);
    if (held->type->sql() != column.type->sql()) Retype(*held, column);
    if (!staged_.columns_with_nulls.contains(column.name) || !held->not_null || AllowNull(*held)) return;
    throw Error(
        ErrorKind::kValue,
        fmt::format("column {} holds NULL, and is NOT NULL at the destination", column.name),
        fmt::format(
            "leave such rows out with {}, give them a value with {}, or allow NULL at the destination",
            OptionName("where"), OptionName("select")));
  }

  // A merge or a sync may only have rows to update, so there it is left to the server to refuse.
  void PlanUnwritten(const TableColumn& column) {
    const bool only_inserts = request_.As<op::Upsert>() == nullptr && request_.As<op::Sync>() == nullptr;
    if (!column.not_null || column.has_default || column.is_generated || AllowNull(column)) return;
    if (!only_inserts || live_.triggers_set_values) return;
    throw Error(
        ErrorKind::kValue,
        fmt::format("column {} is not in the source, and is NOT NULL without a default at the destination",
                    column.name),
        fmt::format("give it a default there, or a value with {}", OptionName("select")));
  }

  // Returns false if the constraint is the user's.
  bool AllowNull(const TableColumn& column) {
    if (IsInKey(column) ? !own_.HasKeyOf(live_) : !own_.not_null.contains(column.name)) return false;
    if (IsInKey(column)) change().drops_key = true;
    if (std::ranges::count(change().nullable, column.name) == 0) change().nullable.push_back(column.name);
    return true;
  }

  void Retype(const TableColumn& held, const ColumnSpec& column) {
    const Declaration declared = DeclarationOf(table_, held, database_.definitions());
    const bool widens = column.type->Holds(*held.type);
    if (declared.may_change == TypeChange::kNone || (!widens && declared.may_change != TypeChange::kAny)) {
      throw Error(
          ErrorKind::kDestination,
          fmt::format("column {} is {} at the destination, and cannot become {} because {}", held.name,
                      held.type->sql(), column.type->sql(),
                      declared.is_users ? "no load gave it that type" : "of " + declared.obstacle),
          fmt::format("change its type yourself, or copy into another table with {}", OptionName("into")));
    }
    change().retyped.push_back(column);
    if (widens) return;
    planned_.loses_values = true;
    if (held.not_null) AllowNull(held);
  }

  void Drop(const TableColumn& column) {
    const std::string dependent =
        IsInKey(column) && !own_.HasKeyOf(live_) ? "the primary key" : column.dependent;
    if (!dependent.empty()) throw CannotDrop(column.name, dependent);
    change().dropped.push_back(column.name);
    if (column.not_null && !AllowNull(column)) change().nullable.push_back(column.name);
  }

  // Rows that are matched by other columns than the primary key's may come to repeat it.
  bool NeedsOtherKey() const {
    if (staged_.breaks_key) return true;
    if (request_.As<op::Upsert>() == nullptr && request_.As<op::Sync>() == nullptr &&
        request_.scope.ended_column.empty())
      return false;
    const std::vector<std::string>& key = request_.constraints.key;
    if (!key.empty()) return !std::ranges::is_permutation(key, live_.primary_key);
    return !request_.scope.ended_column.empty() || !request_.scope.shard_column.empty();
  }

  void RefuseReferencedKey() const {
    for (const ForeignKey& key : live_.foreign_keys) {
      if (key.parent != live_.name || !std::ranges::is_permutation(key.parent_columns, live_.primary_key))
        continue;
      throw Error(
          ErrorKind::kDestination,
          fmt::format("the primary key ({}) must change, and the foreign key {} of {} refers to it",
                      Join(live_.primary_key, ", "), key.name, key.child.Display()),
          fmt::format("drop that foreign key, or copy into another table with {}", OptionName("into")));
    }
  }

  void RequireRoomForVersions(const std::vector<ColumnSpec>& written, const std::string& began) {
    const auto is_copied = [&](const std::string& name) {
      return name != began && std::ranges::count(written, name, &ColumnSpec::name) > 0;
    };
    for (const std::vector<std::string>& key : live_.unique_keys) {
      if (!std::ranges::all_of(key, is_copied) || (key == live_.primary_key && change().drops_key)) continue;
      throw Error(
          ErrorKind::kDestination,
          fmt::format("the table's unique key ({}) leaves no room for a row's earlier versions",
                      Join(key, ", ")),
          fmt::format("copy into a new table with {}, or add the column {} to the table and to that key",
                      OptionName("into"), began));
    }
  }

  [[noreturn]] void RefuseToAlter() {
    std::vector<std::string> steps;
    const DatabaseDialect& dialect = database_.dialect();
    for (const ColumnSpec& column : change().added)
      steps.push_back(fmt::format("ADD COLUMN {} {}", dialect.Quote(column.name), column.type->sql()));
    for (const std::string& name : change().dropped) steps.push_back("DROP COLUMN " + dialect.Quote(name));
    throw Error(ErrorKind::kDestination, "the table's definition must change, and the login may not alter it",
                steps.empty()
                    ? "run the copy as the table's owner"
                    : fmt::format("have its owner run: ALTER TABLE {} {}; or choose the columns with {}",
                                  dialect.Quote(live_.name), Join(steps, ", "), OptionName("select")));
  }

  const KnownTable& table_;
  const LiveTable& live_;
  const OwnDefinition& own_;
  const CommitRequest& request_;
  const StagedFacts& staged_;
  const Database& database_;
  PlannedChange planned_;
};

}  // namespace

Error CannotDrop(const std::string& column, const std::string& dependent) {
  return {ErrorKind::kDestination,
          fmt::format("column {} is no longer copied, and dropping it would lose {}", column, dependent),
          fmt::format("drop that or the column yourself, or keep the column by giving it a value with {}",
                      OptionName("select"))};
}

PlannedChange PlanChange(const KnownTable& table, const arrow::Schema& schema, const CommitRequest& request,
                         const StagedFacts& staged, const Database& database) {
  const LiveTable& live = table.live;
  if (!live.refusal.empty())
    throw Error(ErrorKind::kDestination, fmt::format("{} is {}", live.name.Display(), live.refusal),
                live.refusal_hint);
  const auto* append = request.As<op::Append>();
  if (live.hides_rows && (append == nullptr || append->overlap)) {
    throw Error(
        ErrorKind::kDestination,
        fmt::format("row security may hide rows of {} from the login, which would then stay as they are",
                    live.name.Display()),
        "load it as its owner, or as a role with BYPASSRLS");
  }
  return ChangePlanner(table, request, staged, database).Plan(schema);
}

OwnDefinition AfterChange(OwnDefinition own, const TableChange& change) {
  for (const ColumnSpec& column : change.added) own.columns[column.name] = column.type->sql();
  for (const ColumnSpec& column : change.retyped) own.columns[column.name] = column.type->sql();
  for (const std::string& name : change.dropped) own.columns.erase(name);
  if (change.drops_key) {
    own.not_null.insert(own.key.begin(), own.key.end());
    own.key.clear();
  }
  for (const std::string& name : change.nullable) own.not_null.erase(name);
  return own;
}

std::vector<std::string> NoticesOf(const LiveTable& table, const TableChange& change) {
  std::vector<std::string> notices;
  for (const ColumnSpec& column : change.retyped) {
    const ColumnType& old = *table.Find(column.name)->type;
    const TypePtr carrier = column.type->Holds(old) ? column.type->CarrierFor(old.type(), {}) : nullptr;
    if (arrow::is_integer(old.type()->id()) && carrier && carrier->id() == arrow::Type::STRING) {
      notices.push_back(fmt::format("column {} was {}, and is now text, in earlier rows too", column.name,
                                    TypeName(*old.type())));
      continue;
    }
    notices.push_back(fmt::format("column {} is {} from {} to {}", column.name,
                                  column.type->Holds(old) ? "widened" : "changed", old.sql(),
                                  column.type->sql()));
  }
  if (change.drops_key)
    notices.push_back(fmt::format("the primary key ({}) is dropped", Join(table.primary_key, ", ")));
  return notices;
}

}  // namespace headrace::database
