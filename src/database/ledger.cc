#include "database/ledger.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <utility>

#include "api/inherited_state.h"
#include "base/digest.h"
#include "base/strings.h"

namespace headrace::database {
namespace {

using nlohmann::json;

constexpr int kFormat = 1;
constexpr const char* kNoIdentity = "0";

std::string NoteName(const std::string& key) { return "note " + key; }

void RequireFormat(const TextCell& format, const TableName& ledger) {
  if (IntegerIn(format) == kFormat) return;
  throw Error(ErrorKind::kDestination,
              fmt::format("{} has an entry in format {}, and this version reads format {}", ledger.Display(),
                          format.value_or("NULL"), kFormat),
              "upgrade Headrace");
}

std::string TextOf(const OwnDefinition& own) {
  return json{{"columns", own.columns}, {"not_null", own.not_null}, {"key", own.key}, {"layout", own.layout}}
      .dump();
}

OwnDefinition ParseDefinition(const std::string& text, const TableName& ledger) {
  try {
    const json object = json::parse(text);
    OwnDefinition own;
    object.at("columns").get_to(own.columns);
    object.at("not_null").get_to(own.not_null);
    object.at("key").get_to(own.key);
    object.at("layout").get_to(own.layout);
    return own;
  } catch (const json::exception&) {
    throw Error(ErrorKind::kDestination, fmt::format("the table's entry in {} is damaged", ledger.Display()),
                "delete that row, and the next run reads everything");
  }
}

}  // namespace

std::string AsInherited(const std::string& state) {
  return state.empty() || state.starts_with(kInheritedState) ? state : std::string(kInheritedState) + state;
}

std::string OwnDefinition::VersionOf(const TableColumn& column) {
  return fmt::format("{} {}", column.number, column.type->sql());
}

bool OwnDefinition::Has(const TableColumn& column) const {
  const auto found = columns.find(column.name);
  return found != columns.end() && found->second == column.type->sql();
}

TableName Ledger::Ensure(Connection& connection, const std::string& schema) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = writable_.find(schema); found != writable_.end()) return found->second;
  const LedgerPlace place = system_.catalog().FindLedger(connection, schema, /*writes=*/true);
  if (!place.exists) system_.definitions().CreateLedger(connection, place.name);
  return writable_[schema] = place.name;
}

std::optional<TableName> Ledger::Find(Connection& connection, const std::string& schema) {
  {
    const std::scoped_lock lock(mutex_);
    if (const auto found = writable_.find(schema); found != writable_.end()) return found->second;
  }
  const LedgerPlace place = system_.catalog().FindLedger(connection, schema, /*writes=*/false);
  return place.exists ? std::optional(place.name) : std::nullopt;
}

std::string Ledger::NameLiteral(const std::string& name) const {
  return system_.dialect().TextLiteral(HexDigest(name));
}

LedgerEntry Ledger::Read(Connection& connection, const LiveTable& table) {
  const std::optional<TableName> ledger = Find(connection, table.name.schema);
  if (!ledger) return {};
  LedgerEntry inherited;
  for (const TextRow& row :
       connection.Execute(fmt::format("SELECT format, {}, receipt, definition, state FROM {} WHERE name = {}",
                                      system_.definitions().LedgerIdentity(),
                                      system_.dialect().Quote(*ledger), NameLiteral(table.name.Display())))) {
    RequireFormat(row.at(0), *ledger);
    const std::string state = row.at(4).value_or("");
    if (row.at(1) != table.identity) {
      if (!state.empty()) inherited.state = AsInherited(state);
      continue;
    }
    OwnDefinition own = ParseDefinition(row.at(3).value_or(""), *ledger);
    const bool is_unaltered = std::ranges::all_of(own.layout, [&](const auto& written) {
      const TableColumn* column = table.Find(written.first);
      return column != nullptr && OwnDefinition::VersionOf(*column) == written.second;
    });
    return {is_unaltered ? state : AsInherited(state), std::move(own), row.at(2).value_or("")};
  }
  return inherited;
}

