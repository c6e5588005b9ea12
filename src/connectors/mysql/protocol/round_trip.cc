#include "connectors/mysql/protocol/round_trip.h"

#include <poll.h>

#include <algorithm>

namespace headrace::mysql {

RoundTrip::RoundTrip(Transport& transport, PacketBuffer& packets, const SessionOptions& options)
    : transport_(transport), packets_(packets), waiter_(transport.socket()), clock_(options) {}

void RoundTrip::Send(std::string_view command) { Put(packets_.Frame(command)); }

void RoundTrip::SendMore(std::string_view head, std::string_view body) {
  for (int64_t size = PacketBuffer::kLongest; size == PacketBuffer::kLongest; head = {}) {
    size = std::min<int64_t>(std::ssize(head) + std::ssize(body), PacketBuffer::kLongest);
    const std::string_view part = body.substr(0, size - head.size());
    Put(packets_.NextHeader(size).append(head));
    if (!part.empty()) Put(part);
    body.remove_prefix(part.size());
  }
}

void RoundTrip::Put(std::string_view bytes) {
  for (;;) {
    const size_t sent = transport_.Send(bytes);
    bytes.remove_prefix(sent);
    if (bytes.empty()) return;
    if (sent > 0) continue;  // TLS takes one record at a time.
    clock_.Heard();
    while (!AwaitSocket(transport_.socket(), POLLOUT)) {
      // Half a command cannot be taken back.
      if (clock_.IsStopped() || clock_.IsStalled()) {
        throw LostConnection("the server does not take the statement");
      }
    }
  }
}

std::string_view RoundTrip::Next() {
  for (;;) {
    if (const std::optional<std::string_view> packet = packets_.Take()) return *packet;
    Receive();
  }
}

void RoundTrip::CheckLimits() const {
  if (!drain_until_) return clock_.Check();
  if (clock_.age() > *drain_until_) throw LostConnection("a statement did not end when it was told to");
}

void RoundTrip::Receive() {
  const std::span<char> room = packets_.Room();
  clock_.Heard();
  for (;;) {
    CheckLimits();
    // TLS may hold bytes that the socket no longer shows, so reading comes before waiting.
    if (const size_t size = transport_.Receive(room); size > 0) {
      packets_.Received(size);
      received_ += static_cast<int64_t>(size);
      return;
    }
    if (waiter_.Await(received_) || !clock_.IsStalled()) continue;
    if (transport_.Stalled() && !AwaitSocket(transport_.socket(), POLLIN)) {
      throw LostConnection("the server has gone silent");
    }
    clock_.Heard();
  }
}

}  // namespace headrace::mysql
