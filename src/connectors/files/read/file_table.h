#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "api/file_catalog.h"
#include "base/error.h"
#include "connectors/files/read/column_union.h"
#include "connectors/files/read/guessed_columns.h"

namespace headrace::files {

// The splits of a table from `first` to before `end`.
struct SplitRange {
  size_t first = 0;
  size_t end = std::numeric_limits<size_t>::max();
};

// The files of one table, with the columns that they have together. Thread-safe.
class FileTable {
 public:
  // Inspects every file. The table also has the `earlier` columns. The store and the options outlive this.
  FileTable(Store& store, FileSet set, const SourceOptions& options, std::vector<TableColumn> earlier = {});
  FileTable(const FileTable&) = delete;

  const SourceOptions& options() const { return options_; }
  const std::vector<TableColumn>& columns() const { return columns_; }
  std::optional<int64_t> rows() const { return rows_; }
  int64_t bytes() const { return bytes_; }
  const std::vector<std::string>& notices() const { return set_.notices; }
  const std::set<std::string>& folder_columns() const { return set_.folder_columns; }
  SplitRange whole() const { return {0, splits_.size()}; }

  // Decides the types that depend on the uses, as `GuessedColumns::Settle` does, unless they are decided.
  // `Unsettle` undoes that. Both are called before any read.
  void Settle(const ColumnUses& uses);
  void Unsettle();

  // As `ChosenColumns::as_before`.
  bool has_earlier_columns() const { return has_earlier_columns_; }
  bool HasOwnColumn(std::string_view name) const;
  // Adds `kFileColumn` or `kFileOrderColumn`, and returns its type, or null if the files have such a column.
  // Called before any read.
  TypePtr Reveal(std::string_view name);

  // Each file that has splits, with the range of them.
  std::vector<std::pair<const SourceFile*, SplitRange>> Files() const;
  // Divides the splits into ranges of about one size, enough to keep `workers` busy to the end.
  std::vector<SplitRange> Split(int workers) const;
  // Reads a range of splits. A field has its column's name and type, or is text for a guessed column
  // as it is written. Throws, at the latest after the rows of a file, if that is no longer the file
  // that was inspected.
  void Read(SplitRange split_range, const arrow::FieldVector& fields, const ScanSink& sink) const;

 private:
  struct TableSplit {
    size_t file;
    FileSplit split;
  };

  // What the summaries of some files have said alike.
  struct FileNotice {
    std::string text;
    std::string first_file;
    int64_t others = 0;
  };

  std::unique_ptr<InputFile> NewInput(const SourceFile& file) const;
  TrialRead Trial() const;
  void Inspect(std::vector<TableColumn> earlier);
  void AddSummary(size_t index, FileSummary& summary, ColumnUnion& united);
  void ReadSplit(const TableSplit& part, const arrow::FieldVector& fields, const ScanSink& sink) const;

  Store& store_;
  const SourceOptions& options_;
  FileSet set_;
  GuessedColumns guessed_;
  std::vector<FileNotice> file_notices_;
  std::vector<std::unique_ptr<InputFile>> inputs_;
  std::vector<TableSplit> splits_;
  std::vector<TableColumn> columns_;
  std::optional<int64_t> rows_ = 0;
  int64_t bytes_ = 0;
  bool has_earlier_columns_ = false;
  // The columns and the notices from before `Settle`.
  std::optional<std::pair<std::vector<TableColumn>, std::vector<std::string>>> unsettled_;
};

// The tables at a location, each inspected when it is first needed. Thread-safe.
class FileTables {
 public:
  FileTables(const Location& location, SourceOptions options)
      : listing_(location, options.files, options.session.stop), options_(std::move(options)) {}

  const TableListing& listing() const { return listing_; }
  const SourceOptions& options() const { return options_; }
  // Opens a table by its exact name.
  FileTable& Open(const std::string& name);
  // The notices of every table that is open, each with the table's name.
  std::vector<std::string> Notices();

  // These four do the work of `FileCatalog`. An empty name stands for every table that has no uses of its
  // own.
  void Expect(const std::string& name, ColumnUses uses);
  FileListing List(const std::string& name);
  std::vector<FileDigest> Digest(const std::string& name, std::span<const DigestRequest> requests);
  ChosenColumns Choose(const std::string& name, std::span<const ChosenFile> files,
                       const std::string& earlier_record);

 private:
  const TablePlace& PlaceOf(const std::string& name) const;
  // The run's options, with any that the table has of its own for reading files. The caller holds the mutex.
  const SourceOptions& OptionsOf(const std::string& name);

  const TableListing listing_;
  const SourceOptions options_;
  std::mutex mutex_;
  std::map<std::string, SourceOptions> own_options_;
  std::map<std::string, ColumnUses> uses_;
  std::map<std::string, FileTable> open_;
  std::map<std::string, FileSet> listed_;
};

}  // namespace headrace::files
