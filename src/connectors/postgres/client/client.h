#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/connection.h"
#include "base/error.h"
#include "clients/common/statement_clock.h"
#include "connectors/postgres/client/copy_receiver.h"
#include "connectors/postgres/client/libpq.h"
#include "connectors/postgres/protocol/copy_decoder.h"

namespace headrace::postgres {

using Result = std::unique_ptr<PGresult, decltype(&::PQclear)>;

// Runs statements on a borrowed PGconn without ever blocking in libpq, so that a stop request or a timeout
// always gets through. After an error the PGconn is ready for another statement, unless `broken()`.
// One thread at a time.
class Client {
 public:
  // What a connection has if whoever opened it can open another, to ask why it is silent.
  struct Ownership {
    // Asked after each `stall_timeout` of silence: is the server known to have nothing more on its way?
    std::function<bool()> stalled;
    // Whether the PGconn is of the libpq that Headrace is linked to. Its rows are then taken off the socket.
    bool has_linked_libpq = true;
  };

  Client(const Libpq& pq, PGconn* connection, SessionOptions options, std::optional<Ownership> ownership);
  ~Client();
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;

  // One result for each statement of `sql`. With `timeout`, a server that takes longer counts as lost.
  std::vector<Result> Run(const std::string& sql, std::optional<std::chrono::milliseconds> timeout = {});

  // Has `send` queue `sql` with a function of libpq's, and gives `take` each result as it arrives.
  using Sender = std::function<int(PGconn*, const char* sql)>;
  using ResultTaker = std::function<void(PGresult*)>;
  void Exchange(const std::string& sql, const Sender& send, const ResultTaker& take);

  // Streams a query as a binary COPY, and checks the server's count of its rows. The proof of the snapshot
  // goes before it in the same message, where it costs nothing for each row.
  void Copy(const std::string& query, CopyDecoder& decoder);

  // Runs statements whatever the stop token and the query timeout say.
  void RunToEnd(const std::string& sql, std::optional<std::chrono::milliseconds> timeout = {});

  // A COPY FROM STDIN, on a PGconn of the linked libpq. After an error, the PGconn can only be closed.
  //
  // `SendCopyData` waits until the bytes are on their way. It returns false if the server has spoken, which
  // may be an error that only `EndCopyIn` can tell. That returns the number of rows. The timeouts apply to
  // each call.
  void BeginCopyIn(const std::string& sql);
  bool SendCopyData(std::string_view bytes);
  int64_t EndCopyIn();

  // The PGconn is in an unknown state, and can only be closed.
  bool broken() const { return broken_; }

 private:
  using Clock = std::chrono::steady_clock;

  // Sends a statement. False if libpq may have read some of the answer meanwhile.
  bool Send(const std::string& sql, const Sender& send = nullptr);
  // Waits until libpq has sent all that it holds. False if it had to wait.
  bool Flush();
  // Waits for room in the socket, and takes in what the server says meanwhile.
  void AwaitRoom();
  void SendToSocket(std::string_view bytes);
  // The results up to the end of the exchange, or up to the start of a COPY. Throws the first error among
  // them. Those that go to `take` are not returned.
  std::vector<Result> Collect(const ResultTaker& take = nullptr);
  void Stream(CopyDecoder& decoder);
  Messages Receive();
  void EndReceiving();
  void Consume();
  // Throws if the statement should be given up. `heard` says whether the last wait brought anything.
  void Supervise(bool heard);
  Error ErrorOf(const PGresult* result) const;
  Error Break(Error error);

  // Cancels the running statement, if any, and discards what is left of its results.
  void Abandon() noexcept;
  // `Cancel` and `Drain` return false if the connection cannot be trusted any more.
  bool Cancel(Clock::time_point deadline);
  bool Drain(Clock::time_point deadline);

  const Libpq& pq_;
  PGconn* connection_;
  SessionOptions options_;
  std::optional<Ownership> ownership_;
  std::unique_ptr<CopyReceiver> receiver_;  // The receiver of a COPY, until that has ended.
  int was_nonblocking_;
  bool running_ = false;
  bool broken_ = false;
  bool is_copying_in_ = false;
  bool has_spoken_ = false;  // The server has sent something during a COPY FROM STDIN.
  std::optional<std::chrono::milliseconds> timeout_;
  StatementClock clock_{options_};  // The clock of the current statement.
};

}  // namespace headrace::postgres
