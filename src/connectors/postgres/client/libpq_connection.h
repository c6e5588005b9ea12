#pragma once

#include <span>
#include <string>
#include <vector>

#include "api/connection.h"
#include "connectors/postgres/client/client.h"

namespace headrace::postgres {

// A Connection over a PGconn that it borrows, from any copy of libpq.
class LibpqConnection : public Connection {
 public:
  LibpqConnection(const Libpq& pq, PGconn* connection, const SessionOptions& options,
                  std::optional<Client::Ownership> ownership = {});

  TextRows Execute(const std::string& sql) override;
  void ExecuteAll(std::span<const std::string> statements) override;
  std::vector<TextRows> QueryAll(std::span<const std::string> statements) override;
  std::vector<ResultColumn> Describe(const std::string& query) override;
  void Read(const ReadRequest& request, BatchLimits limits, const BatchSink& sink) override;
  bool proves_reads() const override { return true; }

  // Runs statements as `QueryAll` does, with the `timeout` of `Client::Run`.
  std::vector<TextRows> Query(std::span<const std::string> statements,
                              std::optional<std::chrono::milliseconds> timeout);

  Client& client() { return client_; }

 private:
  const Libpq& pq_;
  Client client_;
};

}  // namespace headrace::postgres
