#include "copy/increment/overlap.h"

#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/error.h"
#include "base/option_names.h"
#include "base/strings.h"
#include "copy/increment/volatile_sql.h"
#include "copy/plan/select_list.h"
#include "source/sql_relation.h"
#include "values/integer_form.h"

namespace headrace {
namespace {

// Each group of added columns costs a pass over the rows that are compared.
constexpr size_t kMostAddedGroups = 6;

// The columns whose values differ in each run, by their names in the relation.
std::vector<std::string> VolatileColumns(const Relation& relation, const Provenance& provenance,
                                         const SqlText& dialect) {
  std::vector<std::string> names;
  const std::vector<ColumnSql> sql = SqlOfColumns(relation, dialect);
  for (size_t i = 0; i < sql.size(); ++i) {
    if (sql[i].IsVolatile()) names.push_back(relation.columns[i].name);
  }
  std::vector<std::string> queries = provenance.views;
  queries.push_back(relation.selection.query);
  for (const std::string& query : queries) {
    for (const std::string& alias : VolatileAliases(query, dialect.syntax())) {
      if (const Column* column = FindColumn(relation.columns, alias, dialect)) names.push_back(column->name);
    }
  }
  return names;
}

}  // namespace

void CheckCursor(const Cursor& cursor, const Relation& relation, const std::vector<ColumnPlan>& plan,
                 const Options& options) {
  if (cursor.is_expression()) {
    // A new row could equal an old one in every column that is copied, and be taken for a repeat.
    const bool may_hide_inputs =
        !options.select.empty() && relation.primary_key.empty() && options.key.empty();
    if (options.mode == Mode::kAppend && may_hide_inputs) {
      throw Error(ErrorKind::kUsage,
                  fmt::format("with {}, an append cannot tell new rows from repeats by a cursor expression",
                              OptionName("select")),
                  fmt::format("select the primary key, give {}, or select the expression under a name and "
                              "use that as the cursor",
                              OptionName("key")));
    }
    return;
  }
  const ColumnPlan& column = PlanOf(plan, cursor.name());
  if (cursor.column().type->id() == arrow::Type::STRING && HasIntegerForm(*column.type) &&
      !IsMoment(*column.type)) {
    throw Error(ErrorKind::kUsage,
                fmt::format("the source orders the cursor {} as text, where 10 is before 9", column.name),
                fmt::format("give {}", OptionSetting("cursor", fmt::format("'CAST({} AS BIGINT)'",
                                                                           cursor.column().expression))));
  }
}

void UpdateCompared(const Relation& relation, const std::vector<ColumnPlan>& plan,
                    const Provenance& provenance, const Drift& drift, const Options& options,
                    const SqlText& dialect, CursorState& state) {
  if (!drift.redefined.empty() && !ReadsAll(options)) {
    throw Error(
        ErrorKind::kValue,
        fmt::format(
            "{} is selected with other SQL now, and an append cannot change the rows that the table has",
            fmt::join(drift.redefined, ", ")),
        fmt::format("copy into another table with {}, or run once with {} to keep those rows as they are; {} "
                    "would lose the rows and versions that the source no longer has",
                    OptionName("into"), OptionSetting("lookback", "all"), OptionName("full_refresh")));
  }
  std::set<std::string>& uncompared = state.uncompared_columns;
  uncompared.insert(drift.redefined.begin(), drift.redefined.end());
  uncompared.insert(drift.relabelled.begin(), drift.relabelled.end());
  for (const std::string& name : VolatileColumns(relation, provenance, dialect))
    uncompared.insert(PlanOf(plan, name).name);
  std::vector<std::string> added;
  for (const ColumnPlan& column : plan) {
    if (!column.read) uncompared.insert(column.name);
    if (!column.existing || drift.added.contains(column.name)) added.push_back(column.name);
  }

  std::vector<std::vector<std::string>>& groups = state.added_columns;
  for (std::vector<std::string>& group : groups) {
    std::erase_if(group, [&](const std::string& name) {
      const auto column = std::ranges::find(plan, name, &ColumnPlan::name);
      return column == plan.end() || !column->existing;
    });
  }
  groups.push_back(std::move(added));
  for (std::vector<std::string>& group : groups)
    std::erase_if(group, [&](const std::string& name) { return uncompared.contains(name); });
  std::erase(groups, std::vector<std::string>());
  if (groups.size() <= kMostAddedGroups) return;
  uncompared.insert(groups[0].begin(), groups[0].end());
  groups.erase(groups.begin());
}

Overlap PlanOverlap(const Cursor& cursor, const std::vector<ColumnPlan>& plan,
                    const std::vector<std::string>& key, const CursorState& state) {
  std::set<std::string> telling(key.begin(), key.end());
  for (const std::string& input : cursor.inputs()) telling.insert(PlanOf(plan, input).name);
  // An update must show in what is compared.
  const bool whole_rows = key.empty() || cursor.has_unselected_inputs() || cursor.inputs().empty();
  const auto is_ignored = [&](const std::string& name) { return !whole_rows && !telling.contains(name); };
  Overlap overlap;
  std::set<std::string> set_apart = state.uncompared_columns;
  for (std::vector<std::string> group : state.added_columns) {
    set_apart.insert(group.begin(), group.end());
    std::erase_if(group, is_ignored);
    if (!group.empty()) overlap.added.push_back(std::move(group));
  }
  for (const ColumnPlan& column : plan) {
    if (set_apart.contains(column.name)) continue;
    if (!cursor.is_expression() && column.read->column.name == cursor.name()) overlap.cursor = column.name;
    if (!is_ignored(column.name)) overlap.columns.push_back(column.name);
  }
  if (overlap.columns.empty()) {
    throw Error(ErrorKind::kValue,
                "no column is left by which to tell new rows from those that the table has",
                fmt::format("copy into another table with {}; {} would lose the rows and versions that the "
                            "source no longer has",
                            OptionName("into"), OptionName("full_refresh")));
  }
  return overlap;
}

// A row that would be doubled matches its copy only without the altered columns, or by the cursor alone if
// any column may be altered. If the cursor itself is altered, only the count shows it.
void RefuseDoubling(Overlap& overlap, const Cursor& cursor, const std::vector<ColumnPlan>& plan,
                    const Drift& drift, int64_t loaded_rows, std::string reason) {
  Overlap loose;
  for (const std::string& name : overlap.columns) {
    const auto is_input = [&](const std::string& input) { return PlanOf(plan, input).name == name; };
    if (drift.altered.empty() ? std::ranges::any_of(cursor.inputs(), is_input)
                              : !drift.altered.contains(name))
      loose.columns.push_back(name);
  }
  overlap.approve = [strict = overlap, loose, loaded_rows,
                     reason = std::move(reason)](const Overlap::Counter& count) {
    const int64_t doubled = std::max(loaded_rows, loose.columns.empty() ? 0 : count(loose)) - count(strict);
    if (doubled <= 0) return;
    throw Error(
        ErrorKind::kValue,
        fmt::format("{}, and {} that the table has would be appended again with other values", reason,
                    Counted(doubled, "row")),
        fmt::format("copy into another table with {}, or run once with {} to append them as new versions",
                    OptionName("into"), OptionSetting("lookback", "all")));
  };
}

std::optional<RowVersion> VersionOf(const Cursor& cursor, const std::vector<ColumnPlan>& plan) {
  if (!cursor.is_first_input()) return std::nullopt;
  const arrow::DataType& scale = *cursor.scale();
  RowVersion version;
  for (const std::string& input : cursor.inputs()) {
    const ColumnPlan& column = PlanOf(plan, input);
    const bool is_text = column.type->id() == arrow::Type::STRING;
    const bool counts = cursor.is_counting_text() || arrow::is_integer(scale.id());
    if (is_text ? !counts && !IsMoment(scale) : cursor.is_counting_text()) return std::nullopt;
    version.longer_is_newer = is_text && counts;
    version.columns.push_back(column.name);
  }
  return version;
}

std::optional<RowVersion> VersionOfDeliveries(const Cursor& cursor, const std::vector<ColumnPlan>& plan,
                                              const Options& options, bool is_needed) {
  std::optional<RowVersion> version = VersionOf(cursor, plan);
  if (version) version->any_order = true;
  if (version || !is_needed) return version;
  throw Error(
      ErrorKind::kUsage,
      fmt::format("a file may hold an older version of a row, and the table's columns cannot show that "
                  "for the cursor {}",
                  options.cursor),
      fmt::format("give a column, or a COALESCE of columns, that has the same type at both ends; {} can "
                  "make one from an expression",
                  OptionName("select")));
}

}  // namespace headrace
