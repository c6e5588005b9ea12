#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "base/reusable_buffer.h"

namespace headrace::mysql {

enum class RowSyntax {
  kLoad,    // Lines for LOAD DATA with `kLoadFormat`: 1,'a',NULL
  kValues,  // Rows for INSERT, each with a comma after it: (1,'a',NULL),
};

inline constexpr std::string_view kLoadFormat =
    R"(CHARACTER SET binary FIELDS TERMINATED BY ',' ENCLOSED BY '''' ESCAPED BY '\\' LINES TERMINATED BY '\n')";

// Turns batches into the text of rows. Values have passed `ColumnType::Fit`: they are finite, dates are in
// the years 1 to 9999, and intervals are plain durations. Text is UTF-8, a zoned timestamp is in UTC, and a
// geometry has the server's own form.
class RowEncoder {
 public:
  explicit RowEncoder(RowSyntax syntax);
  ~RowEncoder();

  // Starts on a batch, which must stay until `Fill` has returned false.
  void Start(const arrow::RecordBatch& batch);
  // Adds rows to `text` until it has at least `size` bytes. False if the batch has ended before that.
  bool Fill(int64_t size);

  std::string_view text() const { return {buffer_.As<char>(), static_cast<size_t>(size_)}; }
  // Where in `text` its last row starts.
  int64_t last_row() const { return last_row_; }
  void Clear() { size_ = last_row_ = 0; }

 private:
  struct Cells;
  struct Slot;
  class DayCache;

  // Prints the values of a fixed size in the next few rows into `slots_`.
  void PrintBlock();
  void PrintColumn(const Cells& cells, Slot* slots);
  char* PutString(const Cells& cells, int64_t row, char* out);
  char* PutGeometry(const Cells& cells, int64_t row, char* out);
  // Makes room for `size` more bytes, and the fixed part of a row. Returns where `out` now is.
  char* Reserve(const char* out, int64_t size);

  RowSyntax syntax_;
  std::vector<Cells> columns_;
  std::vector<Slot> slots_;  // Row by row, from `block_start_` to before `block_end_`.
  std::unique_ptr<DayCache> days_;
  int64_t block_start_ = 0;
  int64_t block_end_ = 0;
  int64_t next_row_ = 0;
  int64_t rows_ = 0;
  int64_t fixed_size_ = 0;  // The most that a row takes, but for the bytes of its strings.
  ReusableBuffer buffer_;
  char* limit_ = nullptr;  // Up to here, the fixed part of a row still fits.
  int64_t size_ = 0;
  int64_t last_row_ = 0;
};

}  // namespace headrace::mysql
