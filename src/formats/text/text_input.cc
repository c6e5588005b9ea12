#include "formats/text/text_input.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <fmt/format.h>
#include <simdutf.h>

#include <algorithm>

#include "base/option_names.h"
#include "base/strings.h"
#include "values/arrow_status.h"

namespace headrace::files {
namespace {

constexpr int64_t kSplitBytes = 16 << 20;
constexpr int64_t kLeastStretchBytes = kSplitBytes / 2;

int64_t CountLines(std::string_view text) {
  int64_t feeds = 0;
  for (size_t at = text.find('\n'); at != std::string_view::npos; at = text.find('\n', at + 1)) ++feeds;
  return feeds > 0 ? feeds : std::ranges::count(text, '\r');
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

TextInput::TextInput(const FileAccess& access) : access_(access) {
  Open(0, access.entry.size);
  ReadMore();
  if (text().starts_with(kByteOrderMark)) Consume(kByteOrderMark.size());
  // Plain English in UTF-16 is valid UTF-8 too.
  if (text().substr(0, 2).find('\0') != std::string_view::npos)
    throw ErrorAt(text().begin(), "it starts with a NUL character, as UTF-16 does", EncodingHint(access_));
  const int64_t skip_rows = access.options.files.skip_rows.value_or(0);
  for (int64_t line = 0; line < skip_rows && (!text().empty() || ReadMore()); ++line) {
    const size_t end = text().find_first_of("\r\n");
    Consume(end + (text().substr(end, 2) == "\r\n" ? 2 : 1));
  }
}

TextInput::TextInput(const FileAccess& access, const FileSplit& split) : access_(access), is_split_(true) {
  Open(CanSeek(access_) ? split.begin : 0, CanSeek(access_) ? split.end : access.entry.size);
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
  throw ErrorAt(buffer_.data() + checked + result.count, "the text is not UTF-8",
                is_split_ ? "" : EncodingHint(access_));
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

void TextInput::MarkRow() {
  if (marks_.empty() || (CanSeek(access_) && position() >= marks_.back() + kSplitBytes))
    marks_.push_back(position());
}

std::vector<FileSplit> TextInput::Splits() const {
  return CanSeek(access_) ? Between(marks_, end_) : std::vector<FileSplit>{{marks_.at(0), 0, end_}};
}

std::vector<FileSplit> TextInput::Divide(int most) const {
  const int64_t size = end_ - position();
  const int64_t count = std::min<int64_t>(most, size / kLeastStretchBytes);
  if (!CanSeek(access_) || count < 2 || last_lines_ > 0) return {};
  const InputPtr file = access_.store.Open(access_.entry.path);
  std::vector<int64_t> starts{position()};
  for (int64_t i = 1; i < count; ++i) {
    const int64_t from = position() + size / count * i;
    const auto block = Unwrap(file->ReadAt(from, kTextBlockBytes), ErrorKind::kSource);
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
  stream_.emplace(access_, begin, end);
}

bool TextInput::Fill() {
  TextStream& stream = stream_.value();
  if (stream.ended()) return false;
  if (std::ssize(buffer_) > LongestRow(access_)) {
    throw ErrorAt(
        buffer_.data(), fmt::format("the row is longer than {}", Counted(std::ssize(buffer_), "byte")),
        fmt::format("look there for a quote that is never closed, or raise {}", OptionName("memory_limit")));
  }
  if (!stream.AppendTo(buffer_)) {
    throw ErrorAt(buffer_.data() + buffer_.size(),
                  fmt::format("the text is not {}", access_.options.files.encoding),
                  fmt::format("check {}; {} reads any bytes, but may give other accents",
                              OptionName("source_encoding"), OptionSetting("source_encoding", "latin1")));
  }
  if (stream.ended() && !buffer_.empty() && !buffer_.ends_with('\n')) {
    unended_ = !buffer_.ends_with('\r') && last_lines_ == 0;
    buffer_ += '\n';
  }
  return true;
}

}  // namespace headrace::files
