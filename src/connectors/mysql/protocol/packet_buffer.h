#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/reusable_buffer.h"
#include "connectors/mysql/protocol/wire.h"

namespace headrace::mysql {

// Cuts a stream of bytes into packets, where they lie. Each has a header of a length (three bytes) and a
// sequence number; one of the greatest length goes on in the next.
class PacketBuffer {
 public:
  static constexpr int64_t kLongest = 0xFF'FFFF;

  // The bytes to send for a command. Its answer is expected next.
  std::string Frame(std::string_view command);
  // For a sender that does not copy: starts a command, and gives the header of each packet in turn.
  void StartCommand() { sequence_ = 0; }
  std::string NextHeader(int64_t size);

  // Where to receive. Ends the life of the packets taken so far.
  std::span<char> Room();
  void Received(size_t size) { end_ += static_cast<int64_t>(size); }

  // The next packet, which is not empty, if all of it is here. `ReusableBuffer::kSlack` bytes follow it.
  std::optional<std::string_view> Take() {
    const char* at = bytes_.As<char>() + start_;
    if (end_ - start_ < kHeader) return std::nullopt;
    const auto header = Load<uint32_t>(at);
    const int64_t size = header & kLongest;
    if (size == 0 || size == kLongest || header >> 24 != sequence_) [[unlikely]]
      return TakeUnusual();
    if (end_ - start_ < kHeader + size) return std::nullopt;
    start_ += kHeader + size;
    ++sequence_;
    return std::string_view(at + kHeader, size);
  }

 private:
  static constexpr int64_t kHeader = 4;

  std::optional<std::string_view> TakeUnusual();

  ReusableBuffer bytes_;
  int64_t capacity_ = 0;
  int64_t start_ = 0;
  int64_t end_ = 0;
  uint8_t sequence_ = 0;
};

}  // namespace headrace::mysql
