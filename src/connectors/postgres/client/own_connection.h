#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <optional>
#include <string>

#include "api/connection.h"
#include "connectors/postgres/client/connect.h"
#include "connectors/postgres/client/libpq_connection.h"
#include "location/location.h"

namespace headrace::postgres {

// What the connections to one location share.
struct Server {
  std::string url;  // See `LibpqUrl`.
  std::atomic<int> connections = 0;
};

// A connection that Headrace opened, and can therefore open another like, to ask why it is silent.
class OwnConnection final : public Connection {
 public:
  using Clock = std::chrono::steady_clock;

  OwnConnection(std::shared_ptr<Server> server, const SessionOptions& options,
                Clock::time_point started = Clock::now());
  ~OwnConnection() override { --server_->connections; }

  TextRows Execute(const std::string& sql) override { return std::move(QueryAll({&sql, 1}).back()); }
  void ExecuteAll(std::span<const std::string> statements) override { QueryAll(statements); }
  std::vector<TextRows> QueryAll(std::span<const std::string> statements) override;
  std::vector<ResultColumn> Describe(const std::string& query) override {
    return connection_.Describe(query);
  }
  void Read(const ReadRequest& request, BatchLimits limits, const BatchSink& sink) override {
    connection_.Read(request, limits, sink);
  }
  bool proves_reads() const override { return connection_.proves_reads(); }

  // The first statements find out which backend to ask about. Behind a pooler, each transaction has its own.
  std::vector<TextRows> QueryAndFindBackend(std::span<const std::string> statements,
                                            std::optional<std::chrono::milliseconds> timeout);
  void ForgetBackend() { backend_.clear(); }
  // Whether the backend that was found is the one that answered the login.
  bool IsDirect() const;

  const PGconn* pgconn() const { return pgconn_.get(); }
  Client& client() { return connection_.client(); }

 private:
  bool Stalled();

  std::shared_ptr<Server> server_;
  std::stop_token stop_;
  OwnedPgconn pgconn_;
  LibpqConnection connection_;
  std::optional<std::chrono::milliseconds> timeout_;  // The limit on the answer to the first statements.
  bool has_asked_ = false;
  TextRow backend_;
};

// Makes connections to the server that a URL names. Throws kUsage for a malformed URL.
ConnectionFactory ConnectionsTo(const Location& location);

}  // namespace headrace::postgres
