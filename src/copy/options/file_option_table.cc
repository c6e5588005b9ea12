#include <fmt/format.h>

#include "base/error.h"
#include "base/strings.h"
#include "copy/options/copy_option_table.h"
#include "options/option_values.h"
#include "sql/names.h"
#include "sql/tokenizer.h"

namespace headrace {
namespace {

using Text = const std::string&;

// The files connector matches these names to the staged columns, ignoring case.
void AddPartitionColumns(Text list, Options& options) {
  for (const std::string& item : SplitSql(list, ',', {})) {
    const std::vector<std::string_view> tokens = TokenizeSql(item, {});
    const bool is_computed = tokens.size() > 2 && tokens[1] == "=";
    const std::string_view typed = is_computed ? tokens[0] : item;
    const std::string name = typed.starts_with('"') ? ParseName(typed)[0].text : std::string(typed);
    options.partition_by.push_back({name, is_computed ? item.substr(tokens[2].data() - item.data()) : ""});
    options.files.partition_by.push_back(name);
  }
}

// `names` are in the order of the enumeration.
template <typename Choice>
Choice ChoiceOf(Text value, const std::vector<std::string>& names) {
  return static_cast<Choice>(ParseChoice(value, names));
}

void SetMaxFileSize(Text value, Options& options) {
  options.files.max_file_size = ParseSize(value);
  if (options.files.max_file_size < 1000) {
    throw Error(ErrorKind::kUsage, fmt::format("{} is less than 1kB", Excerpt(value)),
                "give a unit, as in 128MB");
  }
}

}  // namespace

OptionGroup WrittenFileOptions() {
  return {
      "Partitions and files written",
      {{"partition_by", "COLUMNS", "Columns, or NAME=EXPRESSION, that become folders", kRepeats | kComparing,
        AddPartitionColumns},
       {"replace_where", "SQL",
        "With replace-partitions, a condition on partition columns: all that it covers is replaced", 0,
        [](Text value, Options& o) { o.replace_where = value; }},
       {"format", "parquet|csv|jsonl",
        "By default as the file's name says, parquet in a folder, and csv on standard output", kComparing,
        [](Text value, Options& o) {
          o.files.format = ChoiceOf<FileFormat>(value, {"parquet", "csv", "jsonl"});
        }},
       {"compression", "none|snappy|gzip|zstd", "By default snappy for Parquet, and none for text", 0,
        [](Text value, Options& o) {
          o.files.compression = ChoiceOf<Compression>(value, {"none", "snappy", "gzip", "zstd"});
        }},
       {"max_file_size", "SIZE", "The size at which a new file is started. By default 256MiB", 0,
        SetMaxFileSize},
       {"delimiter", "CHAR", "Between CSV fields, such as ; or tab. By default a comma", kComparing,
        [](Text value, Options& o) { o.files.csv.delimiter = ParseCharacter(value); }},
       {"quote", "CHAR", "Around CSV fields that need it. By default \"", kComparing,
        [](Text value, Options& o) { o.files.csv.quote = ParseCharacter(value); }},
       {"null", "TEXT", "What stands for NULL in CSV. By default an empty field, and empty text is quoted",
        kComparing, [](Text value, Options& o) { o.files.csv.null = value; }},
       {"no_header", "", "Leave out the CSV header", kComparing,
        [](Text, Options& o) { o.files.csv.header = false; }},
       {"compatible", "",
        "Store only Parquet types that Spark, Athena, DuckDB, pandas and Polars all read exactly", kComparing,
        [](Text, Options& o) { o.files.compatible = true; }},
       {"ddl", "athena|spark", "Print the statements that register the result there", 0,
        [](Text value, Options& o) { o.files.ddl = ChoiceOf<DdlDialect>(value, {"athena", "spark"}); }}}};
}

}  // namespace headrace
