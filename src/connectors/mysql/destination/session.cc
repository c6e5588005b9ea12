#include "connectors/mysql/destination/session.h"

#include <fmt/format.h>

#include <utility>

#include "base/option_names.h"
#include "base/threads/timer.h"
#include "base/try_to_clean_up.h"
#include "connectors/mysql/client/own_connection.h"
#include "connectors/mysql/destination/upload/upload.h"
#include "database/pool.h"

namespace headrace::mysql {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kInterrupted = "1317";

// Ends a session's statement once it is seen waiting for a lock twice in a row. The server's own limit cannot
// be less than a second, and a limit on the statement's time would also end one that is working.
class LockWatch {
 public:
  LockWatch(Settings settings, Connection& watched)
      : settings_(std::move(settings)),
        session_(watched.Execute(fmt::format("SELECT CONNECTION_ID(), {}", kServerIdentity)).at(0)),
        timer_(RunEvery(60ms, [this](const std::stop_token& stop) {
          if (!has_failed_) TryToCleanUp([&] { Look(stop); });
        })) {}

  // Waits for a look that has begun, so that no later statement is hit. Returns whether one was sent to end.
  bool Stop() {
    timer_ = {};
    return has_interrupted_;
  }

 private:
  // Without a second connection, the server's own limit remains.
  void Look(const std::stop_token& stop) {
    has_failed_ = true;
    if (!side_) side_ = OpenConnection(settings_, {.query_timeout = 3s});
    const int64_t id = IntegerOrZero(session_.at(0));
    const std::string waiting = fmt::format(
        "SELECT 1 FROM information_schema.PROCESSLIST WHERE ID = {} AND STATE LIKE 'Waiting for table%' AND "
        "{} = {} LIMIT 1",
        id, kServerIdentity, QuoteText(session_.at(1).value_or("")));
    const bool waits = !side_->Execute(waiting).empty();
    if (std::exchange(was_waiting_, waits) && waits && !stop.stop_requested()) {
      has_interrupted_ = true;
      side_->Execute(fmt::format("KILL QUERY {}", id));
    }
    has_failed_ = false;
  }

  Settings settings_;
  TextRow session_;
  std::unique_ptr<WireConnection> side_;
  bool was_waiting_ = false;
  bool has_interrupted_ = false;
  bool has_failed_ = false;
  std::jthread timer_;
};

Settings ForLoads(Settings settings) {
  settings.loads_rows = true;
  return settings;
}

}  // namespace

WritingSession::WritingSession(Settings settings, const SessionOptions& options)
    : settings_(std::move(settings)),
      options_(options),
      connection_(OpenConnection(ForLoads(settings_), options)) {
  connection_->OutliveDeadlocks();
  server_ = StartWritingSession(*connection_, options);
}

WireConnection& WritingSession::Ready() {
  if (needs_reset_) {
    connection_->Execute(SetLockTimeout(options_.lock_timeout) + ", time_zone = '+00:00'");
    needs_reset_ = false;
  }
  return *connection_;
}

void WritingSession::Begin(database::LockWait wait) {
  Ready();
  if (wait == database::LockWait::kBrief) connection_->Execute(SetLockTimeout(1s));
  connection_->Execute("START TRANSACTION");
}

void WritingSession::End(const std::string& verb) {
  needs_reset_ = true;
  connection_->ExecuteToTheEnd(verb);
}

std::unique_ptr<database::Upload> WritingSession::StartUpload(const TableName& staging,
                                                              std::span<const database::ColumnSpec> columns) {
  return NewUpload(Ready(), server_, staging, columns);
}

// The statement's own answer tells its outcome, whether or not the interruption came in time.
void WritingSession::ExecuteWithoutQueueing(const std::string& sql) {
  Ready().Execute(SetLockTimeout(1s));
  needs_reset_ = true;
  LockWatch watch(settings_, *connection_);
  try {
    connection_->Execute(sql);
  } catch (const Error& error) {
    if (!watch.Stop() || error.code() != kInterrupted) throw;
    throw Error(ErrorKind::kTimeout, "another session is using the table",
                fmt::format("try again later, or raise {}", OptionName("lock_timeout")));
  }
}

void ExecuteWithoutQueueing(Connection& connection, const std::string& sql) {
  dynamic_cast<database::PooledConnection&>(connection).WithSession([&](database::Session& session) {
    dynamic_cast<WritingSession&>(session).ExecuteWithoutQueueing(sql);
  });
}

}  // namespace headrace::mysql
