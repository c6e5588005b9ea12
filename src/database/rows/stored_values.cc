#include "database/rows/stored_values.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/option_names.h"
#include "base/strings.h"

namespace headrace::database {
namespace {

// Whether some staged row has no current row that equals it in the key and in these columns.
bool AnyIsLacking(const RowStatements& statements, const LiveTable& table, const StagedRows& staged,
                  const std::vector<ColumnSpec>& columns) {
  const DatabaseDialect& dialect = statements.dialect();
  const std::string quoted = dialect.Quote(table.name);
  std::string query;
  if (statements.plan().key.empty()) {
    if (columns.empty()) return false;
    query = fmt::format(
        "SELECT 1 FROM (SELECT {} AS headrace_hash, 1 AS is_old FROM {} AS old WHERE {} UNION ALL SELECT {}, "
        "0 FROM {} "
        "AS staged) AS sides GROUP BY headrace_hash HAVING max(is_old) = 0",
        dialect.RowHash(ValuesOf(columns, "old", dialect)), quoted, statements.IsCurrent(),
        dialect.RowHash(ValuesOf(columns, "staged", dialect)), staged.table().quoted());
  } else {
    const std::string is_newer = statements.IsNewer();
    const std::string is_equal =
        fmt::format("NOT ({}){}", statements.Differs(columns), is_newer.empty() ? "" : " OR " + is_newer);
    const Pairing by_key{quoted, staged.table().quoted(), statements.SameKey(),
                         statements.plan().key[0].name};
    query = "SELECT 1 FROM " + statements.Lacking(by_key, AllOf({statements.IsCurrent(), is_equal}));
  }
  return !statements.connection().Execute(dialect.Limited(query, 1)).empty();
}

}  // namespace

void RequireStoredValues(const RowStatements& statements, const LiveTable& table, const StagedRows& staged,
                         const CommitRequest& request, bool inserted_all) {
  const RowPlan& plan = statements.plan();
  const bool may_differ =
      table.has_triggers && (table.triggers_set_values || !inserted_all || !plan.key.empty());
  if (!may_differ && plan.computed.empty()) return;
  std::vector<ColumnSpec> columns = plan.computed;
  if (may_differ || plan.key.empty())
    columns.insert(columns.end(), plan.compared.begin(), plan.compared.end());
  // A row that was left out as a repeat equals the table's only in the columns of the overlap.
  if (const auto* append = request.As<op::Append>(); append != nullptr && append->overlap) {
    const std::vector<std::string>& overlap = append->overlap->columns;
    std::erase_if(columns,
                  [&](const ColumnSpec& column) { return std::ranges::count(overlap, column.name) == 0; });
  }
  if (!AnyIsLacking(statements, table, staged, columns)) return;

  const bool lacks_rows = AnyIsLacking(statements, table, staged, {});
  const auto changed = std::ranges::find_if(columns, [&](const ColumnSpec& column) {
    return !lacks_rows && AnyIsLacking(statements, table, staged, {column});
  });
  if (changed == columns.end()) {
    throw Error(ErrorKind::kValue, "the table's triggers have changed or dropped rows as they were written",
                fmt::format("copy into a table without those triggers, named with {}", OptionName("into")));
  }
  const TableColumn& held = *table.Find(changed->name);
  throw Error(ErrorKind::kValue,
              fmt::format("column {} {}, and so would not have the source's values", held.name,
                          held.is_generated      ? "is generated at the destination"
                          : held.refuses_updates ? "is an identity that cannot be updated"
                                                 : "is set by a trigger at the destination"),
              fmt::format("leave the column out with {}", OptionName("exclude_column")));
}

}  // namespace headrace::database
