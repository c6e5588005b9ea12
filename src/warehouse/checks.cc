#include "warehouse/checks.h"

#include <arrow/type.h>
#include <fmt/format.h>

#include <algorithm>

#include "api/generated_column.h"
#include "base/error.h"
#include "base/option_names.h"
#include "base/strings.h"
#include "values/widening.h"

namespace headrace {
namespace {

// A row's values for a message, as in `id = '7', region = NULL`.
std::string Example(std::span<const std::string> names, const TextRow& values) {
  std::vector<std::string> parts;
  for (size_t i = 0; i < names.size(); ++i) {
    parts.push_back(fmt::format("{} = {}", names[i], values[i] ? Excerpt(*values[i]) : "NULL"));
  }
  return Join(parts, ", ");
}

// The rows of one key that is NULL or repeated, if there is one, found by sorting. `columns` are quoted.
std::string RowsOfABadKey(const WarehouseDialect& dialect, const std::string& from,
                          std::span<const std::string> columns) {
  const std::string key = Join(columns, ", ");
  std::vector<std::string> previous;
  std::vector<std::string> repeats;
  std::vector<std::string> matches;
  for (const std::string& column : columns) {
    previous.push_back(fmt::format("lag({}) OVER (ORDER BY {}) AS headrace_{}", column, key, repeats.size()));
    repeats.push_back(fmt::format("{} = headrace_{}", column, repeats.size()));
    matches.push_back(fmt::format("(listed.{0} IS NOT DISTINCT FROM bad.{0})", column));
  }
  const std::string bad = dialect.Limited(
      fmt::format("SELECT {0} FROM (SELECT {0}, {1} FROM {2}) AS sorted WHERE {3} IS NULL OR ({4})", key,
                  Join(previous, ", "), from, Join(columns, " IS NULL OR "), Join(repeats, " AND ")),
      1);
  return fmt::format("(SELECT listed.* FROM {} AS listed JOIN ({}) AS bad ON {})", from, bad,
                     Join(matches, " AND "));
}

}  // namespace

Error AlreadyExists(const TableName& table) {
  return {ErrorKind::kDestination, fmt::format("table {} already exists", table.Display()),
          fmt::format("use {} or {} to keep its rows, or {} to lose them", OptionSetting("mode", "append"),
                      OptionSetting("mode", "merge"), OptionSetting("mode", "replace"))};
}

std::optional<Error> FindBadKey(WarehouseConnection& connection, const WarehouseDialect& dialect,
                                const WarehouseRows& rows, std::span<const std::string> key) {
  if (key.empty())
    throw Error(ErrorKind::kUsage, "a merge needs a key",
                fmt::format("name its columns with {}", OptionName("key")));
  std::vector<std::string> columns;
  for (const std::string& name : key) columns.push_back(dialect.Quote(name));
  const std::optional<int64_t> most_groups = dialect.MostGroups(connection);
  const bool sorts = most_groups && RowCount(connection, rows.from) > *most_groups;
  const std::string from = sorts ? RowsOfABadKey(dialect, rows.from, columns) : rows.from;
  const TextRows found = connection.Execute(dialect.Limited(
      fmt::format("SELECT {0}, count(*) FROM {1} GROUP BY {0} HAVING count(*) > 1 OR {2} IS NULL",
                  Join(columns, ", "), from, Join(columns, " IS NULL OR ")),
      1));
  if (found.empty()) return std::nullopt;
  const bool is_null = std::ranges::any_of(found[0], [](const auto& value) { return !value; });
  return Error(ErrorKind::kValue,
               fmt::format("the key is {}: {} with {}", is_null ? "NULL" : "not unique",
                           Counted(IntegerOrZero(found[0].back()), "row"), Example(key, found[0])),
               fmt::format("choose a {} that is never NULL and has no duplicates", OptionName("key")));
}

void CheckKeys(WarehouseConnection& connection, const WarehouseDialect& dialect, const WarehouseRows& rows,
               std::span<const std::string> key) {
  if (const std::optional<Error> error = FindBadKey(connection, dialect, rows, key)) throw Error(*error);
}

Error WithVersionHint(const Error& bad_key) {
  return bad_key.WithHint(bad_key.hint() +
                          fmt::format(", or a {} that tells which row is the newest", OptionName("cursor")));
}

std::string CheckPartitions(WarehouseConnection& connection, const WarehouseDialect& dialect,
                            const WarehouseRows& rows, std::span<const std::string> partition_columns,
                            const op::ReplacePartitions& partitions) {
  if (partition_columns.empty()) {
    throw Error(ErrorKind::kUsage, "replace-partitions needs partition columns",
                fmt::format("name them with {}", OptionName("partition_by")));
  }
  if (partitions.scope.empty()) return {};
  std::string scope = SqlFragment(partitions.scope, OptionName("replace_where"), dialect.syntax());
  const std::string outside =
      fmt::format("SELECT * FROM (SELECT {} FROM {}) AS partitions WHERE NOT coalesce(({}), false)",
                  dialect.QuoteAll(partition_columns), rows.from, scope);
  try {
    connection.Describe(outside);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kDestination) throw;
    throw Error(ErrorKind::kUsage, fmt::format("{}: {}", OptionName("replace_where"), error.what()),
                fmt::format("it may name only the partition columns: {}", Join(partition_columns, ", ")));
  }
  const TextRows found = connection.Execute(dialect.Limited(outside, 1));
  if (found.empty()) return scope;
  throw Error(ErrorKind::kValue,
              fmt::format("a row with {} is outside {}", Example(partition_columns, found[0]),
                          OptionName("replace_where")),
              fmt::format("narrow the rows with {}; a wider {} would lose the table's other rows within it",
                          OptionName("where"), OptionName("replace_where")));
}

