#include "connectors/postgres/destination/live_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "api/provenance.h"
#include "base/strings.h"
#include "connectors/postgres/destination/table_queries.h"
#include "connectors/postgres/dialect/catalog_sql.h"

namespace headrace::postgres {
namespace {

using database::LiveTable;
using database::TableColumn;

std::string Text(const TextCell& cell) { return cell.value_or(""); }

void SetIfEmpty(std::string& field, const std::string& value) {
  if (field.empty()) field = value;
}

// Puts the answers to the queries of table_queries.h together.
class TableReader {
 public:
  TableReader(const TableName& name, int64_t oid) : table_{.name = name, .identity = std::to_string(oid)} {}

  void AddColumns(const TextRows& rows, PostgresTypes& types, Connection& connection) {
    std::vector<DeclaredType> declared;
    for (const TextRow& row : rows)
      declared.push_back(
          {IntegerOrZero(row[2]), IntegerOrZero(row[3]), static_cast<int>(IntegerOrZero(row[4]))});
    const std::vector<ColumnTypePtr> found = types.TypesOf(
        declared, [&](std::span<const std::string> queries) { return connection.QueryAll(queries); });
    for (const TextRow& row : rows) {
      const size_t place = places_[Text(row[0])] = table_.columns.size();
      table_.columns.push_back({.name = Text(row[1]),
                                .type = found[place],
                                .not_null = IsTrue(row[5]),
                                .has_default = IsTrue(row[8]),
                                .is_generated = IsTrue(row[7]),
                                .refuses_updates = row[6] == "a",
                                .number = IntegerOrZero(row[0])});
      native_.columns.push_back({row[9], row[10]});
    }
  }

  void AddTable(const TextRow& row, const DestinationFacts& server) {
    native_.owner = Text(row[1]);
    table_.may_alter = IsTrue(row[2]);
    table_.hides_rows = IsTrue(row[3]);
    table_.has_triggers = IsTrue(row[4]);
    native_.comment = row[6];
    native_.options = Text(row[7]);
    native_.has_grants = IsTrue(row[8]);
    if (server.is_standby) {
      table_.refusal = "on a standby, which takes no writes";
      table_.refusal_hint = kPrimaryHint;
    } else if (IsTrue(row[5])) {
      table_.refusal = "a table that others inherit from, whose rows would count as its own";
      table_.refusal_hint = "load each of those by itself, and this one under another name";
    } else if (row[0] != "r" && row[0] != "p") {
      table_.refusal = row[0] == "v"   ? "a view"
                       : row[0] == "m" ? "a materialized view"
                       : row[0] == "f" ? "a foreign table"
                                       : "an index, a sequence or a type";
      table_.refusal_hint =
          row[0] == "f" ? "load the table on its own server" : "load into a table of another name";
    }
  }

  void AddPart(const TextRow& row) {
    const TablePartDefinition& part =
        native_.parts.emplace_back(TablePartDefinition{.name = Text(row[0]),
                                                       .kind = Text(row[1]).at(0),
                                                       .sql = Text(row[2]),
                                                       .columns = NamesAt(row[3]),
                                                       .index_options = Text(row[4]),
                                                       .comment = row[5],
                                                       .index_comment = row[6]});
    const std::vector<std::string> key = NamesAt(row[7]);
    if (part.kind == 'p') table_.primary_key = key;
    const auto is_not_null = [&](const std::string& name) { return table_.Find(name)->not_null; };
    if (!key.empty() && std::ranges::all_of(key, is_not_null)) table_.unique_keys.push_back(key);
    if (part.kind == 'p' || part.kind == 'n') return;
    const std::string name = fmt::format("{} {}", part.kind == 'i' ? "index" : "constraint", part.name);
    for (const std::string& number : SplitAt(Text(row[3]), ' ')) {
      TableColumn& column = ColumnAt(number);
      SetIfEmpty(column.dependent, name);
      if (IsTrue(row[8])) SetIfEmpty(column.limits_type, name);
    }
  }

  void AddDependent(const TextRow& row) {
    if (!places_.contains(Text(row[0]))) return;
    TableColumn& column = ColumnAt(Text(row[0]));
    SetIfEmpty(column.limits_type, IsTrue(row[3]) ? "its default" : Text(row[1]));
    if (IsTrue(row[2])) SetIfEmpty(column.fixes_type, Text(row[1]));
    if (!IsTrue(row[3])) SetIfEmpty(column.dependent, Text(row[1]));
  }

