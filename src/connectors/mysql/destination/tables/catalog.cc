#include "connectors/mysql/destination/tables/catalog.h"

#include <fmt/format.h>
#include <simdutf.h>

#include <algorithm>

#include "api/warehouse_dialect.h"
#include "base/strings.h"
#include "connectors/mysql/destination/tables/describe.h"
#include "connectors/mysql/destination/types/declared_type.h"
#include "connectors/mysql/dialect/catalog.h"
#include "connectors/mysql/errors.h"

namespace headrace::mysql {

std::optional<database::LiveTable> ServerCatalog::Describe(Connection& connection,
                                                           const TableName& table) const {
  return DescribeTable(connection, table, server_, types_, rights_);
}

std::vector<TableName> ServerCatalog::ListStartingWith(Connection& connection, const std::string& schema,
                                                       std::string_view prefix) const {
  std::vector<TableName> tables;
  for (const TextRow& row : connection.Execute(fmt::format(
           "SELECT TABLE_NAME FROM information_schema.TABLES WHERE TABLE_SCHEMA = {} AND TABLE_NAME LIKE {}",
           QuoteText(schema), QuoteText(fmt::format("{}%", prefix))))) {
    if (std::string name = row.at(0).value_or(""); name.starts_with(prefix))
      tables.push_back({schema, std::move(name)});
  }
  return tables;
}

bool ServerCatalog::HasSchema(Connection& connection, const std::string& schema) const {
  const TextRows rows = connection.Execute(
      "SELECT SCHEMA_NAME FROM information_schema.SCHEMATA WHERE SCHEMA_NAME = " + QuoteText(schema));
  return std::ranges::any_of(
      rows, [&](const TextRow& row) { return server_.folds_table_names || row.at(0) == schema; });
}

std::string ServerCatalog::FaultOfName(const std::string& name) const {
  constexpr size_t kLongestName = 64;
  if (name.empty()) return "is empty";
  if (simdutf::count_utf8(name.data(), name.size()) > kLongestName) return "is longer than 64 characters";
  if (std::string_view(" \t\n\r\v\f").find(name.back()) != std::string_view::npos) return "ends with a blank";
  if (name.find('\0') != std::string::npos) return "holds a NUL";
  const auto starts_four_bytes = [](unsigned char byte) { return byte >= 0xF0; };
  return std::ranges::any_of(name, starts_four_bytes) ? "holds a character beyond U+FFFF" : "";
}

void ServerCatalog::RequireCreate(Connection& connection, const std::string& schema) const {
  rights_.RequireLoads(connection, schema);
}

// What staging takes covers every table of the database.
void ServerCatalog::RequireRows(Connection& connection, const database::LiveTable& table,
                                const database::RowRights& /*rights*/) const {
  rights_.RequireLoads(connection, table.name.schema);
}

// MariaDB's hash join takes no TEXT or BLOB.
void ServerCatalog::RequireLookups(Connection& connection, const database::LiveTable& table,
                                   const std::vector<std::string>& key) const {
  constexpr int64_t kMostRowsWithoutIndex = 2000;
  const auto can_join = [&](const std::string& name) {
    const database::TableColumn* column = table.Find(name);
    return column == nullptr || !SpecOf(*column->type).Is({Kind::kText, Kind::kBlob}) ||
           std::ranges::count(NativeOf(table).indexed, name) > 0;
  };
  if (!server_.mariadb || std::ranges::any_of(key, can_join)) return;
  const std::string quoted = QuoteTable(table.name);
  if (connection.Execute(fmt::format("SELECT 1 FROM {} LIMIT 1 OFFSET {}", quoted, kMostRowsWithoutIndex))
          .empty())
    return;
  throw Error(ErrorKind::kDestination,
              fmt::format("the key {} has no index, without which MariaDB reads the whole table for each row",
                          key[0]),
              fmt::format("run: ALTER TABLE {} ADD INDEX ({}(191))", quoted, QuoteName(key[0])));
}

// The server prints each name of a view's definition in backticks, and leaves the definition out without SHOW
// VIEW.
std::string ServerCatalog::FindUser(Connection& connection, const database::LiveTable& table,
                                    const std::string& column) const {
  for (const TextRow& row : connection.Execute("SELECT TABLE_SCHEMA, TABLE_NAME, VIEW_DEFINITION FROM "
                                               "information_schema.VIEWS WHERE TABLE_SCHEMA <> 'sys'")) {
    const TableName view{row.at(0).value_or(""), row.at(1).value_or("")};
    const std::string definition = Lower(row.at(2).value_or(""));
    const auto names = [&](const std::string& part) {
      return definition.find(Lower(part)) != std::string::npos;
    };
    if (definition.empty() && view.schema == table.name.schema)
      return fmt::format("view {}, if that uses it, which the login cannot see without SHOW VIEW",
                         view.Display());
    if (names(QuoteTable(table.name)) && names("." + QuoteName(column))) return "view " + view.Display();
  }
  return {};
}

database::LedgerPlace ServerCatalog::FindLedger(Connection& connection, const std::string& schema,
                                                bool writes) const {
  if (writes) rights_.RequireLoads(connection, schema);
  const TableName ledger{schema, std::string(kLedgerBesideTables)};
  return {.name = ledger, .exists = !AskAbout(connection, {&ledger, 1}, "1", "TABLES").empty()};
}

std::vector<TableName> ServerCatalog::ListLedgers(Connection& connection) const {
  const database::LedgerPlace place = FindLedger(connection, server_.database, /*writes=*/false);
  return place.exists ? std::vector{place.name} : std::vector<TableName>{};
}

bool ServerCatalog::TryLock(Connection& transaction, const std::string& name) const {
  return transaction.Execute(fmt::format("SELECT GET_LOCK({}, 0)", QuoteText(name))).at(0).at(0) == "1";
}

void ServerCatalog::Unlock(Connection& connection, const std::string& name) const {
  connection.Execute(fmt::format("DO RELEASE_LOCK({})", QuoteText(name)));
}

bool ServerCatalog::IsDuplicate(const Error& error) const { return error.code() == code::kDuplicateKey; }

}  // namespace headrace::mysql
