#include "formats/text/text_input.h"

#include <arrow/buffer.h>
#include <arrow/io/buffered.h>
#include <arrow/io/compressed.h>
#include <arrow/memory_pool.h>
#include <arrow/util/compression.h>
#include <fmt/format.h>
#include <iconv.h>
#include <simdutf.h>

#include <algorithm>
#include <future>

#include "base/option_names.h"
#include "base/strings.h"
#include "base/threads/cancel.h"
#include "values/arrow_status.h"

namespace headrace::files {
namespace {

constexpr int64_t kBlockBytes = 128 << 10;  // A block and its fields stay in the processor's cache.
constexpr int64_t kSplitBytes = 16 << 20;
constexpr int64_t kLeastStretchBytes = kSplitBytes / 2;
constexpr int64_t kRequestBytes = 4 << 20;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

constexpr std::string_view kNotInWindows1252 = "\x81\x8D\x8F\x90\x9D";

// `example` is an encoding in which the file can be read. Only the user can know that it is the right one.
std::string EncodingHint(std::string_view example) {
  return fmt::format("name its encoding, as in {}", OptionSetting("source_encoding", example));
}

int64_t CountLines(std::string_view text) {
  int64_t feeds = 0;
  for (size_t at = text.find('\n'); at != std::string_view::npos; at = text.find('\n', at + 1)) ++feeds;
  return feeds > 0 ? feeds : std::ranges::count(text, '\r');
}

// Throws if the first bytes of a file show that it is not text.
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

std::vector<FileSplit> Between(const std::vector<int64_t>& starts, int64_t last) {
  std::vector<FileSplit> splits;
  for (size_t i = 0; i < starts.size() && starts[i] < last; ++i) {
    const int64_t end = i + 1 < starts.size() ? std::min(starts[i + 1], last) : last;
    splits.push_back({starts[i], end, end - starts[i]});
  }
  return splits;
}

}  // namespace

class TextInput::Decoder {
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
    return valid;
  }

 private:
  iconv_t handle_;
  std::string waiting_;
};

