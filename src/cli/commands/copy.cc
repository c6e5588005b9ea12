#include "copy/copy.h"

#include <fmt/format.h>

#include "cli/commands.h"
#include "cli/copy_parameters.h"
#include "cli/output.h"
#include "cli/progress_display.h"
#include "cli/summary_display.h"
#include "connectors/registry.h"
#include "copy/options/job_file.h"
#include "copy/verify/verify.h"

namespace headrace::cli {
namespace {

// Completes the source and the destination from the job. A single location is the one that the job lacks.
void AddPlacesOfJob(const Options& options, std::vector<std::string>& places) {
  if (places.size() == 2) return;
  const JobFile none;
  const JobFile& job = options.job ? *options.job : none;
  if (!job.source.empty()) places.insert(places.begin(), job.source);
  if (!job.destination.empty()) places.push_back(job.destination);
  if (places.size() == 2) return;
  if (places.size() > 2) {
    throw Error(ErrorKind::kUsage, "one location is given, and the job has both a source and a destination",
                "give both SOURCE and DEST, or neither");
  }
  const bool lacks_source = job.source.empty() && (places.empty() || !job.destination.empty());
  throw Error(ErrorKind::kUsage, fmt::format("{} is required", lacks_source ? "SOURCE" : "DEST"),
              fmt::format("write `headrace {} SOURCE DEST --table NAME`, or give --config a file with "
                          "`source:` and `destination:`",
                          options.command == Command::kCopy ? "copy" : "verify"));
}

bool IsLocation(const std::string& word) {
  try {
    const Location location = BuiltinConnectors().Locate(word);
    return BuiltinConnectors().IsWarehouse(location) || BuiltinConnectors().SourceAt(location) != nullptr;
  } catch (const Error&) {
    return word.ends_with('/');
  }
}

// The locations, of which a job needs none. So a list of tables may have taken those that follow it.
std::vector<std::string> TakePlaces(Arguments& arguments) {
  std::vector<std::string> places = arguments.TakeAll("SOURCE");
  if (arguments.Has("DEST")) places.push_back(arguments.Take("DEST"));
  const auto given = std::ssize(places);
  for (const char* list : {"table", "exclude"}) {
    if (!arguments.Has(list)) continue;
    std::vector<std::string>& words = arguments.values[list];
    for (; places.size() < 2 && words.size() > 1 && IsLocation(words.back()); words.pop_back())
      places.insert(places.begin() + given, words.back());
  }
  return places;
}

int RunTables(Command command, Arguments arguments, const std::stop_token& stop) {
  std::vector<std::string> places = TakePlaces(arguments);
  const bool json = arguments.TakeFlag("json");
  const bool quiet = arguments.TakeFlag("quiet");
  Summary summary;
  try {
    const Options options = CheckedOptions(command, std::move(arguments), stop);
    AddPlacesOfJob(options, places);
    const Endpoints endpoints = Endpoints::Of(places[0], places[1], BuiltinConnectors());
    Progress progress;
    std::optional<ProgressDisplay> display;
    if (!quiet) display.emplace(progress);
    summary = command == Command::kCopy ? RunCopy(endpoints, options, progress)
                                        : RunVerify(endpoints, options, progress);
  } catch (...) {
    summary.error = Error::Current();
  }
  if (summary.error && !json && ReaderHasLeft(*summary.error)) return kFailed;
  try {
    // When the rows themselves go to standard output, nothing else does.
    const Stream stream = !places.empty() && places.back() == "-" ? Stream::kErrors : Stream::kOutput;
    if (json) {
      Write(stream, summary.Json() + "\n");
    } else {
      ShowSummary(summary, quiet, stream);
    }
  } catch (...) {
    if (!summary.error) throw;
  }
  Log(Stream::kErrors, ErrorText(summary));
  return summary.error ? ExitCode(*summary.error) : 0;
}

Subcommand BetweenTwoPlaces(Command command, std::string name, std::string description,
                            std::vector<std::string> examples) {
  using enum Parameter::Count;
  std::vector<Parameter> parameters = WithOptionsOf(
      command, {{"SOURCE", "", "What is read: a database, a warehouse or files", kUnlessInJob},
                {"DEST", "", "What is written: a database, a warehouse or files", kUnlessInJob}});
  parameters.push_back({"--json", "", "Print the summary as one JSON object", kOptional, "Output"});
  parameters.push_back({"--quiet", "", "Print only notices and errors", kOptional, "Output"});
  return {.name = std::move(name),
          .description = std::move(description),
          .examples = std::move(examples),
          .footer = LocationHelp(),
          .parameters = std::move(parameters),
          .run = std::bind_front(RunTables, command)};
}

}  // namespace

Subcommand CopyCommand() {
  return BetweenTwoPlaces(
      Command::kCopy, "copy", "Copy tables or a query into a warehouse, database or files",
      {"headrace copy postgresql://me@db/shop lake/ --table 'public.*'",
       "headrace copy env:SHOP dw.duckdb --table 'public.*' --mode sync", "headrace copy --config job.yaml",
       "headrace copy shop.duckdb big.csv --query 'FROM orders WHERE total > 100'"});
}

Subcommand VerifyCommand() {
  return BetweenTwoPlaces(Command::kVerify, "verify", "Compare tables with their copies",
                          {"headrace verify postgresql://me@db/shop lake/ --table 'public.*'"});
}

}  // namespace headrace::cli
