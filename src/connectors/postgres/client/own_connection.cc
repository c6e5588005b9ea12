#include "connectors/postgres/client/own_connection.h"

#include <utility>

#include "connectors/postgres/client/stalls.h"

namespace headrace::postgres {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds kPoolWait{1500};

}  // namespace

OwnConnection::OwnConnection(std::shared_ptr<Server> server, const SessionOptions& options,
                             Clock::time_point started)
    : server_(std::move(server)),
      stop_(options.stop),
      pgconn_(Connect(server_->url, stop_)),
      connection_(LinkedLibpq(), pgconn_.get(), options, Client::Ownership{[this] { return Stalled(); }}) {
  // A pooler lets a client log in, and then queues its first statement until the pool has room. If the
  // run's other connections are what fills the pool, that is forever.
  if (server_->connections++ > 0) {
    timeout_ = kPoolWait + std::chrono::duration_cast<milliseconds>(Clock::now() - started) * 3;
  }
}

std::vector<TextRows> OwnConnection::QueryAll(std::span<const std::string> statements) {
  // Asking along with the first statements costs no round trip, and those start the transaction that keeps
  // a pooler on this backend.
  return has_asked_ ? connection_.QueryAll(statements) : QueryAndFindBackend(statements, timeout_);
}

std::vector<TextRows> OwnConnection::QueryAndFindBackend(std::span<const std::string> statements,
                                                         std::optional<milliseconds> timeout) {
  has_asked_ = true;
  std::vector<std::string> all(statements.begin(), statements.end());
  all.push_back(BackendQuery());
  std::vector<TextRows> results = connection_.Query(all, timeout);
  backend_ = std::move(results.back().at(0));
  results.pop_back();
  return results;
}

bool OwnConnection::IsDirect() const {
  return !backend_.empty() && IntegerIn(backend_.front()) == PQbackendPID(pgconn_.get());
}

// Where the server cannot tell, TCP keepalives still end a dead connection.
bool OwnConnection::Stalled() {
  if (backend_.empty()) return false;
  try {
    OwnConnection other(server_, {.stop = stop_});
    return other.Execute(StallQuery(backend_)).at(0).at(0) == "t";
  } catch (const Error& error) {
    return error.code() == kNoAnswer;
  }
}

ConnectionFactory ConnectionsTo(const Location& location) {
  auto server = std::make_shared<Server>(LibpqUrl(location));
  return [server](const SessionOptions& options) -> std::unique_ptr<Connection> {
    return std::make_unique<OwnConnection>(server, options);
  };
}

}  // namespace headrace::postgres