  void AddForeignKeys(const TextRows& rows) {
    TextCell last;
    for (const TextRow& row : rows) {
      if (std::exchange(last, row[0]) != row[0]) {
        table_.foreign_keys.push_back({.name = Text(row[1]),
                                       .child = TableName{Text(row[2]), Text(row[3])},
                                       .parent = TableName{Text(row[5]), Text(row[6])},
                                       .cascades = IsTrue(row[8]),
                                       .cascades_updates = IsTrue(row[10]),
                                       .sees_children = IsTrue(row[9])});
      }
      table_.foreign_keys.back().child_columns.push_back(Text(row[4]));
      table_.foreign_keys.back().parent_columns.push_back(Text(row[7]));
    }
  }

  void AddGrant(const TextRow& row) {
    native_.grants.push_back({Text(row[0]), Text(row[1]), row[2], IsTrue(row[3])});
  }

  void AddSequence(const TextRow& row) {
    native_.sequences.push_back({Text(row[0]), IntegerOrZero(row[6]), Text(row[1]), IsTrue(row[2]),
                                 IsTrue(row[3]), IntegerOrZero(row[4]), IntegerOrZero(row[5])});
    for (TableColumn& column : table_.columns) column.is_numbered |= column.name == row[0];
  }

  void AddTrigger(const TextRow& row) {
    native_.triggers.push_back({Text(row[0]), Text(row[1]), IsTrue(row[2])});
    table_.has_triggers = true;
    table_.triggers_set_values |= IsTrue(row[3]);
    table_.trigger_texts.push_back({Text(row[1]), Text(row[4])});
  }

  LiveTable Finish(const TextRows& obstacles, std::string definition) {
    if (!obstacles.empty()) table_.obstacle = Text(obstacles[0][0]);
    native_.definition = std::move(definition);
    table_.native = std::move(native_);
    return std::move(table_);
  }

 private:
  // Each query has a snapshot of its own, so a column may be new.
  TableColumn& ColumnAt(const std::string& number) {
    const auto place = places_.find(number);
    if (place != places_.end()) return table_.columns[place->second];
    throw Error(ErrorKind::kDestination, table_.name.Display() + " was altered as the run began",
                "run again");
  }

  std::vector<std::string> NamesAt(const TextCell& numbers) {
    std::vector<std::string> names;
    for (const std::string& number : SplitAt(Text(numbers), ' ')) names.push_back(ColumnAt(number).name);
    return names;
  }

  LiveTable table_;
  NativeTable native_;
  std::map<std::string, size_t> places_;  // Of the columns, by their numbers.
};

}  // namespace

bool IsMovedOn(const LiveTable& table, const ColumnSequence& sequence) {
  const NativeType& type = AsPostgres(*table.Find(sequence.column)->type).native();
  const int64_t base = type.base.oid;
  return type.dimensions == 0 &&
         (base == oid::kInt2 || base == oid::kInt4 || base == oid::kInt8 || base == oid::kNumeric);
}

std::optional<LiveTable> DescribeLiveTable(Connection& connection, const TableName& table,
                                           const DestinationFacts& server, PostgresTypes& types) {
  const std::optional<int64_t> found = IntegerIn(connection.Execute("SELECT " + OidOf(table)).at(0).at(0));
  if (!found) return std::nullopt;
  const int64_t oid = *found;
  const Statements queries = {
      TableQuery(oid, server),       ColumnsQuery(oid, server), PartsQuery(oid, server), DependentsQuery(oid),
      ForeignKeysQuery(oid, server), GrantsQuery(oid),          SequencesQuery(oid),     TriggersQuery(oid),
      ObstacleQuery(oid, server)};
  const std::vector<TextRows> results = connection.QueryAll(queries);
  if (results.at(0).empty()) return std::nullopt;
  TableReader reader(table, oid);
  reader.AddTable(results[0][0], server);
  reader.AddColumns(results.at(1), types, connection);
  for (const TextRow& row : results.at(2)) reader.AddPart(row);
  for (const TextRow& row : results.at(3)) reader.AddDependent(row);
  reader.AddForeignKeys(results.at(4));
  for (const TextRow& row : results.at(5)) reader.AddGrant(row);
  for (const TextRow& row : results.at(6)) reader.AddSequence(row);
  for (const TextRow& row : results.at(7)) reader.AddTrigger(row);
  std::string definition = std::to_string(oid);
  for (const TextRows& rows : results) definition += TextOfRows(rows);
  return reader.Finish(results.at(8), std::move(definition));
}

}  // namespace headrace::postgres
