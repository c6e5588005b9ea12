#include "database/rows/row_statements.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/scalar.h>
#include <arrow/type.h>
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/strings.h"
#include "values/arrow_status.h"
#include "values/format_value.h"
#include "warehouse/merge.h"
#include "warehouse/outdated_rows.h"

namespace headrace::database {

std::string AllOf(std::vector<std::string> conditions) {
  std::erase(conditions, "");
  return conditions.empty() ? "1 = 1" : "(" + Join(conditions, ") AND (") + ")";
}

std::string FromOf(const RowFilter& rows) {
  return fmt::format("{} AS old{}{} WHERE {}", rows.table, rows.joined.empty() ? "" : ", ", rows.joined,
                     rows.condition);
}

RowStatements::RowStatements(WarehouseConnection& connection, const DatabaseDialect& dialect,
                             const RowPlan& plan, const CommitRequest& request)
    : connection_(connection),
      dialect_(dialect),
      plan_(plan),
      request_(request),
      sync_(request.As<op::Sync>()) {}

std::string RowStatements::InShard() const {
  const RowScope& scope = request_.scope;
  if (plan_.kind == RowPlan::Kind::kReplace || scope.shard_column.empty()) return {};
  const std::string column = Old(scope.shard_column);
  return fmt::format("{0} = {1} AND {2} = {1}", column, dialect_.TextLiteral(scope.shard),
                     dialect_.ExactCompareExpr(column, *arrow::utf8()));
}

std::string RowStatements::IsCurrent() const {
  return AllOf({InShard(), plan_.ended.empty() ? "" : Old(plan_.ended) + " IS NULL"});
}

std::string RowStatements::SameKey() const {
  std::vector<std::string> matches;
  for (const ColumnSpec& column : plan_.key)
    matches.push_back(dialect_.SameKeyValue({Old(column.name), column.type}, Staged(column.name)));
  return AllOf(std::move(matches));
}

std::string RowStatements::Differs(const std::vector<ColumnSpec>& columns) const {
  if (columns.empty()) return "1 = 0";
  std::vector<std::string> staged;
  for (const ColumnSpec& column : columns) staged.push_back(Staged(column.name));
  return dialect_.AnyDiffers(ValuesOf(columns, "old", dialect_), staged);
}

std::string RowStatements::NeedsUpdate() const {
  if (!plan_.reset.empty()) return "1 = 1";
  std::vector<std::string> differences{"(" + Differs(plan_.compared) + ")"};
  for (const std::string& name : plan_.cleared) differences.push_back(Old(name) + " IS NOT NULL");
  const std::string is_newer = IsNewer();
  return AllOf({Join(differences, " OR "), is_newer.empty() ? "" : "NOT " + is_newer});
}

std::string RowStatements::IsNewer() const {
  const auto* upsert = request_.As<op::Upsert>();
  const std::optional<RowVersion>& version = request_.version;
  if (upsert == nullptr || upsert->source_keys || !version || !version->any_order) return {};
  const std::string old = VersionOf(dialect_, *version, [&](const std::string& name) { return Old(name); });
  const std::string staged =
      VersionOf(dialect_, *version, [&](const std::string& name) { return Staged(name); });
  // A row that its file no longer vouches for gives way to any version.
  const std::optional<OutdatedRows>& outdated = request_.outdated;
  return fmt::format(
      "({})",
      AllOf({old + " IS NOT NULL", fmt::format("{0} IS NULL OR {1} > {0}", staged, old),
             outdated ? IsOutdated(*outdated, Old(outdated->column), dialect_) + " IS NOT TRUE" : ""}));
}

RowFilter RowStatements::Unmatched(const Pairing& rows) const {
  return {.table = rows.table,
          .condition = AllOf(
              {IsCurrent(), plan_.within,
               fmt::format("NOT EXISTS (SELECT 1 FROM {} AS staged WHERE {})", rows.staged, rows.match)})};
}

int64_t RowStatements::Remove(const RowFilter& rows) const {
  return connection_.Change(plan_.keep == Keep::kNothing ? dialect_.DeleteSql(rows)
                                                         : dialect_.UpdateSql(rows, Ending()));
}

int64_t RowStatements::Update(const Pairing& rows) const {
  if (plan_.compared.empty() && plan_.cleared.empty() && plan_.reset.empty()) return 0;
  return connection_.Change(dialect_.UpdateSql(
      {rows.table, rows.staged + " AS staged", AllOf({rows.match, IsCurrent(), NeedsUpdate()})},
      plan_.keep == Keep::kHistory ? Ending() : Writing()));
}

int64_t RowStatements::Rekey(const RowFilter& rows) const {
  std::vector<Assignment> assignments = Writing();
  for (const ColumnSpec& column : plan_.key)
    assignments.push_back({dialect_.Quote(column.name), Staged(column.name)});
  return connection_.Change(dialect_.UpdateSql(rows, assignments));
}

int64_t RowStatements::Revive(const Pairing& rows, const std::string& condition) const {
  if (plan_.keep != Keep::kDeleted) return 0;
  std::vector<Assignment> assignments = Writing();
  assignments.push_back({dialect_.Quote(plan_.ended), "NULL"});
  return connection_.Change(
      dialect_.UpdateSql({rows.table, rows.staged + " AS staged",
                          AllOf({rows.match, InShard(), Old(plan_.ended) + " IS NOT NULL", condition})},
                         assignments));
}

int64_t RowStatements::InsertUnmatched(const std::string& table, const Pairing& rows,
                                       const std::string& rest) const {
  const int64_t versions = plan_.carried.empty() ? 0 : InsertNextVersions(table, rows);
  const std::string is_followed =
      plan_.carried.empty()
          ? ""
          : fmt::format("{0} IS NULL OR {0} = {1}", Old(plan_.ended), Time(sync_->utc_micros));
  const std::string is_held = is_followed.empty() ? IsCurrent() : AllOf({InShard(), is_followed});
  return versions + Insert(table, Lacking(rows, is_held) + rest);
}

// For NOT EXISTS, MariaDB would read a table without an index once for each staged row.
std::string RowStatements::Lacking(const Pairing& rows, const std::string& condition) const {
  return fmt::format("{} AS staged LEFT JOIN {} AS old ON {} WHERE {} IS NULL", rows.staged, rows.table,
                     AllOf({rows.match, condition}), Old(rows.matched));
}

// The rows that this run has ended and that have a staged row are those that have changed.
int64_t RowStatements::InsertNextVersions(const std::string& table, const Pairing& rows) const {
  std::vector<std::string> names = NamesOf(plan_.inserted);
  std::vector<std::string> values;
  for (const std::string& name : names) values.push_back(Staged(name));
  for (const std::string& name : plan_.carried) {
    names.push_back(name);
    values.push_back(Old(name));
  }
  const std::string has_just_ended = fmt::format("{} = {}", Old(plan_.ended), Time(sync_->utc_micros));
  const std::string has_no_version = fmt::format("NOT EXISTS (SELECT 1 FROM {} AS old WHERE {})", rows.table,
                                                 AllOf({rows.match, IsCurrent()}));
  return connection_.Change(dialect_.InsertSql(
      table, dialect_.QuoteAll(names),
      fmt::format("SELECT {} FROM {}", Join(values, ", "),
                  FromOf({rows.table, rows.staged + " AS staged",
                          AllOf({rows.match, InShard(), has_just_ended, has_no_version})}))));
}

int64_t RowStatements::Insert(const std::string& table, const std::string& from) const {
  std::vector<std::string> values;
  for (const ColumnSpec& column : plan_.inserted) values.push_back(Staged(column.name));
  return connection_.Change(dialect_.InsertSql(table, dialect_.QuoteAll(NamesOf(plan_.inserted)),
                                               fmt::format("SELECT {} FROM {}", Join(values, ", "), from)));
}

void RowStatements::FillTimes(const std::string& table) const {
  const auto fill = [&](const std::string& name, int64_t utc_micros) {
    const std::string scope = plan_.keep == Keep::kDeleted ? InShard() : IsCurrent();
    connection_.Change(dialect_.UpdateSql(
        {.table = table, .condition = AllOf({scope, Old(name) + " IS NULL"})}, Stamping(name, utc_micros)));
  };
  if (sync_ == nullptr || !sync_->complete) return;
  if (!plan_.began.empty()) fill(plan_.began, sync_->earlier_micros);
  if (plan_.stamps_rows) fill(plan_.loaded_at, sync_->utc_micros);
}

std::string RowStatements::Time(int64_t utc_micros) const {
  const TypePtr type = TimestampTzType();
  const auto time = Unwrap(arrow::MakeArrayFromScalar(arrow::TimestampScalar(utc_micros, type), 1));
  return dialect_.Literal(FormatValue(*time->data(), 0), *type);
}

std::vector<Assignment> RowStatements::Writing() const {
  std::vector<Assignment> assignments;
  for (const ColumnSpec& column : plan_.compared)
    assignments.push_back({dialect_.Quote(column.name), Staged(column.name)});
  for (const std::string& name : plan_.cleared) assignments.push_back({dialect_.Quote(name), "NULL"});
  for (const std::string& name : plan_.reset) assignments.push_back({dialect_.Quote(name), "DEFAULT"});
  if (!plan_.loaded_at.empty())
    assignments.push_back(
        {dialect_.Quote(plan_.loaded_at), plan_.stamps_rows ? Staged(plan_.loaded_at) : "NULL"});
  return assignments;
}

std::vector<Assignment> RowStatements::Stamping(const std::string& column, int64_t utc_micros) const {
  std::vector<Assignment> assignments{{dialect_.Quote(column), Time(utc_micros)}};
  for (const std::string& name : plan_.pinned) assignments.push_back({dialect_.Quote(name), Old(name)});
  return assignments;
}

std::vector<Assignment> RowStatements::Ending() const {
  const std::string now = Time(sync_->utc_micros);
  std::vector<Assignment> assignments = Stamping(plan_.ended, sync_->utc_micros);
  if (!plan_.loaded_at.empty())
    assignments.push_back({dialect_.Quote(plan_.loaded_at), plan_.stamps_rows ? now : "NULL"});
  return assignments;
}

}  // namespace headrace::database
