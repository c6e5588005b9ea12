#include "inspect/check/check.h"

#include <string>
#include <utility>
#include <vector>

#include "cli/commands.h"
#include "cli/copy_parameters.h"
#include "cli/output.h"
#include "connectors/registry.h"

namespace headrace::cli {
namespace {

int ShowCheck(Arguments arguments, const std::stop_token& stop) {
  const std::string location = arguments.Take("LOCATION");
  const bool json = arguments.TakeFlag("json");
  CheckReport report;
  try {
    CheckOptions options = ParseCheckOptions(std::move(arguments.values));
    options.copy.session.stop = stop;
    report = RunCheck(location, options, BuiltinConnectors(), SourceOverRows);
  } catch (...) {
    report.error = Error::Current();
  }
  if (json) {
    Print(report.Json() + "\n");
  } else if (!report.steps.empty()) {
    Print(report.Text());
  }
  if (!report.error) return 0;
  Log(Stream::kErrors, ErrorText(*report.error));
  return ExitCode(*report.error);
}

}  // namespace

Subcommand CheckCommand() {
  using enum Parameter::Count;
  std::vector<Parameter> parameters = {{"LOCATION", "", "A source or a destination", kRequired}};
  for (const OptionSpec& option : CheckOptionSpecs()) {
    parameters.push_back(ParameterOf(option, option.name == "table" ? kList : kRepeated));
    if (!option.Has(kRepeats)) parameters.back().count = kOptional;
    parameters.back().is_rare =
        option.group != "Options" && option.name != "format" && option.name != "staging";
  }
  parameters.push_back({"--json", "", "Print the report as one JSON object"});
  return {.name = "check",
          .description = "Try a location's login, rights and hard values",
          .examples = {"headrace check postgresql://me@db/shop --table 'public.*'", "headrace check env:SNOW",
                       "headrace check s3://bucket/lake/ --only source"},
          .footer = LocationHelp(),
          .parameters = std::move(parameters),
          .run = ShowCheck};
}

}  // namespace headrace::cli
