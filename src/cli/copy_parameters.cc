#include "cli/copy_parameters.h"

#include <set>

#include "copy/options/copy_option_table.h"

namespace headrace::cli {

std::string LocationHelp() {
  return R"(Locations:
  Databases               postgresql://user@host/db  mysql://  mariadb://
  Only as sources         sqlserver://  oracle://  odbc:STRING  FILE.sqlite
  Warehouses              FILE.duckdb  snowflake://  spark+thrift://
                          spark+https://  databricks://
  Files                   DIR/  s3://bucket/prefix/  FILE.parquet  FILE.csv
                          FILE.jsonl  @STAGE/path/  - (standard output)
  Kept elsewhere          env:VARIABLE  profile:NAME  ${secret:KEY})";
}

std::vector<Parameter> WithOptionsOf(Command command, std::vector<Parameter> own) {
  static const std::set<std::string_view> common = {
      "table",   "exclude", "query",  "into",         "mode",   "select", "where", "limit",
      "dry_run", "key",     "cursor", "partition_by", "format", "config", "write",
  };
  for (const OptionSpec& spec : OptionTableOf(command).specs()) {
    // `--table a b` names two tables. The library refuses a repeat where it must.
    const bool is_list = spec.name == "table" || spec.name == "exclude";
    own.push_back(ParameterOf(spec, is_list ? Parameter::Count::kList : Parameter::Count::kRepeated));
    if (spec.name == "write") own.back().count = Parameter::Count::kOptional;
    own.back().is_rare = !common.contains(spec.name);
  }
  return own;
}

Options CheckedOptions(Command command, Arguments arguments, const std::stop_token& stop) {
  Options options = ParseOptions(command, std::move(arguments.values));
  options.session.stop = stop;
  return options;
}

Parameter FormatOption() {
  return {"--format", "table|csv|json", "How rows are shown. By default as a table"};
}

Parameter JsonFormatOption() { return {"--json", "", "The same as --format json"}; }

std::string TakeFormat(Arguments& arguments) {
  const std::string format = arguments.Take("format", "table");
  return arguments.TakeFlag("json") ? "json" : format;
}

}  // namespace headrace::cli
