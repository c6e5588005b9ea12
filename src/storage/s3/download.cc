#include "storage/s3/download.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <arrow/result.h>
#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "base/error.h"
#include "storage/s3/read_ahead.h"

namespace headrace::files {
namespace {

using BufferResult = arrow::Result<std::shared_ptr<arrow::Buffer>>;

class Download final : public arrow::io::RandomAccessFile {
 public:
  Download(std::shared_ptr<const Bucket> bucket, std::string key, int64_t size)
      : bucket_(std::move(bucket)),
        key_(std::move(key)),
        size_(size),
        ahead_([this](int64_t position, int64_t count) { return Fetch(position, count); }) {}

  arrow::Result<int64_t> ReadAt(int64_t position, int64_t size, bool allow_short_read, void* out) override {
    const int64_t there = Available(position, size);
    if (position < 0 || size < 0 || position > size_ || (there < size && !allow_short_read)) {
      return arrow::Status::IOError("cannot read past the end of ", bucket_->Url(key_));
    }
    char* const bytes = static_cast<char*>(out);
    ARROW_ASSIGN_OR_RAISE(const int64_t planned, ahead_.Read(position, there, bytes));
    ARROW_RETURN_NOT_OK(Request(position + planned, there - planned, bytes + planned));
    return there;
  }

  arrow::Status WillNeed(const std::vector<arrow::io::ReadRange>& ranges) override {
    std::vector<arrow::io::ReadRange> within = ranges;
    for (auto& [offset, length] : within) length = Available(offset, length);
    ahead_.Plan(std::move(within));
    return arrow::Status::OK();
  }

  BufferResult ReadAt(int64_t position, int64_t size, bool allow_short_read) override {
    ARROW_ASSIGN_OR_RAISE(std::shared_ptr<arrow::Buffer> buffer,
                          arrow::AllocateBuffer(Available(position, size)));
    ARROW_RETURN_NOT_OK(ReadAt(position, size, allow_short_read, buffer->mutable_data()));
    return buffer;
  }

  arrow::Result<int64_t> ReadAt(int64_t position, int64_t size, void* out) override {
    return ReadAt(position, size, true, out);
  }
  BufferResult ReadAt(int64_t position, int64_t size) override { return ReadAt(position, size, true); }

  arrow::Result<int64_t> Read(int64_t size, void* out) override {
    ARROW_ASSIGN_OR_RAISE(const int64_t count, ReadAt(position_, size, true, out));
    position_ += count;
    return count;
  }

  BufferResult Read(int64_t size) override {
    ARROW_ASSIGN_OR_RAISE(std::shared_ptr<arrow::Buffer> buffer, ReadAt(position_, size, true));
    position_ += buffer->size();
    return buffer;
  }

  arrow::Status Seek(int64_t position) override {
    position_ = position;
    return arrow::Status::OK();
  }

  arrow::Status Close() override {
    closed_ = true;
    return arrow::Status::OK();
  }

  arrow::Result<int64_t> Tell() const override { return position_; }
  arrow::Result<int64_t> GetSize() override { return size_; }
  bool closed() const override { return closed_; }

 private:
  int64_t Available(int64_t position, int64_t size) const {
    return position < 0 ? 0 : std::max<int64_t>(std::min(size, size_ - position), 0);
  }

  arrow::Status Request(int64_t position, int64_t size, char* out) const {
    try {
      if (size == 0 || bucket_->Read(key_, position, {out, static_cast<size_t>(size)}) == size)
        return arrow::Status::OK();
      return arrow::Status::IOError(bucket_->Url(key_), " was changed while it was read");
    } catch (const Error& error) {
      return arrow::Status::IOError(error.what(), error.hint().empty() ? "" : "; ", error.hint());
    }
  }

  BufferResult Fetch(int64_t position, int64_t size) const {
    ARROW_ASSIGN_OR_RAISE(std::shared_ptr<arrow::Buffer> buffer, arrow::AllocateBuffer(size));
    ARROW_RETURN_NOT_OK(Request(position, size, buffer->mutable_data_as<char>()));
    return buffer;
  }

  std::shared_ptr<const Bucket> bucket_;
  std::string key_;
  int64_t size_;
  int64_t position_ = 0;
  bool closed_ = false;
  ReadAhead ahead_;  // It is last, since it waits for requests that use the other members.
};

}  // namespace

InputPtr OpenDownload(std::shared_ptr<const Bucket> bucket, std::string key) {
  const std::optional<int64_t> size = bucket->Size(key);
  if (!size) {
    throw Error(ErrorKind::kDestination, fmt::format("cannot read {}: it does not exist", bucket->Url(key)));
  }
  return std::make_shared<Download>(std::move(bucket), std::move(key), *size);
}

}  // namespace headrace::files
