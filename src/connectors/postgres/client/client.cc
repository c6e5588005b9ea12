#include "connectors/postgres/client/client.h"

#include <fmt/format.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/strings.h"
#include "base/threads/cancel.h"
#include "base/threads/detach.h"
#include "base/try_to_clean_up.h"
#include "clients/common/socket_waiter.h"
#include "connectors/postgres/errors.h"
#include "connectors/postgres/proof.h"

namespace headrace::postgres {
namespace {

using namespace std::chrono_literals;

// How long a cancelled statement may take to end, when the run is stopping and when it goes on.
constexpr auto kStopGrace = 2s;
constexpr auto kCancelGrace = 20s;
// A server ignores a request that arrives before it has started the statement.
constexpr auto kCancelInterval = 500ms;

bool IsCopy(ExecStatusType status) {
  return status == PGRES_COPY_OUT || status == PGRES_COPY_IN || status == PGRES_COPY_BOTH;
}

double Seconds(std::chrono::milliseconds duration) { return std::chrono::duration<double>(duration).count(); }

Error ClientCopyRefusal() {
  return {ErrorKind::kUsage, "COPY to or from the client cannot be run here",
          "use a copy of Headrace's for rows that are in a file, or are to go into one"};
}

}  // namespace

Client::Client(const Libpq& pq, PGconn* connection, SessionOptions options,
               std::optional<Ownership> ownership)
    : pq_(pq),
      connection_(connection),
      options_(std::move(options)),
      ownership_(std::move(ownership)),
      was_nonblocking_(pq.PQisnonblocking(connection)) {
  pq_.PQsetnonblocking(connection_, 1);
}

Client::~Client() {
  // A server that is busy with the rows of a COPY would not notice that its client has gone.
  if (running_ && is_copying_in_) TryToCleanUp([this] { Cancel(Clock::now() + kStopGrace); });
  if (!broken_) pq_.PQsetnonblocking(connection_, was_nonblocking_);
}

std::vector<Result> Client::Run(const std::string& sql, std::optional<std::chrono::milliseconds> timeout) {
  timeout_ = timeout;
  try {
    Send(sql);
    std::vector<Result> results = Collect();
    if (running_) throw ClientCopyRefusal();
    return results;
  } catch (...) {
    Abandon();
    throw;
  }
}

void Client::Exchange(const std::string& sql, const Sender& send, const ResultTaker& take) {
  timeout_.reset();
  try {
    Send(sql, send);
    Collect(take);
    if (running_) throw ClientCopyRefusal();
  } catch (...) {
    Abandon();
    throw;
  }
}

void Client::RunToEnd(const std::string& sql, std::optional<std::chrono::milliseconds> timeout) {
  const SessionOptions usual = std::exchange(options_, {.stall_timeout = options_.stall_timeout});
  try {
    Run(sql, timeout);
  } catch (...) {
    options_ = usual;
    throw;
  }
  options_ = usual;
}

void Client::Copy(const std::string& query, CopyDecoder& decoder) {
  timeout_.reset();
  try {
    const bool is_unread = Send(fmt::format("SELECT {}; COPY ({}) TO STDOUT (FORMAT binary)", kProof, query));
    if (ownership_ && ownership_->has_linked_libpq && is_unread) receiver_ = ReceiveFromSocket(connection_);
    if (!receiver_) {
      Collect();
      if (running_) receiver_ = ReceiveThroughLibpq(pq_, connection_);
    }
    if (receiver_) Stream(decoder);
    // The stream ends in the same way after an error: only the result that follows it tells.
    const std::vector<Result> results = Collect();
    const auto rows = results.size() == 1 ? ToInteger(pq_.PQcmdTuples(results[0].get())) : std::nullopt;
    if (!rows) throw Error(ErrorKind::kSource, "the server did not confirm the end of the rows");
    decoder.Finish(*rows);
  } catch (...) {
    Abandon();
    throw;
  }
}

bool Client::Send(const std::string& sql, const Sender& send) {
  ThrowIfStopped(options_.stop);
  if (broken_) throw LostConnection("an earlier statement did not end");
  if (sql.find('\0') != std::string::npos) throw Error(ErrorKind::kUsage, "SQL cannot hold a NUL character");
  clock_ = StatementClock(options_);
  if ((send ? send(connection_, sql.c_str()) : pq_.PQsendQuery(connection_, sql.c_str())) == 0) {
    throw Break(LostConnection(pq_.PQerrorMessage(connection_)));
  }
  running_ = true;
  return Flush();
}

bool Client::Flush() {
  if (pq_.PQflush(connection_) == 0) return true;
  while (pq_.PQflush(connection_) > 0) AwaitRoom();
  return false;
}

void Client::AwaitRoom() {
  pollfd request{.fd = pq_.PQsocket(connection_), .events = POLLIN | POLLOUT};
  Supervise(poll(&request, 1, static_cast<int>(std::chrono::milliseconds(kWaitSlice).count())) > 0);
  if ((request.revents & ~POLLOUT) == 0) return;
  has_spoken_ = true;
  Consume();
}

std::vector<Result> Client::Collect(const ResultTaker& take) {
  std::vector<Result> results;
  std::optional<Error> failure;
  while (running_) {
    if (pq_.PQisBusy(connection_) != 0) {
      Supervise(AwaitSocket(pq_.PQsocket(connection_), POLLIN));
      Consume();
      continue;
    }
    Result result(pq_.PQgetResult(connection_), pq_.PQclear);
    if (!result) {
      running_ = false;
      break;
    }
    const ExecStatusType status = pq_.PQresultStatus(result.get());
    if (IsCopy(status)) break;
    if (status == PGRES_FATAL_ERROR || status == PGRES_BAD_RESPONSE) {
      if (!failure) failure = ErrorOf(result.get());
      // No more is coming after the server's farewell, and waiting for it would only lose the reason.
      if (failure->kind() == ErrorKind::kConnection) throw Break(*failure);
    }
    if (!take) {
      results.push_back(std::move(result));
    } else if (!failure) {
      take(result.get());
    }
  }
  if (failure) throw Error(*failure);
  return results;
}

void Client::Stream(CopyDecoder& decoder) {
  SocketWaiter waiter(pq_.PQsocket(connection_));
  while (!receiver_->ended()) {
    const int64_t before = receiver_->bytes();
    decoder.Add(Receive());
    Supervise(receiver_->bytes() > before || receiver_->ended() || waiter.Await(before));
  }
  EndReceiving();
}

Messages Client::Receive() {
  try {
    return receiver_->Receive();
  } catch (...) {
    broken_ = true;
    throw;
  }
}

void Client::EndReceiving() {
  receiver_.reset();
  // What follows the rows may have left the socket already, for a buffer of TLS. If the server has gone, what
  // it said before is worth more than this call's failure, which the next one repeats.
  pq_.PQconsumeInput(connection_);
}

void Client::Consume() {
  if (pq_.PQconsumeInput(connection_) == 0) throw Break(LostConnection(pq_.PQerrorMessage(connection_)));
}

void Client::Supervise(bool heard) {
  // A wait for a pooler is not the statement's own time.
  if (!timeout_ || clock_.IsStopped()) {
    clock_.Check();
  } else if (clock_.age() > *timeout_) {
    throw Break(Error(ErrorKind::kConnection,
                      fmt::format("a further connection got no answer in {:g} s", Seconds(*timeout_)),
                      "behind a pooler, raise the size of its pool"));
  }
  if (heard) return clock_.Heard();
  if (!ownership_ || !clock_.IsStalled()) return;
  // The server may have finished just as it was asked, and its last bytes take no longer than the answer did.
  if (ownership_->stalled() && !AwaitSocket(pq_.PQsocket(connection_), POLLIN)) {
    Cancel(Clock::now() + kStopGrace);
    throw Break(LostConnection("nothing arrived for " + clock_.StallTimeoutText()));
  }
  clock_.Heard();
}

Error Client::ErrorOf(const PGresult* result) const {
  const auto field = [&](int code) {
    const char* text = pq_.PQresultErrorField(result, code);
    return std::string(text ? text : "");
  };
  if (field(PG_DIAG_SQLSTATE).empty()) return LostConnection(pq_.PQresultErrorMessage(result));
  std::string severity = field(PG_DIAG_SEVERITY_NONLOCALIZED);
  if (severity.empty()) severity = field(PG_DIAG_SEVERITY);
  return StatementError({.sqlstate = field(PG_DIAG_SQLSTATE),
                         .text = field(PG_DIAG_MESSAGE_PRIMARY),
                         .detail = field(PG_DIAG_MESSAGE_DETAIL),
                         .hint = field(PG_DIAG_MESSAGE_HINT),
                         .fatal = severity == "FATAL" || severity == "PANIC"});
}

Error Client::Break(Error error) {
  broken_ = true;
  return error;
}

void Client::Abandon() noexcept {
  const Clock::time_point start = Clock::now();
  while (running_ && !broken_) {
    const Clock::time_point deadline = start + (options_.stop.stop_requested() ? kStopGrace : kCancelGrace);
    try {
      // A request that is still on its way could hit the next statement.
      broken_ = Clock::now() > deadline || !Cancel(deadline) || !Drain(Clock::now() + kCancelInterval);
    } catch (...) {
      broken_ = true;
    }
  }
}

bool Client::Cancel(Clock::time_point deadline) {
  std::unique_ptr<PGcancel, decltype(&::PQfreeCancel)> request(pq_.PQgetCancel(connection_),
                                                               pq_.PQfreeCancel);
  if (!request) return false;
  const auto sent = Detach([cancel = pq_.PQcancel, request = std::move(request)] {
    std::array<char, 256> ignored{};
    cancel(request.get(), ignored.data(), ignored.size());
  });
  while (sent.wait_for(kWaitSlice) != std::future_status::ready) {
    if (options_.stop.stop_requested()) deadline = std::min(deadline, Clock::now() + kStopGrace);
    if (Clock::now() > deadline) return false;
  }
  return true;
}

bool Client::Drain(Clock::time_point deadline) {
  while (Clock::now() < deadline) {
    if (receiver_) {
      const int64_t before = receiver_->bytes();
      Receive();
      if (receiver_->ended()) {
        EndReceiving();
      } else if (receiver_->bytes() == before) {
        AwaitSocket(pq_.PQsocket(connection_), POLLIN);
      }
      continue;
    }
    if (pq_.PQisBusy(connection_) == 0) {
      const Result result(pq_.PQgetResult(connection_), pq_.PQclear);
      if (!result) {
        running_ = false;
        return true;
      }
      const ExecStatusType status = pq_.PQresultStatus(result.get());
      if (!IsCopy(status)) continue;
      if (status != PGRES_COPY_OUT) return false;
      receiver_ = ReceiveThroughLibpq(pq_, connection_);
      continue;
    }
    AwaitSocket(pq_.PQsocket(connection_), POLLIN);
    if (pq_.PQconsumeInput(connection_) == 0) return false;
  }
  return true;
}

}  // namespace headrace::postgres
