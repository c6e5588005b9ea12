#pragma once

#include <arrow/io/interfaces.h>
#include <arrow/result.h>

#include <functional>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "base/threads/background.h"

namespace headrace::files {

// Fetches ranges of an object before they are read, several at a time. The ranges are taken to be read side
// by side, each from its start to its end, as a row group's columns are. It holds about 16 MiB, or half a
// megabyte for each range if that is more. Thread-safe.
class ReadAhead {
 public:
  using Bytes = arrow::Result<std::shared_ptr<arrow::Buffer>>;
  using Fetch = std::function<Bytes(int64_t position, int64_t size)>;

  // `fetch` is thread-safe, and gives all the bytes or fails.
  explicit ReadAhead(Fetch fetch);

  // Starts on these ranges, and forgets the earlier ones.
  void Plan(std::vector<arrow::io::ReadRange> ranges);
  // Copies the first bytes of a read, as far as they are planned and have not been read yet. Returns how
  // many.
  arrow::Result<int64_t> Read(int64_t position, int64_t size, char* out);

 private:
  struct Block {
    int64_t size = 0;
    int64_t unread = 0;
    bool ends_range = false;
    std::shared_future<Bytes> bytes;  // Valid once it has been asked for.
  };
  using Blocks = std::map<int64_t, Block>;

  void Start(Blocks::iterator block);

  const Fetch fetch_;
  std::mutex mutex_;
  Blocks blocks_;
  Background requests_;
};

}  // namespace headrace::files