std::optional<std::string> FindUnfit(WarehouseConnection& connection, const WarehouseDialect& dialect,
                                     const WarehouseRows& rows, const arrow::Field& field,
                                     const Column& column) {
  const std::string value = dialect.Quote(field.name());
  const std::string stored =
      dialect.TryCast(dialect.TryCast(value, column.source_type), dialect.TypeSql(*field.type()));
  const TextRows found = connection.Execute(
      dialect.Limited(fmt::format("SELECT {} FROM {} WHERE {} IS DISTINCT FROM {}", value, rows.from,
                                  dialect.ExactCompareExpr(stored, *field.type()),
                                  dialect.ExactCompareExpr(value, *field.type())),
                      1));
  return found.empty() ? std::nullopt : std::optional(found[0][0].value_or(""));
}

// A generated column may depend on other columns that the rows lack.
void CheckGenerated(WarehouseConnection& connection, const WarehouseDialect& dialect,
                    const WarehouseRows& rows, const arrow::Field& field, std::span<const Column> columns) {
  std::string list = "*";
  std::string computed;
  for (const Column& column : columns) {
    const auto is_called = [&](const std::string& name) {
      return dialect.Matches({.text = name, .quoted = true}, column.name);
    };
    const GeneratedColumn* generated = AsGenerated(column);
    const std::string sql =
        generated != nullptr ? generated->expression : dialect.TryCast("NULL", column.source_type);
    if (is_called(field.name())) computed = dialect.TryCast(sql, dialect.TypeSql(*field.type()));
    if (std::ranges::none_of(rows.schema->field_names(), is_called))
      list += fmt::format(", {} AS {}", sql, dialect.Quote(column.name));
  }
  const std::string value = dialect.Quote(field.name());
  const TextRows found = connection.Execute(dialect.Limited(
      fmt::format("SELECT {}, {} FROM (SELECT {} FROM {}) AS staged WHERE {} IS DISTINCT FROM {}", value,
                  computed, list, rows.from, dialect.ExactCompareExpr(computed, *field.type()),
                  dialect.ExactCompareExpr(value, *field.type())),
      1));
  if (found.empty()) return;
  const auto shown = [](const TextCell& cell) { return cell ? Excerpt(*cell) : "NULL"; };
  throw Error(
      ErrorKind::kValue,
      fmt::format("column {} is generated at the destination, which computes {} where a row has {}",
                  field.name(), shown(found[0].at(1)), shown(found[0][0])),
      fmt::format("leave the column out with {}, or give it another name there", OptionName("select")));
}

void CheckFit(WarehouseConnection& connection, const WarehouseDialect& dialect, const WarehouseRows& rows,
              const arrow::Field& field, const Column& column) {
  const std::optional<std::string> unfit = FindUnfit(connection, dialect, rows, field, column);
  if (!unfit) return;
  // The type of the new rows alone might round those that the table has.
  const TypePtr common = CommonType(column.type, field.type());
  const bool can_widen = common && dialect.TypeSql(*common) != column.source_type;
  throw Error(ErrorKind::kValue,
              fmt::format("column {} has the value {}, which its type {} cannot hold", column.name,
                          Excerpt(*unfit), column.source_type),
              fmt::format("{}; replacing the table would lose the rows that this run does not read",
                          can_widen ? "change the column's type to " + dialect.TypeSql(*common)
                                    : "change the new values to fit, or write them to another table"));
}

}  // namespace headrace
