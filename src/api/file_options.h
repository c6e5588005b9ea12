#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace headrace {

enum class FileFormat { kParquet, kCsv, kJsonLines };
enum class Compression { kNone, kSnappy, kGzip, kZstd };
enum class DdlDialect { kAthena, kSpark };

struct CsvOptions {
  char delimiter = ',';
  char quote = '"';
  std::string null;  // The text for NULL. A value that equals it is quoted, so the two always differ.
  bool header = true;

  bool operator==(const CsvOptions&) const = default;
};

// How files are written. What is not set follows from the destination's name, or is the format's default.
struct FileOptions {
  std::optional<FileFormat> format;
  std::optional<Compression> compression;
  std::optional<int64_t> max_file_size;
  std::vector<std::string> partition_by;  // Exact names of staged columns.
  CsvOptions csv;
  std::optional<DdlDialect> ddl;
  bool compatible = false;  // Parquet has only the types that every common reader takes exactly.

  bool operator==(const FileOptions&) const = default;
};

enum class EmptyRows { kKeep, kSkip };

// How the values in CSV are written, where that is not the standard way.
struct Spelling {
  bool decimal_comma = false;
  std::string date_format;  // As for strptime. Empty for ISO 8601.
  std::string timestamp_format;

  bool operator==(const Spelling&) const = default;
};

// How CSV is read. What is not set is recognised in the file, which is refused if that leaves a doubt.
struct SourceCsvOptions {
  std::optional<char> delimiter;
  std::optional<char> quote = '"';  // Nothing if fields are never quoted.
  std::optional<char> escape;
  std::vector<std::string> nulls;  // The texts that mean NULL, in place of an empty field and NA.
  bool quoted_nulls = false;
  std::optional<bool> header;
  std::optional<EmptyRows> empty_rows;
  std::optional<bool> trim;
  bool short_rows = false;  // A row may end early, and the fields that it lacks are NULL.
  Spelling spelling;

  bool operator==(const SourceCsvOptions&) const = default;
};

// How files are read.
struct SourceFileOptions {
  std::optional<FileFormat> format;
  std::string encoding;  // As iconv names it. Empty for UTF-8.
  std::optional<int64_t> skip_rows;
  std::optional<int64_t> skip_last_rows;
  std::optional<std::string> json_rows;  // Where a JSON document has its rows.
  bool unite = false;                    // Files are one table even if they have few columns in common.
  SourceCsvOptions csv;
  bool may_be_empty = false;      // A folder without files is a table all the same, as a landing folder is.
  bool tables_are_named = false;  // The run names its tables, so such a folder may be one of several.
};

}  // namespace headrace
