#include "database/rows/row_writer.h"

#include <arrow/type.h>
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/option_names.h"
#include "base/strings.h"
#include "database/rows/stored_values.h"
#include "database/types/limited_type.h"
#include "warehouse/checks.h"

namespace headrace::database {
namespace {

using Kind = RowPlan::Kind;

}  // namespace

bool SuspendsTriggers(const LiveTable& table, const arrow::Schema& staged, const CommitRequest& request,
                      const Definitions& definitions) {
  const auto is_unstaged = [&](const TableColumn& column) {
    return staged.GetFieldIndex(column.name) < 0 && !column.is_generated;
  };
  const bool may_fill = table.triggers_set_values && std::ranges::any_of(table.columns, is_unstaged);
  return request.As<op::Replace>() != nullptr && table.has_triggers && !may_fill && table.may_alter &&
         definitions.can_suspend_triggers();
}

RowWriter::RowWriter(Inputs in)
    : in_(std::move(in)),
      dialect_(in_.database.dialect()),
      plan_(in_.request, in_.staged, in_.table, in_.added, in_.dropped, dialect_),
      statements_(in_.connection, dialect_, plan_, in_.request),
      removal_(statements_, in_.table),
      by_key_{dialect_.Quote(in_.table.name), in_.staged.table().quoted(), statements_.SameKey(),
              plan_.key.empty() ? "" : plan_.key[0].name},
      without_triggers_(
          SuspendsTriggers(in_.table, *in_.staged.schema(), in_.request, in_.database.definitions())) {
  const std::vector<std::string> key = NamesOf(plan_.key);
  if (plan_.kind == Kind::kAppend) {
    const std::optional<Overlap>& overlap = std::get<op::Append>(in_.request.operation).overlap;
    if (!overlap) return;
    in_.staged.PrepareLookups(in_.connection, {});
    if (overlap->approve)
      overlap->approve(
          [&](const Overlap& tried) { return in_.staged.count() - AppendStatements().CountBeyond(tried); });
    return;
  }
  in_.staged.PrepareLookups(in_.connection, key);
  if (plan_.kind == Kind::kReplace) {
    if (key.empty() || key == in_.request.key) return;
    if (const std::optional<Error> error = in_.staged.FindBadKey(in_.connection, key))
      throw error->WithHint(
          "the table has a unique index on those columns; leave such rows out, or change the index");
  } else if (key.empty()) {
    UseGroups(RowGroups::Choice::kUnequal);
  } else if (HasRepeatedKeys()) {
    UseGroups(RowGroups::Choice::kRepeated);
  }
}

bool RowWriter::HasRepeatedKeys() const {
  if (plan_.key_is_unique) return false;
  if (const auto* upsert = in_.request.As<op::Upsert>(); upsert != nullptr && upsert->respelled) return true;
  const std::string scope = plan_.keep == Keep::kDeleted ? statements_.InShard() : statements_.IsCurrent();
  const std::string query =
      fmt::format("SELECT 1 FROM {} GROUP BY {} HAVING count(*) > 1",
                  FromOf({by_key_.table, by_key_.staged + " AS staged", AllOf({by_key_.match, scope})}),
                  dialect_.RowHash(ValuesOf(plan_.key, "staged", dialect_)));
  return !in_.connection.Execute(dialect_.Limited(query, 1)).empty();
}

void RowWriter::UseGroups(RowGroups::Choice choice) {
  const std::string schema = in_.database.ledger().Ensure(in_.connection, in_.table.name.schema).schema;
  groups_.reset();
  groups_.emplace(in_.database, in_.connection.options(), statements_, in_.table, in_.staged, schema, choice);
}

bool RowWriter::RetryByReinserting() {
  const auto refers_to_table = [&](const ForeignKey& key) { return key.parent == in_.table.name; };
  if (!is_updating_ || reinserts_ || !plan_.reset.empty() ||
      std::ranges::any_of(in_.table.foreign_keys, refers_to_table))
    return false;
  reinserts_ = true;
  UseGroups(RowGroups::Choice::kChanged);
  return true;
}

// With DISTINCT, MySQL takes a copy of keys that come from the table itself.
std::optional<RowFilter> RowWriter::WithKeyIn(const std::optional<StageReference>& keys) const {
  if (!keys) return std::nullopt;
  const std::string from =
      in_.request.outdated ? fmt::format("(SELECT DISTINCT * FROM {} AS gone)", keys->text) : keys->text;
  return RowFilter{by_key_.table, from + " AS staged", AllOf({by_key_.match, statements_.IsCurrent()})};
}

std::optional<RowFilter> RowWriter::Gone() const {
  if (plan_.kind == Kind::kAppend) return std::nullopt;
  if (const auto* upsert = in_.request.As<op::Upsert>()) {
    if (upsert->source_keys)
      return statements_.Unmatched({by_key_.table, upsert->source_keys->text, by_key_.match});
    return upsert->respelled ? std::nullopt : WithKeyIn(upsert->deleted_keys);
  }
  const auto* sync = in_.request.As<op::Sync>();
  if (sync != nullptr && !sync->complete) return WithKeyIn(sync->deleted_keys);
  if (!plan_.key.empty()) return statements_.Unmatched(by_key_);
  if (groups_) return groups_->Gone();
  return RowFilter{.table = by_key_.table, .condition = AllOf({plan_.within})};
}

// A row whose key is gone, and is staged in a spelling that the index takes for the same, is still that row.
// In a merge nothing is gone, so that holds only for keys that are no text, such as 1.0 and 1.00.
void RowWriter::FollowSpellings() {
  const std::optional<RowFilter> gone = Gone();
  if (!plan_.key_is_unique || plan_.kind == Kind::kAppend || plan_.keep == Keep::kHistory) return;
  std::vector<std::string> equal;
  for (const ColumnSpec& column : plan_.key) {
    const DeclaredValue old{statements_.Old(column.name), column.type};
    const bool is_text = column.carrier->id() == arrow::Type::STRING &&
                         !static_cast<const LimitedType&>(*column.type).facts().limits.long_number;
    const std::string staged = statements_.Staged(column.name);
    equal.push_back(is_text && !gone ? dialect_.SameKeyValue(old, staged)
                                     : dialect_.EqualKeyValue(old, staged));
  }
  // Otherwise deleting the row and inserting another comes to the same.
  const bool matters = !gone || plan_.keep != Keep::kNothing || !in_.table.foreign_keys.empty() ||
                       in_.table.columns.size() > plan_.inserted.size();
  if (!matters || AllOf(equal) == by_key_.match) return;
  const std::string is_gone = !gone                  ? statements_.Unmatched(by_key_).condition
                              : gone->joined.empty() ? gone->condition
                                                     : fmt::format("EXISTS (SELECT 1 FROM {} WHERE {})",
                                                                   gone->joined, gone->condition);
  const std::string is_newer = statements_.IsNewer();
  const RowFilter rows{by_key_.table, by_key_.staged + " AS staged",
                       AllOf({AllOf(equal), statements_.Differs(plan_.key), is_gone,
                              is_newer.empty() ? "" : "NOT " + is_newer})};
  std::vector<ColumnSpec> written = plan_.compared;
  written.insert(written.end(), plan_.key.begin(), plan_.key.end());
  removal_.RefuseUpdateCascades(rows, written, in_.mirrors);
  counts_.updated += statements_.Rekey(rows);
}

void RowWriter::RemoveUnreferenced() {
  counts_ = {};
  is_updating_ = false;
  in_.database.definitions().BeforeRows(in_.connection, in_.table, NamesOf(plan_.inserted),
                                        without_triggers_);
  if (in_.request.max_deletes)
    rows_before_ =
        RowCount(in_.connection, FromOf({.table = by_key_.table, .condition = statements_.IsCurrent()}));
  statements_.FillTimes(by_key_.table);
  if (groups_ && plan_.key.empty()) groups_->Find();
  FollowSpellings();
  const std::optional<RowFilter> gone = Gone();
  if (!gone) return;
  counts_.deleted += removal_.RemoveUnreferenced(*gone);
  // Without a key, the rows that are about to be inserted would look gone too.
  if (!plan_.key.empty()) return;
  counts_.deleted += removal_.RemoveRest(*gone);
  RequireRemoved(*gone);
}

void RowWriter::Write() {
  if (plan_.kind == Kind::kAppend || (plan_.kind == Kind::kReplace && plan_.key.empty())) {
    Append();
  } else if (groups_ && plan_.key.empty()) {
    groups_->Rewrite(removal_, counts_);
  } else {
    WriteByKey();
  }
}

TableStatements RowWriter::AppendStatements() const {
  std::vector<Column> columns = ColumnsOf(in_.table);
  std::erase_if(columns,
                [&](const Column& column) { return std::ranges::count(in_.added, column.name) > 0; });
  return {in_.connection,       dialect_,         in_.table.name, std::move(columns),
          in_.staged.Written(), in_.request.scope};
}

void RowWriter::Append() {
  if (in_.staged.count() == 0) return;
  const auto* append = in_.request.As<op::Append>();
  const bool overlaps = append != nullptr && append->overlap;
  const std::string rows =
      overlaps ? "(" + AppendStatements().RowsBeyond(*append->overlap) + ")" : by_key_.staged;
  counts_.inserted = statements_.Insert(by_key_.table, rows + " AS staged" + ParentsFirst());
}

const ForeignKey* RowWriter::KeyToItself() const {
  const auto is_staged = [&](const std::string& name) { return in_.staged.Find(name) != nullptr; };
  const auto found = std::ranges::find_if(in_.table.foreign_keys, [&](const ForeignKey& key) {
    return key.child == key.parent && std::ranges::all_of(key.parent_columns, is_staged) &&
           std::ranges::all_of(key.child_columns, is_staged);
  });
  return found == in_.table.foreign_keys.end() ? nullptr : &*found;
}

// A parent's key is the smaller as a rule.
std::string RowWriter::ParentsFirst() const {
  const ForeignKey* key = KeyToItself();
  if (key == nullptr) return {};
  std::vector<std::string> order;
  for (const std::string& name : key->parent_columns) order.push_back(statements_.Staged(name));
  return " ORDER BY " + Join(order, ", ");
}

// MySQL checks a foreign key row by row, so a tree is inserted level by level.
int64_t RowWriter::InsertNew() const {
  int64_t inserted = 0;
  if (const ForeignKey* key = KeyToItself()) {
    std::vector<std::string> has_none;
    std::vector<std::string> matches;
    for (size_t i = 0; i < key->child_columns.size(); ++i) {
      const std::string value = statements_.Staged(key->child_columns[i]);
      has_none.push_back(value + " IS NULL");
      matches.push_back(fmt::format("parent.{} = {}", dialect_.Quote(key->parent_columns.at(i)), value));
    }
    const std::string has_parent = fmt::format(" AND ({} OR EXISTS (SELECT 1 FROM {} AS parent WHERE {}))",
                                               Join(has_none, " OR "), by_key_.table, AllOf(matches));
    for (int64_t level = 0, added = 1; level < kMostLevels && added > 0; ++level)
      inserted += added = statements_.InsertUnmatched(by_key_.table, by_key_, has_parent);
  }
  return inserted + statements_.InsertUnmatched(by_key_.table, by_key_, ParentsFirst());
}

void RowWriter::WriteByKey() {
  if (!plan_.within.empty()) RefuseKeysOutside();
  const auto* upsert = in_.request.As<op::Upsert>();
  if (upsert != nullptr && upsert->respelled && upsert->deleted_keys && !upsert->source_keys)
    counts_.updated += Respell(upsert->deleted_keys->text);
  if (groups_) {
    groups_->Find();
    groups_->Rewrite(removal_, counts_);
  }
  // An update may free a unique value for a new row, unless it needs that row as its parent.
  const bool inserts_first = KeyToItself() != nullptr && plan_.keep == Keep::kNothing && plan_.reset.empty();
  if (inserts_first) counts_.inserted += InsertNew();
  if (plan_.keep != Keep::kHistory) {
    const std::string updated = AllOf({by_key_.match, statements_.IsCurrent(), statements_.NeedsUpdate()});
    removal_.RefuseUpdateCascades({by_key_.table, by_key_.staged + " AS staged", updated}, plan_.compared,
                                  in_.mirrors);
  }
  is_updating_ = true;
  counts_.updated += statements_.Update(by_key_);
  counts_.inserted += statements_.Revive(by_key_, groups_ ? groups_->IsOutside() : "");
  is_updating_ = false;
  if (!inserts_first) counts_.inserted += InsertNew();
}

// Returns the number of respelled rows that no update will count.
int64_t RowWriter::Respell(const std::string& keys) const {
  std::vector<Assignment> assignments;
  std::vector<std::string> is_taken{statements_.IsCurrent()};
  for (size_t i = 0; i < plan_.key.size(); ++i) {
    const ColumnSpec& column = plan_.key[i];
    const bool is_text = column.carrier->id() == arrow::Type::STRING;
    const std::string value = statements_.Staged(is_text ? RespelledName(i) : column.name);
    if (is_text) assignments.push_back({dialect_.Quote(column.name), value});
    is_taken.push_back(dialect_.SameKeyValue({statements_.Old(column.name), column.type}, value));
  }
  const std::string is_old = AllOf({by_key_.match, statements_.IsCurrent()});
  removal_.DeleteAll({by_key_.table,
                      fmt::format("(SELECT DISTINCT staged.* FROM {}) AS staged",
                                  FromOf({by_key_.table, keys + " AS staged", AllOf(is_taken)})),
                      is_old});
  in_.connection.Change(dialect_.UpdateSql({by_key_.table, keys + " AS staged", is_old}, assignments));
  is_taken.push_back(fmt::format("NOT EXISTS (SELECT 1 FROM {} AS staged WHERE {})", by_key_.staged,
                                 AllOf({by_key_.match, statements_.NeedsUpdate()})));
  return RowCount(in_.connection, FromOf({by_key_.table, keys + " AS staged", AllOf(is_taken)}));
}

void RowWriter::RefuseKeysOutside() const {
  const std::string outside =
      AllOf({fmt::format("({}) IS NOT TRUE", plan_.within),
             fmt::format("EXISTS (SELECT 1 FROM {} AS staged WHERE {})", by_key_.staged, by_key_.match)});
  const int64_t rows = RowCount(in_.connection, FromOf({.table = by_key_.table, .condition = outside}));
  if (rows == 0) return;
  throw Error(ErrorKind::kValue,
              fmt::format("the table has {} outside those that are replaced with the key ({}) of a new row",
                          Counted(rows, "row"), Join(NamesOf(plan_.key), ", ")),
              fmt::format("use {}, which updates a row wherever it is", OptionSetting("mode", "merge")));
}

void RowWriter::RequireRemoved(const RowFilter& gone) const {
  if (!in_.table.has_triggers || RowCount(in_.connection, FromOf(gone)) == 0) return;
  throw Error(ErrorKind::kValue, "the table's triggers or rules have kept rows that were to be deleted",
              fmt::format("use {}, which deletes nothing, or copy into another table with {}",
                          OptionSetting("mode", "merge"), OptionName("into")));
}

void RowWriter::RemoveRest() {
  if (const std::optional<RowFilter> gone = plan_.key.empty() ? std::nullopt : Gone()) {
    counts_.deleted += removal_.RemoveRest(*gone);
    RequireRemoved(*gone);
  }
}

CommitResult RowWriter::Finish() {
  const auto* upsert = in_.request.As<op::Upsert>();
  const bool is_limited = plan_.kind == Kind::kSync || (upsert != nullptr && upsert->source_keys);
  if (in_.request.max_deletes && is_limited && counts_.deleted > 0)
    in_.request.max_deletes->Check(counts_.deleted, rows_before_);
  const int64_t staged = in_.staged.count();
  in_.database.definitions().AfterRows(in_.connection, in_.table, NamesOf(plan_.inserted), without_triggers_);
  RequireStoredValues(statements_, in_.table, in_.staged, in_.request, counts_.inserted == staged);

  const auto* append = in_.request.As<op::Append>();
  if (plan_.kind == Kind::kReplace || (append != nullptr && !append->overlap)) return {};
  // A row's next version is both an update and an insert.
  const int64_t written = counts_.inserted + (plan_.keep == Keep::kHistory ? 0 : counts_.updated);
  return {.rows_repeated = std::max<int64_t>(staged - written, 0),
          .rows_deleted = counts_.deleted,
          .rows_updated = counts_.updated};
}

}  // namespace headrace::database
