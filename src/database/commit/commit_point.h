#pragma once

#include <functional>
#include <string>

#include "database/database.h"

namespace headrace::database {

// Calls `attempt` again while it fails for a lock, with pauses in which the application goes on, until the
// lock timeout has passed since its first failure. Then throws kTimeout.
void RetryWhileLocked(const SessionOptions& options, const TableName& table,
                      const std::function<void()>& attempt);

// The code of the error for a commit that may or may not have happened.
inline constexpr const char* kUnknownOutcome = "unknown outcome";

// The one step that makes a commit visible, and that is looked up if its reply is lost.
//
// 1. Its transaction takes a lock that is named by a random receipt, and checks that the run still has its
// tables.
// 2. The step writes that receipt into the ledger, with the table's state.
// 3. After a lost connection, a new session waits for that lock. Once it has it, the old session has ended
// one way
//    or the other, and the table's row shows which.
class CommitPoint {
 public:
  // `witness` is a table whose row gets the receipt. The connection keeps one session from now on.
  CommitPoint(Database& database, PooledConnection& connection, TableName witness);

  const std::string& receipt() const { return receipt_; }

  // Runs `step` in a transaction, which may be open already, and commits it. After any failure it is rolled
  // back. No failure is kConnection, which would invite a retry.
  void Commit(LockWait wait, const std::function<void()>& step);

 private:
  std::string LockName() const { return "headrace " + receipt_; }
  void Unlock() noexcept;
  bool WasCommitted(const Error& lost);

  Database& database_;
  PooledConnection& connection_;
  const TableName witness_;
  const std::string receipt_;
};

}  // namespace headrace::database
