#include "connectors/postgres/diagnostics.h"

#include <fmt/format.h>
#include <libpq-fe.h>

#include <algorithm>
#include <functional>
#include <iterator>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/option_names.h"
#include "base/strings.h"
#include "connectors/postgres/client/connect.h"
#include "connectors/postgres/client/libpq_connection.h"
#include "connectors/postgres/destination/system.h"
#include "connectors/postgres/dialect/catalog_sql.h"
#include "connectors/postgres/dialect/server.h"
#include "connectors/postgres/dialect/timescale.h"
#include "database/scripts/checks.h"
#include "source/unless_refused.h"

namespace headrace::postgres {
namespace {

using State = Right::State;

constexpr int64_t kEnoughConnections = 10;
constexpr int kInheritsByGrant = 160000;

State StateOf(bool held) { return held ? State::kHeld : State::kMissing; }

class Examiner {
 public:
  Examiner(PGconn* pgconn, const SessionOptions& options)
      : pgconn_(pgconn),
        connection_(LinkedLibpq(), pgconn, options),
        server_(StartFirstSession(connection_, SessionSetup(options, /*guest=*/false))) {}

  Diagnostics Examine() {
    AddSession();
    AddVersions();
    AddTableRights();
    AddCatalogRights();
    AddFunctionRights();
    AddConnectionLimit();
    AddServerNotices();
    return std::move(found_);
  }

 private:
  // The rows of a query, or nothing if the server refuses it.
  std::optional<TextRows> Ask(const std::string& query) {
    connection_.Execute("SAVEPOINT headrace_check");
    std::optional<TextRows> rows = UnlessRefused([&] { return connection_.Execute(query); });
    if (!rows) connection_.Execute("ROLLBACK TO headrace_check");
    return rows;
  }

  State Holds(const std::string& condition) {
    const std::optional<TextRows> rows = Ask("SELECT " + condition);
    return rows ? StateOf(IsTrue(rows->at(0).at(0))) : State::kUnknown;
  }

  void AddOptional(std::string name, State state, std::string cost, std::string remedy) {
    found_.rights.push_back(
        {std::move(name), Right::Need::kOptional, state, std::move(cost), std::move(remedy)});
  }

  std::string Grant(std::string_view what) const { return fmt::format("GRANT {} TO {};", what, role_); }

  // A member has a role's rights only if it inherits them, which before version 16 is all or nothing.
  std::string GrantRole(std::string_view role) {
    if (Holds("rolinherit FROM pg_catalog.pg_roles WHERE rolname = current_user") == State::kHeld &&
        Holds(fmt::format("pg_catalog.pg_has_role('{}', 'MEMBER')", role)) != State::kHeld) {
      return Grant(role);
    }
    if (PQserverVersion(pgconn_) >= kInheritsByGrant)
      return fmt::format("GRANT {} TO {} WITH INHERIT TRUE;", role, role_);
    return fmt::format("{} ALTER ROLE {} INHERIT; -- It then has the rights of all its roles.", Grant(role),
                       role_);
  }

  void AddSession() {
    const TextRow row = connection_
                            .Execute(
                                "SELECT session_user, current_user, pg_catalog.quote_ident(session_user), "
                                "pg_catalog.quote_ident(current_user), pg_catalog.pg_backend_pid()")
                            .at(0);
    found_.login = row.at(0).value_or("");
    if (row.at(1) != row.at(0)) found_.login += ", as the role " + row.at(1).value_or("");
    user_ = row.at(2).value_or("");
    role_ = row.at(3).value_or("");
    if (IntegerOrZero(row.at(4)) != PQbackendPID(pgconn_)) {
      found_.notices.emplace_back(
          "A pooler or proxy is in between. Each worker keeps one of its connections for the whole run.");
    }
  }

