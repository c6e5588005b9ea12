#include "formats/json_lines/json_columns.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <set>

#include "base/strings.h"
#include "formats/json_lines/lenient_json.h"
#include "values/json_text.h"

namespace headrace::files {
namespace {

// Stands for NaN and Infinity in a guess, as a number that only a float holds.
constexpr std::string_view kFloat = "0e0";

// The strings of an array. None if it has anything else but numbers, which pandas has for unnamed columns.
std::vector<std::string> NamesIn(const std::string& json) {
  std::vector<std::string> names;
  JsonParts parts(json, '[');
  while (parts.Next()) {
    const std::string_view name = parts.value();
    if (name.starts_with('{') || name.starts_with('[')) return {};
    names.push_back(name.starts_with('"') ? KeyText(name) : std::string(name));
  }
  return parts.whole() ? names : std::vector<std::string>();
}

// The names that the documents give to the places of their rows. Empty if they give none.
std::vector<std::string> GivenNames(const JsonSummary& summary) {
  const std::set<std::string>& lists = summary.surroundings.columns;
  if (lists.size() > 1) {
    throw Error(ErrorKind::kSource, "its documents have different lists of columns",
                "save each document as a file of its own");
  }
  std::vector<std::string> names = lists.empty() ? std::vector<std::string>() : NamesIn(*lists.begin());
  return names.size() == summary.keys.size() ? names : std::vector<std::string>();
}

// Gives a repeated name a number, as in a_2.
std::vector<std::string> DistinctNames(const std::vector<std::string>& written) {
  std::set<std::string> taken(written.begin(), written.end());
  std::map<std::string_view, int> numbers;
  std::vector<std::string> names;
  for (const std::string& base : written) {
    std::string& name = names.emplace_back(base);
    int& number = numbers[base];
    if (++number == 1) continue;
    while (!taken.insert(name = fmt::format("{}_{}", base, number)).second) ++number;
  }
  return names;
}

std::string LayoutNotice(const JsonSummary& summary, const JsonLayout& layout, bool has_names) {
  std::vector<std::string> parts;
  if (summary.rows == 0) return {};
  if (!layout.notice.empty()) parts.push_back(layout.notice);
  std::set<std::string> left_out = summary.surroundings.keys;
  if (!has_names && !summary.surroundings.columns.empty()) left_out.insert("columns");
  if (!left_out.empty())
    parts.push_back(fmt::format("the rest of the document is left out: {}", fmt::join(left_out, ", ")));
  if (layout.kind == RowKind::kArray && !has_names)
    parts.emplace_back("each row is an array, so the columns are numbered, and the first row is data too");
  return Join(parts, "; ");
}

// Whether the values so far are all numbers, if there are any.
bool HasOnlyNumbers(ColumnGuess guess) {
  guess.AddJson(kFloat);
  return !IsJson(*guess.Type());
}

}  // namespace

JsonColumns ColumnsOf(const JsonSummary& summary, const JsonLayout& layout) {
  JsonColumns result;
  std::vector<std::string> written = GivenNames(summary);
  if (std::string notice = LayoutNotice(summary, layout, !written.empty()); !notice.empty())
    result.notices.push_back(std::move(notice));
  for (size_t i = written.size(); i < summary.keys.size(); ++i) written.push_back(summary.keys[i].name);
  const std::vector<std::string> names = DistinctNames(written);

  // One notice for each kind, however many columns have it.
  std::vector<std::string> repeats;
  std::vector<std::string> nulled;
  std::vector<std::string> quoted;
  std::vector<std::string> halved;
  for (size_t i = 0; i < names.size(); ++i) {
    auto [guess, found] = summary.values[i];
    const bool nan_is_null = !HasOnlyNumbers(guess);
    if ((found & kInfinity) != 0 || ((found & kNan) != 0 && !nan_is_null)) guess.AddJson(kFloat);
    if (names[i] != written[i]) repeats.push_back(names[i]);
    if ((found & kNan) != 0 && nan_is_null) nulled.push_back(names[i]);
    if ((found & kNestedNonFinite) != 0 || ((found & kInfinity) != 0 && nan_is_null))
      quoted.push_back(names[i]);
    if ((found & kHalfSurrogate) != 0) halved.push_back(names[i]);
    result.columns.push_back(
        {.name = names[i], .guess = guess, .repeats = names[i] == written[i] ? "" : written[i]});
    result.nan_is_null.push_back(nan_is_null);
  }
  const auto note = [&](const std::vector<std::string>& columns, std::string_view what) {
    if (!columns.empty()) result.notices.push_back(fmt::format("{} in {}", what, Join(columns, ", ")));
  };
  note(repeats, "a key occurs twice in one row, and its later values are");
  note(nulled, "NaN among values that are not numbers is read as NULL");
  note(quoted, "JSON has no NaN or Infinity, so they are strings");
  note(halved, "half a surrogate pair is no character, so its \\u escape is kept as text");
  return result;
}

}  // namespace headrace::files
