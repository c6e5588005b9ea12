#pragma once

#include <memory>
#include <mutex>
#include <set>
#include <string>

#include "base/table_lock.h"
#include "database/system.h"

namespace headrace::database {

// Locks by name that one session holds, in a transaction that stays open and does nothing else. So they end
// with their process, and a pooler keeps them on one backend. Thread-safe, and it outlives its locks.
class NamedLocks {
 public:
  explicit NamedLocks(System& system) : system_(system) {}

  // Null if anyone has the lock, this process too. Others may find it taken until the last lock is destroyed.
  std::unique_ptr<TableLock> TryLock(const std::string& name);

  // Throws kDestination if the session was lost. Then another run may have written the tables, and a server
  // that has crashed may have emptied their staging tables.
  void RequireHeld();

 private:
  class Lock;

  void Unlock(const std::string& name) noexcept;

  System& system_;
  std::mutex mutex_;
  std::unique_ptr<PooledConnection> connection_;  // Null while no lock is held.
  std::set<std::string> held_;
};

}  // namespace headrace::database
