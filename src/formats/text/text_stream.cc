#include "formats/text/text_stream.h"

#include <arrow/buffer.h>
#include <arrow/io/buffered.h>
#include <arrow/io/compressed.h>
#include <arrow/memory_pool.h>
#include <arrow/util/compression.h>
#include <fmt/format.h>
#include <iconv.h>

#include <algorithm>
#include <future>
#include <utility>

#include "base/error.h"
#include "base/option_names.h"
#include "base/strings.h"
#include "base/threads/cancel.h"
#include "values/arrow_status.h"

namespace headrace::files {

class TextStream::Decoder {
 public:
  explicit Decoder(const std::string& encoding) : handle_(iconv_open("UTF-8", encoding.c_str())) {
    // After a slash come iconv's own options, such as the one that drops what it cannot read.
    if (reinterpret_cast<intptr_t>(handle_) != -1 && encoding.find('/') == std::string::npos) return;
    throw Error(ErrorKind::kUsage,
                fmt::format("{} is not known", OptionSetting("source_encoding", Excerpt(encoding))),
                "`iconv -l` lists the names");
  }
  Decoder(const Decoder&) = delete;
  ~Decoder() { iconv_close(handle_); }

  // Turns `text` from `start` on into UTF-8, keeping back a character that is not complete. If the bytes are
  // not in this encoding, returns false and leaves those before the fault.
  bool Decode(std::string& text, size_t start, bool last) {
    static constexpr size_t kMostGrowth = 4;
    const bool is_marked = std::exchange(is_first_, false) && text.substr(start, 3) == kByteOrderMark;
    waiting_.append(text, start);
    text.resize(start + (waiting_.size() + 1) * kMostGrowth);
    char* in = waiting_.data();
    size_t in_left = waiting_.size();
    char* out = text.data() + start;
    size_t out_left = text.size() - start;
    const bool valid = iconv(handle_, &in, &in_left, &out, &out_left) == 0 || (errno == EINVAL && !last);
    if (last) iconv(handle_, nullptr, nullptr, &out, &out_left);
    text.resize(text.size() - out_left);
    waiting_.erase(0, waiting_.size() - in_left);
    if (is_marked && text.substr(start, 3) != kByteOrderMark) {
      throw Error(ErrorKind::kSource,
                  "it starts with the byte-order mark of UTF-8, so it has no other encoding",
                  fmt::format("read it without {}", OptionName("source_encoding")));
    }
    return valid;
  }

 private:
  bool is_first_ = true;
  iconv_t handle_;
  std::string waiting_;
};

// Unpacks the next block on another thread, while this one is being parsed.
class TextStream::ReadAhead {
 public:
  explicit ReadAhead(arrow::io::InputStream& stream) : stream_(stream), next_(Start()) {}

  // Gives fewer than `most` bytes only at the end.
  int64_t Read(int64_t most, char* out) {
    int64_t done = 0;
    while (done < most && (!rest_.empty() || next_.valid())) {
      if (rest_.empty()) TakeBlock();
      const size_t copied = rest_.copy(out + done, most - done);
      rest_.remove_prefix(copied);
      done += static_cast<int64_t>(copied);
    }
    return done;
  }

 private:
  using Block = std::shared_ptr<arrow::Buffer>;

  std::future<Block> Start() {
    return std::async(std::launch::async, [this] { return Unwrap(stream_.Read(1 << 20)); });
  }

  void TakeBlock() {
    block_ = next_.get();
    rest_ = std::string_view(*block_);
    if (!rest_.empty()) next_ = Start();
  }

  arrow::io::InputStream& stream_;
  Block block_;
  std::string_view rest_;
  std::future<Block> next_;
};

TextStream::TextStream(const FileAccess& access, int64_t begin, int64_t end) : access_(access) {
  static constexpr int64_t kRequestBytes = 4 << 20;
  stream_ = Unwrap(
      arrow::io::RandomAccessFile::GetStream(access.store.Open(access.entry.path), begin, end - begin));
  if (access.store.concurrency() > 1) {
    stream_ =
        Unwrap(arrow::io::BufferedInputStream::Create(kRequestBytes, arrow::default_memory_pool(), stream_));
  }
  codec_ = Unwrap(arrow::util::Codec::Create(CodecOf(access.name.compression)));
  if (codec_) stream_ = Unwrap(arrow::io::CompressedInputStream::Make(codec_.get(), stream_));
  if (codec_ && end > kTextBlockBytes) ahead_ = std::make_unique<ReadAhead>(*stream_);
  if (!access.options.files.encoding.empty())
    decoder_ = std::make_unique<Decoder>(access.options.files.encoding);
}

TextStream::~TextStream() = default;

bool TextStream::AppendTo(std::string& text) {
  ThrowIfStopped(access_.options.session.stop);
  const int64_t size = std::ssize(text);
  const int64_t wanted = std::max(std::min(kTextBlockBytes, 8 * access_.entry.size + 1), size);
  text.resize(size + wanted);
  char* const room = text.data() + size;
  text.resize(size + (ahead_ ? ahead_->Read(wanted, room) : Unwrap(stream_->Read(wanted, room))));
  ended_ = std::ssize(text) == size;
  return !decoder_ || decoder_->Decode(text, size, ended_);
}

bool CanSeek(const FileAccess& access) {
  return access.name.compression == Compression::kNone && access.options.files.encoding.empty();
}

int64_t LongestRow(const FileAccess& access) {
  return std::clamp(access.options.session.memory_limit / 8, 16 * kTextBlockBytes, int64_t{256} << 20);
}

std::string EncodingHint(const FileAccess& access) {
  static constexpr std::string_view kNotInWindows1252 = "\x81\x8D\x8F\x90\x9D";
  const auto naming = [](std::string_view example) {
    return fmt::format("name its encoding, as in {}", OptionSetting("source_encoding", example));
  };
  TextStream stream(access, 0, access.entry.size);
  std::string block;
  stream.AppendTo(block);
  const std::string start = block.substr(0, 2);
  if (start == "\xFF\xFE" || start == "\xFE\xFF") return naming("utf-16");
  if (const size_t nul = start.find('\0'); nul != std::string::npos)
    return naming(nul == 0 ? "utf-16be" : "utf-16le");
  while (!block.empty()) {
    if (std::ranges::any_of(kNotInWindows1252, [&](char c) { return block.find(c) != std::string::npos; })) {
      return naming("latin1") +
             ", which reads any bytes; check the accents then, as it may be another, such as macintosh or "
             "cp850";
    }
    block.clear();
    stream.AppendTo(block);
  }
  return naming("windows-1252");
}

void RefuseOtherFormats(std::string_view start) {
  static constexpr std::string_view kFormats[][3] = {
      {"PAR1", "a Parquet file", "end its name with .parquet"},
      {"\x1f\x8b", "compressed with gzip", "add .gz to its name"},
      {"\x28\xb5\x2f\xfd", "compressed with zstd", "add .zst to its name"},
      {"PK\x03\x04", "a ZIP archive or an Excel workbook", "unpack it, or save its sheet as CSV"}};
  for (const auto& [magic, format, hint] : kFormats) {
    if (start.starts_with(magic)) throw Error(ErrorKind::kSource, fmt::format("it is {}", format), hint);
  }
}

}  // namespace headrace::files