  void AddVersions() {
    const char* version = PQparameterStatus(pgconn_, "server_version");
    found_.versions.push_back({"server", fmt::format("PostgreSQL {}", version ? version : "")});
    const std::optional<TextRows> extensions =
        Ask("SELECT extname, extversion FROM pg_catalog.pg_extension "
            "WHERE extname IN ('timescaledb', 'citus', 'citus_columnar') ORDER BY 1");
    for (const TextRow& row : extensions.value_or(TextRows()))
      found_.versions.push_back({row.at(0).value_or(""), row.at(1).value_or("")});
    found_.versions.push_back(
        {"libpq", fmt::format("{}.{}", PQlibVersion() / 10000, PQlibVersion() % 10000)});
    if (const char* tls = PQsslAttribute(pgconn_, "protocol")) {
      found_.versions.push_back({"TLS", tls});
    } else if (*PQhostaddr(pgconn_) != '\0' && PQgssEncInUse(pgconn_) == 0) {
      found_.notices.emplace_back("The connection is not encrypted. Add sslmode=verify-full to the URL.");
    }
  }

  // A role may be meant to read only some tables, so it lacks the right to read only if it may read none.
  // Partitions and chunks are read through their tables.
  void AddTableRights() {
    const std::optional<TextRows> schemas = Ask(fmt::format(
        R"(SELECT pg_catalog.quote_ident(nspname), pg_catalog.count(*),
  pg_catalog.count(*) FILTER (WHERE NOT readable), pg_catalog.min(relname::text) FILTER (WHERE NOT readable),
  pg_catalog.count(*) FILTER (WHERE secured), pg_catalog.min(nspname || '.' || relname) FILTER (WHERE secured),
  pg_catalog.bool_or(partly)
FROM (SELECT n.nspname, c.relname, pg_catalog.row_security_active(c.oid) AS secured,
    pg_catalog.has_schema_privilege(n.oid, 'USAGE') AND pg_catalog.has_table_privilege(c.oid, 'SELECT') AS readable,
    pg_catalog.has_schema_privilege(n.oid, 'USAGE') AND pg_catalog.has_any_column_privilege(c.oid, 'SELECT') AS partly
  FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
  WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition AND c.relpersistence <> 't'
    AND n.nspname NOT IN ('pg_catalog', 'information_schema', 'columnar_internal') AND NOT {} AND NOT {}) AS t
GROUP BY nspname ORDER BY nspname)",
        IsChunk(server_), IsTimescaleInternal(server_)));
    if (!schemas) return AddOptional("SELECT on tables", State::kUnknown, "A table cannot be copied.", "");
    if (schemas->empty()) found_.notices.emplace_back("The database has no tables.");
    const bool reads_any =
        std::ranges::any_of(*schemas, [](const TextRow& row) { return IsTrue(row.at(6)); });
    int64_t secured = 0;
    std::string example;
    for (const TextRow& row : *schemas) {
      AddSchemaRight(row, reads_any ? Right::Need::kOptional : Right::Need::kToRead);
      secured += IntegerOrZero(row.at(4));
      if (example.empty()) example = row.at(5).value_or("");
    }
    if (secured == 0) return AddOptional("BYPASSRLS, or no row security", State::kHeld, kRowSecurityCost, "");
    AddOptional("BYPASSRLS, or no row security", State::kMissing,
                fmt::format("{} That is so for {}, such as {}.", kRowSecurityCost, Counted(secured, "table"),
                            example),
                fmt::format("ALTER ROLE {} BYPASSRLS;", role_));
  }

  void AddSchemaRight(const TextRow& row, Right::Need need) {
    const std::string schema = row.at(0).value_or("");
    const int64_t unreadable = IntegerOrZero(row.at(2));
    std::string cost = "A table that may not be read fails.";
    if (unreadable > 0) {
      cost = fmt::format("{} of its {} cannot be copied whole, such as {}.", unreadable,
                         Counted(IntegerOrZero(row.at(1)), "table"), row.at(3).value_or(""));
    }
    found_.rights.push_back(
        {"SELECT on the tables of schema " + schema, need, StateOf(unreadable == 0), cost,
         Grant("USAGE ON SCHEMA " + schema) + ' ' + Grant("SELECT ON ALL TABLES IN SCHEMA " + schema)});
  }

