#pragma once

#include <memory>
#include <string>

#include "connectors/mysql/client/settings.h"
#include "connectors/mysql/destination/server.h"
#include "connectors/mysql/protocol/wire_connection.h"
#include "database/session.h"

namespace headrace::mysql {

// A session that writes. A transaction may change its time zone, which is UTC again afterwards.
class WritingSession final : public database::Session {
 public:
  WritingSession(Settings settings, const SessionOptions& options);

  const Server& server() const { return server_; }

  TextRows Execute(const std::string& sql) override { return Ready().Execute(sql); }
  std::vector<ResultColumn> Describe(const std::string& query) override { return Ready().Describe(query); }
  void Read(const ReadRequest& request, BatchLimits limits, const BatchSink& sink) override {
    Ready().Read(request, limits, sink);
  }
  int64_t Change(const std::string& statement) override { return Ready().Change(statement).affected_rows; }

  void Begin(database::LockWait wait) override;
  void Commit() override { End("COMMIT"); }
  void Rollback() override { End("ROLLBACK"); }

  std::unique_ptr<database::Upload> StartUpload(const TableName& staging,
                                                std::span<const database::ColumnSpec> columns) override;

  // Runs DDL that readers would queue behind while it waits for its table. It may work for any time, but
  // after waiting for a fraction of a second it throws kTimeout, and has then changed nothing.
  void ExecuteWithoutQueueing(const std::string& sql);

 private:
  // The connection, with the settings that the last transaction may have changed.
  WireConnection& Ready();
  void End(const std::string& verb);

  Settings settings_;
  SessionOptions options_;
  std::unique_ptr<WireConnection> connection_;
  Server server_;
  bool needs_reset_ = false;
};

// Calls `ExecuteWithoutQueueing` on the session of a pool's connection.
void ExecuteWithoutQueueing(Connection& connection, const std::string& sql);

}  // namespace headrace::mysql
