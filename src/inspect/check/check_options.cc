#include "inspect/check/check_options.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <string_view>
#include <utility>
#include <vector>

#include "base/option_names.h"
#include "base/refuse.h"
#include "copy/options/copy_option_table.h"
#include "options/option_values.h"
#include "sql/names.h"

namespace headrace {
namespace {

const OptionTable<CheckOptions>& OwnOptions() {
  using Text = const std::string&;
  static const OptionTable<CheckOptions> table(
      {{"Options",
        {{"only", "source|destination",
          "Check the location as just that. By default as all that it can be, but a database only as a "
          "source",
          0,
          [](Text value, CheckOptions& o) {
            o.role = static_cast<CheckedRole>(ParseChoice(value, {{"source", "destination"}}));
          }},
         {"table", "NAME", "A table or pattern that must be readable. By default, any one small table",
          kRepeats,
          [](Text value, CheckOptions& o) {
            ParseName(value);
            o.copy.tables.push_back(value);
          }},
         {"source", "LOCATION", "For a stage, the location of the warehouse that writes it", 0,
          SetText<&CheckOptions::source>}}}});
  return table;
}

bool IsShared(const OptionSpec& option) {
  static const std::set<std::string_view> others = {
      "select", "max_workers", "staging", "format", "compression", "delimiter", "quote", "null", "no_header"};
  return option.Has(kConnecting) || others.contains(option.name);
}

}  // namespace

std::span<const OptionSpec> CheckOptionSpecs() {
  static const std::vector<OptionSpec> specs = [] {
    std::vector<OptionSpec> all(OwnOptions().specs().begin(), OwnOptions().specs().end());
    std::ranges::copy_if(OptionTableOf(Command::kCopy).specs(), std::back_inserter(all), IsShared);
    return all;
  }();
  return specs;
}

CheckOptions ParseCheckOptions(OptionValues values) {
  for (const auto& [name, given] : values) {
    if (std::ranges::count(CheckOptionSpecs(), name, &OptionSpec::name) == 0)
      throw UnknownOptionError(name, CheckOptionSpecs());
  }
  OptionValues own;
  for (const OptionSpec& spec : OwnOptions().specs()) own.insert(values.extract(std::string(spec.name)));
  CheckOptions options{.copy = ParseValues(Command::kCopy, std::move(values))};
  OwnOptions().Apply(own, options);
  Refuse(options.role == CheckedRole::kDestination && !options.copy.tables.empty(),
         fmt::format("{} names tables to read, so it cannot go with {}", OptionName("table"),
                     OptionSetting("only", "destination")),
         "leave it out; a check writes only tables of its own");
  Refuse(!options.copy.select.empty() && options.copy.tables.empty(),
         fmt::format("{} needs {}", OptionName("select"), OptionName("table")),
         "name the table that has those columns");
  return options;
}

Options ReadingAsWritten(const Options& options) {
  OptionValues values = options.given;
  for (const std::string name : {"delimiter", "quote", "null", "no_header"}) {
    if (name == "no_header" && values.contains("source_header")) continue;
    if (options.given.contains(name)) values.try_emplace("source_" + name, options.given.at(name));
  }
  Options reading = options;
  reading.source_files = ParseValues(Command::kCopy, std::move(values)).source_files;
  return reading;
}

}  // namespace headrace
