#include "connectors/mysql/protocol/packet_buffer.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/option_names.h"

namespace headrace::mysql {
namespace {

constexpr int64_t kUsualCapacity = 256 << 10;  // Within the processor's cache.
constexpr int64_t kLargestRow = int64_t{1} << 31;

}  // namespace

std::string PacketBuffer::Frame(std::string_view command) {
  std::string framed;
  StartCommand();
  for (int64_t size = kLongest; size == kLongest; command.remove_prefix(size)) {
    size = std::min<int64_t>(std::ssize(command), kLongest);
    framed.append(NextHeader(size)).append(command.substr(0, size));
  }
  return framed;
}

std::string PacketBuffer::NextHeader(int64_t size) {
  const auto header = static_cast<uint32_t>(size | int64_t{sequence_++} << 24);
  return {reinterpret_cast<const char*>(&header), kHeader};
}

std::span<char> PacketBuffer::Room() {
  const int64_t held = end_ - start_;
  if (start_ > 0) std::memmove(bytes_.As<char>(), bytes_.As<char>() + start_, held);
  start_ = 0;
  end_ = held;
  if (held == capacity_) {
    if (held >= kLargestRow) {
      throw Error(ErrorKind::kValue, "a row is larger than the limit of 2 GB",
                  fmt::format("leave a column out with {}", OptionName("select")));
    }
    capacity_ = std::max(kUsualCapacity, capacity_ + capacity_ / 2);
    bytes_.Reserve(capacity_);
  }
  return {bytes_.As<char>() + end_, static_cast<size_t>(std::min(capacity_ - end_, kUsualCapacity))};
}

std::optional<std::string_view> PacketBuffer::TakeUnusual() {
  char* bytes = bytes_.As<char>();
  int64_t next = start_;
  uint8_t sequence = sequence_;
  int64_t size = kLongest;
  while (size == kLongest) {
    if (end_ - next < kHeader) return std::nullopt;
    const auto header = Load<uint32_t>(bytes + next);
    // A server that closes a session says why in a packet of its own.
    if (header >> 24 != sequence++) throw LostConnection("the server ended the session");
    size = header & kLongest;
    next += kHeader + size;
  }
  if (next > end_) return std::nullopt;
  if (next == start_ + kHeader) ThrowDamaged("a packet is empty");

  const int64_t first = start_ + kHeader;
  int64_t joined = first + kLongest;
  for (int64_t part = joined + kHeader; part < next; part += kLongest + kHeader) {
    const int64_t length = std::min(kLongest, next - part);
    std::memmove(bytes + joined, bytes + part, length);
    joined += length;
  }
  start_ = next;
  sequence_ = sequence;
  return std::string_view(bytes + first, joined - first);
}

}  // namespace headrace::mysql
