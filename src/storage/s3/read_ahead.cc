#include "storage/s3/read_ahead.h"

#include <arrow/buffer.h>

#include <algorithm>
#include <cstring>
#include <utility>

namespace headrace::files {
namespace {

constexpr int64_t kHeldBytes = 16 << 20;
constexpr int64_t kLeastBlockBytes = 256 << 10;
constexpr int64_t kMostBlockBytes = 4 << 20;
constexpr size_t kRequestsAtOnce = 8;

}  // namespace

ReadAhead::ReadAhead(Fetch fetch) : fetch_(std::move(fetch)), requests_(kRequestsAtOnce) {}

// Each range has two blocks at a time, whose size is its share of the memory. Neighbours that need only one
// block are fetched together.
void ReadAhead::Plan(std::vector<arrow::io::ReadRange> ranges) {
  const std::scoped_lock lock(mutex_);
  blocks_.clear();
  std::ranges::sort(ranges, {}, &arrow::io::ReadRange::offset);
  int64_t total = 0;
  for (const auto& range : ranges) total += range.length;
  const int64_t turns = total <= kHeldBytes ? 1 : 2 * total / kHeldBytes + 1;
  std::vector<Blocks::iterator> firsts;
  int64_t planned = 0;
  for (const auto& [offset, length] : ranges) {
    if (offset < planned || length <= 0) continue;
    const int64_t step = std::clamp(length / turns + 1, kLeastBlockBytes, kMostBlockBytes);
    const bool follows = std::exchange(planned, offset + length) == offset && !firsts.empty();
    if (follows && length <= step && firsts.back()->second.ends_range &&
        firsts.back()->second.size + length <= kMostBlockBytes) {
      Block& shared = firsts.back()->second;
      shared.unread = shared.size += length;
      continue;
    }
    for (int64_t at = offset; at < planned; at += step) {
      const int64_t size = std::min(step, planned - at);
      blocks_[at] = {.size = size, .unread = size, .ends_range = at + size == planned};
    }
    firsts.push_back(blocks_.find(offset));
  }
  for (const auto first : firsts) Start(first);
}

arrow::Result<int64_t> ReadAhead::Read(int64_t position, int64_t size, char* out) {
  const std::scoped_lock lock(mutex_);
  int64_t done = 0;
  while (done < size) {
    const auto next = blocks_.upper_bound(position + done);
    if (next == blocks_.begin()) break;
    const auto found = std::prev(next);
    Block& block = found->second;
    const int64_t offset = position + done - found->first;
    if (offset >= block.size) break;
    Start(found);
    if (!block.ends_range && next != blocks_.end()) Start(next);
    ARROW_ASSIGN_OR_RAISE(const std::shared_ptr<arrow::Buffer> bytes, block.bytes.get());
    const int64_t count = std::min(size - done, block.size - offset);
    std::memcpy(out + done, bytes->data() + offset, count);
    done += count;
    block.unread -= count;
    if (block.unread <= 0) blocks_.erase(found);
  }
  return done;
}

void ReadAhead::Start(Blocks::iterator block) {
  if (block->second.bytes.valid()) return;
  const auto task = std::make_shared<std::packaged_task<Bytes()>>(
      [this, position = block->first, size = block->second.size] { return fetch_(position, size); });
  block->second.bytes = task->get_future();
  requests_.Run([task] { (*task)(); });
}

}  // namespace headrace::files
