#include "base/option_names.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>

#include "base/strings.h"

namespace headrace {
namespace {

std::atomic<OptionStyle> process_style = OptionStyle::kCommandLine;

OptionStyle StyleOf(std::string_view option) {
  const OptionStyle style = process_style;
  // `headrace run` takes this option itself, and passes it on to its tasks.
  return style == OptionStyle::kPipeline && option == "full_refresh" ? OptionStyle::kCommandLine : style;
}

}  // namespace

void SetOptionStyle(OptionStyle style) { process_style = style; }

std::string OptionName(std::string_view option) {
  return StyleOf(option) == OptionStyle::kCommandLine ? FlagOf(option) : std::string(option);
}

std::string OptionSetting(std::string_view option, std::string_view value) {
  const OptionStyle style = StyleOf(option);
  const bool is_flag = value == "true";
  if (style == OptionStyle::kCommandLine)
    return is_flag ? FlagOf(option) : fmt::format("{} {}", FlagOf(option), value);
  if (style == OptionStyle::kPipeline) return fmt::format("`{}: {}`", option, value);
  if (is_flag) return fmt::format("{}=True", option);
  // Numbers, placeholders such as NAME, and values that have quotes stay as they are.
  const bool is_bare_word = !value.empty() && value[0] >= 'a' && value[0] <= 'z';
  return fmt::format("{}={}", option, is_bare_word ? Enclose(value, '\'') : std::string(value));
}

std::string FlagOf(std::string_view option) {
  // The command line takes one predicate with each flag, and the other interfaces a list.
  std::string flag = fmt::format("--{}", option == "predicates" ? "predicate" : option);
  std::ranges::replace(flag, '_', '-');
  return flag;
}

}  // namespace headrace
