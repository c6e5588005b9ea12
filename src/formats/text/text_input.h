#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "formats/input_file.h"
#include "formats/text/text_stream.h"

namespace headrace::files {

// A text file as UTF-8, a stretch of whole lines at a time. The last line always has its line break.
// Positions count the bytes of that text.
class TextInput {
 public:
  // Reads from after the byte-order mark, and without the lines that the options skip at either end.
  explicit TextInput(const FileAccess& access);
  // Reads one of the splits that `Splits` or `Divide` gave.
  TextInput(const FileAccess& access, const FileSplit& split);
  ~TextInput();

  // What has been read and not consumed. Valid until `ReadMore`.
  std::string_view text() const { return std::string_view(buffer_).substr(start_, lines_end_ - start_); }
  void Consume(size_t bytes);
  // Adds lines to `text()`. False at the end of the file.
  bool ReadMore();
  // Whether the file itself lacks the last line break. Known once it is read to its end.
  bool unended() const { return unended_; }

  // Says that a row starts at `text()`, so that a split may start there too. The first call starts the first.
  void MarkRow();
  // The splits from the first mark to the end of the input.
  std::vector<FileSplit> Splits() const;
  // Cuts what is not consumed at line breaks, into at most `most` long stretches. None if it cannot be cut.
  std::vector<FileSplit> Divide(int most) const;

  // An error about the line that holds `at`, which points into text that is still valid.
  Error ErrorAt(const char* at, std::string_view message, std::string_view hint = {}) const;

 private:
  void Open(int64_t begin, int64_t end);
  bool Fill();
  size_t SettledLines() const;
  int64_t position() const { return buffer_position_ + static_cast<int64_t>(start_); }

  FileAccess access_;
  std::optional<TextStream> stream_;
  int64_t end_ = 0;         // The offset in the file at which reading ends.
  int64_t last_lines_ = 0;  // The lines at the end that are left out.
  bool is_split_ = false;
  bool unended_ = false;

  std::string buffer_;
  size_t start_ = 0;
  size_t lines_end_ = 0;
  int64_t buffer_position_ = 0;
  int64_t buffer_line_ = 1;
  std::vector<int64_t> marks_;
};

}  // namespace headrace::files
