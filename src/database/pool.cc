#include "database/pool.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>
#include <utility>

#include "base/os/clocks.h"
#include "base/threads/backoff.h"
#include "base/threads/cancel.h"

namespace headrace::database {
namespace {

using namespace std::chrono_literals;

// A server or a firewall may have closed a session that was idle for longer.
constexpr auto kTrustedIdleTime = 2s;
constexpr Backoff::Policy kLogins{.first = 100ms, .longest = 1s, .retries = 3};

bool BehaveAlike(const SessionOptions& a, const SessionOptions& b) {
  return a.stop == b.stop && a.lock_timeout == b.lock_timeout && a.query_timeout == b.query_timeout;
}

bool Answers(Session& session) {
  try {
    session.Execute("SELECT 1");
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

Pool::Pool(SessionFactory open, ErrorExplainer explain)
    : open_(std::move(open)), explain_(std::move(explain)) {}

std::unique_ptr<PooledConnection> Pool::Connect(const SessionOptions& options) {
  return std::make_unique<PooledConnection>(*this, options);
}

std::unique_ptr<Session> Pool::Borrow(const SessionOptions& options) {
  std::unique_ptr<Session> session = TakeIdle(options);
  for (Backoff logins(kLogins); !session;) {
    try {
      session = open_(options);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kConnection) throw;
      if (const std::scoped_lock lock(mutex_); !has_opened_) throw;
      if (!AwaitReturn(options) && !logins.Wait(options.stop)) throw;
      session = TakeIdle(options);
      if (!session) CloseIdle();  // They may be what fills the server.
    }
  }
  const std::scoped_lock lock(mutex_);
  has_opened_ = true;
  borrowers_.insert(std::this_thread::get_id());
  return session;
}

std::unique_ptr<Session> Pool::TakeIdle(const SessionOptions& options) {
  while (true) {
    std::unique_lock lock(mutex_);
    std::erase_if(idle_, [](const Idle& idle) { return idle.options.stop.stop_requested(); });
    const auto found =
        std::ranges::find_if(idle_, [&](const Idle& idle) { return BehaveAlike(idle.options, options); });
    if (found == idle_.end()) return nullptr;
    Idle taken = std::move(*found);
    idle_.erase(found);
    lock.unlock();
    if (SteadyTime() - taken.since < kTrustedIdleTime || Answers(*taken.session))
      return std::move(taken.session);
  }
}

bool Pool::AwaitReturn(const SessionOptions& options) {
  std::unique_lock lock(mutex_);
  const auto may_return = [&] {
    return std::ranges::any_of(borrowers_,
                               [&](std::thread::id thread) { return !waiting_.contains(thread); });
  };
  waiting_.insert(std::this_thread::get_id());
  const bool waits = may_return();
  while (idle_.empty() && may_return() && !options.stop.stop_requested())
    returned_.wait_for(lock, kWaitSlice);
  waiting_.erase(std::this_thread::get_id());
  ThrowIfStopped(options.stop);
  return waits;
}

void Pool::Return(std::unique_ptr<Session> session, const SessionOptions& options, std::thread::id borrower) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = borrowers_.find(borrower); found != borrowers_.end()) borrowers_.erase(found);
  if (session) idle_.push_back({std::move(session), options, SteadyTime()});
  returned_.notify_all();
}

void Pool::CloseIdle() {
  const std::scoped_lock lock(mutex_);
  idle_.clear();
}

PooledConnection::PooledConnection(Pool& pool, SessionOptions options)
    : pool_(pool), options_(std::move(options)) {}

PooledConnection::~PooledConnection() {
  keeps_session_ = false;
  Rollback();
}

void PooledConnection::WithSession(const std::function<void(Session&)>& use) {
  try {
    if (!session_) {
      if (in_transaction_) throw Error(ErrorKind::kConnection, "the connection was lost in a transaction");
      session_ = pool_.Borrow(options_);
      borrower_ = std::this_thread::get_id();
    }
    use(*session_);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kConnection && session_) {
      const bool was_in_transaction = in_transaction_;
      Close();
      in_transaction_ = was_in_transaction;
      pool_.CloseIdle();
    }
    Release();
    throw pool_.explain_(error);
  }
  Release();
}

void PooledConnection::Release() noexcept {
  if (session_ && !in_transaction_ && !keeps_session_) pool_.Return(std::move(session_), options_, borrower_);
}

void PooledConnection::Close() noexcept {
  in_transaction_ = false;
  if (!session_) return;
  session_.reset();
  pool_.Return(nullptr, options_, borrower_);
}

void PooledConnection::HoldIndefinitely() { pool_.Return(nullptr, options_, std::exchange(borrower_, {})); }

TextRows PooledConnection::Execute(const std::string& sql) {
  TextRows rows;
  WithSession([&](Session& session) { rows = session.Execute(sql); });
  return rows;
}

void PooledConnection::ExecuteAll(std::span<const std::string> statements) {
  WithSession([&](Session& session) { session.ExecuteAll(statements); });
}

std::vector<TextRows> PooledConnection::QueryAll(std::span<const std::string> statements) {
  std::vector<TextRows> results;
  WithSession([&](Session& session) { results = session.QueryAll(statements); });
  return results;
}

std::vector<ResultColumn> PooledConnection::Describe(const std::string& query) {
  std::vector<ResultColumn> columns;
  WithSession([&](Session& session) { columns = session.Describe(query); });
  return columns;
}

void PooledConnection::Read(const ReadRequest& request, BatchLimits limits, const BatchSink& sink) {
  WithSession([&](Session& session) { session.Read(request, limits, sink); });
}

void PooledConnection::Run(const std::string& statement, const ScanSink& sink) {
  const TextRows rows = Execute(statement);
  if (rows.empty()) return;
  std::vector<ColumnRead> columns;
  while (columns.size() < rows[0].size())
    columns.push_back(ColumnRead::Of({.name = std::to_string(columns.size() + 1), .type = arrow::utf8()}));
  BatchBuilder batch(columns, {}, [&](const BatchPtr& built, std::span<const Unfit>) { sink(built); });
  for (const TextRow& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      const TextCell& cell = row[i];
      cell ? batch.column(i).AppendBytes(*cell) : batch.column(i).AppendNull();
    }
    batch.EndRows(1, 0);
  }
  batch.Flush();
}

int64_t PooledConnection::Change(const std::string& statement) {
  int64_t rows = 0;
  WithSession([&](Session& session) { rows = session.Change(statement); });
  return rows;
}

void PooledConnection::Begin(LockWait wait) {
  if (in_transaction_) return;
  WithSession([&](Session& session) {
    in_transaction_ = true;
    session.Begin(wait);
  });
}

void PooledConnection::Commit() {
  if (!in_transaction_) return;
  WithSession([&](Session& session) {
    session.Commit();
    in_transaction_ = false;
  });
}

void PooledConnection::Rollback() noexcept {
  try {
    if (in_transaction_ && session_) session_->Rollback();
  } catch (...) {
    Close();
  }
  in_transaction_ = false;
  Release();
}

}  // namespace headrace::database