// Unpacks the next block on another thread, while this one is being parsed.
class TextInput::ReadAhead {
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

TextInput::TextInput(const FileAccess& access) : access_(access) {
  Open(0, access.entry.size);
  ReadMore();
  if (text().starts_with(kByteOrderMark)) Consume(kByteOrderMark.size());
  // Plain English in UTF-16 is valid UTF-8 too.
  if (const size_t nul = text().substr(0, 2).find('\0'); nul != std::string_view::npos) {
    throw ErrorAt(text().begin(), "it starts with a NUL character, as UTF-16 does",
                  EncodingHint(nul == 0 ? "utf-16be" : "utf-16le"));
  }
  const int64_t skip_rows = access.options.files.skip_rows.value_or(0);
  for (int64_t line = 0; line < skip_rows && (!text().empty() || ReadMore()); ++line) {
    const size_t end = text().find_first_of("\r\n");
    Consume(end + (text().substr(end, 2) == "\r\n" ? 2 : 1));
  }
}

TextInput::TextInput(const FileAccess& access, const FileSplit& split) : access_(access), is_split_(true) {
  Open(CanSeek() ? split.begin : 0, CanSeek() ? split.end : access.entry.size);
  for (int64_t left = split.begin - buffer_position_; left > 0 && ReadMore();) {
    const int64_t passed = std::min(left, std::ssize(text()));
    Consume(passed);
    left -= passed;
  }
}

TextInput::~TextInput() = default;

void TextInput::Consume(size_t bytes) { start_ += bytes; }

bool TextInput::ReadMore() {
  buffer_line_ += CountLines(std::string_view(buffer_).substr(0, start_));
  buffer_position_ += static_cast<int64_t>(start_);
  buffer_.erase(0, start_);
  lines_end_ -= std::exchange(start_, 0);

  const size_t checked = lines_end_;
  while (lines_end_ == checked) {
    if (!Fill()) return false;
    lines_end_ = std::max(checked, SettledLines());
  }
  const simdutf::result result =
      simdutf::validate_utf8_with_errors(buffer_.data() + checked, lines_end_ - checked);
  if (result.error == simdutf::SUCCESS) return true;
  if (buffer_position_ == 0) RefuseOtherFormats(buffer_);
  throw NotUtf8(buffer_.data() + checked + result.count);
}

// The end of the whole lines in the buffer, without those that may turn out to be the last ones.
size_t TextInput::SettledLines() const {
  // A carriage return at the very end may be half of a line break.
  std::string_view lines(buffer_.data(), buffer_.size() - (buffer_.ends_with('\r') ? 1 : 0));
  const auto drop_unended = [&] { lines = lines.substr(0, lines.find_last_of("\r\n") + 1); };
  drop_unended();
  for (int64_t left = last_lines_; left > 0 && !lines.empty(); --left) {
    lines = lines.substr(0, lines.find_last_not_of(" \t\r\n") + 1);
    drop_unended();
  }
  return lines.size();
}

// The hint must work when it is followed, so the whole file is searched for bytes that would fail it.
Error TextInput::NotUtf8(const char* at) {
  const Error error = ErrorAt(at, "the text is not UTF-8");
  if (is_split_) return error;
  const std::string_view start = buffer_position_ == 0 ? std::string_view(buffer_).substr(0, 2) : "";
  if (start == "\xFF\xFE" || start == "\xFE\xFF") return error.WithHint(EncodingHint("utf-16"));
  if (const size_t nul = start.find('\0'); nul != std::string_view::npos)
    return error.WithHint(EncodingHint(nul == 0 ? "utf-16be" : "utf-16le"));
  ahead_.reset();
  stream_.reset();
  Open(0, access_.entry.size);
  std::string block(kBlockBytes, '\0');
  while (const int64_t size = ReadBytes(kBlockBytes, block.data())) {
    ThrowIfStopped(access_.options.session.stop);
    const std::string_view bytes(block.data(), size);
    if (std::ranges::any_of(kNotInWindows1252, [&](char c) { return bytes.find(c) != bytes.npos; })) {
      return error.WithHint(EncodingHint("latin1") +
                            ", which reads any bytes; check the accents then, as it may be another, such as "
                            "macintosh or cp850");
    }
  }
  return error.WithHint(EncodingHint("windows-1252"));
}

std::optional<std::string_view> TextInput::TakeLine() {
  size_t end = 0;
  while ((end = text().find('\n')) == std::string_view::npos) {
    if (!ReadMore()) return std::nullopt;
  }
  const std::string_view line = text().substr(0, end);
  Consume(end + 1);
  return line;
}

void TextInput::MarkRow() {
  if (marks_.empty() || (CanSeek() && position() >= marks_.back() + kSplitBytes))
    marks_.push_back(position());
}

std::vector<FileSplit> TextInput::Splits() const {
  return CanSeek() ? Between(marks_, end_) : std::vector<FileSplit>{{marks_.at(0), 0, end_}};
}

std::vector<FileSplit> TextInput::Divide(int most) const {
  const int64_t size = end_ - position();
  const int64_t count = std::min<int64_t>(most, size / kLeastStretchBytes);
  if (!CanSeek() || count < 2 || last_lines_ > 0) return {};
  const InputPtr file = access_.store.Open(access_.entry.path);
  std::vector<int64_t> starts{position()};
  for (int64_t i = 1; i < count; ++i) {
    const int64_t from = position() + size / count * i;
    const auto block = Unwrap(file->ReadAt(from, kBlockBytes), ErrorKind::kSource);
    const size_t feed = std::string_view(*block).find('\n');
    if (feed != std::string_view::npos) starts.push_back(from + static_cast<int64_t>(feed) + 1);
  }
  return Between(starts, end_);
}

Error TextInput::ErrorAt(const char* at, std::string_view message, std::string_view hint) const {
  return Error(ErrorKind::kSource, message, hint)
      .At(fmt::format("line {}", buffer_line_ + CountLines({buffer_.data(), at})));
}

void TextInput::Open(int64_t begin, int64_t end) {
  buffer_position_ = begin;
  end_ = end;
  if (end == access_.entry.size) last_lines_ = access_.options.files.skip_last_rows.value_or(0);
  stream_ = Unwrap(
      arrow::io::RandomAccessFile::GetStream(access_.store.Open(access_.entry.path), begin, end - begin));
  if (access_.store.concurrency() > 1) {
    stream_ =
        Unwrap(arrow::io::BufferedInputStream::Create(kRequestBytes, arrow::default_memory_pool(), stream_));
  }
  codec_ = Unwrap(arrow::util::Codec::Create(CodecOf(access_.name.compression)));
  if (codec_) stream_ = Unwrap(arrow::io::CompressedInputStream::Make(codec_.get(), stream_));
  if (codec_ && end > kBlockBytes) ahead_ = std::make_unique<ReadAhead>(*stream_);
  if (!access_.options.files.encoding.empty())
    decoder_ = std::make_unique<Decoder>(access_.options.files.encoding);
}

// Reads as much again as is waiting, so that a long row is not looked at over and over.
bool TextInput::Fill() {
  static constexpr int64_t kLongestRow = 256 << 20;
  ThrowIfStopped(access_.options.session.stop);
  if (ended_) return false;
  const int64_t size = std::ssize(buffer_);
  if (size > std::clamp(access_.options.session.memory_limit / 8, 16 * kBlockBytes, kLongestRow)) {
    throw ErrorAt(
        buffer_.data(), fmt::format("the row is longer than {}", Counted(size, "byte")),
        fmt::format("look there for a quote that is never closed, or raise {}", OptionName("memory_limit")));
  }
  const int64_t wanted = std::max(std::min(kBlockBytes, 8 * access_.entry.size + 1), size);
  buffer_.resize(size + wanted);
  buffer_.resize(size + ReadBytes(wanted, buffer_.data() + size));
  ended_ = std::ssize(buffer_) == size;
  if (decoder_ && !decoder_->Decode(buffer_, size, ended_)) {
    throw ErrorAt(buffer_.data() + buffer_.size(),
                  fmt::format("the text is not {}", access_.options.files.encoding),
                  fmt::format("check {}; {} reads any bytes, but may give other accents",
                              OptionName("source_encoding"), OptionSetting("source_encoding", "latin1")));
  }
  if (ended_ && !buffer_.empty() && !buffer_.ends_with('\n')) {
    unended_ = !buffer_.ends_with('\r') && last_lines_ == 0;
    buffer_ += '\n';
  }
  return true;
}

int64_t TextInput::ReadBytes(int64_t most, char* out) {
  return ahead_ ? ahead_->Read(most, out) : Unwrap(stream_->Read(most, out));
}

bool TextInput::CanSeek() const {
  return access_.name.compression == Compression::kNone && access_.options.files.encoding.empty();
}

}  // namespace headrace::files
