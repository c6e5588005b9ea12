#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "api/connection.h"
#include "api/destination.h"
#include "api/file_options.h"
#include "options/option_table.h"

namespace headrace {

enum class Command { kCopy, kVerify, kSql, kTables };

enum class OnUnfit { kText, kError, kNull };

struct JobFile;

// The checked options of a command. The option table says what each means.
struct Options {
  std::vector<std::string> tables;
  std::vector<std::string> excludes;
  std::string query;
  std::string into;
  std::string config;                  // Empty unless the file has entries for tables.
  std::shared_ptr<const JobFile> job;  // The file's contents. Its defaults are already among these options.
  Mode mode = Mode::kCreate;

  std::string select;
  std::string where;
  std::optional<int64_t> limit;
  std::string custom_schema;
  bool rename_columns = false;
  OnUnfit on_unfit = OnUnfit::kText;

  std::string column;
  std::string lower_bound;
  std::string upper_bound;
  std::optional<int64_t> num_partitions;
  std::vector<std::string> predicates;

  std::vector<std::string> key;
  std::string cursor;
  std::string lookback;
  bool delete_missing = false;
  bool full_refresh = false;
  bool refreshes_repeated_loads = false;  // Not an option: see `RefreshRepeatedLoads`.
  bool resume = false;
  std::chrono::sys_seconds resume_since;  // Not an option: a run that began earlier is not resumed.
  bool verify = false;
  bool new_files = false;

  Keep keep = Keep::kNothing;
  std::optional<DeleteLimit> max_deletes;
  std::string shard;
  bool loaded_at = false;
  std::vector<std::string> exclude_columns;
  std::vector<std::string> hash_columns;

  std::vector<ComputedColumn> partition_by;  // One without an expression is a column of the source.
  std::string replace_where;
  std::string staging;
  FileOptions files;
  SourceFileOptions source_files;

  int max_workers = 0;  // Never zero once parsed.
  int64_t fetch_size = 0;
  int64_t fetch_merge_count = 0;
  SessionOptions session;
  bool dry_run = false;
  bool write = false;  // A script may change an operational database.

  Command command = Command::kCopy;
  OptionValues given;  // What these were parsed from.
};

// Reads the job that `config` names, if any, and lays the values over its defaults. Throws kUsage for an
// unknown name, a wrong value, or options that do not go together.
Options ParseOptions(Command command, OptionValues values);
// Parses values as `ParseOptions` does, but reads no file.
Options ParseValues(Command command, OptionValues values);

std::string ModeName(Mode mode);

// Whether the user's options leave rows of the table out.
inline bool IsFiltered(const Options& options) {
  return !options.where.empty() || !options.predicates.empty() || options.limit;
}

// --lookback all: every row is read, and the user accepts that the load is not what it was.
inline bool ReadsAll(const Options& options) { return options.lookback == "all"; }

}  // namespace headrace
