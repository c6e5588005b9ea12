#include "database/commit/commit_point.h"

#include <fmt/format.h>

#include <chrono>
#include <optional>
#include <utility>

#include "base/option_names.h"
#include "base/strings.h"
#include "base/threads/backoff.h"

namespace headrace::database {

using namespace std::chrono_literals;

void RetryWhileLocked(const SessionOptions& options, const TableName& table,
                      const std::function<void()>& attempt) {
  for (std::optional<Backoff> backoff;;) {
    try {
      return attempt();
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kTimeout) throw;
      if (!backoff)
        backoff.emplace(Backoff::Policy{
            .first = 250ms, .longest = 2s, .random_from = 200ms, .timeout = options.lock_timeout});
      if (backoff->Wait(options.stop)) continue;
      throw Error(
          ErrorKind::kTimeout,
          fmt::format("the lock timeout ran out, since other sessions kept {} or its rows locked",
                      table.Display()),
          fmt::format("the table is unchanged; try again when their transactions have ended, or raise {}",
                      OptionName("lock_timeout")));
    }
  }
}

CommitPoint::CommitPoint(Database& database, PooledConnection& connection, TableName witness)
    : database_(database), connection_(connection), witness_(std::move(witness)), receipt_(RandomId()) {
  connection.KeepSession();
}

void CommitPoint::Commit(LockWait wait, const std::function<void()>& step) {
  try {
    connection_.Begin(wait);
    database_.catalog().TryLock(connection_, LockName());
    database_.locks().RequireHeld();
    step();
    connection_.Commit();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kConnection) {
      connection_.Rollback();
      Unlock();
      throw;
    }
    connection_.Close();
    if (WasCommitted(error)) return;
    throw Error(ErrorKind::kDestination,
                fmt::format("the connection was lost during the commit, and {} is unchanged: {}",
                            witness_.Display(), error.what()),
                "run again");
  }
  Unlock();
}

void CommitPoint::Unlock() noexcept {
  try {
    database_.catalog().Unlock(connection_, LockName());
  } catch (...) {
    connection_.Close();
  }
}

bool CommitPoint::WasCommitted(const Error& lost) {
  constexpr auto kLongestWait = 60s;
  try {
    const std::unique_ptr<PooledConnection> connection = database_.Connect({.query_timeout = kLongestWait});
    connection->Begin();
    for (Backoff backoff({.first = 10ms, .longest = 1s, .timeout = kLongestWait});
         !database_.catalog().TryLock(*connection, LockName());) {
      if (!backoff.Wait(connection_.options().stop))
        throw Error(ErrorKind::kTimeout, "the server has not ended that session yet");
    }
    database_.catalog().Unlock(*connection, LockName());
    connection->Rollback();
    const std::shared_ptr<const KnownTable> table = database_.Describe(*connection, witness_);
    return table && table->entry.receipt == receipt_;
  } catch (const Error& error) {
    throw Error(ErrorKind::kDestination,
                fmt::format("the commit of {} got no reply ({}) and could not be looked up ({})",
                            witness_.Display(), lost.what(), error.what()),
                "the table is either old or new: look at it before you append again")
        .WithCode(kUnknownOutcome);
  }
}

}  // namespace headrace::database
