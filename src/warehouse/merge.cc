#include "warehouse/merge.h"

#include <arrow/type.h>
#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "base/strings.h"
#include "warehouse/outdated_rows.h"

namespace headrace {
namespace {

constexpr int kLongestCounter = 255;

// The table's rows that staged rows replace, one for each key: the key as it is staged, and then `values`.
std::string ReplacedRows(const TableStatements& statements, std::span<const std::string> key,
                         const op::Upsert& upsert, std::vector<std::string> values,
                         const std::string& order) {
  const WarehouseDialect& dialect = statements.dialect();
  std::vector<std::string> staged_key;
  std::vector<std::string> matches;
  for (const std::string& name : key) {
    std::string old = statements.Old(name);
    if (upsert.respelled && statements.TypeOf(name).id() == arrow::Type::STRING)
      old = fmt::format("coalesce(staged.{}, {})", dialect.Quote(RespelledName(matches.size())), old);
    staged_key.push_back("incoming." + dialect.Quote(name));
    matches.push_back(statements.SameKeyValue(name, old, staged_key.back()));
  }
  values.insert(values.begin(), staged_key.begin(), staged_key.end());
  const std::string respelled = upsert.respelled
                                    ? fmt::format(" LEFT JOIN {} AS staged ON {}",
                                                  upsert.deleted_keys.value().text, statements.SameKey(key))
                                    : "";
  return fmt::format(
      "(SELECT * FROM (SELECT {}, row_number() OVER (PARTITION BY {} ORDER BY {}) AS headrace_copy "
      "FROM {} AS old{} JOIN {} AS incoming ON {}) AS numbered WHERE headrace_copy = 1)",
      Join(values, ", "), Join(staged_key, ", "), order, statements.Current(), respelled,
      statements.rows().from, Join(matches, " AND "));
}

}  // namespace

std::string VersionOf(const WarehouseDialect& dialect, const RowVersion& version,
                      const std::function<std::string(const std::string&)>& value) {
  std::vector<std::string> values;
  for (const std::string& name : version.columns) values.push_back(value(name));
  std::string first = values.size() == 1 ? values[0] : fmt::format("coalesce({})", Join(values, ", "));
  if (!version.longer_is_newer) return first;
  return fmt::format("lpad(rtrim({}), {}, ' ')", dialect.AsText(first), kLongestCounter);
}

std::string NewestOfEachKey(const WarehouseDialect& dialect, const WarehouseRows& rows,
                            const std::string& key, const RowVersion& version) {
  const std::string order =
      VersionOf(dialect, version, [&](const std::string& name) { return dialect.Quote(name); });
  std::vector<TypedValue> values;
  for (const auto& field : rows.schema->fields()) values.push_back({dialect.Quote(field->name()), field});
  const std::string newest = fmt::format(
      "SELECT * FROM (SELECT *, rank() OVER (PARTITION BY {0} ORDER BY {1}) AS headrace_age "
      "FROM {2} AS staged) AS ranked WHERE headrace_age = 1{3}",
      key, dialect.Descending(order), rows.from, version.any_order ? "" : " OR " + order + " IS NULL");
  return fmt::format(
      "(SELECT {} FROM (SELECT *, row_number() OVER (PARTITION BY {} ORDER BY headrace_age) AS headrace_copy "
      "FROM ({}) AS newest) AS numbered WHERE headrace_copy = 1)",
      dialect.QuoteAll(rows.schema->field_names()), Join(dialect.ExactGrouping(values), ", "), newest);
}

std::string JoinedWithTable(const TableStatements& statements, const CommitRequest& request,
                            const op::Upsert& upsert) {
  const WarehouseDialect& dialect = statements.dialect();
  const std::optional<RowVersion>& version = request.version;
  const auto in_table = [&](const std::string& name) { return statements.FindColumn(name) != nullptr; };
  const bool compares =
      version && version->any_order && !upsert.source_keys && std::ranges::all_of(version->columns, in_table);
  if (upsert.untouched.empty() && upsert.insert_only.empty() && !compares) return {};

  // The untouched values are not cast, since the user may have given their columns any type.
  std::vector<std::string> held;
  std::vector<std::string> values;
  for (const std::string& name : statements.rows().schema->field_names()) {
    const std::string quoted = dialect.Quote(name);
    const bool untouched = std::ranges::count(upsert.untouched, name) > 0;
    const bool insert_only = std::ranges::count(upsert.insert_only, name) > 0;
    if (untouched || insert_only) held.push_back("old." + quoted);
    if (insert_only) {
      values.push_back(fmt::format(
          "CASE WHEN held.headrace_copy IS NULL THEN staged.{0} ELSE held.{0} END AS {0}", quoted));
    } else {
      values.push_back(untouched ? "held." + quoted : statements.Staged(name));
    }
  }
  std::string order = "1";
  std::string condition;
  if (compares) {
    std::string old =
        VersionOf(dialect, *version, [&](const std::string& name) { return statements.Old(name); });
    // A row that its file no longer vouches for gives way to any version.
    if (const std::optional<OutdatedRows>& outdated = request.outdated) {
      old = fmt::format("CASE WHEN {} THEN NULL ELSE {} END",
                        IsOutdated(*outdated, "old." + dialect.Quote(outdated->column), dialect), old);
    }
    held.push_back(old + " AS headrace_version");
    order = old + " DESC NULLS LAST";
    condition = fmt::format(
        " WHERE held.headrace_version IS NULL OR held.headrace_version <= {}",
        VersionOf(dialect, *version, [&](const std::string& name) { return statements.Staged(name); }));
  }
  std::vector<std::string> matches;
  for (const std::string& name : request.key)
    matches.push_back(fmt::format("held.{0} = staged.{0}", dialect.Quote(name)));
  return fmt::format("(SELECT {} FROM {} AS staged LEFT JOIN {} AS held ON {}{})", Join(values, ", "),
                     statements.rows().from, ReplacedRows(statements, request.key, upsert, held, order),
                     Join(matches, " AND "), condition);
}

}  // namespace headrace
