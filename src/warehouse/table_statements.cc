#include "warehouse/table_statements.h"

#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <iterator>

#include "api/generated_column.h"
#include "base/error.h"
#include "base/option_names.h"
#include "base/strings.h"
#include "values/types.h"
#include "warehouse/checks.h"

namespace headrace {

TableStatements::TableStatements(WarehouseConnection& connection, const WarehouseDialect& dialect,
                                 const TableName& table, std::vector<Column> columns, WarehouseRows rows,
                                 RowScope scope)
    : connection_(connection),
      dialect_(dialect),
      table_(dialect.Quote(table)),
      columns_(std::move(columns)),
      rows_(std::move(rows)),
      scope_(std::move(scope)) {
  if (FindColumn(scope_.ended_column) == nullptr) scope_.ended_column.clear();
}

std::string InScope(const RowScope& scope, const WarehouseDialect& dialect) {
  std::vector<std::string> terms;
  if (!scope.shard_column.empty())
    terms.push_back(
        fmt::format("old.{} = {}", dialect.Quote(scope.shard_column), dialect.TextLiteral(scope.shard)));
  if (!scope.ended_column.empty())
    terms.push_back(fmt::format("old.{} IS NULL", dialect.Quote(scope.ended_column)));
  return terms.empty() ? "1 = 1" : Join(terms, " AND ");
}

std::string TableStatements::Current() const {
  if (scope_.shard_column.empty() && scope_.ended_column.empty()) return InPart(table_);
  const bool lacks_shards = !scope_.shard_column.empty() && FindColumn(scope_.shard_column) == nullptr;
  return fmt::format("(SELECT * FROM {} AS old WHERE {})", InPart(table_),
                     lacks_shards ? "1 = 0" : InScope(scope_, dialect_));
}

// Each side of a join holds the text of a key three times: as a value, and as the two things that it
// compares.
std::vector<Slice> TableStatements::SlicesFor(const Measure& count, std::span<const std::string> key,
                                              std::span<const std::string> columns) const {
  constexpr int kCopiesOfKey = 6;
  return HashSlices(connection_, dialect_, count, std::max(std::ssize(key), std::ssize(columns)),
                    [&] { return kCopiesOfKey * TextBytes(key) + TextBytes(columns); });
}

// The mean bytes that a row has in those of these columns that have no fixed width.
int64_t TableStatements::TextBytes(std::span<const std::string> names) const {
  constexpr int kBytesPerReference = 16;
  const bool has_rows = RowCount(connection_, rows_.from + " AS staged") > 0;
  std::vector<std::string> lengths;
  for (const std::string& name : names) {
    if (arrow::is_fixed_width(StorageOf(TypeOf(name)).id()) || (!has_rows && FindColumn(name) == nullptr))
      continue;
    lengths.push_back(fmt::format("coalesce(avg({} + octet_length({})), 0)", kBytesPerReference,
                                  dialect_.ExactCompareExpr(dialect_.Quote(name), *arrow::utf8())));
  }
  if (lengths.empty()) return 0;
  return IntegerOrZero(connection_
                           .Execute(fmt::format("SELECT CAST({} AS BIGINT) FROM {} AS measured",
                                                Join(lengths, " + "), has_rows ? rows_.from : table_))
                           .at(0)
                           .at(0));
}

// A nested value is not hashed, since the text in it may have a collation.
std::vector<TableStatements> TableStatements::Sliced(const Measure& count, std::span<const std::string> key,
                                                     std::span<const std::string> columns,
                                                     const TextFold& fold) const {
  std::vector<std::string> hashed;
  std::ranges::copy_if(key, std::back_inserter(hashed), [&](const std::string& name) {
    return !arrow::is_nested(StorageOf(TypeOf(name)).id());
  });
  if (hashed.empty()) return {*this};
  std::vector<TableStatements> parts;
  for (Slice& slice : SlicesFor(count, key, columns)) {
    TableStatements& part = parts.emplace_back(*this);
    part.slice_ = std::move(slice);
    part.hashed_ = hashed;
    part.fold_ = fold;
    part.rows_.from = part.InPart(rows_.from);
  }
  return parts;
}

// A join holds only its smaller side. The keys may be costly to count.
std::vector<TableStatements> TableStatements::SlicedFor(const std::string& keys,
                                                        std::span<const std::string> key) const {
  const auto sliced_by = [&](const std::string& from) {
    return Sliced([&] { return RowCount(connection_, from + " AS counted"); }, key);
  };
  std::vector<TableStatements> by_table = sliced_by(table_);
  if (by_table.size() == 1) return by_table;
  std::vector<TableStatements> by_keys = sliced_by(keys);
  return by_keys.size() < by_table.size() ? by_keys : by_table;
}

// `KeyNotIn` may hold either side.
std::vector<TableStatements> TableStatements::SlicedForMissing(const std::string& keys,
                                                               std::span<const std::string> key) const {
  const auto count = [&] {
    return std::max(RowCount(connection_, table_), RowCount(connection_, keys + " AS staged"));
  };
  return Sliced(count, key);
}

std::string TableStatements::KeyHash(const std::string& alias) const {
  std::vector<std::string> values;
  for (const std::string& name : hashed_) {
    const arrow::DataType& type = TypeOf(name);
    std::string value = dialect_.TryCast(alias + "." + dialect_.Quote(name), dialect_.TypeSql(type));
    if (type.id() == arrow::Type::STRING)
      value = dialect_.ExactCompareExpr(fold_ ? fold_(value) : value, type);
    values.push_back(std::move(value));
  }
  return HashOf(values);
}

std::string TableStatements::InPart(const std::string& from) const {
  return InSlice(slice_, {from, KeyHash("sliced")});
}

std::string TableStatements::AndInPart(const std::string& condition) const {
  return slice_.empty() ? condition : condition + " AND " + SliceCondition(slice_, KeyHash("old"));
}

void TableStatements::CheckValues() const {
  for (const auto& field : rows_.schema->fields()) {
    const Column* column = FindColumn(field->name());
    const std::string type = dialect_.TypeSql(*field->type());
    const bool stays = column != nullptr && dialect_.TypeSql(*column->type) == type;
    if (column != nullptr && AsGenerated(*column) != nullptr) {
      CheckGenerated(connection_, dialect_, rows_, *field, columns_);
    } else if (stays && column->source_type != type) {
      CheckFit(connection_, dialect_, rows_, *field, *column);
    }
  }
}

void TableStatements::AlterColumns(const std::function<bool()>& has_fixed_types) const {
  for (const auto& field : rows_.schema->fields()) {
    const Column* column = FindColumn(field->name());
    const std::string type = dialect_.TypeSql(*field->type());
    if (column == nullptr) {
      connection_.Execute(
          fmt::format("ALTER TABLE {} ADD COLUMN {}", table_, dialect_.ColumnDefinition(*field)));
    } else if (dialect_.TypeSql(*column->type) != type && AsGenerated(*column) == nullptr) {
      const bool is_fixed = has_fixed_types && has_fixed_types();
      if (is_fixed && !FindUnfit(connection_, dialect_, rows_, *field, *column)) continue;
      try {
        connection_.Execute(fmt::format("ALTER TABLE {} ALTER COLUMN {} SET DATA TYPE {}", table_,
                                        dialect_.Quote(column->name), type));
      } catch (const Error& error) {
        throw error.At(fmt::format("cannot widen column {} to {}", column->name, type))
            .WithHint(fmt::format(
                "{}copy into another table with {}; {} or {} would lose the rows that this run does not read",
                is_fixed ? "widen it yourself, without the table's indexes and constraints, or " : "",
                OptionName("into"), OptionSetting("mode", "replace"), OptionName("full_refresh")));
      }
    }
  }
}

std::string DeleteSql(const std::string& table, const Removal& removal) {
  return fmt::format("DELETE FROM {} AS old{} WHERE {}", table,
                     removal.from.empty() ? "" : fmt::format(" USING {} AS staged", removal.from),
                     removal.condition);
}

int64_t TableStatements::Delete(std::span<const Removal> slices) const {
  if (deletion_ != nullptr) return deletion_->Delete(slices);
  int64_t deleted = 0;
  for (const Removal& removal : slices) deleted += connection_.Change(DeleteSql(table_, removal));
  return deleted;
}

int64_t TableStatements::DeleteKeysIn(const std::string& keys, std::span<const std::string> key) const {
  std::vector<Removal> slices;
  for (const TableStatements& part : SlicedFor(keys, key)) {
    slices.push_back({.from = part.InPart(keys),
                      .condition = part.AndInPart(SameKey(key) + " AND " + InScope(scope_, dialect_))});
  }
  return Delete(slices);
}

int64_t TableStatements::DeleteKeysNotIn(const std::string& keys, std::span<const std::string> key) const {
  std::vector<Removal> slices;
  for (const TableStatements& part : SlicedForMissing(keys, key)) {
    slices.push_back({.condition = fmt::format("({} AND {})", part.AndInPart(InScope(scope_, dialect_)),
                                               part.KeyNotIn(keys, key))});
  }
  return Delete(slices);
}

// A key that has a column which the table lacks matches no row.
int64_t TableStatements::CountKeysNotIn(const std::string& keys, std::span<const std::string> key) const {
  if (std::ranges::any_of(key, [&](const std::string& name) { return FindColumn(name) == nullptr; }))
    return RowCount(connection_, Current() + " AS old WHERE 1 = 1");
  int64_t gone = 0;
  for (const TableStatements& part : SlicedForMissing(keys, key)) {
    gone +=
        RowCount(connection_, fmt::format("{} AS old WHERE {}", part.Current(), part.KeyNotIn(keys, key)));
  }
  return gone;
}

// In DuckDB, NOT EXISTS takes several hash tables at once, which even a slice may overfill. IN takes one.
std::string TableStatements::KeyNotIn(const std::string& keys, std::span<const std::string> key) const {
  if (slice_.empty())
    return fmt::format("NOT EXISTS (SELECT 1 FROM {} AS staged WHERE {})", keys, SameKey(key));
  std::vector<std::string> old;
  std::vector<std::string> staged;
  for (const std::string& name : key) {
    const bool is_text = TypeOf(name).id() == arrow::Type::STRING;
    old.push_back(is_text ? dialect_.ExactCompareExpr(Old(name), TypeOf(name)) : Old(name));
    staged.push_back(is_text ? dialect_.ExactCompareExpr(Staged(name), TypeOf(name)) : Staged(name));
  }
  return fmt::format("({} IS NULL OR NOT coalesce(({}) IN (SELECT {} FROM {} AS staged), false))",
                     Join(old, " IS NULL OR "), Join(old, ", "), Join(staged, ", "), InPart(keys));
}

int64_t TableStatements::DeletePartitions(std::span<const std::string> partition_columns) const {
  std::vector<std::string> values;
  std::vector<std::string> matches;
  for (const std::string& name : partition_columns) {
    matches.push_back(fmt::format("{} IS NOT DISTINCT FROM staged.p{}",
                                  dialect_.ExactCompareExpr(Old(name), TypeOf(name)), values.size()));
    values.push_back(
        fmt::format("{} AS p{}", dialect_.ExactCompareExpr(Staged(name), TypeOf(name)), values.size()));
  }
  return Delete(std::array{
      Removal{.from = fmt::format("(SELECT DISTINCT {} FROM {} AS staged)", Join(values, ", "), rows_.from),
              .condition = Join(matches, " AND ")}});
}

int64_t TableStatements::DeleteWhere(const std::string& condition) const {
  return Delete(std::array{Removal{.condition = "(" + condition + ")"}});
}

int64_t TableStatements::Insert() const {
  return connection_.Change(
      fmt::format("INSERT INTO {0} ({1}) SELECT {1} FROM {2}", table_, ColumnList(), rows_.from));
}

int64_t TableStatements::InsertExcept(const Overlap& overlap) const {
  const int64_t staged = RowCount(connection_, rows_.from);
  if (staged == 0) return 0;
  int64_t inserted = 0;
  for (const std::string& rows : SlicesBeyond(overlap))
    inserted += connection_.Change(fmt::format("INSERT INTO {} ({}) {}", table_, ColumnList(), rows));
  return staged - inserted;
}

int64_t TableStatements::CountBeyond(const Overlap& overlap) const {
  int64_t fresh = 0;
  for (const std::string& rows : SlicesBeyond(overlap))
    fresh += RowCount(connection_, fmt::format("({}) AS fresh", rows));
  return fresh;
}

// The rows that one slice inserts are in no other, so they cancel none.
std::vector<std::string> TableStatements::SlicesBeyond(const Overlap& overlap) const {
  const std::string held = Window(overlap.cursor);
  const auto count = [&] {
    return std::max(RowCount(connection_, rows_.from), RowCount(connection_, held + " AS held"));
  };
  std::vector<std::string> slices;
  for (const TableStatements& part : Sliced(count, overlap.columns, rows_.schema->field_names()))
    slices.push_back(part.RowsBeyond(part.InPart(held), overlap));
  return slices;
}

std::string TableStatements::RowsBeyond(const Overlap& overlap) const {
  return RowsBeyond(Window(overlap.cursor), overlap);
}

std::string TableStatements::RowsBeyond(const std::string& held, const Overlap& overlap) const {
  std::string rows = rows_.from;
  for (size_t groups = overlap.added.size(); groups > 0; --groups) {
    const bool is_in_table = FindColumn(overlap.added[groups - 1][0]) != nullptr;
    if (is_in_table) rows = "(" + RowsBeyond(rows, held, overlap, groups) + ")";
  }
  return RowsBeyond(rows, held, overlap, 0);
}

// The nth copy of a staged row is new if the table has fewer than n.
std::string TableStatements::RowsBeyond(const std::string& rows, const std::string& held,
                                        const Overlap& overlap, size_t groups) const {
  std::vector<std::string> compared = overlap.columns;
  std::vector<std::string> has_groups{"1 = 1"};
  std::vector<std::string> order;
  for (size_t i = 0; i < overlap.added.size(); ++i) {
    std::vector<std::string> nulls;
    for (const std::string& name : overlap.added[i]) {
      if (FindColumn(name) != nullptr) nulls.push_back(Old(name) + " IS NULL");
      if (i < groups) compared.push_back(name);
      if (i >= groups) order.push_back(fmt::format("CASE WHEN {} IS NULL THEN 0 ELSE 1 END", Staged(name)));
    }
    if (i + 1 >= groups && !nulls.empty())
      has_groups.push_back(fmt::format("{}({})", i < groups ? "NOT " : "", Join(nulls, " AND ")));
  }
  std::vector<TypedValue> staged;
  std::vector<TypedValue> old;
  for (const std::string& name : compared) {
    staged.push_back({Staged(name), FieldOf(name)});
    old.push_back({Old(name), FieldOf(name)});
  }
  const std::vector<std::string> staged_values = dialect_.ExactGrouping(staged);
  std::vector<std::string> old_values = dialect_.ExactGrouping(old);
  std::vector<std::string> aliases;
  std::vector<std::string> matches;
  for (size_t i = 0; i < old_values.size(); ++i) {
    aliases.push_back(fmt::format("headrace_{}", i));
    old_values[i] += " AS " + aliases[i];
    matches.push_back(dialect_.SameGroup(staged_values[i], "held." + aliases[i]));
  }
  const std::string numbered = fmt::format(
      "SELECT *, row_number() OVER (PARTITION BY {} ORDER BY {}) AS headrace_copy FROM {} AS staged",
      Join(staged_values, ", "), order.empty() ? staged_values.at(0) : Join(order, ", "), rows);
  const std::string counted = fmt::format(
      "SELECT {0}, count(*) AS headrace_copies FROM (SELECT {1} FROM {2} AS old WHERE {3}) AS old GROUP BY "
      "{0}",
      Join(aliases, ", "), Join(old_values, ", "), held, Join(has_groups, " AND "));
  return fmt::format(
      "SELECT {} FROM ({}) AS staged LEFT JOIN ({}) AS held ON {} WHERE headrace_copy > "
      "coalesce(headrace_copies, 0)",
      ColumnList(), numbered, counted, Join(matches, " AND "));
}

std::string TableStatements::Window(const std::string& cursor) const {
  if (cursor.empty()) return Current();
  const arrow::DataType& type = TypeOf(cursor);
  std::string reached;
  if (type.id() == arrow::Type::STRING) {  // The table's collation must not decide what is least.
    reached =
        fmt::format("{} >= (SELECT min({}) FROM {} AS staged)", dialect_.ExactCompareExpr(Old(cursor), type),
                    dialect_.ExactCompareExpr(Staged(cursor), type), rows_.from);
  } else if (arrow::is_floating(type.id())) {  // A server's text for a float need not give it back.
    reached =
        fmt::format("{} >= (SELECT min({}) FROM {} AS staged)", Old(cursor), Staged(cursor), rows_.from);
  } else {  // A literal lets the warehouse skip most of the table unread.
    const auto least =
        connection_.Execute(fmt::format("SELECT min({}) FROM {} AS staged", Staged(cursor), rows_.from))
            .at(0)
            .at(0);
    reached = least ? fmt::format("{} >= {}", Old(cursor), dialect_.Literal(*least, type)) : "1 = 0";
  }
  return fmt::format(
      "(SELECT * FROM {0} AS old WHERE {1} UNION ALL SELECT * FROM {0} AS old WHERE {2} IS NULL)", Current(),
      reached, Old(cursor));
}

const arrow::DataType& TableStatements::TypeOf(const std::string& name) const {
  return *FieldOf(name)->type();
}

const std::shared_ptr<arrow::Field>& TableStatements::FieldOf(const std::string& name) const {
  for (const auto& field : rows_.schema->fields()) {
    if (dialect_.Matches({.text = name, .quoted = true}, field->name())) return field;
  }
  throw Error(ErrorKind::kUsage, fmt::format("there is no column {}", name),
              Suggest(name, rows_.schema->field_names()));
}

const Column* TableStatements::FindColumn(const std::string& name) const {
  const NamePart wanted{.text = name, .quoted = true};
  const auto found = std::ranges::find_if(
      columns_, [&](const Column& column) { return dialect_.Matches(wanted, column.name); });
  return found == columns_.end() ? nullptr : &*found;
}

std::string TableStatements::Old(const std::string& name) const {
  return dialect_.AsStaged("old." + dialect_.Quote(name), FindColumn(name), *FieldOf(name));
}

std::string TableStatements::Staged(const std::string& name) const {
  return "staged." + dialect_.Quote(name);
}

std::string TableStatements::SameKey(std::span<const std::string> key) const {
  std::vector<std::string> matches;
  for (const std::string& name : key) matches.push_back(SameKeyValue(name, Old(name), Staged(name)));
  return Join(matches, " AND ");
}

// The plain comparison lets the warehouse skip most of the table unread.
std::string TableStatements::SameKeyValue(const std::string& name, const std::string& a,
                                          const std::string& b) const {
  const arrow::DataType& type = TypeOf(name);
  std::string same = fmt::format("{} = {}", a, b);
  if (type.id() == arrow::Type::STRING)
    same +=
        fmt::format(" AND {} = {}", dialect_.ExactCompareExpr(a, type), dialect_.ExactCompareExpr(b, type));
  return same;
}

std::string TableStatements::ColumnList() const {
  std::vector<std::string> names = rows_.schema->field_names();
  for (const Column& column : columns_) {
    if (AsGenerated(column) == nullptr) continue;
    std::erase_if(names, [&](const std::string& name) { return FindColumn(name) == &column; });
  }
  return dialect_.QuoteAll(names);
}

}  // namespace headrace
