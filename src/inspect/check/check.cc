#include "inspect/check/check.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <functional>
#include <iterator>
#include <utility>

#include "base/option_names.h"
#include "base/refuse.h"
#include "base/strings.h"
#include "copy/endpoints.h"
#include "inspect/check/masking.h"
#include "inspect/check/source_check.h"
#include "warehouse/destination.h"
#include "warehouse/scratch_space.h"

namespace headrace {
namespace {

constexpr const char* kRights = "rights";

bool IsStage(const Location& location) { return location.scheme == "@"; }

bool IsFolder(const Location& location) {
  std::error_code ignored;
  return location.text.ends_with('/') || std::filesystem::is_directory(location.text, ignored);
}

Location Locate(std::string_view typed, const Connectors& connectors) {
  Location location = connectors.Locate(typed);
  location.display = ShownLocation(location);
  return location;
}

void ChooseRoles(const Location& location, const CheckOptions& options, const Connectors& connectors,
                 CheckReport& report) {
  const bool is_pattern = location.scheme.empty() && location.text.find('*') != std::string::npos;
  report.as_source = connectors.IsSource(location) && !IsStage(location);
  report.as_destination = connectors.IsDestination(location) && !is_pattern;
  if (options.role == CheckedRole::kSource || !options.copy.tables.empty()) {
    Refuse(!report.as_source, fmt::format("{} cannot be a source", location.display),
           fmt::format("check it with {}", OptionSetting("only", "destination")));
  }
  if (options.role == CheckedRole::kDestination) {
    Refuse(!report.as_destination, fmt::format("{} cannot be a destination", location.display),
           fmt::format("check it with {}", OptionSetting("only", "source")));
  }
  // An operational database is written only on request.
  if (!options.role && connectors.IsOperational(location)) report.as_destination = false;
  report.as_source = report.as_source && options.role != CheckedRole::kDestination;
  report.as_destination = report.as_destination && options.role != CheckedRole::kSource;
  Refuse(IsStage(location) && options.source.empty(), "a stage has no login of its own",
         fmt::format("name the warehouse that writes it with {}", OptionSetting("source", "LOCATION")));
  Refuse(!IsStage(location) && !options.source.empty(),
         fmt::format("{} is only for a stage", OptionName("source")), "check each location by itself");
}

bool LogIn(const Location& location, const SessionOptions& session, const Connectors& connectors,
           CheckReport& report) {
  const Connector& connector = connectors.ConnectorAt(location);
  if (!connector.diagnose) return true;
  return report.Add(CheckStep::Run("login", OpeningRemedy(session), [&] {
    Diagnostics found = connector.diagnose(location, session);
    if (report.as_destination && found.find_write_rights) {
      // What a source may lack is beside the point then.
      if (!report.as_source) found.rights.clear();
      std::ranges::move(found.find_write_rights(), std::back_inserter(found.rights));
    }
    const std::vector<ComponentVersion>& own = report.diagnostics.versions;
    found.versions.insert(found.versions.begin(), own.begin(), own.end());
    report.diagnostics = std::move(found);
    return std::string();
  }));
}

void CheckRights(CheckReport& report) {
  std::vector<std::string> missing;
  std::vector<std::string> remedies;
  for (const Right& right : report.diagnostics.rights) {
    if (right.state != Right::State::kMissing || !report.Needs(right)) continue;
    missing.push_back(right.name);
    if (!right.remedy.empty()) remedies.push_back(right.remedy);
  }
  if (report.diagnostics.rights.empty()) return;
  report.Add(CheckStep::Run(kRights, {}, [&]() -> std::string {
    if (missing.empty()) return "none that is needed is missing";
    throw Error(ErrorKind::kLogin, "missing: " + Join(missing, "; "),
                remedies.empty() ? "ask an administrator for them" : Join(remedies, " "));
  }));
}

// Brings the rights and their step in line with what the later steps have shown.
void SettleRights(bool has_written, CheckReport& report) {
  int64_t unknown = 0;
  for (Right& right : report.diagnostics.rights) {
    if (right.state != Right::State::kUnknown) continue;
    if (has_written && right.is_tried_by_writing) {
      right.state = Right::State::kHeld;
    } else if (report.Needs(right)) {
      ++unknown;
    }
  }
  const auto step = std::ranges::find(report.steps, kRights, &CheckStep::name);
  if (unknown > 0 && step != report.steps.end() && step->passed())
    step->detail = fmt::format("the server does not show {}", Counted(unknown, "needed right"));
}

std::unique_ptr<ScratchSpace> OpenScratch(const Location& location, const Connectors& connectors,
                                          const ScratchOptions& options) {
  const Connector& connector = connectors.ConnectorAt(location);
  if (connector.open_scratch) return connector.open_scratch(location, options);
  return WarehouseScratchSpace(connectors.WarehouseAt(location)(SessionFor(options.destination)),
                               connectors.DestinationAt(location), options.destination);
}

// A login that is meant for one role fails a check of both, and is told how to check that one.
void HintAtOneRole(bool source_works, bool destination_works, CheckReport& report) {
  const auto lacks = [&](Right::Need need) {
    return std::ranges::any_of(report.diagnostics.rights, [&](const Right& right) {
      return right.need == need && right.state == Right::State::kMissing;
    });
  };
  source_works = source_works && !lacks(Right::Need::kToRead);
  destination_works = destination_works && !lacks(Right::Need::kToWrite);
  if (!report.error || source_works == destination_works) return;
  if (report.error->kind() == ErrorKind::kCancelled || report.error->kind() == ErrorKind::kUsage) return;
  report.error = report.error->WithHint(fmt::format(
      "{}\nif you only {} here, check with {}", report.error->hint(), source_works ? "read" : "write",
      OptionSetting("only", source_works ? "source" : "destination")));
}

// Returns whether the steps that write have passed.
bool TryRoles(const Location& location, const std::optional<Location>& writer, const CheckOptions& options,
              const Connectors& connectors, RowsOpener from_memory, CheckReport& report) {
  const bool as_both = report.as_source && report.as_destination;
  bool source_works = false;
  if (report.as_source) {
    const bool needs_table = options.role.has_value() || !options.copy.tables.empty();
    const SourceNeeds needs{.to_exist = needs_table || !as_both, .a_table = needs_table};
    // The tables of a folder record how they were written.
    const Options reading = IsFolder(location) ? options.copy : ReadingAsWritten(options.copy);
    source_works = CheckSource(connectors.SourceAt(location), reading, needs, report);
  }
  if (!report.as_destination) return false;
  const auto open = [&](const DestinationOptions& destination) {
    return OpenScratch(location, connectors, {destination, writer});
  };
  const bool destination_works = CheckDestination(
      open, writer ? connectors.SourceAt(*writer) : SourceOpener(), from_memory, options.copy, report);
  if (as_both) HintAtOneRole(source_works, destination_works, report);
  return destination_works;
}

}  // namespace

CheckReport RunCheck(std::string_view typed, const CheckOptions& options, const Connectors& connectors,
                     RowsOpener from_memory) {
  const auto started = std::chrono::steady_clock::now();
  const Location location = Locate(typed, connectors);
  CheckReport report{.location = location.display, .system = connectors.ConnectorAt(location).name};
  report.diagnostics.versions = {{"Headrace", HEADRACE_VERSION}};
  ChooseRoles(location, options, connectors, report);
  std::optional<Location> writer;
  if (!options.source.empty()) {
    writer = Locate(options.source, connectors);
    Refuse(connectors.ConnectorAt(*writer).name != report.system || IsStage(*writer),
           fmt::format("{} cannot write a stage", writer->display),
           fmt::format("give {} a location in {}", OptionName("source"), report.system));
  }

  if (LogIn(writer.value_or(location), options.copy.session, connectors, report)) {
    // The rights to write tables say nothing of a stage or a source.
    if (writer || !report.as_destination) {
      std::erase_if(report.diagnostics.rights, [](const Right& right) {
        return right.need == Right::Need::kToWrite || right.need == Right::Need::kOptionalToWrite;
      });
    }
    if (!options.role && connectors.IsOperational(location)) {
      report.diagnostics.notices.push_back(
          fmt::format("Nothing was written. To check it as a destination, with scratch tables, give {}.",
                      OptionSetting("only", "destination")));
    }
    CheckRights(report);
    SettleRights(TryRoles(location, writer, options, connectors, from_memory, report), report);
  }
  report.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - started).count();
  return report;
}

}  // namespace headrace
