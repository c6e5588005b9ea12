#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "api/connection.h"
#include "clients/common/watchdog.h"
#include "clients/odbc/decoders.h"
#include "clients/odbc/fetcher.h"
#include "clients/odbc/handle.h"

namespace headrace::odbc {

// An open connection handle, which lasts as long as its `owner`.
struct OpenHandle {
  Api api;
  SQLHDBC handle = SQL_NULL_HANDLE;
  std::shared_ptr<void> owner;

  // An item of SQLGetInfo. Empty or zero if the driver does not say.
  std::string Text(SQLUSMALLINT item) const;
  uint32_t Number(SQLUSMALLINT item) const;
  // Whether `word`, which is in lower case, is part of the name of the driver's library.
  bool HasDriver(std::string_view word) const;

  // A driver may refuse the calls below, as one without transactions does.
  void EndAutocommit() const;
  void RollBack() const;
};

// A connection through any ODBC driver. `Describe` gives the nearest Arrow type of each column.
class OdbcConnection : public Connection {
 public:
  OdbcConnection(OpenHandle link, SessionOptions options, Traits traits, Explainer explain);

  TextRows Execute(const std::string& sql) override;
  std::vector<ResultColumn> Describe(const std::string& query) override;
  void Read(const ReadRequest& request, BatchLimits limits, const BatchSink& sink) override;

  // The rows of one of ODBC's catalog functions.
  TextRows Ask(const std::function<SQLRETURN(const Api&, SQLHSTMT)>& function);
  const OpenHandle& link() const { return link_; }

 protected:
  using Planner = std::function<std::vector<Binding>(std::span<const DriverColumn>)>;
  // Returns the most rows that the next block may have.
  using BlockSink = std::function<int64_t(const Fetcher&, int64_t rows)>;

  const std::vector<DriverColumn>& last_described() const { return last_described_; }

  // Runs `use` on a new statement, which is cancelled at a stop, at the query timeout or if `use` throws.
  void Run(const std::function<void(const Statement&)>& use);
  // Reads the current result to its end.
  TextRows TextResult(const Statement& statement, std::span<const DriverColumn> columns) const;
  // Runs a query, and passes each block of rows to `take`. `plan` is first given the result's columns. From
  // the first block on, the stall timeout applies.
  void Stream(const std::string& query, BatchLimits limits, const Planner& plan, const BlockSink& take);

 private:
  void ReadResult(const Statement& statement, const std::string& query, BatchLimits limits,
                  const Planner& plan, const BlockSink& take) const;
  // `drain` reads the current result, and returns its rows and its bytes.
  void ThroughCursor(const Statement& statement, const std::string& query, int64_t most_bytes,
                     const std::function<std::pair<int64_t, int64_t>()>& drain) const;
  void Again(const Statement& statement, const std::string& sql) const;
  TextRows LastResult(const Statement& statement) const;

  OpenHandle link_;
  SessionOptions options_;
  Traits traits_;
  Explainer explain_;
  std::vector<DriverColumn> last_described_;
  Watchdog* watchdog_ = nullptr;  // The watchdog of the statement that is running.
};

}  // namespace headrace::odbc
