#include "connectors/postgres/destination/rights.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <vector>

#include "api/warehouse_dialect.h"
#include "base/strings.h"
#include "connectors/postgres/destination/live_table.h"
#include "connectors/postgres/destination/table_queries.h"
#include "connectors/postgres/dialect/catalog_sql.h"
#include "connectors/postgres/dialect/sql_text.h"

namespace headrace::postgres {
namespace {

// The privileges that the role lacks, by the object that they are on.
class MissingRights {
 public:
  void Add(const std::string& privilege, const std::string& object) {
    if (entries_.empty() || entries_.back().object != object) entries_.push_back({object});
    if (std::ranges::count(entries_.back().privileges, privilege) == 0)
      entries_.back().privileges.push_back(privilege);
  }
  bool empty() const { return entries_.empty(); }

  Error Refusal(std::string_view action, const DestinationFacts& server) const {
    std::vector<std::string> grants;
    for (const auto& [object, privileges] : entries_)
      grants.push_back(
          fmt::format("GRANT {} ON {} TO {};", Join(privileges, ", "), object, Quote(server.role)));
    return {ErrorKind::kDestination, fmt::format("the role {} may not {}", server.role, action),
            "have an administrator run: " + Join(grants, " ")};
  }

 private:
  struct Entry {
    std::string object;
    std::vector<std::string> privileges;
  };
  std::vector<Entry> entries_;
};

struct Need {
  std::string privilege;
  std::string object;
  std::string condition;  // That the role has it. NULL counts as true: the object is not there.
};

Need OnSchema(const std::string& privilege, const std::string& schema) {
  return {privilege, "SCHEMA " + Quote(schema),
          fmt::format("pg_catalog.has_schema_privilege({}, '{}')", OidOfSchema(schema), privilege)};
}

Need OnTable(const std::string& privilege, const TableName& table) {
  return {privilege, "TABLE " + Quote(table),
          fmt::format("pg_catalog.has_table_privilege({}, '{}')", OidOf(table), privilege)};
}

Need OnColumns(const std::string& privilege, const database::LiveTable& table,
               std::span<const std::string> columns) {
  std::vector<std::string> names;
  for (const std::string& column : columns) names.push_back(TextLiteral(column));
  return {privilege, "TABLE " + Quote(table.name),
          fmt::format(
              "(SELECT pg_catalog.bool_and(pg_catalog.has_column_privilege(attrelid, attnum, '{}')) FROM "
              "pg_catalog.pg_attribute WHERE attrelid = {} AND attname = ANY (ARRAY[{}]::pg_catalog.name[]))",
              privilege, table.identity, Join(names, ", "))};
}

// `accepted` lists privileges of which one is enough.
Need OnSequence(const std::string& privilege, const ColumnSequence& sequence, std::string_view accepted) {
  return {privilege, "SEQUENCE " + sequence.sql,
          fmt::format("pg_catalog.has_sequence_privilege({}::pg_catalog.oid, '{}')", sequence.oid, accepted)};
}

std::vector<Need> ToCreateIn(const std::string& schema, const DestinationFacts& server) {
  return {{"CREATE", "DATABASE " + Quote(server.database),
           fmt::format(
               "{} IS NOT NULL OR pg_catalog.has_database_privilege(pg_catalog.current_database(), 'CREATE')",
               OidOfSchema(schema))},
          OnSchema("USAGE", schema),
          OnSchema("CREATE", schema)};
}

// A query that has a row for each need, in order, and what its answer shows.
std::string NeedsQuery(std::span<const Need> needs) {
  std::vector<std::string> rows;
  for (const Need& need : needs) rows.push_back(fmt::format("(({}) IS NOT FALSE)", need.condition));
  return "VALUES " + Join(rows, ", ");
}

MissingRights MissingAmong(std::span<const Need> needs, const TextRows& answer) {
  MissingRights missing;
  for (size_t i = 0; i < needs.size(); ++i) {
    if (!IsTrue(answer.at(i).at(0))) missing.Add(needs[i].privilege, needs[i].object);
  }
  return missing;
}

void Require(Connection& connection, std::span<const Need> needs, std::string_view action,
             const DestinationFacts& server) {
  const MissingRights missing = MissingAmong(needs, connection.Execute(NeedsQuery(needs)));
  if (!missing.empty()) throw missing.Refusal(action, server);
}

struct LedgerCandidate {
  database::LedgerPlace place;
  bool is_readable = false;
  MissingRights missing;  // To write it, or to make it.
};

std::vector<LedgerCandidate> Examine(Connection& connection, std::span<const TableName> ledgers,
                                     const DestinationFacts& server) {
  std::vector<std::vector<Need>> needs;
  Statements queries;
  for (const TableName& ledger : ledgers) {
    std::vector<Need>& own = needs.emplace_back(ToCreateIn(ledger.schema, server));
    for (const char* privilege : {"SELECT", "INSERT", "DELETE"}) own.push_back(OnTable(privilege, ledger));
    queries.push_back(NeedsQuery(own));
    queries.push_back(fmt::format("SELECT {} IS NOT NULL, {} AND {}", OidOf(ledger),
                                  OnSchema("USAGE", ledger.schema).condition,
                                  OnTable("SELECT", ledger).condition));
  }
  const std::vector<TextRows> results = connection.QueryAll(queries);
  std::vector<LedgerCandidate> candidates;
  for (size_t i = 0; i < ledgers.size(); ++i) {
    const TextRow& row = results.at(2 * i + 1).at(0);
    candidates.push_back({database::LedgerPlace{ledgers[i], IsTrue(row[0])}, IsTrue(row[1]),
                          MissingAmong(needs[i], results.at(2 * i))});
  }
  return candidates;
}

}  // namespace

void RequireCreate(Connection& connection, const std::string& schema, const DestinationFacts& server) {
  if (server.is_standby)
    throw Error(ErrorKind::kDestination, "the server is a standby, which takes no writes", kPrimaryHint);
  Require(connection, ToCreateIn(schema, server), "create a table in the schema " + schema, server);
}

void RequireRows(Connection& connection, const database::LiveTable& table, const database::RowRights& rights,
                 const DestinationFacts& server) {
  std::vector<Need> needs = {OnSchema("USAGE", table.name.schema), OnTable("SELECT", table.name),
                             OnColumns("INSERT", table, rights.inserted),
                             OnColumns("UPDATE", table, rights.updated)};
  if (rights.deletes) needs.push_back(OnTable("DELETE", table.name));
  for (const ColumnSequence& sequence : NativeOf(table).sequences) {
    if (std::ranges::count(rights.inserted, sequence.column) +
            std::ranges::count(rights.updated, sequence.column) >
        0) {
      if (!IsMovedOn(table, sequence)) continue;
      for (const char* privilege : {"SELECT", "UPDATE"})
        needs.push_back(OnSequence(privilege, sequence, privilege));
    } else if (!rights.inserted.empty() && !sequence.is_identity) {
      needs.push_back(OnSequence("USAGE", sequence, "USAGE, UPDATE"));
    }
  }
  Require(connection, needs, "load " + table.name.Display(), server);
}

database::LedgerPlace FindLedger(Connection& connection, const std::string& schema, bool writes,
                                 const DestinationFacts& server) {
  if (writes && server.is_standby) RequireCreate(connection, schema, server);
  const std::array names = {TableName{schema, std::string(kLedgerBesideTables)},
                            TableName{std::string(kOwnSchema), std::string(kLedgerTable)}};
  const std::vector<LedgerCandidate> candidates = Examine(connection, names, server);
  const LedgerCandidate& beside = candidates[0];
  const LedgerCandidate& own = candidates[1];
  for (const LedgerCandidate& candidate : candidates) {
    if (candidate.place.exists && candidate.missing.empty()) return candidate.place;
  }
  if (!writes) {
    const auto readable = std::ranges::find(candidates, true, &LedgerCandidate::is_readable);
    return readable != candidates.end() ? readable->place : database::LedgerPlace{own.place.name};
  }
  if (own.missing.empty()) return own.place;
  if (beside.missing.empty()) return beside.place;
  const LedgerCandidate& nearest = own.place.exists && !beside.place.exists ? own : beside;
  throw nearest.missing.Refusal(
      fmt::format("keep the state of its loads in {}, and their staged rows beside it",
                  nearest.place.name.Display()),
      server);
}

}  // namespace headrace::postgres
