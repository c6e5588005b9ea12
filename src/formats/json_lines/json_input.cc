#include "formats/json_lines/json_input.h"

#include <fmt/format.h>
#include <simdutf.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/hidden_values.h"
#include "base/option_names.h"
#include "base/strings.h"
#include "formats/json_lines/lenient_json.h"

namespace headrace::files {
namespace {

constexpr std::string_view kSpace = " \t\r\n";
constexpr int64_t kLongLine = 200;
// Deeper values are taken whole, which bounds the stack and how often a window is scanned.
constexpr int kDeepestSkip = 16;

// Names a position by its line, and in a long line by its column too.
std::string PlaceOf(const FileAccess& access, int64_t position) {
  TextStream stream(access, 0, access.entry.size);
  int64_t line = 1;
  int64_t column = 1;
  for (std::string block; position > 0 && !stream.ended(); block.clear()) {
    const bool is_valid = stream.AppendTo(block);
    std::string_view text = std::string_view(block).substr(0, position);
    position = is_valid ? position - std::ssize(text) : 0;
    for (size_t feed = 0; (feed = text.find('\n')) != std::string_view::npos; ++line, column = 1)
      text.remove_prefix(feed + 1);
    column += static_cast<int64_t>(simdutf::count_utf8(text.data(), text.size()));
  }
  return column > kLongLine ? fmt::format("line {}, column {}", line, column) : fmt::format("line {}", line);
}

// Whether the last bytes of a file may be the start of a word or of an escape.
bool IsUnfinished(std::string_view rest) {
  static constexpr auto kWords =
      std::to_array<std::string_view>({"true", "false", "null", "NaN", "Infinity"});
  return (rest.starts_with('\\') && rest.size() < 6 && rest.find('"') == std::string_view::npos) ||
         std::ranges::any_of(kWords, [&](std::string_view word) { return word.starts_with(rest); });
}

// The usual reason for a fault between these two texts. Empty if there is none.
std::string_view UsualMistake(std::string_view before, std::string_view after) {
  if (after.starts_with('\'')) return "strings need double quotes; in Python, write them with json.dump";
  if (after.starts_with("None") || after.starts_with("True") || after.starts_with("False"))
    return "JSON has null, true and false; in Python, write them with json.dump";
  if (after.starts_with("//") || after.starts_with("/*") || after.starts_with('#'))
    return "remove the comment";
  if (after.starts_with('\\')) return "a backslash in a string has to be doubled";
  if (before.ends_with(',') && (after.starts_with(']') || after.starts_with('}')))
    return "remove the comma before it";
  return {};
}

}  // namespace

JsonInput::JsonInput(const FileAccess& access) : JsonInput(access, 0, access.entry.size) {
  while (checked_ < kByteOrderMark.size() && ReadMore()) continue;
  if (buffer_.starts_with(kByteOrderMark)) start_ = kByteOrderMark.size();
  // Plain English in UTF-16 is valid UTF-8 too.
  if (buffer_.substr(start_, 2).find('\0') != std::string::npos)
    throw ErrorAt(0, "it starts with a NUL character, as UTF-16 does", EncodingHint(access_));
  for (int64_t lines = access.options.files.skip_rows.value_or(0); lines > 0;) {
    // A carriage return at the very end may be half of a line break.
    const size_t end = std::string_view(buffer_).substr(0, checked_).find_first_of("\r\n", start_);
    if ((end == std::string_view::npos || end + 1 == checked_) && ReadMore()) continue;
    if (end == std::string_view::npos) lines = 0;
    start_ = lines-- == 0 ? checked_ : end + (buffer_.compare(end, 2, "\r\n") == 0 ? 2 : 1);
  }
}

JsonInput::JsonInput(const FileAccess& access, int64_t begin, int64_t end)
    : access_(access), end_(CanSeek(access) ? end : access.entry.size) {
  Open(begin);
}

void JsonInput::Seek(int64_t position) {
  if (position >= buffer_position_ && std::cmp_less_equal(position - buffer_position_, checked_)) {
    start_ = position - buffer_position_;
  } else {
    Open(position);
  }
}

void JsonInput::Open(int64_t begin) {
  buffer_position_ = CanSeek(access_) ? begin : 0;
  stream_.emplace(access_, buffer_position_, end_);
  buffer_.clear();
  start_ = checked_ = 0;
  ended_ = false;
  while (position() < begin && ReadMore()) start_ = std::min<size_t>(begin - buffer_position_, checked_);
}

bool JsonInput::ReadMore() {
  if (ended_) return false;
  // A small file stays whole, so that going back to its start costs nothing.
  if (std::ssize(buffer_) >= kTextBlockBytes) {
    buffer_position_ += static_cast<int64_t>(start_);
    buffer_.erase(0, start_);
    checked_ -= std::exchange(start_, 0);
  }
  if (std::ssize(buffer_) > LongestRow(access_)) {
    throw ErrorAt(position(), fmt::format("the row is longer than {}", Counted(LongestRow(access_), "byte")),
                  fmt::format("name the array that holds the rows with {}, or raise {}",
                              OptionName("source_json_rows"), OptionName("memory_limit")));
  }
  if (!stream_.value().AppendTo(buffer_)) {
    throw ErrorAt(buffer_position_ + std::ssize(buffer_),
                  fmt::format("the text is not {}", access_.options.files.encoding),
                  fmt::format("check {}", OptionName("source_encoding")));
  }
  ended_ = stream_.value().ended();
  const char* const fresh = buffer_.data() + checked_;
  size_t size = buffer_.size() - checked_;
  if (!ended_) size = simdutf::trim_partial_utf8(fresh, size);
  if (const simdutf::result result = simdutf::validate_utf8_with_errors(fresh, size); result.is_err()) {
    if (buffer_position_ == 0) RefuseOtherFormats(buffer_);
    const auto is_ascii = [](char c) { return (c & 0x80) == 0; };
    if (ended_ && std::none_of(fresh + result.count, fresh + size, is_ascii))
      throw CutOffError(buffer_position_ + static_cast<int64_t>(checked_ + result.count));
    throw ErrorAt(buffer_position_ + static_cast<int64_t>(checked_ + result.count), "the text is not UTF-8",
                  EncodingHint(access_));
  }
  FindLineEnd(std::exchange(checked_, checked_ + size));
  return true;
}

std::string JsonInput::TakeKey() {
  Peek();
  std::string key = KeyText(Take([](JsonScanner& scanner) { return scanner.String(); }));
  Expect(':');
  return key;
}

void JsonInput::SkipValue(int depth) {
  const auto value = [](JsonScanner& scanner) { return scanner.Value(); };
  const int opening = Peek();
  if ((opening != '{' && opening != '[') || depth == kDeepestSkip) {
    Take(value);
    return;
  }
  if (TakeIfNear(value)) return;
  ++start_;
  const char closing = JsonScanner::ClosingOf(static_cast<char>(opening));
  if (Accept(closing)) return;
  do {
    if (opening == '{') TakeKey();
    SkipValue(depth + 1);
  } while (Accept(','));
  Expect(closing);
}

void JsonInput::WatchLine() {
  watches_line_ = true;
  FindLineEnd(start_);
}

void JsonInput::FindLineEnd(size_t from) {
  if (!watches_line_) return;
  const size_t feed = buffer_.find('\n', from);
  watches_line_ = feed == std::string::npos;
  line_end_ = watches_line_ ? kNowhere : buffer_position_ + static_cast<int64_t>(feed);
}

Error JsonInput::ErrorAt(int64_t position, std::string_view message, std::string_view hint) const {
  const Error error(ErrorKind::kSource, message, hint);
  return omits_lines_ ? error : error.At(PlaceOf(access_, position));
}

Error JsonInput::CutOffError(int64_t position) const {
  return ErrorAt(position, "the file ends in the middle of its JSON",
                 "it has been cut off: fetch it again, or wait until it has been written");
}

Error JsonInput::SyntaxError(const char* at) const {
  static constexpr size_t kShownBytes = 30;
  const std::string_view window(buffer_.data(), checked_);
  const size_t offset = at - window.data();
  const std::string_view before = window.substr(0, window.substr(0, offset).find_last_not_of(kSpace) + 1);
  const std::string_view after = window.substr(offset);
  const int64_t last_right = buffer_position_ + std::ssize(before);
  if (ended_ && IsUnfinished(Trim(after))) return CutOffError(last_right);
  if (after.starts_with('\n') || after.starts_with('\r'))
    return ErrorAt(last_right, "the line ends in the middle of a value", "a string has \\n for a line break");
  // The next row of JSON Lines is the first sign that this one has not ended.
  if (after.starts_with('{') && window.substr(before.size(), offset - before.size()).ends_with('\n'))
    return ErrorAt(last_right, "a bracket or a comma is missing at the end of the line", "complete the line");
  std::string_view shown = after.substr(0, std::min(after.find_first_of("\r\n"), kShownBytes));
  shown = shown.substr(0, simdutf::trim_partial_utf8(shown.data(), shown.size()));
  const std::string_view mistake = UsualMistake(before, after);
  return ErrorAt(buffer_position_ + static_cast<int64_t>(offset),
                 fmt::format("the text stops being JSON at {}", DataExcerpt(shown)),
                 mistake.empty() ? "correct it there, or check the program that wrote it" : mistake);
}

}  // namespace headrace::files