void Ledger::Write(WarehouseConnection& connection, const TableName& table, const std::string& identity,
                   const LedgerEntry& entry, bool ahead) {
  const TableName ledger = Ensure(connection, table.schema);
  if (!ahead) Remove(connection, table);
  Insert(connection, ledger, table.Display(), table.Display(), identity, entry);
}

void Ledger::Remove(WarehouseConnection& connection, const TableName& table,
                    const std::string& kept_identity) {
  const DatabaseDialect& dialect = system_.dialect();
  const std::optional<TableName> ledger = Find(connection, table.schema);
  if (!ledger) return;
  const std::string kept = kept_identity.empty()
                               ? ""
                               : fmt::format(" AND {} <> {}", system_.definitions().LedgerIdentity(),
                                             dialect.TextLiteral(kept_identity));
  connection.Change(fmt::format("DELETE FROM {} WHERE name = {}{}", dialect.Quote(*ledger),
                                NameLiteral(table.Display()), kept));
}

void Ledger::Insert(WarehouseConnection& connection, const TableName& ledger, const std::string& name,
                    const std::string& table_name, const std::string& identity,
                    const LedgerEntry& entry) const {
  const DatabaseDialect& dialect = system_.dialect();
  std::vector<std::string> values;
  for (const std::string& text : {identity, table_name, entry.receipt, TextOf(entry.own), entry.state})
    values.push_back(dialect.TextLiteral(text));
  connection.Change(fmt::format(
      "INSERT INTO {} (name, format, identity, table_name, receipt, definition, state) VALUES ({}, {}, {})",
      dialect.Quote(ledger), NameLiteral(name), kFormat, Join(values, ", ")));
}

std::vector<TableName> Ledger::ListNamed(Connection& connection) {
  std::set<TableName> tables;
  for (const TableName& ledger : system_.catalog().ListLedgers(connection)) {
    for (const TextRow& row : connection.Execute(fmt::format(
             "SELECT table_name FROM {} WHERE table_name <> ''", system_.dialect().Quote(ledger)))) {
      const std::vector<NamePart> parts = ParseName(row.at(0).value_or(""));
      tables.insert({.schema = parts.front().text, .name = parts.back().text});
    }
  }
  return {tables.begin(), tables.end()};
}

// A note is read before the run's tables are known, so it may be in any ledger.
std::string Ledger::ReadNote(Connection& connection, const std::string& key) {
  for (const TableName& ledger : system_.catalog().ListLedgers(connection)) {
    const TextRows rows =
        connection.Execute(fmt::format("SELECT format, state FROM {} WHERE name = {}",
                                       system_.dialect().Quote(ledger), NameLiteral(NoteName(key))));
    if (rows.empty()) continue;
    RequireFormat(rows[0].at(0), ledger);
    return rows[0].at(1).value_or("");
  }
  return {};
}

void Ledger::WriteNote(WarehouseConnection& connection, const std::string& key, const std::string& text,
                       const std::string& schema) {
  const std::string name = NoteName(key);
  std::optional<TableName> home;
  for (const TableName& ledger : system_.catalog().ListLedgers(connection)) {
    const std::string row =
        fmt::format("{} WHERE name = {}", system_.dialect().Quote(ledger), NameLiteral(name));
    if (!home && RowCount(connection, row) > 0) home = ledger;
  }
  if (!home && text.empty()) return;
  if (!home) home = Ensure(connection, schema);
  connection.Begin();
  connection.Change(
      fmt::format("DELETE FROM {} WHERE name = {}", system_.dialect().Quote(*home), NameLiteral(name)));
  if (!text.empty()) Insert(connection, *home, name, "", kNoIdentity, {.state = text});
  connection.Commit();
}

}  // namespace headrace::database
