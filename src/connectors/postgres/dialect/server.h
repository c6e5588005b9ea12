#pragma once

#include <string>

#include "api/connection.h"
#include "connectors/postgres/dialect/session.h"

namespace headrace::postgres {

inline constexpr int kOldestVersion = 10;

// What kind of server a session has reached, and which parts of its catalog the role may read. Every role may
// read them all by default, but hardened servers revoke some.
struct ServerFacts {
  bool timescaledb = false;
  bool citus = false;
  // Greenplum, its forks and Postgres-XL keep the rows on other nodes, which count transactions on their own.
  bool keeps_rows_on_nodes = false;
  std::string encoding;

  bool shows_locks = true;
  bool shows_sessions = true;
  bool shows_prepared_transactions = true;
  bool shows_subscriptions = true;
  bool shows_databases = true;
  bool shows_roles = true;
};

// Starts a run's first session. Throws kSource, with the server's name, for a relative that speaks
// PostgreSQL's protocol but cannot give a snapshot that is safe from DDL.
ServerFacts StartFirstSession(Connection& connection, const SessionSetup& session);

// The facts, through a connection that needs no starting.
ServerFacts AskForFacts(Connection& connection);

// The name of the relative without PostgreSQL's locks and catalog that a version's text is from, or nothing.
std::string_view RelativeIn(std::string_view version);

}  // namespace headrace::postgres
