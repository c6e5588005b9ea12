#pragma once

#include <arrow/io/type_fwd.h>
#include <arrow/util/type_fwd.h>

#include <memory>
#include <string>
#include <string_view>

#include "formats/input_file.h"

namespace headrace::files {

// A block and its fields stay in the processor's cache.
inline constexpr int64_t kTextBlockBytes = 128 << 10;
inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

// The bytes of a text file, unpacked, and turned into UTF-8 if the options name an encoding.
class TextStream {
 public:
  // `begin` and `end` are offsets in the file. They are its ends unless it `CanSeek`.
  TextStream(const FileAccess& access, int64_t begin, int64_t end);
  ~TextStream();

  // Adds a block, or as much again as `text` has, so that a long row is not looked at over and over. If the
  // bytes are not in the named encoding, returns false and adds those before the fault.
  bool AppendTo(std::string& text);
  // Whether the last call has found the end.
  bool ended() const { return ended_; }

 private:
  class Decoder;
  class ReadAhead;

  FileAccess access_;
  std::unique_ptr<arrow::util::Codec> codec_;
  std::shared_ptr<arrow::io::InputStream> stream_;
  std::unique_ptr<ReadAhead> ahead_;
  std::unique_ptr<Decoder> decoder_;
  bool ended_ = false;
};

// Whether positions in the text are offsets in the file.
bool CanSeek(const FileAccess& access);
// The most bytes that a row may have.
int64_t LongestRow(const FileAccess& access);

// The hint for a file that is not UTF-8. It names an encoding in which all of the file can be read, though
// only the user can know that it is the right one.
std::string EncodingHint(const FileAccess& access);
// Throws if the first bytes of a file show that it is not text.
void RefuseOtherFormats(std::string_view start);

}  // namespace headrace::files
