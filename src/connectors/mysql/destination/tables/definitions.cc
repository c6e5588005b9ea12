#include "connectors/mysql/destination/tables/definitions.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/strings.h"
#include "connectors/mysql/destination/session.h"
#include "connectors/mysql/destination/tables/alteration.h"
#include "connectors/mysql/destination/tables/describe.h"
#include "connectors/mysql/destination/tables/identity.h"
#include "connectors/mysql/dialect/catalog.h"

namespace headrace::mysql {
namespace {

using database::ColumnSpec;

constexpr std::string_view kKeyTooLong = "1071";
constexpr std::string_view kTooManyKeyParts = "1070";

bool Lists(std::span<const std::string> names, const std::string& name) {
  return std::ranges::count(names, name) > 0;
}

void CreateTable(Connection& connection, const Server& server, const TableName& table,
                 std::span<const ColumnSpec> columns, std::vector<std::string> others = {}) {
  std::vector<std::string> all;
  for (const ColumnSpec& column : columns) all.push_back(ColumnSql(column));
  std::ranges::move(others, std::back_inserter(all));
  if (server.needs_primary_keys) all.push_back(SurrogateKeySql(server));
  connection.Execute(fmt::format("CREATE TABLE {} ({}) ENGINE = InnoDB ROW_FORMAT = DYNAMIC COMMENT = {}",
                                 QuoteTable(table), Join(all, ", "), EscapedText(WithNewMark(""))));
}

std::string ObstacleToKey(std::span<const ColumnSpec> key) {
  for (const ColumnSpec& column : key) {
    const TypeSpec& type = SpecOf(*column.type);
    if (type.Is({Kind::kText, Kind::kBlob, Kind::kJson, Kind::kGeometry, Kind::kVector}))
      return fmt::format("column {} is {}, which cannot be in a key", column.name, type.Name());
  }
  return {};
}

}  // namespace

database::LiveTable ServerDefinitions::Described(Connection& connection, const TableName& table) const {
  std::optional<LiveTable> live = catalog_.Describe(connection, table);
  if (!live)
    throw Error(ErrorKind::kDestination, table.Display() + " was dropped during the run", "run again");
  return std::move(*live);
}

void ServerDefinitions::CreateLedger(Connection& connection, const TableName& ledger) const {
  connection.Execute(
      fmt::format("CREATE TABLE IF NOT EXISTS {} (name char(16) NOT NULL, identity varchar(64) NOT NULL, "
                  "format int NOT NULL, table_name longtext, receipt longtext, definition longtext, state "
                  "longtext, PRIMARY KEY (name, identity)) ENGINE = InnoDB COLLATE = {} COMMENT = 'What "
                  "Headrace has loaded into the tables of this database'",
                  QuoteTable(ledger), server_.exact_collation()));
}

void ServerDefinitions::CreateStaging(Connection& connection, const TableName& staging, Columns columns,
                                      database::StagingUse /*use*/) const {
  CreateTable(connection, server_, staging, columns);
}

void ServerDefinitions::PrepareLookups(Connection& connection, const TableName& staging, Columns key) const {
  if (const std::string index = IndexSql(key); !index.empty())
    connection.Execute(fmt::format("ALTER TABLE {} ADD INDEX {}{} {}", QuoteTable(staging), kLookupPrefix,
                                   RandomId(), index));
  connection.Execute("ANALYZE LOCAL TABLE " + QuoteTable(staging));
}

void ServerDefinitions::CreateWorkTable(Connection& connection, const TableName& table, Columns columns,
                                        std::span<const std::string> counters) const {
  std::vector<std::string> others = {"headrace_hash binary(32)"};
  for (const std::string& counter : counters) others.push_back(QuoteName(counter) + " bigint");
  others.emplace_back("INDEX (headrace_hash)");
  CreateTable(connection, server_, table, columns, std::move(others));
}

std::string ServerDefinitions::Constrain(Connection& connection, const TableName& table,
                                         const TableName& /*published*/,
                                         const Constraints& constraints) const {
  const LiveTable live = Described(connection, table);
  Alteration without_key(server_, live);
  for (const std::string& index : NativeOf(live).lookups) without_key.Add("DROP INDEX " + QuoteName(index));
  for (const std::string& name : constraints.not_null) without_key.SetNotNull(name, true);
  std::vector<ColumnSpec> key;
  for (const std::string& name : constraints.key) {
    if (const database::TableColumn* column = live.Find(name)) key.push_back({name, column->type});
  }
  std::string obstacle = constraints.is_primary ? ObstacleToKey(key) : "";
  if (!key.empty() && constraints.is_primary && obstacle.empty()) {
    try {
      Alteration with_key = without_key;
      with_key.AddPrimaryKey(constraints.key);
      with_key.Run(connection, table);
      return {};
    } catch (const Error& error) {
      if (error.code() != kKeyTooLong && error.code() != kTooManyKeyParts) throw;
      obstacle = error.code() == kKeyTooLong ? "its columns are too long" : "it has too many columns";
    }
  }
  if (const std::string index = IndexSql(key); !index.empty() && !Lists(NativeOf(live).indexed, key[0].name))
    without_key.Add("ADD INDEX " + index);
  without_key.Run(connection, table);
  return obstacle;
}

void ServerDefinitions::Alter(Connection& connection, const LiveTable& table,
                              const TableChange& change) const {
  Alteration alteration(server_, table);
  alteration.Apply(change);
  alteration.Run(connection, table.name);
}

void ServerDefinitions::Mark(Connection& connection, const LiveTable& table) const {
  Alteration alteration(server_, table);
  alteration.Add("COMMENT = " + EscapedText(WithNewMark(NativeOf(table).comment)));
  alteration.Run(connection, table.name);
}

void ServerDefinitions::Publish(Connection& connection, const TableName& staging,
                                const TableName& table) const {
  connection.Execute(fmt::format("RENAME TABLE {} TO {}", QuoteTable(staging), QuoteTable(table)));
}

void ServerDefinitions::KeepWritersOut(Connection& /*transaction*/, const TableName& /*table*/) const {
  throw Error(ErrorKind::kInternal, "MySQL cannot keep writers out across DDL");
}

void ServerDefinitions::CreateShadow(Connection& connection, const LiveTable& table,
                                     const TableChange& change, const TableName& shadow) const {
  connection.Execute(fmt::format("CREATE TABLE {} LIKE {}", QuoteTable(shadow), QuoteTable(table.name)));
  Alteration alteration(server_, table);
  alteration.Apply(change);
  for (const ColumnSpec& column : change.retyped) {
    if (change.drops_key || !Lists(table.primary_key, column.name)) alteration.SetNotNull(column.name, false);
  }
  alteration.Add("COMMENT = " + EscapedText(WithNewMark(NativeOf(table).comment)));
  alteration.Run(connection, shadow);
}

// The copy has had all else from the start.
void ServerDefinitions::CompleteShadow(Connection& connection, const LiveTable& table,
                                       const TableChange& change, const TableName& shadow) const {
  const LiveTable copy = Described(connection, shadow);
  Alteration alteration(server_, copy);
  for (const ColumnSpec& column : change.retyped) {
    const database::TableColumn* held = table.Find(column.name);
    if (held != nullptr && held->not_null && !Lists(change.nullable, column.name))
      alteration.SetNotNull(column.name, true);
  }
  for (const TextRow& row : AskAbout(connection, {&table.name, 1}, "AUTO_INCREMENT", "TABLES")) {
    if (row.at(1) == table.name.name && row.at(2))
      alteration.Add(fmt::format("AUTO_INCREMENT = {}", IntegerOrZero(row[2])));
  }
  alteration.Run(connection, shadow);
}

void ServerDefinitions::Exchange(Connection& connection, const LiveTable& table,
                                 const TableName& shadow) const {
  const LiveTable now = Described(connection, table.name);
  if (now.identity != table.identity || NativeOf(now).definition != NativeOf(table).definition) {
    throw Error(ErrorKind::kDestination, table.name.Display() + " was altered during the run", "run again");
  }
  // A run that is killed leaves the old table under a name that the next run drops.
  const std::string old = QuoteTable({shadow.schema, shadow.name + "_old"});
  const std::string name = QuoteTable(table.name);
  ExecuteWithoutQueueing(connection,
                         fmt::format("RENAME TABLE {0} TO {1}, {2} TO {0}", name, old, QuoteTable(shadow)));
  try {
    connection.Execute("DROP TABLE " + old);
  } catch (const Error& error) {
    if (!IsAnyWord(error.code(), {"1217", "1451", "3730"})) return;
    // A foreign key that the catalog hid has followed the old table.
    connection.Execute(fmt::format("RENAME TABLE {0} TO {2}, {1} TO {0}", name, old, QuoteTable(shadow)));
    throw Error(
        ErrorKind::kDestination,
        fmt::format("{} cannot be made anew, because of a foreign key of a table that the login cannot see",
                    table.name.Display()),
        "change the column's type at the destination");
  }
}

// Defaults and triggers that read the clock mean the server's own zone. Only a TIMESTAMP passes through it.
void ServerDefinitions::BeforeRows(Connection& transaction, const LiveTable& table,
                                   std::span<const std::string> written, bool /*without_triggers*/) const {
  const auto is_timestamp = [&](const std::string& name) {
    const database::TableColumn* column = table.Find(name);
    return column == nullptr || SpecOf(*column->type).kind == Kind::kTimestamp;
  };
  if (std::ranges::none_of(written, is_timestamp)) transaction.Execute("SET SESSION time_zone = DEFAULT");
}

// AUTO_INCREMENT moves by itself. A table that is made again within this second would have the same identity,
// and the transaction's lock keeps that from happening until it has passed.
void ServerDefinitions::AfterRows(Connection& transaction, const LiveTable& table,
                                  std::span<const std::string> /*written*/, bool /*without_triggers*/) const {
  transaction.Execute("SET SESSION time_zone = '+00:00'");
  if (const std::optional<int64_t> created = NativeOf(table).created)
    transaction.Execute(
        fmt::format("DO SLEEP(LEAST(GREATEST({} + 1.01 - UNIX_TIMESTAMP(NOW(6)), 0), 1.01))", *created));
}

}  // namespace headrace::mysql
