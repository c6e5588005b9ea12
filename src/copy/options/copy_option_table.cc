#include "copy/options/copy_option_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <limits>

#include "base/error.h"
#include "base/option_names.h"
#include "base/strings.h"
#include "copy/options/named_types.h"
#include "options/option_values.h"
#include "sql/tokenizer.h"

namespace headrace {
namespace {

using Text = const std::string&;

const std::vector<std::string> kModeNames = {"create", "replace", "append", "merge", "replace-partitions",
                                             "sync"};

void SetMode(Text value, Options& options) {
  try {
    options.mode = static_cast<Mode>(ParseChoice(value, kModeNames));
  } catch (const Error& error) {
    // Other tools' names for the modes get a hint.
    const std::string word = Lower(value);
    if (word == "overwrite" || word == "truncate") throw error.WithHint("did you mean replace?");
    if (word == "upsert" || word == "incremental") throw error.WithHint("did you mean merge?");
    if (word == "mirror" || word == "replicate") throw error.WithHint("did you mean sync?");
    throw;
  }
}

void SetMaxDeletes(Text value, Options& options) {
  if (!value.ends_with('%')) {
    options.max_deletes = {.amount = static_cast<double>(ParseCount(value, 0))};
    return;
  }
  double percent = -1;
  const char* end = &value.back();
  const bool is_percentage =
      std::from_chars(value.data(), end, percent).ptr == end && percent >= 0 && percent <= 100;
  if (!is_percentage)
    throw Error(ErrorKind::kUsage, fmt::format("{} is not a percentage from 0 to 100", value),
                "write it like 5% or 0.5%");
  options.max_deletes = {.amount = percent, .is_percentage = true};
}

void SetShard(Text value, Options& options) {
  if (value.empty() || !IsUtf8(value))
    throw Error(ErrorKind::kUsage, "a shard needs a name in UTF-8", "name its source, such as eu");
  options.shard = value;
}

OptionGroup WhatOptions() {
  return {
      "Tables and rows",
      {{"table", "NAME", "A table or view, or a pattern such as 'public.*'", kRepeats | kComparing,
        AddText<&Options::tables>},
       {"exclude", "NAME", "A table or pattern to leave out", kRepeats | kComparing,
        AddText<&Options::excludes>},
       {"query", "SQL", "A query to read in place of a table", kPerTable | kComparing,
        SetText<&Options::query>},
       {"into", "NAME",
        "The name at the destination: NAME, SCHEMA.NAME, or a template such as raw.{schema}_{table}",
        kPerTable | kComparing, SetText<&Options::into>},
       {"mode", "create|replace|append|merge|sync|replace-partitions",
        "What to do if the table exists. The default, create, refuses", kPerTable, SetMode},
       {"select", "LIST", "The columns to read, as a SQL select list", kPerTable | kComparing,
        SetText<&Options::select>},
       {"where", "SQL", "A condition that the source applies", kPerTable | kComparing,
        SetText<&Options::where>},
       {"exclude_column", "PATTERN",
        "A column that is never read: COLUMN or TABLE.COLUMN, with * for any text",
        kRepeats | kPerTable | kComparing, AddText<&Options::exclude_columns>},
       {"hash_column", "PATTERN", "A column to replace with its HMAC-SHA-256, keyed by the secret hash.key",
        kRepeats | kPerTable | kComparing, AddText<&Options::hash_columns>},
       {"limit", "ROWS", "The most rows to read", kPerTable,
        [](Text value, Options& o) { o.limit = ParseCount(value, 0); }},
       {"config", "FILE", "A YAML file of a job: locations, defaults and tables", kComparing,
        SetText<&Options::config>},
       {"dry_run", "", "Show the plan and its SQL, and write nothing", 0, SetFlag<&Options::dry_run>}}};
}

OptionGroup TypeOptions() {
  return {
      "Types",
      {{"custom_schema", "FIELDS", "Types for some or all columns, such as 'id bigint, price decimal(12,2)'",
        kPerTable | kComparing,
        [](Text value, Options& o) {
          ParseNamedTypes(value);
          o.custom_schema = value;
        }},
       {"rename_columns", "",
        fmt::format("If {} lists all columns in order, let it give them new names", FlagOf("custom_schema")),
        kPerTable | kComparing, SetFlag<&Options::rename_columns>},
       {"on_unfit", "text|error|null",
        "For a value that its type cannot hold: text (the default) makes the column text, error refuses, "
        "null writes NULL",
        kPerTable | kComparing, [](Text value, Options& o) {
          o.on_unfit = static_cast<OnUnfit>(ParseChoice(value, {{"text", "error", "null"}}));
        }}}};
}

OptionGroup SplitOptions() {
  return {"Splitting by hand",
          {{"column", "NAME", "A number, date or timestamp column to split on", kPerTable,
            SetText<&Options::column>},
           {"lower_bound", "VALUE", "Where the ranges start. Smaller values are still read", kPerTable,
            SetText<&Options::lower_bound>},
           {"upper_bound", "VALUE", "Where the ranges end. Larger values are still read", kPerTable,
            SetText<&Options::upper_bound>},
           {"num_partitions", "COUNT", "The number of ranges", kPerTable,
            [](Text value, Options& o) {
              o.num_partitions = ParseCount(value, std::numeric_limits<int64_t>::min());
            }},
           {"predicates", "SQL", "The condition of one range", kRepeats | kPerTable,
            AddText<&Options::predicates>}}};
}

OptionGroup RepeatOptions() {
  return {
      "Repeated loads",
      {{"key", "COLUMNS", "The columns that identify a row. By default, the primary key",
        kRepeats | kPerTable | kComparing,
        [](Text value, Options& o) {
          for (std::string& name : SplitSql(value, ',', {})) o.key.push_back(std::move(name));
        }},
       {"cursor", "COLUMN", "A column or expression that grows with each change. Only what is new is read",
        kPerTable, SetText<&Options::cursor>},
       {"lookback", "AMOUNT",
        "How far behind the newest cursor value to start: a time such as 2h, a number, or all", kPerTable,
        SetText<&Options::lookback>},
       {"delete_missing", "", "With merge, delete the rows whose key has left the source", kPerTable,
        SetFlag<&Options::delete_missing>},
       {"max_deletes", "ROWS",
        "Fail a table that would lose more rows than this number, or a share such as 5%",
        kPerTable | kComparing, SetMaxDeletes},
       {"keep", "deleted|history",
        "With sync, keep deleted rows with _deleted_at, or every version with _valid_from and _valid_to",
        kPerTable | kComparing,
        [](Text value, Options& o) {
          o.keep = ParseChoice(value, {{"deleted", "history"}}) == 0 ? Keep::kDeleted : Keep::kHistory;
        }},
       {"shard", "NAME", "The name of this source, among several that share a table. It is written to _shard",
        kPerTable | kComparing, SetShard},
       {"loaded_at", "", "Add the column _loaded_at, with the start of the run that wrote each row",
        kPerTable | kComparing, SetFlag<&Options::loaded_at>},
       {"new_files", "", "From files, load each file once, and again if it has changed",
        kPerTable | kComparing, SetFlag<&Options::new_files>},
       {"full_refresh", "", "Forget the cursor's position, read everything and replace the table", kPerTable,
        SetFlag<&Options::full_refresh>},
       {"resume", "", "After a failed run of several tables, copy only those that it did not publish", 0,
        SetFlag<&Options::resume>},
       {"verify", "", "Read the written rows back and compare their checksum before publishing", kPerTable,
        SetFlag<&Options::verify>}}};
}

OptionGroup ResourceOptions() {
  static constexpr int64_t kMostWorkers = 256;
  return {
      "Connections and resources",
      {{"max_workers", "COUNT", "The most connections that read at once. By default one a core, up to 4",
        kComparing,
        [](Text value, Options& o) {
          o.max_workers = static_cast<int>(std::min(ParseCount(value, 0), kMostWorkers));
        }},
       {"fetch_size", "ROWS", "The most rows in a batch. By default batches are cut by size alone",
        kComparing, [](Text value, Options& o) { o.fetch_size = ParseCount(value, 0); }},
       {"fetch_merge_count", "COUNT",
        fmt::format("Fetches in one Parquet row group, each of {} or else 100,000 rows",
                    FlagOf("fetch_size")),
        0, [](Text value, Options& o) { o.fetch_merge_count = ParseCount(value, 1); }},
       {"memory_limit", "SIZE", "Memory for rows in flight and for DuckDB. By default 1GiB", kConnecting,
        [](Text value, Options& o) { o.session.memory_limit = ParseMemoryLimit(value); }},
       {"query_timeout", "TIME",
        "The longest that one statement may run, in seconds or like 15m. By default no limit", kConnecting,
        [](Text value, Options& o) { o.session.query_timeout = ParseDuration(value); }},
       {"lock_timeout", "TIME", "The longest wait for a lock, at either end. By default 30s", kConnecting,
        [](Text value, Options& o) { o.session.lock_timeout = ParseDuration(value); }},
       {"stall_timeout", "TIME", "The silence after which a connection counts as lost. By default 5m",
        kConnecting, [](Text value, Options& o) { o.session.stall_timeout = ParseDuration(value); }},
       {"session_init_statement", "SQL", "A statement to run first on every source connection",
        kRepeats | kConnecting, [](Text value, Options& o) { o.session.init_statements.push_back(value); }},
       {"staging", "FOLDER",
        "For Spark and Databricks, a folder or s3:// prefix that the cluster can also reach", 0,
        SetText<&Options::staging>}}};
}

OptionGroup ScriptOptions() {
  return {"Options",
          {{"write", "", "Let the SQL change a PostgreSQL or MySQL database, which is otherwise only read",
            kConnecting, SetFlag<&Options::write>}}};
}

OptionGroup PerTable(OptionGroup group) {
  for (auto& row : group.rows) row.traits |= kPerTable;
  return group;
}

}  // namespace

std::string ModeName(Mode mode) { return kModeNames[static_cast<size_t>(mode)]; }

const OptionTable<Options>& OptionTableOf(Command command) {
  static const std::vector<OptionGroup> groups = {WhatOptions(),
                                                  TypeOptions(),
                                                  SplitOptions(),
                                                  RepeatOptions(),
                                                  PerTable(WrittenFileOptions()),
                                                  PerTable(ReadFileOptions()),
                                                  ResourceOptions()};
  static const OptionTable<Options> copying(groups);
  static const OptionTable<Options> comparing(groups, kComparing | kConnecting);
  static const OptionTable<Options> connecting(groups, kConnecting);
  static const OptionTable<Options> scripting(
      [] {
        std::vector<OptionGroup> all = {ScriptOptions()};
        all.insert(all.end(), groups.begin(), groups.end());
        return all;
      }(),
      kConnecting);
  if (command == Command::kCopy) return copying;
  if (command == Command::kSql) return scripting;
  return command == Command::kVerify ? comparing : connecting;
}

}  // namespace headrace
