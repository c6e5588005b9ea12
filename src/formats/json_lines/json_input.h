#pragma once

#include <limits>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "formats/text/text_stream.h"
#include "values/json_scanner.h"

namespace headrace::files {

// A JSON file as UTF-8, seen through a window that need not end with a line. Positions count the bytes of
// that text. Only the value that is being taken has to fit in memory.
class JsonInput {
 public:
  static constexpr int kEnd = -1;
  static constexpr int64_t kNowhere = std::numeric_limits<int64_t>::max();

  // Reads from after the byte-order mark and the lines that the options skip.
  explicit JsonInput(const FileAccess& access);
  // Reads between two positions.
  JsonInput(const FileAccess& access, int64_t begin, int64_t end);

  int64_t position() const { return buffer_position_ + static_cast<int64_t>(start_); }
  void Seek(int64_t position);

  // Passes over spaces, and returns the next byte or `kEnd`.
  int Peek() {
    do {
      JsonScanner scanner = Window();
      scanner.SkipSpace();
      MoveTo(scanner.at);
      if (scanner.at != scanner.end) return static_cast<unsigned char>(*scanner.at);
    } while (ReadMore());
    return kEnd;
  }
  bool Accept(char c) {
    const bool found = Peek() == c;
    if (found) ++start_;
    return found;
  }
  void Expect(char c) {
    if (!Accept(c)) throw SyntaxError(Window().at);
  }

  // Takes what `scan` passes over, which is valid until the next call. `scan` gets a lenient scanner and
  // returns whether the text is right. It is called again if it has come near the window's end.
  template <typename Scan>
  std::string_view Take(Scan scan) {
    while (true) {
      if (const std::optional<std::string_view> text = TakeIfNear(scan)) return *text;
      ReadMore();
    }
  }
  // The same, but gives nothing in place of making the window larger.
  template <typename Scan>
  std::optional<std::string_view> TakeIfNear(Scan scan) {
    JsonScanner scanner = Window();
    const char* const begin = scanner.at;
    const bool is_right = scan(scanner);
    if (scanner.end - scanner.at < JsonScanner::kLookahead && !ended_) return std::nullopt;
    if (!is_right) throw SyntaxError(scanner.at);
    MoveTo(scanner.at);
    return std::string_view(begin, scanner.at);
  }
  // Takes a member's key and its colon, and returns the key's text.
  std::string TakeKey();
  // Passes over a value of any size.
  void SkipValue(int depth = 0);

  // Starts to look for the end of the current line. `line_end` is `kNowhere` until that has been read.
  void WatchLine();
  int64_t line_end() const { return line_end_; }

  // An error about the text at `position`, with its line. Finding that reads the file again.
  Error ErrorAt(int64_t position, std::string_view message, std::string_view hint = {}) const;
  // Makes errors cheap and without a line, for a reader that has only guessed where a row starts.
  void OmitLines() { omits_lines_ = true; }

 private:
  JsonScanner Window() const {
    return {buffer_.data() + start_, buffer_.data() + checked_, /*lenient=*/true};
  }
  void MoveTo(const char* at) { start_ = at - buffer_.data(); }
  void Open(int64_t begin);
  // Makes the window larger. False once it reaches the end.
  bool ReadMore();
  void FindLineEnd(size_t from);
  Error CutOffError(int64_t position) const;
  Error SyntaxError(const char* at) const;

  FileAccess access_;
  int64_t end_;  // The offset in the file at which reading ends.
  std::optional<TextStream> stream_;
  bool ended_ = false;
  bool omits_lines_ = false;
  bool watches_line_ = false;
  int64_t line_end_ = kNowhere;

  std::string buffer_;
  int64_t buffer_position_ = 0;
  size_t start_ = 0;
  size_t checked_ = 0;  // The window ends here, after a whole character.
};

}  // namespace headrace::files
