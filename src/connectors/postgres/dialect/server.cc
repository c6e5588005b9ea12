#include "connectors/postgres/dialect/server.h"

#include <fmt/format.h>

#include <optional>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/strings.h"
#include "connectors/postgres/dialect/catalog_sql.h"

namespace headrace::postgres {
namespace {

constexpr std::string_view kYugabyte = "YugabyteDB";
constexpr std::string_view kNoCatalog = "it lacks PostgreSQL's locks, snapshots and catalog functions";

// Settings tell the relatives apart, since version() can be revoked. A view is of no use without the function
// that it calls.
constexpr const char* kFactsQuery = R"(SELECT
  pg_catalog.current_setting('crdb_version', true), pg_catalog.current_setting('server_version', true),
  EXISTS (SELECT FROM pg_catalog.pg_extension WHERE extname = 'timescaledb'),
  pg_catalog.to_regclass('pg_catalog.pg_dist_partition') IS NOT NULL,
  pg_catalog.current_setting('gp_role', true) IS NOT NULL
    OR pg_catalog.to_regclass('pg_catalog.pgxc_node') IS NOT NULL,
  pg_catalog.current_setting('server_encoding'),
  pg_catalog.has_table_privilege('pg_catalog.pg_locks', 'SELECT')
    AND pg_catalog.has_function_privilege(pg_catalog.to_regproc('pg_catalog.pg_lock_status'), 'EXECUTE'),
  pg_catalog.has_table_privilege('pg_catalog.pg_stat_activity', 'SELECT')
    AND pg_catalog.has_function_privilege(pg_catalog.to_regproc('pg_catalog.pg_stat_get_activity'), 'EXECUTE'),
  pg_catalog.has_table_privilege('pg_catalog.pg_prepared_xacts', 'SELECT')
    AND pg_catalog.has_function_privilege(pg_catalog.to_regproc('pg_catalog.pg_prepared_xact'), 'EXECUTE'),
  pg_catalog.has_column_privilege(pg_catalog.to_regclass('pg_catalog.pg_subscription'), 'subdbid', 'SELECT'),
  pg_catalog.has_table_privilege('pg_catalog.pg_database', 'SELECT'),
  pg_catalog.has_table_privilege('pg_catalog.pg_roles', 'SELECT'))";

Error Unsupported(std::string_view name, std::string_view why) {
  return {
      ErrorKind::kSource, fmt::format("the server is {}, which cannot be read as PostgreSQL: {}", name, why),
      "read it through its ODBC driver, with a location such as 'odbc:DSN=NAME;HeadraceDialect=standard'"};
}

// Throws if a version's text is that of a server which cannot be read.
void RefuseRelative(std::string_view version) {
  const std::string_view name = RelativeIn(version);
  if (name.empty()) return;
  throw Unsupported(name, name == kYugabyte
                              ? "its table locks need not keep TRUNCATE and other DDL away from a read"
                              : kNoCatalog);
}

void RefuseOldVersion(std::string_view version) {
  const std::vector<std::string> words = SplitAt(version, ' ');
  if (words.size() < 2 || words[0] != "PostgreSQL") return;
  const std::optional<int64_t> major = ToInteger(words[1].substr(0, words[1].find('.')));
  if (!major || *major >= kOldestVersion) return;
  const bool is_greenplum = version.find("Greenplum") != std::string_view::npos;
  throw Unsupported(fmt::format("{}version {}", is_greenplum ? "Greenplum, built on " : "of ", words[1]),
                    fmt::format("Headrace needs version {} or later", kOldestVersion));
}

// The version of a server that has refused to start a session. Empty if it does not say. The new transaction
// keeps a pooler from handing the backend, with what init statements did to it, to another client.
std::string VersionAfterFailure(Connection& connection) {
  try {
    const Statements statements = {"ROLLBACK", "BEGIN", "SELECT version()"};
    return connection.QueryAll(statements).back().at(0).at(0).value_or("");
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kCancelled) throw;
    return {};
  }
}

TextRow StartAndAsk(Connection& connection, const SessionSetup& session) {
  try {
    return session.Start(connection, kFactsQuery).at(0);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kSource || session.guest()) throw;
    const std::string version = VersionAfterFailure(connection);
    RefuseRelative(version);
    RefuseOldVersion(version);
    throw;
  }
}

ServerFacts FactsIn(const TextRow& row) {
  return {.timescaledb = IsTrue(row.at(2)),
          .citus = IsTrue(row.at(3)),
          .keeps_rows_on_nodes = IsTrue(row.at(4)),
          .encoding = row.at(5).value_or(""),
          .shows_locks = IsTrue(row.at(6)),
          .shows_sessions = IsTrue(row.at(7)),
          .shows_prepared_transactions = IsTrue(row.at(8)),
          .shows_subscriptions = IsTrue(row.at(9)),
          .shows_databases = IsTrue(row.at(10)),
          .shows_roles = IsTrue(row.at(11))};
}

}  // namespace

ServerFacts StartFirstSession(Connection& connection, const SessionSetup& session) {
  const TextRow row = StartAndAsk(connection, session);
  RefuseRelative(row.at(0).value_or("") + row.at(1).value_or(""));
  return FactsIn(row);
}

ServerFacts AskForFacts(Connection& connection) { return FactsIn(connection.Execute(kFactsQuery).at(0)); }

std::string_view RelativeIn(std::string_view version) {
  for (const std::string_view name : {"Redshift", "CockroachDB", "Materialize", "RisingWave", "CrateDB"}) {
    if (version.find(name) != std::string_view::npos) return name;
  }
  return version.find("-YB-") != std::string_view::npos ? kYugabyte : "";
}

}  // namespace headrace::postgres
