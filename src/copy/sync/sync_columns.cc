#include "copy/sync/sync_columns.h"

#include <arrow/type.h>
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/strings.h"
#include "copy/state/fingerprint.h"

namespace headrace {
namespace {

// Whether the table's type for a column may no longer be the one that a first copy would choose. Without a
// record, the user may have chosen it.
bool MayHaveOtherType(const ColumnPlan& column, const Fingerprint& saved, const Options& options) {
  const auto then = saved.columns.find(column.name);
  if (then == saved.columns.end()) return false;
  return then->second.type != column.read->column.source_type || HasOtherOptions(saved, options);
}

// Why the table cannot become `natural` by way of `extended`. Empty if it can. A table with fixed columns
// keeps any type that holds the values.
std::string WhyToRedefine(const std::vector<ColumnPlan>& extended, const std::vector<ColumnPlan>& natural,
                          const Fingerprint& saved, const Options& options, const ExistingTable& table) {
  for (const ColumnPlan& column : extended) {
    if (!column.read && saved.columns.contains(column.name) &&
        !Declaration::Of(*table.schema->GetFieldByName(column.name)).is_users)
      return fmt::format("column {} is gone", column.name);
    const bool is_altered =
        column.declared && column.existing && column.declared->type->sql() != column.declared->held.sql;
    if (!column.read || table.has_fixed_columns || !(is_altered || MayHaveOtherType(column, saved, options)))
      continue;
    const ColumnPlan& wanted = PlanOf(natural, column.read->column.name);
    if (column.declared ? wanted.Describe().type != column.Describe().type
                        : !SameType(*wanted.type, *column.type))
      return fmt::format("column {} is now {}", column.name, wanted.Describe().type);
  }
  return {};
}

}  // namespace

MirrorColumns PlanMirrorColumns(const Relation& relation, const ExistingTable& table,
                                const Fingerprint& saved, const Options& options, const SqlText& dialect,
                                const Capabilities& destination, std::vector<std::string>& notices) {
  const SchemaPtr& existing = table.schema;
  std::vector<ColumnPlan> natural =
      PlanColumns(relation, existing, Existing::kReplaced, options, dialect, destination, notices);
  MirrorColumns mirror;
  try {
    std::vector<std::string> repeated;
    mirror.plan =
        PlanColumns(relation, existing, Existing::kExtended, options, dialect, destination, repeated);
    mirror.redefinition = WhyToRedefine(mirror.plan, natural, saved, options, table);
  } catch (const Error& error) {
    // A table that no load has recorded, and that has none of the source's columns, is likely someone else's.
    const bool is_foreign =
        saved.columns.empty() &&
        std::ranges::none_of(natural, [](const ColumnPlan& column) { return column.existing != nullptr; });
    if (error.kind() != ErrorKind::kValue || is_foreign) throw;
    mirror.redefinition = error.what();
  }
  if (!table.redefinition.empty()) mirror.redefinition = table.redefinition;
  if (mirror.redefinition.empty()) return mirror;
  RefuseToRedefineGenerated(*existing, mirror.redefinition);

  std::set<std::string> planned;
  for (const ColumnPlan& column : natural) planned.insert(Lower(column.name));
  mirror.plan = std::move(natural);
  for (const auto& field : existing->fields()) {
    if (planned.contains(Lower(field->name())) || saved.columns.contains(field->name())) continue;
    mirror.plan.push_back({.name = field->name(), .type = field->type(), .existing = field->type()});
  }
  return mirror;
}

}  // namespace headrace
