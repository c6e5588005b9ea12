#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "api/warehouse.h"
#include "database/session.h"

namespace headrace::database {

// Opens a session. It throws kConnection if the server, or a pooler before it, has no room for another.
using SessionFactory = std::function<std::unique_ptr<Session>(const SessionOptions&)>;
// Gives an error of the server's the kind and the hint that suit a destination.
using ErrorExplainer = std::function<Error(const Error&)>;

class PooledConnection;

// The sessions of one warehouse. A run has many readers of the catalog and many stages, and each needs a
// session only for a statement or a transaction. If the server refuses another, they take turns. Thread-safe,
// and it outlives its connections.
class Pool {
 public:
  Pool(SessionFactory open, ErrorExplainer explain);

  // A connection that holds no session yet.
  std::unique_ptr<PooledConnection> Connect(const SessionOptions& options);

 private:
  friend class PooledConnection;

  struct Idle {
    std::unique_ptr<Session> session;
    SessionOptions options;
    std::chrono::microseconds since;
  };

  std::unique_ptr<Session> Borrow(const SessionOptions& options);
  std::unique_ptr<Session> TakeIdle(const SessionOptions& options);
  // Waits for a session to come back. False at once if none will.
  bool AwaitReturn(const SessionOptions& options);
  // Takes a session back from the thread that borrowed it. It is null if it was closed.
  void Return(std::unique_ptr<Session> session, const SessionOptions& options, std::thread::id borrower);
  void CloseIdle();

  SessionFactory open_;
  ErrorExplainer explain_;
  std::mutex mutex_;
  std::condition_variable returned_;
  std::vector<Idle> idle_;
  bool has_opened_ = false;
  std::multiset<std::thread::id> borrowers_;
  std::set<std::thread::id> waiting_;
};

// A connection that borrows a session for each statement, and keeps it from `Begin` to the transaction's end.
class PooledConnection final : public WarehouseConnection {
 public:
  PooledConnection(Pool& pool, SessionOptions options);
  ~PooledConnection() override;

  TextRows Execute(const std::string& sql) override;
  void ExecuteAll(std::span<const std::string> statements) override;
  std::vector<TextRows> QueryAll(std::span<const std::string> statements) override;
  std::vector<ResultColumn> Describe(const std::string& query) override;
  void Read(const ReadRequest& request, BatchLimits limits, const BatchSink& sink) override;
  // Runs a statement, and gives its result as text.
  void Run(const std::string& statement, const ScanSink& sink) override;
  int64_t Change(const std::string& statement) override;

  void Begin() override { Begin(LockWait::kLockTimeout); }
  void Begin(LockWait wait);
  void Commit() override;
  void Rollback() noexcept override;
  // Closes the open transaction's session, and so ends all that it holds.
  void Close() noexcept;

  // Keeps the next session until this is closed or destroyed, also between transactions.
  void KeepSession() { keeps_session_ = true; }
  // Says that the session will not come back soon, so that nobody waits for it.
  void HoldIndefinitely();

  // Calls `use` with the session, and explains its errors.
  void WithSession(const std::function<void(Session&)>& use);

  const SessionOptions& options() const { return options_; }

 private:
  void Release() noexcept;

  Pool& pool_;
  SessionOptions options_;
  std::unique_ptr<Session> session_;
  std::thread::id borrower_;
  bool in_transaction_ = false;
  bool keeps_session_ = false;
};

}  // namespace headrace::database