  void AddCatalogRights() {
    AddOptional("SELECT on pg_locks", StateOf(server_.shows_locks),
                "Increments see a transaction only once it has written, so they read an hour again and count "
                "the rows behind their position. DDL on a table that is not read may restart the read of a "
                "view or query that calls a function.",
                Grant("SELECT ON pg_locks") + ' ' + Grant("EXECUTE ON FUNCTION pg_lock_status"));
    AddOptional(
        "SELECT on pg_stat_activity", StateOf(server_.shows_sessions),
        "Transactions in other databases hold increments back too, and a stalled connection is "
        "noticed only by keepalives.",
        Grant("SELECT ON pg_stat_activity") + ' ' + Grant("EXECUTE ON FUNCTION pg_stat_get_activity"));
    AddOptional("pg_read_all_stats", Holds("pg_catalog.pg_has_role('pg_read_all_stats', 'USAGE')"),
                "Increments cannot see when other roles' transactions began, so a long one makes them read "
                "more rows again.",
                GrantRole("pg_read_all_stats"));
    AddOptional("SELECT on pg_subscription", StateOf(server_.shows_subscriptions),
                "The server might be a subscriber, so increments use a lookback of an hour.",
                Grant("SELECT (subdbid) ON pg_subscription"));
    AddOptional("SELECT on pg_database", StateOf(server_.shows_databases),
                "A sync reads every row in each run.", Grant("SELECT ON pg_database"));
  }

  void AddFunctionRights() {
    const auto add = [this](const std::vector<std::string>& functions, std::string cost) {
      std::vector<std::string> conditions;
      std::ranges::transform(functions, std::back_inserter(conditions), [](const std::string& function) {
        return fmt::format("pg_catalog.has_function_privilege('pg_catalog.{}()', 'EXECUTE')", function);
      });
      AddOptional("EXECUTE on " + Join(functions, " and "), Holds(Join(conditions, " AND ")), std::move(cost),
                  Grant("EXECUTE ON FUNCTION " + Join(functions, ", ")));
    };
    add({"pg_export_snapshot"}, "One connection reads everything.");
    add({"pg_control_system", "pg_control_checkpoint"},
        "Increments notice a restore or another server only if its transaction ids are behind.");
  }

  void AddConnectionLimit() {
    const std::optional<TextRows> limits =
        Ask("SELECT CASE WHEN rolsuper THEN -1 ELSE rolconnlimit END, "
            "CASE WHEN rolsuper THEN -1 ELSE datconnlimit END, pg_catalog.quote_ident(datname) "
            "FROM pg_catalog.pg_roles, pg_catalog.pg_database "
            "WHERE rolname = session_user AND datname = pg_catalog.current_database()");
    Right right{
        .name = fmt::format("CONNECTION LIMIT of {} or more", kEnoughConnections),
        .cost = "Workers that get no connection leave their share to the others, so a run is slower."};
    if (limits && !limits->empty()) {
      const TextRow& row = limits->front();
      std::vector<std::string> statements;
      const auto raise = [&](const TextCell& limit, const std::string& holder) {
        if (IntegerOrZero(limit) < 0 || IntegerOrZero(limit) >= kEnoughConnections) return;
        statements.push_back(fmt::format("ALTER {} CONNECTION LIMIT {};", holder, kEnoughConnections));
      };
      raise(row.at(0), "ROLE " + user_);
      raise(row.at(1), "DATABASE " + row.at(2).value_or(""));
      right.state = StateOf(statements.empty());
      right.remedy = Join(statements, " ");
    }
    found_.rights.push_back(std::move(right));
  }

  void AddServerNotices() {
    std::vector<std::string>& notices = found_.notices;
    if (Holds("pg_catalog.pg_is_in_recovery()") == State::kHeld) {
      notices.emplace_back("The server is a standby, so increments use a lookback of an hour.");
      AddOptional("hot_standby_feedback",
                  Holds("pg_catalog.current_setting('hot_standby_feedback')::pg_catalog.bool"),
                  "The primary's VACUUM may cancel a long read, which then starts again.",
                  "ALTER SYSTEM SET hot_standby_feedback = on; SELECT pg_reload_conf();");
    }
    if (server_.timescaledb)
      notices.emplace_back(
          "The server has TimescaleDB. A hypertable is one stream, and a sync reads all of it.");
    if (server_.citus)
      notices.emplace_back("The server has Citus. Each shard of a table is read at an instant of its own.");
    if (server_.keeps_rows_on_nodes) {
      notices.emplace_back(
          "The server keeps its rows on other nodes, as Greenplum does. One connection reads, and a sync "
          "reads every row.");
    }
    if (server_.encoding == "SQL_ASCII") {
      notices.push_back(
          fmt::format("The database's encoding is SQL_ASCII. If its texts are not UTF-8, give {}.",
                      OptionName("source_encoding")));
    }
  }

