#include "connectors/files/read/sql/hidden_columns.h"

#include <arrow/type.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/strings.h"
#include "source/column_protection.h"
#include "source/sql_relation.h"
#include "sql/tokenizer.h"

namespace headrace::files {
namespace {

std::string AllSql(const Selection& selection) {
  std::vector<std::string> pieces = selection.predicates;
  pieces.insert(pieces.end(), {selection.select, selection.where});
  for (const ComputedColumn& column : selection.computed) pieces.push_back(column.expression);
  return Join(pieces, "\n");
}

// Whether the star at this place stands for the table's columns, and not for a product or in count(*).
bool IsWildcard(std::span<const std::string_view> tokens, size_t place, int depth) {
  const bool in_columns = place >= 2 && tokens[place - 1] == "(" && IsAnyWord(tokens[place - 2], {"columns"});
  return in_columns ||
         (depth == 0 && IsAnyWord(tokens[place + 1], {",", "exclude", "replace", "rename", "like", "ilike",
                                                      "glob", "similar", "not"}));
}

// The select list with `hidden` left out of each star. A star by itself becomes the names of `shown`, since a
// list of plain names is read without SQL.
std::string WithoutInStars(const std::string& select, const std::string& shown, const std::string& hidden,
                           const SqlSyntax& syntax) {
  std::vector<std::string_view> tokens = TokenizeSql(select, syntax);
  tokens.insert(tokens.begin(), ",");
  tokens.insert(tokens.end(), 3, ",");
  std::string result;
  const char* copied = select.data();
  const auto put = [&](const char* begin, const char* end, const std::string& text) {
    result.append(copied, begin).append(text);
    copied = end;
  };
  int depth = 0;
  for (size_t i = 1; i + 3 < tokens.size(); ++i) {
    depth += IsAnyWord(tokens[i], {"(", "[", "{"}) ? 1 : 0;
    depth -= IsAnyWord(tokens[i], {")", "]", "}"}) ? 1 : 0;
    if (tokens[i] != "*" || !IsWildcard(tokens, i, depth)) continue;
    const std::string_view after = tokens[i + 2];
    if (tokens[i - 1] == "," && tokens[i + 1] == ",") {
      put(tokens[i].begin(), tokens[i].end(), shown);
    } else if (!IsAnyWord(tokens[i + 1], {"exclude"})) {
      put(tokens[i].end(), tokens[i].end(), fmt::format(" EXCLUDE ({}) ", hidden));
    } else if (after == "(") {
      put(after.end(), after.end(), hidden + ", ");
    } else if (after != ",") {
      put(after.begin(), after.end(), fmt::format("({}, {})", hidden, after));
    }
  }
  return result.append(copied, select.data() + select.size());
}

void CheckProtection(const FileTable& table, const Selection& selection, const SqlText& dialect) {
  if (!selection.protection) return;
  for (const TableColumn& column : table.columns()) {
    if (column.repeats.empty()) continue;
    selection.protection->RequireAlso(column.name, "is a file's second column called", column.repeats);
  }
  const auto names_file = [&](const std::string& sql) { return MentionsName(sql, kFileColumn, dialect); };
  const bool is_copied = names_file(selection.select) ||
                         std::ranges::any_of(selection.computed, names_file, &ComputedColumn::expression);
  if (!is_copied || table.HasOwnColumn(kFileColumn)) return;
  for (const std::string& name : table.folder_columns())
    selection.protection->RequireAlso(std::string(kFileColumn), "names folders with the values of", name);
}

}  // namespace

void RevealColumns(FileTable& table, Relation& relation, const SqlText& dialect) {
  CheckProtection(table, relation.selection, dialect);
  std::string& select = relation.selection.select;
  const std::vector<std::string> items = SplitSql(select, ',', dialect.syntax());
  std::vector<std::string> shown = NamesOf(relation.columns);
  std::vector<std::string> hidden;
  for (const std::string_view name : {kFileColumn, kFileOrderColumn}) {
    if (!MentionsName(AllSql(relation.selection), name, dialect)) continue;
    Column column{.name = std::string(name), .expression = dialect.Quote(name)};
    column.type = table.Reveal(name);
    if (column.type) {
      column.source_type = TypeName(*column.type);
      if (!select.empty()) relation.columns.push_back(column);
    } else if (std::ranges::none_of(items, [&](const auto& item) { return EqualIgnoringCase(item, name); })) {
      continue;
    }
    // The files' own column of that name comes once too, where the list names it.
    std::erase_if(shown, [&](const std::string& other) { return EqualIgnoringCase(other, name); });
    hidden.push_back(column.name);
  }
  if (!hidden.empty() && !select.empty())
    select = WithoutInStars(select, dialect.QuoteAll(shown), dialect.QuoteAll(hidden), dialect.syntax());
}

}  // namespace headrace::files
