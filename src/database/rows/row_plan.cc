#include "database/rows/row_plan.h"

#include <arrow/type.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/option_names.h"
#include "sql/tokenizer.h"

namespace headrace::database {
namespace {

bool Has(const std::vector<std::string>& names, const std::string& name) {
  return std::ranges::find(names, name) != names.end();
}

std::vector<ColumnSpec> Called(const std::vector<std::string>& names, const StagedRows& staged) {
  std::vector<ColumnSpec> columns;
  for (const std::string& name : names) {
    if (const ColumnSpec* column = staged.Find(name)) columns.push_back(*column);
  }
  return columns;
}

// Whether other rows may refer to the row by this column.
bool Identifies(const TableColumn& column, const LiveTable& table) {
  const auto is_in = [&](const std::vector<std::string>& key) { return Has(key, column.name); };
  return column.is_numbered || std::ranges::any_of(table.unique_keys, is_in);
}

}  // namespace

RowPlan::RowPlan(const CommitRequest& request, const StagedRows& staged, const LiveTable& table,
                 const std::vector<std::string>& added, const std::vector<std::string>& dropped,
                 const DatabaseDialect& dialect) {
  ChooseKind(request, staged, dialect);
  ChooseKey(request, staged, table);
  PlaceStaged(request, staged, table, added);
  for (const TableColumn& column : table.columns) {
    if (column.updates_itself && !Has({loaded_at, ended, began}, column.name)) pinned.push_back(column.name);
    if (staged.Find(column.name) == nullptr && !column.is_generated && !Has(dropped, column.name))
      PlaceUnstaged(request, column, table);
  }
}

void RowPlan::ChooseKind(const CommitRequest& request, const StagedRows& staged,
                         const DatabaseDialect& dialect) {
  if (const auto* sync = request.As<op::Sync>()) {
    kind = Kind::kSync;
    keep = sync->keep;
    loaded_at = sync->loaded_at_column;
    ended = request.scope.ended_column;
    began = sync->began_column;
  } else if (request.As<op::Upsert>() != nullptr) {
    kind = Kind::kUpsert;
    for (const auto& field : staged.schema()->fields()) {
      if (Declaration::Of(*field).is_load_time) loaded_at = field->name();
    }
  } else if (request.As<op::Append>() == nullptr) {
    kind = Kind::kReplace;
  }
  stamps_rows = staged.Find(loaded_at) != nullptr;

  if (const auto* replace = request.As<op::ReplaceWhere>()) within = replace->condition;
  const auto* partitions = request.As<op::ReplacePartitions>();
  if (partitions == nullptr) return;
  const std::vector<ColumnSpec> columns = Called(request.partition_columns, staged);
  within = !partitions->scope.empty()
               ? SqlFragment(partitions->scope, OptionName("replace_where"), dialect.syntax())
               : fmt::format("{} IN (SELECT {} FROM {} AS filled)",
                             dialect.RowHash(ValuesOf(columns, "old", dialect)),
                             dialect.RowHash(ValuesOf(columns, "filled", dialect)), staged.table().quoted());
}

// A replacement matches rows so as to write only those that differ, and to leave their children alone.
void RowPlan::ChooseKey(const CommitRequest& request, const StagedRows& staged, const LiveTable& table) {
  const auto is_staged = [&](const std::string& name) { return staged.Find(name) != nullptr; };
  if (kind == Kind::kUpsert || kind == Kind::kSync) {
    key = Called(request.key, staged);
    key_is_unique = std::ranges::any_of(table.unique_keys, [&](const std::vector<std::string>& unique) {
      return std::ranges::all_of(unique, [&](const std::string& name) {
        return Has(request.key, name) || name == request.scope.shard_column;
      });
    });
    return;
  }
  const auto found = std::ranges::find_if(table.unique_keys, [&](const std::vector<std::string>& unique) {
    return std::ranges::all_of(unique, is_staged);
  });
  if (found != table.unique_keys.end()) key = Called(*found, staged);
  key_is_unique = !key.empty();
}

void RowPlan::PlaceStaged(const CommitRequest& request, const StagedRows& staged, const LiveTable& table,
                          const std::vector<std::string>& added) {
  const auto* upsert = request.As<op::Upsert>();
  std::vector<std::string> uncompared = NamesOf(key);
  uncompared.insert(uncompared.end(), {loaded_at, ended, began});
  if (kind != Kind::kReplace) uncompared.push_back(request.scope.shard_column);
  if (upsert != nullptr)
    uncompared.insert(uncompared.end(), upsert->insert_only.begin(), upsert->insert_only.end());
  for (const ColumnSpec& column : staged.columns()) {
    const TableColumn& held = *table.Find(column.name);
    if (!held.is_generated) inserted.push_back(column);
    if (Has(uncompared, column.name) && !held.is_generated) continue;
    if (held.is_generated || (held.refuses_updates && !key.empty())) {
      computed.push_back(column);
      continue;
    }
    compared.push_back(column);
    if (Has(added, column.name)) fresh.push_back(column);
  }
}

void RowPlan::PlaceUnstaged(const CommitRequest& request, const TableColumn& column, const LiveTable& table) {
  if (column.name == loaded_at) return;
  if (kind == Kind::kReplace && !Identifies(column, table))
    (column.has_default ? reset : cleared).push_back(column.name);
  if (keep == Keep::kHistory && !Identifies(column, table)) carried.push_back(column.name);
  const auto* upsert = request.As<op::Upsert>();
  if (upsert != nullptr && !Has(upsert->untouched, column.name) && !column.not_null)
    cleared.push_back(column.name);
}

std::vector<std::string> NamesOf(const std::vector<ColumnSpec>& columns) {
  std::vector<std::string> names;
  for (const ColumnSpec& column : columns) names.push_back(column.name);
  return names;
}

std::vector<DeclaredValue> ValuesOf(const std::vector<ColumnSpec>& columns, const std::string& alias,
                                    const DatabaseDialect& dialect) {
  std::vector<DeclaredValue> values;
  for (const ColumnSpec& column : columns)
    values.push_back({alias + "." + dialect.Quote(column.name), column.type});
  return values;
}

}  // namespace headrace::database
