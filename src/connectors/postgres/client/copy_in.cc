#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <system_error>
#include <utility>

#include "base/big_endian.h"
#include "base/strings.h"
#include "connectors/postgres/client/client.h"
#include "connectors/postgres/errors.h"

// The part of `Client` that sends a COPY. Between its calls the client counts as broken, so that one which is
// given up closes its connection without waiting for the server.
namespace headrace::postgres {
namespace {

constexpr size_t kLargestMessage = 1 << 20;  // The server holds each message whole.

bool HasInput(int socket) {
  pollfd request{.fd = socket, .events = POLLIN};
  return poll(&request, 1, 0) > 0;
}

}  // namespace

void Client::BeginCopyIn(const std::string& sql) {
  timeout_.reset();
  try {
    Send(sql);
    Collect();
  } catch (...) {
    Abandon();
    throw;
  }
  if (!running_) throw Error(ErrorKind::kInternal, "the server did not ask for the rows of a COPY");
  is_copying_in_ = broken_ = true;
  has_spoken_ = false;
}

bool Client::SendCopyData(std::string_view bytes) {
  clock_ = StatementClock(options_);
  clock_.Check();
  const bool is_encrypted = PQsslInUse(connection_) != 0 || PQgssEncInUse(connection_) != 0;
  while (!bytes.empty()) {
    const std::string_view part = bytes.substr(0, kLargestMessage);
    bytes.remove_prefix(part.size());
    if (!is_encrypted) {
      SendToSocket(part);
      continue;
    }
    if (PQputCopyData(connection_, part.data(), static_cast<int>(part.size())) != 1)
      throw LostConnection(pq_.PQerrorMessage(connection_));
    Flush();
  }
  return !has_spoken_ && !HasInput(pq_.PQsocket(connection_));
}

// libpq would first copy the bytes into its own buffer, and move the rest up after each partial write.
void Client::SendToSocket(std::string_view bytes) {
  std::string header = "d";
  AppendBigEndian(bytes.size() + 4, 4, header);
  std::array parts{iovec{header.data(), header.size()}, iovec{const_cast<char*>(bytes.data()), bytes.size()}};
  while (true) {
    const msghdr message{.msg_iov = parts.data(), .msg_iovlen = parts.size()};
    const ssize_t sent = sendmsg(pq_.PQsocket(connection_), &message, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent < 0 && errno != EAGAIN && errno != EINTR)
      throw LostConnection(std::generic_category().message(errno));
    size_t left = std::max<ssize_t>(sent, 0);
    for (iovec& part : parts) {
      const size_t taken = std::min(left, part.iov_len);
      part = {static_cast<char*>(part.iov_base) + taken, part.iov_len - taken};
      left -= taken;
    }
    if (parts.back().iov_len == 0) return;
    AwaitRoom();
  }
}

int64_t Client::EndCopyIn() {
  clock_ = StatementClock(options_);
  if (PQputCopyEnd(connection_, nullptr) != 1) throw LostConnection(pq_.PQerrorMessage(connection_));
  Flush();
  const std::vector<Result> results = Collect();
  const auto rows = results.size() == 1 ? ToInteger(pq_.PQcmdTuples(results[0].get())) : std::nullopt;
  if (!rows || running_)
    throw Error(ErrorKind::kDestination, "the server did not confirm the rows of a COPY");
  is_copying_in_ = broken_ = false;
  return *rows;
}

}  // namespace headrace::postgres
