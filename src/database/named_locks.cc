#include "database/named_locks.h"

#include <fmt/format.h>

#include <chrono>
#include <utility>

namespace headrace::database {
namespace {

// The session outlasts any one stop token, so this is what ends the wait for a server that hangs.
constexpr std::chrono::minutes kStatementTimeout{1};

}  // namespace

class NamedLocks::Lock final : public TableLock {
 public:
  Lock(NamedLocks& locks, std::string name) : locks_(locks), name_(std::move(name)) {}
  ~Lock() override { locks_.Unlock(name_); }

 private:
  NamedLocks& locks_;
  std::string name_;
};

std::unique_ptr<TableLock> NamedLocks::TryLock(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  if (held_.contains(name)) return nullptr;
  std::unique_ptr<PooledConnection> opened;
  if (!connection_) {
    opened = system_.pool().Connect({.query_timeout = kStatementTimeout});
    opened->Begin();
    opened->HoldIndefinitely();
  }
  if (!system_.catalog().TryLock(opened ? *opened : *connection_, name)) return nullptr;
  if (opened) connection_ = std::move(opened);
  held_.insert(name);
  return std::make_unique<Lock>(*this, name);
}

void NamedLocks::RequireHeld() {
  const std::scoped_lock lock(mutex_);
  try {
    if (connection_) connection_->Execute("SELECT 1");
  } catch (const Error& error) {
    throw Error(ErrorKind::kDestination,
                fmt::format("the run has lost its lock on the table, which is unchanged: {}", error.what()),
                "run again");
  }
}

void NamedLocks::Unlock(const std::string& name) noexcept {
  const std::scoped_lock lock(mutex_);
  held_.erase(name);
  try {
    system_.catalog().Unlock(*connection_, name);
  } catch (...) {
    if (held_.empty()) connection_->Close();
  }
  if (held_.empty()) connection_.reset();
}

}  // namespace headrace::database
