#include "connectors/postgres/destination/catalog.h"

#include <fmt/format.h>

#include "api/warehouse_dialect.h"
#include "connectors/postgres/destination/live_table.h"
#include "connectors/postgres/destination/rights.h"
#include "connectors/postgres/destination/table_queries.h"
#include "connectors/postgres/dialect/catalog_sql.h"
#include "connectors/postgres/dialect/sql_text.h"
#include "connectors/postgres/errors.h"

namespace headrace::postgres {
namespace {

// Every role sees whether another's session has a snapshot. Vacuum has no user, and Headrace's own reads lock
// their tables before they take one.
constexpr const char* kOpenSnapshots = R"(SELECT l.pid || '/' || l.virtualxid
FROM pg_catalog.pg_locks l JOIN pg_catalog.pg_stat_activity a ON a.pid = l.pid
WHERE l.locktype = 'virtualxid' AND l.mode = 'ExclusiveLock' AND l.granted AND a.pid <> pg_catalog.pg_backend_pid()
  AND a.datname = pg_catalog.current_database() AND a.backend_xmin IS NOT NULL AND a.usesysid IS NOT NULL
  AND a.application_name <> 'headrace')";

std::vector<TableName> TablesWhere(Connection& connection, const std::string& condition) {
  std::vector<TableName> tables;
  for (const TextRow& row : connection.Execute(fmt::format(
           "SELECT n.nspname, c.relname FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = "
           "c.relnamespace WHERE c.relkind = 'r' AND pg_catalog.has_schema_privilege(n.oid, 'USAGE') AND {} "
           "ORDER BY 1, 2",
           condition)))
    tables.push_back({row[0].value_or(""), row[1].value_or("")});
  return tables;
}

class PostgresCatalog final : public database::Catalog {
 public:
  PostgresCatalog(const DestinationFacts& server, PostgresTypes& types) : server_(server), types_(types) {}

  std::optional<database::LiveTable> Describe(Connection& connection, const TableName& table) const override {
    return DescribeLiveTable(connection, table, server_, types_);
  }

  // The range lets the server use the catalog's index.
  std::vector<TableName> ListStartingWith(Connection& connection, const std::string& schema,
                                          std::string_view prefix) const override {
    return TablesWhere(connection,
                       fmt::format("n.nspname IN ({0}, '{1}') AND c.relname >= {2} AND "
                                   "pg_catalog.strpos(c.relname, {2}) = 1 AND c.relname <= {3} AND "
                                   "pg_catalog.pg_has_role(c.relowner, 'USAGE')",
                                   TextLiteral(schema), kOwnSchema, TextLiteral(prefix),
                                   TextLiteral(std::string(prefix) + '~')));
  }

  bool HasSchema(Connection& connection, const std::string& schema) const override {
    return postgres::HasSchema(connection, schema);
  }

  std::string FaultOfName(const std::string& name) const override {
    if (name.empty()) return "is empty";
    if (name.find('\0') != std::string::npos) return "holds a NUL character";
    return name.size() > kLongestName ? fmt::format("is longer than {} bytes", kLongestName) : "";
  }

  void RequireCreate(Connection& connection, const std::string& schema) const override {
    postgres::RequireCreate(connection, schema, server_);
  }

  void RequireRows(Connection& connection, const database::LiveTable& table,
                   const database::RowRights& rights) const override {
    postgres::RequireRows(connection, table, rights, server_);
  }

  database::LedgerPlace FindLedger(Connection& connection, const std::string& schema,
                                   bool writes) const override {
    return postgres::FindLedger(connection, schema, writes, server_);
  }

  std::vector<TableName> ListLedgers(Connection& connection) const override {
    return TablesWhere(connection,
                       fmt::format("c.relname IN ('{0}', '{1}') AND (c.relname = '{0}' OR n.nspname = '{2}') "
                                   "AND pg_catalog.has_table_privilege(c.oid, 'SELECT')",
                                   kLedgerBesideTables, kLedgerTable, kOwnSchema));
  }

  bool TryLock(Connection& transaction, const std::string& name) const override {
    return IsTrue(
        transaction.Execute(fmt::format("SELECT pg_catalog.pg_try_advisory_xact_lock({})", AdvisoryKey(name)))
            .at(0)
            .at(0));
  }

  void Unlock(Connection& /*connection*/, const std::string& /*name*/) const override {}

  std::vector<std::string> OpenSnapshots(Connection& connection) const override {
    std::vector<std::string> names;
    for (const TextRow& row : connection.Execute(kOpenSnapshots)) names.push_back(row[0].value_or(""));
    return names;
  }

  bool IsDuplicate(const Error& error) const override { return error.code() == sqlstate::kDuplicateKey; }

 private:
  const DestinationFacts& server_;
  PostgresTypes& types_;
};

}  // namespace

std::unique_ptr<database::Catalog> NewCatalog(const DestinationFacts& server, PostgresTypes& types) {
  return std::make_unique<PostgresCatalog>(server, types);
}

bool HasSchema(Connection& connection, const std::string& schema) {
  return connection.Execute("SELECT " + OidOfSchema(schema)).at(0).at(0).has_value();
}

}  // namespace headrace::postgres
