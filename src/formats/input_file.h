#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "api/connector.h"
#include "formats/file_kind.h"
#include "formats/text/column_guess.h"
#include "storage/store.h"

namespace headrace::files {

// A stretch of a file that can be read by itself. Only the file's format knows what its ends mean.
struct FileSplit {
  int64_t begin = 0;
  int64_t end = 0;
  int64_t bytes = 0;
};

struct FileColumn {
  std::string name;
  TypePtr type;  // Null if the file does not say, and `guess` must do.
  ColumnGuess guess;
  bool optional = false;  // The column is left out unless some file has a value in it.
  std::string repeats;    // The name that the file gives it, if an earlier column has that too.
};

struct FileSummary {
  std::vector<FileColumn> columns;
  std::vector<FileSplit> splits;
  std::optional<int64_t> rows;
  std::vector<std::string> notices;
};

// Takes an array for each wanted field, or null where the file has no such column.
using ColumnSink = std::function<void(std::vector<ArrayDataPtr> arrays, int64_t rows)>;

// One data file. Its errors do not name it.
class InputFile {
 public:
  virtual ~InputFile() = default;

  // Finds the file's columns and splits. Called once, first. A file without types is read to its end, and
  // checked throughout, on up to `threads` threads.
  virtual FileSummary Inspect(int threads) = 0;
  // Reads one split. Thread-safe. Fields are matched by name, and may repeat. A file with types gives its own
  // types; one without gives the wanted type, which is text or follows from a guess that included the file's.
  virtual void Read(const FileSplit& split, const arrow::FieldVector& wanted,
                    const ColumnSink& sink) const = 0;
};

// What an `InputFile` is opened with. Every member outlives it.
struct FileAccess {
  Store& store;
  const FileInfo& entry;
  const FileName& name;
  const SourceOptions& options;
};

std::unique_ptr<InputFile> NewParquetFile(const FileAccess& access);
std::unique_ptr<InputFile> NewJsonLinesFile(const FileAccess& access);

// Passes on the columns of `batch` that are wanted.
void SendWanted(const arrow::RecordBatch& batch, const arrow::FieldVector& wanted, const ColumnSink& sink);

}  // namespace headrace::files
