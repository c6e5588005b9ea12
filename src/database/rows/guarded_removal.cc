#include "database/rows/guarded_removal.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/option_names.h"

namespace headrace::database {

GuardedRemoval::GuardedRemoval(const RowStatements& statements, const LiveTable& table)
    : statements_(statements), table_(table) {
  std::ranges::copy_if(table.foreign_keys, std::back_inserter(children_),
                       [&](const ForeignKey& key) { return key.parent == table.name; });
}

bool GuardedRemoval::Any(const RowFilter& rows) const {
  return !statements_.connection()
              .Execute(statements_.dialect().Limited("SELECT 1 FROM " + FromOf(rows), 1))
              .empty();
}

// MySQL lets a statement read the table that it changes only through a derived table.
std::string GuardedRemoval::HasChild(const ForeignKey& key) const {
  const DatabaseDialect& dialect = statements_.dialect();
  std::vector<std::string> matches;
  for (size_t i = 0; i < key.child_columns.size(); ++i) {
    matches.push_back(fmt::format("child.{} = {}", dialect.Quote(key.child_columns[i]),
                                  statements_.Old(key.parent_columns.at(i))));
  }
  std::string child = dialect.Quote(key.child);
  if (key.child == key.parent)
    child = fmt::format("(SELECT DISTINCT {} FROM {})", dialect.QuoteAll(key.child_columns), child);
  return fmt::format("EXISTS (SELECT 1 FROM {} AS child WHERE {})", child, AllOf(std::move(matches)));
}

int64_t GuardedRemoval::RemoveUnreferenced(const RowFilter& rows) const {
  if (statements_.plan().keep != Keep::kNothing) return statements_.Remove(rows);
  if (!std::ranges::all_of(children_, &ForeignKey::sees_children)) return 0;
  std::vector<std::string> conditions{rows.condition};
  for (const ForeignKey& key : children_) conditions.push_back("NOT " + HasChild(key));
  return statements_.Remove({rows.table, rows.joined, AllOf(std::move(conditions))});
}

int64_t GuardedRemoval::RemoveRest(const RowFilter& rows) const {
  int64_t removed = 0;
  if (children_.empty() || statements_.plan().keep != Keep::kNothing) return removed;
  for (int pass = 0; pass < kMostLevels; ++pass) {
    if (!Any(rows)) return removed;
    const int64_t leaves = RemoveUnreferenced(rows);
    if (leaves == 0) break;
    removed += leaves;
  }
  RefuseCascades(rows);
  return removed + statements_.Remove(rows);
}

void GuardedRemoval::DeleteAll(const RowFilter& rows) const {
  RefuseCascades(rows);
  statements_.connection().Change(statements_.dialect().DeleteSql(rows));
}

void GuardedRemoval::RefuseCascades(const RowFilter& rows) const {
  for (const ForeignKey& key : children_) {
    if (key.cascades) RefuseChildren(rows, key, "deleted");
  }
}

void GuardedRemoval::RefuseUpdateCascades(const RowFilter& rows, const std::vector<ColumnSpec>& columns,
                                          const std::vector<TableName>& spared) const {
  for (const ForeignKey& key : children_) {
    std::vector<ColumnSpec> changing = columns;
    std::erase_if(changing, [&](const ColumnSpec& column) {
      return std::ranges::count(key.parent_columns, column.name) == 0;
    });
    if (!key.cascades_updates || changing.empty() || std::ranges::count(spared, key.child) > 0) continue;
    RefuseChildren({rows.table, rows.joined, AllOf({rows.condition, statements_.Differs(changing)})}, key,
                   "updated");
  }
}

void GuardedRemoval::RefuseChildren(const RowFilter& rows, const ForeignKey& key,
                                    std::string_view done) const {
  const std::string child = key.child.Display();
  if (!Any({rows.table, rows.joined, AllOf({rows.condition, key.sees_children ? HasChild(key) : ""})}))
    return;
  if (!key.sees_children) {
    throw Error(
        ErrorKind::kDestination,
        fmt::format("rows are to be {}, and the login cannot see whether the foreign key {} would then "
                    "delete or change rows of {}",
                    done, key.name, child),
        fmt::format("grant the login SELECT on {}, and see that no row security hides rows from it", child));
  }
  throw Error(
      ErrorKind::kValue,
      fmt::format(
          "rows of {} that are to be {} have rows in {}, which the foreign key {} would delete or change",
          table_.name.Display(), done, child, key.name),
      fmt::format("copy both tables in one run with {}, or change those rows of {} yourself",
                  OptionSetting("mode", "sync"), child));
}

}  // namespace headrace::database
