#include "copy/plan/case_twins.h"

#include <arrow/type.h>
#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <map>
#include <set>

#include "api/untyped.h"

namespace headrace {
namespace {

// The names of a table, which may be null, by their folded form.
std::map<std::string, std::string> NamesByFold(const SchemaPtr& table, const NameFold& fold) {
  std::map<std::string, std::string> names;
  if (!table) return names;
  for (const std::string& name : table->field_names()) names.emplace(fold(name), name);
  return names;
}

}  // namespace

void NumberCaseTwins(std::vector<ColumnPlan>& plan, const SchemaPtr& existing, const NameFold& fold,
                     std::vector<std::string>& notices) {
  // A destination that changes the case of plain names keeps that of a name with a space.
  const char separator = fold("a 2") == fold("A 2") ? '_' : ' ';
  const std::map<std::string, std::string> stored = NamesByFold(existing, fold);
  std::set<std::string> taken;
  std::map<std::string, std::vector<ColumnPlan*>> groups;
  for (ColumnPlan& column : plan) {
    const bool is_from_text = column.read && IsUntyped(column.read->column);
    if (is_from_text && column.name.empty()) {
      column.name = "unnamed";
      notices.emplace_back("the column without a name is called unnamed");
    }
    taken.insert(fold(column.name));
    if (is_from_text) groups[fold(column.name)].push_back(&column);
  }
  // The first numbered name that is the column's own in the table, or else free.
  const auto numbered = [&](const std::string& base) {
    for (int number = 2;; ++number) {
      std::string name = fmt::format("{}{}{}", base, separator, number);
      const auto found = stored.find(fold(name));
      if (!taken.contains(fold(name)) && (found == stored.end() || found->second == name)) return name;
    }
  };
  for (auto& [folded, twins] : groups) {
    std::ranges::sort(twins, std::greater(), &ColumnPlan::name);
    const auto found = stored.find(folded);
    const bool is_stored =
        found != stored.end() && std::ranges::count(twins, found->second, &ColumnPlan::name) > 0;
    std::string keeper = is_stored ? found->second : "";
    for (ColumnPlan* column : twins) {
      if (column->name == keeper) continue;
      const std::string name = numbered(column->name);
      if (keeper.empty() && !(found != stored.end() && stored.contains(fold(name)))) {
        keeper = column->name;
        continue;
      }
      notices.push_back(fmt::format("column {} is called {}, since another name differs from it only in case",
                                    column->name, name));
      taken.insert(fold(name));
      column->name = name;
    }
  }
}

}  // namespace headrace
