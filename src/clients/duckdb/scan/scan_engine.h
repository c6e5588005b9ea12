#pragma once

#include <memory>
#include <mutex>
#include <utility>

#include "api/connection.h"
#include "clients/duckdb/scan/scan_function.h"

namespace headrace::duckdb {

// Runs SQL over the tables, in a DuckDB in memory that is not even loaded until there is some. Thread-safe;
// it outlives its connections.
class ScanEngine {
 public:
  ScanEngine(ScannedTables tables, SessionOptions options)
      : options_(std::move(options)), function_(std::move(tables)) {}

  std::unique_ptr<Connection> Connect();

 private:
  class LazyConnection;

  std::unique_ptr<DuckDbSession> NewSession();

  const SessionOptions options_;
  ScanFunction function_;
  std::mutex mutex_;
  std::shared_ptr<Database> database_;
  std::unique_ptr<DuckDbSession> function_session_;
};

}  // namespace headrace::duckdb
