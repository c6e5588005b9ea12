#pragma once

#include <chrono>
#include <optional>
#include <string_view>

#include "api/connection.h"
#include "clients/common/socket_waiter.h"
#include "clients/common/statement_clock.h"
#include "connectors/mysql/protocol/packet_buffer.h"
#include "connectors/mysql/protocol/transport.h"

namespace headrace::mysql {

// Sends commands and waits for the packets of their answers, within the limits of one statement: the stop
// token, the query timeout and the stall timeout.
class RoundTrip {
 public:
  RoundTrip(Transport& transport, PacketBuffer& packets, const SessionOptions& options);

  void Send(std::string_view command);
  // Sends the next message of the current command: a short head, and a body that is not copied.
  void SendMore(std::string_view head, std::string_view body);
  // The next packet. If it has to wait, that ends the life of earlier packets.
  std::string_view Next();

  // Throws if the statement was stopped or is late. A server may answer an interruption with a normal end.
  void CheckLimits() const;

  // Lets the rest of an abandoned answer be read. From now on `timeout` limits waiting in place of the stop
  // token and the query timeout, and after it the connection counts as lost.
  void StartDraining(std::chrono::milliseconds timeout) { drain_until_ = clock_.age() + timeout; }

 private:
  void Put(std::string_view bytes);
  void Receive();

  Transport& transport_;
  PacketBuffer& packets_;
  SocketWaiter waiter_;
  StatementClock clock_;
  // The age of the statement at which draining is given up.
  std::optional<std::chrono::microseconds> drain_until_;
  int64_t received_ = 0;
};

}  // namespace headrace::mysql
