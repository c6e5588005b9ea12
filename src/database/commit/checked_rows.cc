#include "database/commit/checked_rows.h"

#include <arrow/type.h>
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/strings.h"
#include "database/rows/row_plan.h"
#include "warehouse/checks.h"
#include "warehouse/merge.h"

namespace headrace::database {
namespace {

std::shared_ptr<StagedRows> StagedOf(const WarehouseRows& rows) {
  const auto* staged = std::any_cast<std::shared_ptr<StagedRows>>(&rows.native);
  if (staged == nullptr)
    throw Error(ErrorKind::kInternal, "an operational database commits only rows that were uploaded");
  return *staged;
}

WarehouseRows ExactKeys(const StagedRows& staged, const std::vector<std::string>& key,
                        const DatabaseDialect& dialect) {
  std::vector<std::string> values;
  for (const std::string& name : key) {
    const std::string column = dialect.Quote(name);
    const ColumnTypePtr& type = staged.Find(name)->type;
    const bool is_text = type->type()->id() == arrow::Type::STRING;
    values.push_back(fmt::format(
        "{} AS {}",
        is_text ? dialect.ExactCompareExpr(column, *arrow::utf8()) : dialect.KeyValue({column, type}),
        column));
  }
  return {.from =
              fmt::format("(SELECT {} FROM {}) AS exact_keys", Join(values, ", "), staged.table().quoted())};
}

}  // namespace

CheckedRows::CheckedRows(Database& database, PooledConnection& connection, const RowsToCommit& commit)
    : database_(database),
      connection_(connection),
      table_(database.dialect().Canonical(commit.table)),
      request_(commit.request),
      staged_(StagedOf(commit.rows)) {
  if (const auto* partitions = request_.As<op::ReplacePartitions>())
    CheckPartitions(connection_, database.dialect(), staged_->Written(), request_.partition_columns,
                    *partitions);
}

void CheckedRows::CheckKey() {
  if (request_.key.empty()) return;
  const std::shared_ptr<StagedRows> all = staged_;
  const auto find_bad_key = [&] {
    staged_->PrepareLookups(connection_, request_.key);
    // The index may take two keys for one, so what it finds is checked by the bytes.
    if (!Breaks(request_.key)) return std::optional<Error>();
    return FindBadKey(connection_, database_.dialect(),
                      ExactKeys(*staged_, request_.key, database_.dialect()), request_.key);
  };
  std::optional<Error> error = find_bad_key();
  if (error && request_.version) {
    KeepNewest(*request_.version);
    error = find_bad_key();
    if (error) error = WithVersionHint(*error);
  }
  if (!error) return;
  const auto* sync = request_.As<op::Sync>();
  if (sync == nullptr || !sync->complete || !sync->key_is_optional) throw Error(*error);
  staged_ = all;  // Without a key, no row is a version of another.
  outdated_ = 0;
  request_.key.clear();
  request_.constraints.key.clear();
}

// Keys are told apart by their bytes, so that no row is lost to one that only a collation takes for the same.
void CheckedRows::KeepNewest(const RowVersion& version) {
  const DatabaseDialect& dialect = database_.dialect();
  std::vector<ColumnSpec> key;
  for (const std::string& name : request_.key) key.push_back(*staged_->Find(name));
  const std::string newest = NewestOfEachKey(dialect, staged_->Written(),
                                             dialect.RowHash(ValuesOf(key, "staged", dialect)), version);
  const TableName& name = staged_->table().name();
  auto kept = std::make_shared<StagedRows>(database_, connection_.options(), SiblingOf(name, name.schema),
                                           staged_->schema(), staged_->use());
  database_.definitions().CompleteStaging(connection_, kept->table().name(), kept->columns(), kept->use());
  const std::string columns = dialect.QuoteAll(NamesOf(kept->columns()));
  kept->Add(connection_.Change(fmt::format("INSERT INTO {0} ({1}) SELECT {1} FROM {2} AS kept",
                                           kept->table().quoted(), columns, newest)),
            staged_->columns_with_nulls());
  outdated_ = staged_->count() - kept->count();
  staged_ = std::move(kept);
}

bool CheckedRows::Breaks(const std::vector<std::string>& key) const {
  return staged_->FindBadKey(connection_, key).has_value();
}

void CheckedRows::Constrain(const TableName& table, Constraints constraints, OwnDefinition& own,
                            std::vector<std::string>& notices) const {
  const auto has_nulls = [&](const std::string& name) {
    return staged_->columns_with_nulls().contains(name);
  };
  std::erase_if(constraints.not_null, has_nulls);
  const bool wants_primary = constraints.is_primary && !constraints.key.empty();
  std::string obstacle =
      wants_primary && std::ranges::any_of(constraints.key, has_nulls) ? "it holds NULL" : "";
  const auto constrain = [&] {
    constraints.is_primary = wants_primary && obstacle.empty();
    const std::string refusal = database_.definitions().Constrain(connection_, table, table_, constraints);
    if (obstacle.empty()) obstacle = refusal;
  };
  try {
    constrain();
  } catch (const Error& error) {
    if (!database_.catalog().IsDuplicate(error)) throw;
    obstacle = "it is not unique";
    constrain();
  }
  own.not_null.insert(constraints.not_null.begin(), constraints.not_null.end());
  if (!wants_primary) return;
  if (obstacle.empty()) {
    own.key = constraints.key;
  } else {
    notices.push_back(fmt::format("({}) is not the table's primary key, because {}",
                                  Join(constraints.key, ", "), obstacle));
  }
}

bool ContinuesAppend(const CommitRequest& request) {
  const bool appends = request.As<op::Append>() != nullptr || request.As<op::ReplaceWhere>() != nullptr;
  return appends && !request.state_only_records && !request.state.empty();
}

std::map<std::string, std::string> LayoutOf(const LiveTable& table, const CheckedRows& rows) {
  std::map<std::string, std::string> layout;
  if (ContinuesAppend(rows.request()) || rows.request().state_only_records) return layout;
  for (const TableColumn& column : table.columns) {
    if (rows.staged().Find(column.name) != nullptr) layout[column.name] = OwnDefinition::VersionOf(column);
  }
  return layout;
}

}  // namespace headrace::database
