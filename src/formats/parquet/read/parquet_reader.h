#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "formats/format.h"
#include "formats/parquet/read/column_meaning.h"

namespace parquet::arrow {
class FileReader;
}

namespace headrace::files {

// One Parquet file from any writer, read by libparquet. Throws kDestination if it is damaged, which the
// checksums of its pages show if it has them.
class ParquetReader {
 public:
  // Timestamps in the old INT96 form are all read once to find their unit, unless an earlier reader of the
  // file has found `int96_unit`.
  explicit ParquetReader(const InputPtr& input, const std::stop_token& stop = {},
                         std::optional<arrow::TimeUnit::type> int96_unit = std::nullopt);
  ~ParquetReader();

  // The file's columns, in the types of values/types.h. For a file of Headrace's, these are the types
  // that were written.
  const SchemaPtr& schema() const { return schema_; }
  // Whether every column is stored in a type that Headrace would write.
  bool has_native_types() const { return has_native_types_; }
  // What the summary says about columns that are read with less than the file knows of them.
  std::vector<std::string> Notices() const;
  int row_groups() const;
  int64_t rows() const;
  arrow::TimeUnit::type int96_unit() const { return int96_unit_; }

  // False only if statistics show that no row of the group passes the filter.
  bool MayMatch(int group, const ScanFilter& filter) const;

  // Reads a row group in batches of a few megabytes, with these fields of `schema()`, in ascending order. A
  // value that the field's type cannot hold is a kValue error.
  void Read(int group, std::span<const int> fields, const ScanSink& sink);

 private:
  bool IsIndex(int field) const { return field == std::ssize(meanings_); }
  ArrayDataPtr IndexValues(int64_t first_row, int64_t rows) const;
  // Sends a group's rows as they are stored. Returns false, perhaps halfway, if a batch would be too large.
  bool ReadByGuess(int group, const std::vector<int>& leaves, const ScanSink& sink);
  // Sends those after the first `skipped`, at the price of one more pass over the pages.
  void ReadByMeasure(int group, const std::vector<int>& leaves, int64_t skipped, const ScanSink& sink);

  InputPtr input_;
  std::unique_ptr<arrow::MemoryPool> pages_;
  std::unique_ptr<parquet::arrow::FileReader> reader_;
  arrow::TimeUnit::type int96_unit_;
  std::vector<ColumnMeaning> meanings_;
  std::optional<RangeIndex> index_;  // A range index is the last field.
  SchemaPtr schema_;
  bool has_native_types_ = true;
};

// Counts a file's rows from its footer alone.
int64_t CountParquetRows(const InputPtr& input);

}  // namespace headrace::files
