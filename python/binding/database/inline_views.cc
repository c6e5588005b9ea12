#include "binding/database/inline_views.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/strings.h"
#include "sql/statement_kind.h"

namespace headrace::python {
namespace {

bool Reads(std::span<const std::string_view> tokens, const std::string& view, const SqlText& dialect) {
  const std::string quoted = dialect.Quote(view);
  for (size_t i = 1; i < tokens.size(); ++i) {
    if (IsAnyWord(tokens[i - 1], {"from", "join", "using", "table", ",", "("}) &&
        IsAnyWord(tokens[i], {view, quoted}))
      return true;
  }
  return false;
}

// The token before which a WITH clause may stand. Empty if the statement takes none.
std::string_view PlaceOfWith(const std::string& text, const SqlSyntax& syntax) {
  const SqlStatement statement(text, syntax);
  const std::vector<std::string_view> tokens = TopLevelTokens(text, syntax);
  if (statement.IsQuery() || statement.OpensWith({"with", "update", "delete", "merge"})) return tokens.at(0);
  if (!statement.OpensWith({"insert", "replace", "create", "explain"})) return {};
  for (size_t i = 0; i + 1 < tokens.size(); ++i) {
    // A WITH before a bracket gives a table's options.
    if (IsAnyWord(tokens[i], {"select"}) || (IsAnyWord(tokens[i], {"with"}) && tokens[i + 1] != "("))
      return tokens[i];
  }
  return {};
}

}  // namespace

void InlineViews::Define(const std::string& name, const std::string& query, const SqlText& dialect) {
  View view{name, Expand(query, dialect)};
  std::erase_if(views_, [&](const View& held) { return held.name == name; });
  views_.push_back(std::move(view));
}

// A definition sees those before it in the clause, so the oldest comes first: it may read a table
// whose name a view has taken since.
std::string InlineViews::Expand(const std::string& statement, const SqlText& dialect) const {
  if (views_.empty()) return statement;
  const SqlSyntax syntax = dialect.syntax();
  const std::vector<std::string_view> tokens = TokenizeSql(statement, syntax);
  std::vector<std::string> definitions;
  for (const View& view : views_) {
    if (Reads(tokens, view.name, dialect))
      definitions.push_back(fmt::format("{} AS ({}\n)", dialect.Quote(view.name), view.query));
  }
  const std::string_view place = definitions.empty() ? "" : PlaceOfWith(statement, syntax);
  if (place.empty()) return statement;
  std::string expanded = statement;
  if (!IsAnyWord(place, {"with"}))
    return expanded.insert(place.data() - statement.data(), fmt::format("WITH {} ", Join(definitions, ", ")));
  const auto with = std::ranges::find(tokens, place.data(), &std::string_view::data);
  const bool is_recursive = with + 1 != tokens.end() && IsAnyWord(with[1], {"recursive"});
  return expanded.insert(with[is_recursive ? 1 : 0].end() - statement.data(),
                         fmt::format(" {},", Join(definitions, ", ")));
}

}  // namespace headrace::python
