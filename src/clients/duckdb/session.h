#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "api/warehouse.h"
#include "base/error.h"
#include "clients/common/statement_clock.h"
#include "clients/duckdb/library.h"
#include "clients/duckdb/session_state.h"

namespace headrace::duckdb {

// The `Error::code` of a statement that names something which does not exist, or makes something which does.
inline constexpr std::string_view kCatalogError = "Catalog";

// DuckDB's message as an Error.
Error ErrorFrom(std::string_view message, ErrorKind kind);

// The error for a database that `SessionHost::Reopen` has closed, and then failed to open.
Error DatabaseWasClosed();

class DuckDbSession;

// The database of a session, which stays open while this lives.
class SessionHost {
 public:
  virtual ~SessionHost() = default;

  // Throws if what is written would not end up under the database's name.
  virtual void RequireFile() const = 0;
  // Called around each ATTACH and DETACH.
  virtual void LockAttachedFiles(DuckDbSession& session) = 0;
  // Closes the database and opens it in another library, for a session that names a file which needs that.
  // `disconnect` is called first. Throws, with nothing changed, if the database has other sessions.
  virtual c::Database Reopen(const c::Library& library, const SessionOptions& options,
                             const std::function<void()>& disconnect) = 0;
};

// One connection to a database.
class DuckDbSession final : public WarehouseConnection {
 public:
  // `host` may be null. Statements that DuckDB refuses are errors of `kind`.
  DuckDbSession(const c::Library& library, c::Database database, std::shared_ptr<SessionHost> host,
                SessionOptions options, ErrorKind kind);

  TextRows Execute(const std::string& sql) override;
  std::vector<ResultColumn> Describe(const std::string& query) override;
  void Read(const ReadRequest& request, BatchLimits limits, const BatchSink& sink) override;
  void Run(const std::string& statement, const ScanSink& sink) override;
  int64_t Change(const std::string& statement) override;
  void Begin() override;
  void Commit() override;
  void Rollback() noexcept override;

  // Runs a clean-up statement, even after a stop was requested, and returns whether it succeeded.
  bool Try(const std::string& sql) const noexcept;
  std::vector<c::OwnedType> ColumnTypes(const std::string& query);
  // Whether there is surely no table or view of this name. A statement that fails for that reason takes far
  // longer, since DuckDB compares the name with all others to suggest one.
  bool Lacks(const std::string& catalog, const TableName& table);
  c::Version version() const { return library_->version(); }
  bool in_transaction() const { return in_transaction_; }
  // Throws if the database was closed and could not be opened again.
  c::Connection handle() const;

 private:
  void Connect(c::Database database);
  // Makes the session's library the current one, after moving to one that reads the files which `sql` names.
  [[nodiscard]] c::Using Enter(std::string_view sql);
  void MoveTo(const c::Library& library);
  void RunPrepared(const std::string& statement, c::Prepared prepared, const ScanSink& sink);
  // DuckDB turns some statements into several. This runs all but the last.
  c::OwnedPrepared Prepare(const std::string& sql);
  // Runs a statement, and lets `consume` fetch its result while a stop or the timeout can interrupt it.
  void Perform(c::Prepared statement, const std::function<void(c::OwnedResult&)>& consume);
  void Fetch(const std::string& sql, c::OwnedResult& result, BatchBuilder& batch);
  void Stream(const std::string& sql, c::Prepared statement, const ScanSink& sink);
  [[noreturn]] void Fail(const char* message) const;

  std::shared_ptr<SessionHost> host_;
  SessionOptions options_;
  ErrorKind kind_;
  const c::Library* library_;
  std::optional<c::Owned<c::Connection, &c::Api::disconnect>> connection_;
  SessionState state_;
  bool in_transaction_ = false;
  StatementClock clock_{options_};  // The clock of the statement that was last started.
};

}  // namespace headrace::duckdb
