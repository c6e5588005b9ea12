#include "copy/overlap.h"

#include <arrow/type.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "copy/ordinal.h"
#include "copy/select_list.h"
#include "core/error.h"
#include "core/sql_relation.h"
#include "core/strings.h"

namespace headrace {

void CheckCursor(const Cursor& cursor, const Relation& relation, const std::vector<ColumnPlan>& plan,
                 const Options& options) {
  if (cursor.is_expression()) {
    // A new row could equal an old one in every column that is copied, and be taken for a repeat.
    const bool may_hide_inputs =
        !options.select.empty() && relation.primary_key.empty() && options.key.empty();
    if (options.mode == Mode::kAppend && may_hide_inputs) {
      throw Error(ErrorKind::kUsage,
                  "with --select, an append cannot tell new rows from repeats by a cursor expression",
                  "select the primary key, give --key, or select the expression under a name and use that as "
                  "the cursor");
    }
    return;
  }
  const ColumnPlan& column = PlanOf(plan, cursor.name());
  if (cursor.column().type->id() == arrow::Type::STRING && HasOrdinals(*column.type) &&
      !IsMoment(*column.type)) {
    throw Error(ErrorKind::kUsage,
                fmt::format("the source orders the cursor {} as text, where 10 is before 9", column.name),
                fmt::format("give --cursor 'CAST({} AS BIGINT)'", cursor.column().expression));
  }
}

void FindUncompared(const Relation& relation, const std::vector<ColumnPlan>& plan, const Drift& drift,
                    const Options& options, const Dialect& dialect, std::set<std::string>& uncompared) {
  if (!drift.redefined.empty() && !ReadsAll(options)) {
    throw Error(
        ErrorKind::kValue,
        fmt::format(
            "{} is selected with other SQL now, and an append cannot change the rows that the table has",
            fmt::join(drift.redefined, ", ")),
        "copy into another table with --into, or run once with --lookback all to keep those rows as they "
        "are; --full-refresh would lose the rows and versions that the source no longer has");
  }
  uncompared.insert(drift.redefined.begin(), drift.redefined.end());
  uncompared.insert(drift.relabelled.begin(), drift.relabelled.end());
  const std::vector<ColumnSql> sql = SqlOfColumns(relation, dialect);
  for (size_t i = 0; i < sql.size(); ++i) {
    if (sql[i].IsVolatile()) uncompared.insert(PlanOf(plan, relation.columns[i].name).name);
  }
  for (const ColumnPlan& column : plan) {
    if (!column.read || !column.existing) uncompared.insert(column.name);
  }
}

Overlap PlanOverlap(const Cursor& cursor, const std::vector<ColumnPlan>& plan,
                    const std::vector<std::string>& key, const std::set<std::string>& uncompared) {
  std::set<std::string> telling(key.begin(), key.end());
  for (const std::string& input : cursor.inputs()) telling.insert(PlanOf(plan, input).name);
  // An update must show in what is compared.
  const bool whole_rows = key.empty() || cursor.has_unselected_inputs() || cursor.inputs().empty();
  Overlap overlap;
  for (const ColumnPlan& column : plan) {
    if (uncompared.contains(column.name)) continue;
    if (!cursor.is_expression() && column.read->column.name == cursor.name()) overlap.cursor = column.name;
    if (whole_rows || telling.contains(column.name)) overlap.columns.push_back(column.name);
  }
  if (overlap.columns.empty()) {
    throw Error(
        ErrorKind::kValue, "no column is left by which to tell new rows from those that the table has",
        "copy into another table with --into; --full-refresh would lose the rows and versions that the "
        "source no longer has");
  }
  return overlap;
}

std::function<void(int64_t)> RefuseDoubling(Relation relation, const Cursor& cursor, const CursorState& saved,
                                            std::string reason, Source& source) {
  if (saved.checkpoints.empty()) return nullptr;
  Narrow(relation.selection, fmt::format("{} <= {}", cursor.column().expression,
                                         cursor.Literal(saved.checkpoints.back().newest)));
  const int64_t rows_behind = IntegerOrZero(source.Aggregate(relation, {{"COUNT(*)"}}).at(0));
  return [rows_behind, reason = std::move(reason)](int64_t repeated) {
    if (repeated >= rows_behind) return;
    throw Error(
        ErrorKind::kValue,
        fmt::format("{}, and at least {} from before the position would be appended again with other values",
                    reason, Counted(rows_behind - repeated, "row")),
        "copy into another table with --into, or run once with --lookback all to append them as new "
        "versions");
  };
}

std::optional<RowVersion> VersionOf(const Cursor& cursor, const std::vector<ColumnPlan>& plan) {
  if (!cursor.is_first_input()) return std::nullopt;
  RowVersion version{.longer_is_newer = cursor.is_counting_text()};
  for (const std::string& input : cursor.inputs()) {
    const ColumnPlan& column = PlanOf(plan, input);
    const bool is_text = column.type->id() == arrow::Type::STRING;
    if (is_text ? HasOrdinals(*cursor.scale()) && !IsMoment(*cursor.scale()) : version.longer_is_newer)
      return std::nullopt;
    version.columns.push_back(column.name);
  }
  return version;
}

}  // namespace headrace
