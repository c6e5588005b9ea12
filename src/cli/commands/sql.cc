#include <unistd.h>

#include "base/os/text_file.h"
#include "cli/commands.h"
#include "cli/copy_parameters.h"
#include "cli/result_display.h"
#include "connectors/registry.h"

namespace headrace::cli {
namespace {

std::string TakeScript(Arguments& arguments) {
  if (arguments.Has("SQL") && arguments.Has("file")) {
    throw Error(ErrorKind::kUsage, "there is both SQL and a --file", "give one of them");
  }
  if (arguments.Has("SQL")) return arguments.Take("SQL");
  if (const std::string file = arguments.Take("file", "-"); file != "-") return ReadTextFile(file);
  if (isatty(STDIN_FILENO) != 0) {
    throw Error(ErrorKind::kUsage, "there is no SQL to run", "give it as an argument, or with --file");
  }
  return ReadTextFile("/dev/stdin");
}

int ShowResults(Arguments arguments, const std::stop_token& stop) {
  const std::unique_ptr<ScriptSink> display = ResultDisplay(TakeFormat(arguments));
  const Location database = BuiltinConnectors().Locate(arguments.Take("DATABASE"));
  const std::string script = TakeScript(arguments);
  RunSql(database, script, CheckedOptions(Command::kSql, std::move(arguments), stop), BuiltinConnectors(),
         *display);
  return 0;
}

}  // namespace

Subcommand SqlCommand() {
  return {.name = "sql",
          .description = "Run SQL and show its results",
          .examples = {"headrace sql shop.duckdb 'SELECT count(*) FROM orders'",
                       "headrace sql lake/ --file report.sql --format csv",
                       "headrace sql env:SHOP --write 'CREATE INDEX ON orders (placed_at)'"},
          .footer = LocationHelp(),
          .parameters = WithOptionsOf(
              Command::kSql,
              {{"DATABASE", "",
                "The location of a warehouse. Files are only queried, and so is a database without --write",
                Parameter::Count::kRequired},
               {"SQL", "", "The statements. By default, standard input"},
               {"--file", "FILE", "A file that holds them"},
               FormatOption(),
               JsonFormatOption()}),
          .run = ShowResults};
}

}  // namespace headrace::cli