  static constexpr const char* kRowSecurityCost = "A copy holds only the rows that the policies show.";

  PGconn* pgconn_;
  LibpqConnection connection_;
  ServerFacts server_;
  std::string user_;  // The login, quoted.
  std::string role_;  // The role that init statements have left current, quoted.
  Diagnostics found_;
};

// A role that may only make tables beside Headrace's own ledger can still load tables that exist.
std::vector<Right> WriteRights(const Location& location, const SessionOptions& given) {
  const SessionOptions options{.query_timeout = given.query_timeout, .stop = given.stop};
  const std::unique_ptr<database::System> system = OpenSystem(location, options);
  const std::unique_ptr<Connection> connection = system->pool().Connect(options);
  const std::string schema = system->default_schema();
  const TextRow row = connection
                          ->Execute(fmt::format(R"(SELECT pg_catalog.pg_is_in_recovery(),
  pg_catalog.quote_ident(current_user), pg_catalog.quote_ident({0}),
  (SELECT pg_catalog.min(relname::text) FROM pg_catalog.pg_class c
   JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace
   WHERE nspname = {0} AND relkind IN ('r', 'p') AND NOT relispartition AND NOT (
     pg_catalog.has_table_privilege(c.oid, 'SELECT') AND pg_catalog.has_table_privilege(c.oid, 'INSERT') AND
     pg_catalog.has_table_privilege(c.oid, 'UPDATE') AND pg_catalog.has_table_privilege(c.oid, 'DELETE'))))",
                                                system->dialect().TextLiteral(schema)))
                          .at(0);
  if (IsTrue(row.at(0))) {
    return {{"a primary server", Right::Need::kToWrite, State::kMissing, "A standby takes no writes.",
             "Connect to the primary, as with target_session_attrs=read-write in the URL."}};
  }
  const std::string place = fmt::format("SCHEMA {} TO {};", row.at(2).value_or(""), row.at(1).value_or(""));
  const database::Catalog& catalog = system->catalog();
  const std::optional<Error> no_table =
      database::RefusalOf([&] { catalog.RequireCreate(*connection, schema); });
  const std::optional<Error> no_ledger =
      database::RefusalOf([&] { catalog.FindLedger(*connection, schema, /*writes=*/true); });

  std::vector<Right> rights = {
      {"CREATE on schema " + schema, no_ledger ? Right::Need::kToWrite : Right::Need::kOptionalToWrite,
       StateOf(!no_table),
       no_ledger ? "A load has no place for its staged rows and its state."
                 : "No new table can be made there.",
       no_table && !catalog.HasSchema(*connection, schema) ? no_table->hint()
                                                           : "GRANT USAGE, CREATE ON " + place},
      {"SELECT, INSERT, UPDATE and DELETE on the tables of schema " + schema, Right::Need::kOptionalToWrite,
       StateOf(!row.at(3)),
       fmt::format("Some modes cannot load a table without them{}.",
                   row.at(3) ? ", such as " + row.at(3).value_or("") : ""),
       "GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN " + place}};
  if (no_ledger && !no_table) {
    rights.push_back({"SELECT, INSERT and DELETE on Headrace's ledger", Right::Need::kToWrite,
                      State::kMissing, "A load cannot store its state.", no_ledger->hint()});
  }
  return rights;
}

}  // namespace

Diagnostics Diagnose(const Location& location, const SessionOptions& options) {
  const OwnedPgconn pgconn = Connect(LibpqUrl(location), options.stop);
  Diagnostics found = Examiner(pgconn.get(), options).Examine();
  found.find_write_rights = std::bind_front(WriteRights, location, options);
  return found;
}

}  // namespace headrace::postgres
