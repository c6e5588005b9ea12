#include "copy/status.h"

#include <arrow/type.h>
#include <fmt/chrono.h>

#include <chrono>
#include <optional>
#include <string>

#include "cli/commands.h"
#include "cli/copy_parameters.h"
#include "cli/output.h"
#include "cli/result_display.h"
#include "connectors/registry.h"

namespace headrace::cli {
namespace {

void AddRows(const TableStatus& table, const std::string& name, const Status& status, TextRows& rows) {
  const LoadRecord& load = table.load;
  const std::optional<int64_t> age = status.AgeOf(table);
  const std::chrono::sys_time<std::chrono::microseconds> time{std::chrono::microseconds(load.utc_micros)};
  rows.push_back(
      {name, table.rows ? TextCell(std::to_string(*table.rows)) : std::nullopt,
       load.utc_micros == 0 ? "" : fmt::format("{:%FT%T}Z", std::chrono::floor<std::chrono::seconds>(time)),
       (age ? AgeText(*age) : "unknown") + (table.is_stale ? ", stale" : ""), load.mode, load.method,
       PositionText(table.position), load.source});
  for (const TableStatus& shard : table.shards)
    AddRows(shard, fmt::format("{} (shard {})", name, shard.name), status, rows);
}

void ShowTable(const Status& status) {
  std::vector<Column> columns = {TextColumn("name"), {.name = "rows", .type = arrow::int64()}};
  for (const char* name : {"loaded_at", "age", "mode", "method", "position", "source"})
    columns.push_back(TextColumn(name));
  TextRows rows;
  for (const TableStatus& table : status.tables) AddRows(table, table.name, status, rows);
  ShowRows(columns, rows, *ResultDisplay("table"));
}

int ShowStatus(Arguments arguments, const std::stop_token& stop) {
  const std::string destination = arguments.Take("DEST");
  const bool json = arguments.TakeFlag("json");
  Status status;
  try {
    StatusOptions options;
    StatusOptionTable().Apply(arguments.values, options);
    options.destination.stop = stop;
    status = ReadStatus(BuiltinConnectors().DestinationAt(BuiltinConnectors().Locate(destination)), options);
  } catch (...) {
    status.error = Error::Current();
  }
  if (json) {
    Print(status.Json() + "\n");
  } else if (!status.tables.empty() || !status.error) {
    ShowTable(status);
  }
  if (!status.error) return 0;
  Log(Stream::kErrors, ErrorText(*status.error));
  for (const TableStatus& table : status.tables) {
    if (table.error && std::string_view(table.error->what()) != status.error->what())
      Log(Stream::kErrors, ErrorText(*table.error));
  }
  return ExitCode(*status.error);
}

}  // namespace

Subcommand StatusCommand() {
  using enum Parameter::Count;
  std::vector<Parameter> parameters = {
      {"DEST", "", "A warehouse, a database, or a folder of tables", kRequired}};
  for (const OptionSpec& option : StatusOptionTable().specs())
    parameters.push_back(ParameterOf(option, option.Has(kRepeats) ? kList : kOptional));
  parameters.push_back({"--json", "", "Print the tables as one JSON object"});
  return {.name = "status",
          .description = "Show which tables were copied, from where and when",
          .examples = {"headrace status shop.duckdb", "headrace status lake/ --table orders --max-age 26h"},
          .footer = LocationHelp(),
          .parameters = std::move(parameters),
          .run = ShowStatus};
}

}  // namespace headrace::cli
