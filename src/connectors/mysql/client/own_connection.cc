#include "connectors/mysql/client/own_connection.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/socket.h>

#include <cerrno>
#include <system_error>

#include "base/strings.h"
#include "connectors/mysql/client/login.h"
#include "connectors/mysql/dialect/session.h"

namespace headrace::mysql {
namespace {

constexpr std::chrono::seconds kSideQueryTimeout{3};
constexpr size_t kTlsReadAhead = 128 << 10;

// A dead peer is noticed in 90 seconds.
void KeepAlive(int socket) {
  const auto set = [socket](int level, int option, int value) {
    setsockopt(socket, level, option, &value, sizeof(value));
  };
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, 60);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 10);
  set(IPPROTO_TCP, TCP_KEEPCNT, 3);
}

Error SocketError() {
  return LostConnection(errno == 0 ? "the server closed it" : std::generic_category().message(errno));
}

class OwnTransport final : public Transport {
 public:
  OwnTransport(Settings settings, const std::stop_token& stop)
      : settings_(std::move(settings)), login_(Login::Open(settings_, stop)), tls_(login_->tls()) {
    fcntl(socket_, F_SETFL, fcntl(socket_, F_GETFL) | O_NONBLOCK);
    fcntl(socket_, F_SETFD, FD_CLOEXEC);
    KeepAlive(socket_);
    if (tls_ == nullptr) return;
    SSL_set_mode(tls_, SSL_MODE_ENABLE_PARTIAL_WRITE);
    SSL_set_read_ahead(tls_, 1);
    SSL_set_default_read_buffer_len(tls_, kTlsReadAhead);
    SSL_free_buffers(tls_);
  }

  // The id that the login gave may be a proxy's invention. Vitess gives that of a connection to some shard,
  // which in a KILL would stand for another client.
  void Identify(Connection& connection) {
    const TextRow row =
        connection
            .Execute(fmt::format("SELECT CONNECTION_ID(), {}, {} LIMIT 1", kServerIdentity, kProductText))
            .at(0);
    if (ProductOf(row.at(2).value_or("")) == Product::kVitess) return;
    id_ = IntegerOrZero(row.at(0));
    server_ = row.at(1);
  }

  int socket() const override { return socket_; }

  size_t Send(std::string_view bytes) override {
    if (tls_ == nullptr) return Moved(send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL));
    return MovedByTls([&](size_t* size) { return SSL_write_ex(tls_, bytes.data(), bytes.size(), size); });
  }

  size_t Receive(std::span<char> room) override {
    if (tls_ == nullptr) return Moved(recv(socket_, room.data(), room.size(), 0));
    size_t total = 0;
    do {
      const size_t moved = MovedByTls(
          [&](size_t* size) { return SSL_read_ex(tls_, room.data() + total, room.size() - total, size); });
      if (moved == 0) break;
      total += moved;
    } while (total < room.size() && SSL_has_pending(tls_) != 0);
    return total;
  }

  void Interrupt() noexcept override { QueryOnSideConnection(fmt::format("KILL QUERY {}", id_)); }

  // Where the server cannot tell, TCP keepalives still end a dead connection.
  bool Stalled() override {
    const std::optional<TextRows> working = QueryOnSideConnection(
        fmt::format("SELECT 1 FROM information_schema.PROCESSLIST WHERE ID = {} AND COMMAND <> 'Sleep' "
                    "AND COALESCE(STATE, '') NOT IN ('Sending to client', 'Writing to net') LIMIT 1",
                    id_));
    return working && working->empty();
  }

 private:
  static size_t Moved(ssize_t result) {
    if (result > 0) return result;
    if (result < 0 && (errno == EAGAIN || errno == EINTR)) return 0;
    if (result == 0) errno = 0;
    throw SocketError();
  }

  template <typename Move>
  size_t MovedByTls(Move move) {
    ERR_clear_error();
    errno = 0;
    size_t size = 0;
    if (move(&size) == 1) return size;
    const int why = SSL_get_error(tls_, 0);
    if (why == SSL_ERROR_WANT_READ || why == SSL_ERROR_WANT_WRITE) return 0;
    throw SocketError();
  }

  // Runs a query on a connection of its own. Nothing if that fails, or if a load balancer led it
  // to another server.
  std::optional<TextRows> QueryOnSideConnection(const std::string& sql) const noexcept {
    if (id_ == 0) return std::nullopt;
    try {
      Settings brief = settings_;
      brief.connect_timeout = kSideQueryTimeout;
      WireConnection other(std::make_unique<OwnTransport>(brief, std::stop_token()),
                           {.query_timeout = kSideQueryTimeout});
      if (other.Execute(fmt::format("SELECT {} LIMIT 1", kServerIdentity)).at(0).at(0) == server_) {
        return other.Execute(sql);
      }
    } catch (...) {  // NOLINT(bugprone-empty-catch): the caller goes on without an answer.
    }
    return std::nullopt;
  }

  Settings settings_;
  std::unique_ptr<Login> login_;
  SSL* tls_;
  int socket_ = login_->socket();
  int64_t id_ = 0;
  std::optional<std::string> server_;
};

}  // namespace

std::unique_ptr<WireConnection> OpenConnection(const Settings& settings, const SessionOptions& options) {
  auto transport = std::make_unique<OwnTransport>(settings, options.stop);
  OwnTransport& own = *transport;
  auto connection = std::make_unique<WireConnection>(std::move(transport), options);
  try {
    // The login could name only the character set's old collation. This gives the server's own default.
    connection->Execute("SET NAMES utf8mb4");
    own.Identify(*connection);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kSource) RefuseUnsupportedProduct(*connection);
    throw;
  }
  return connection;
}

ConnectionFactory ConnectionsTo(const Location& location) {
  return [settings = Settings::Of(location)](const SessionOptions& options) -> std::unique_ptr<Connection> {
    return OpenConnection(settings, options);
  };
}

}  // namespace headrace::mysql
