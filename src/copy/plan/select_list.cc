#include "copy/plan/select_list.h"

#include <algorithm>
#include <cctype>
#include <ranges>
#include <set>
#include <utility>

#include "base/strings.h"
#include "copy/increment/volatile_sql.h"
#include "source/sql_relation.h"

namespace headrace {
namespace {

using Tokens = std::vector<std::string>;

bool IsQuoted(std::string_view token) { return token.find_first_of("'\"`[$") != std::string_view::npos; }

bool IsLiteral(const std::string& token) {
  return token.ends_with('\'') || std::isdigit(static_cast<unsigned char>(token[0])) != 0;
}

bool Names(const std::string& token, const std::string& name, const SqlText& dialect) {
  const Column column{.name = name};
  return !IsLiteral(token) && (EqualIgnoringCase(token, name) || FindColumn({&column, 1}, token, dialect));
}

ColumnSql WithoutAlias(Tokens tokens, const std::string& name, const SqlText& dialect) {
  if (!Names(tokens.back(), name, dialect)) return ColumnSql(std::move(tokens));
  tokens.pop_back();
  if (!tokens.empty() && tokens.back() == "as") tokens.pop_back();
  const bool is_plain =
      tokens.empty() || tokens.back() == "." || (tokens.size() == 1 && Names(tokens[0], name, dialect));
  return is_plain ? ColumnSql() : ColumnSql(std::move(tokens));
}

// The select list still has the excluded columns in their places.
std::vector<ColumnSql> SqlBesideExcluded(Relation relation, const SqlText& dialect) {
  const std::vector<size_t> places = std::exchange(relation.excluded_places, {});
  for (const size_t place : places) relation.columns.emplace(relation.columns.begin() + place);
  std::vector<ColumnSql> columns = SqlOfColumns(relation, dialect);
  for (const size_t place : std::views::reverse(places)) columns.erase(columns.begin() + place);
  return columns;
}

}  // namespace

std::vector<Tokens> SelectItems(const std::string& query, const SqlSyntax& syntax) {
  std::vector<Tokens> items;
  int depth = 0;
  for (const std::string_view token : TokenizeSql(query, syntax)) {
    const std::string word = IsQuoted(token) ? std::string(token) : Lower(token);
    const bool ends =
        word == "from" && !items.empty() && (items.back().empty() || items.back().back() != "distinct");
    if (depth == 0 && (ends || word == ")")) break;
    if (depth == 0 && (items.empty() ? word == "select" : word == ",")) {
      items.emplace_back();
    } else if (!items.empty()) {
      items.back().push_back(word);
    }
    depth += word == "(" || word == "[" ? 1 : word == ")" || word == "]" ? -1 : 0;
  }
  std::erase(items, Tokens());
  return items;
}

std::string ColumnSql::Text() const { return Join(tokens_, " "); }

bool ColumnSql::IsConstant() const {
  static const std::set<std::string> kCasting = {
      "cast",   "as",   "date",    "timestamp", "timestamptz", "text", "int", "integer",
      "bigint", "char", "varchar", "(",         ")",           ":",    ".",   "-"};
  return std::ranges::any_of(tokens_, IsLiteral) &&
         std::ranges::all_of(
             tokens_, [](const std::string& token) { return IsLiteral(token) || kCasting.contains(token); });
}

bool ColumnSql::IsVolatile() const { return headrace::IsVolatile(tokens_); }

std::vector<ColumnSql> SqlOfColumns(const Relation& relation, const SqlText& dialect) {
  const Selection& selection = relation.selection;
  std::vector<ColumnSql> columns(relation.columns.size());
  if (relation.whole_table) return columns;
  if (!relation.excluded_places.empty()) return SqlBesideExcluded(relation, dialect);
  const std::vector<Tokens> items = SelectItems(
      selection.select.empty() ? selection.query : "SELECT " + selection.select, dialect.syntax());
  const size_t listed =
      columns.size() - std::ranges::count_if(selection.computed, [&](const ComputedColumn& computed) {
        return std::ranges::find(relation.columns, computed.name, &Column::name) != relation.columns.end();
      });
  // Items before the first star and after the last are found by their place, and the others by their alias.
  const auto is_star = [](const Tokens& item) {
    return item[0] == "*" || (item.back() == "*" && item[item.size() - 2] == ".");
  };
  const auto first_star = std::ranges::find_if(items, is_star);
  const auto after_stars = std::ranges::find_if(std::views::reverse(items), is_star).base();
  for (auto item = items.begin(); item != items.end(); ++item) {
    if (is_star(*item)) continue;
    size_t place = item - items.begin();
    if (item > first_star && item >= after_stars) {
      place = listed - (items.end() - item);
    } else if (item > first_star) {
      const auto is_alias = [&](const Column& column) { return Names(item->back(), column.name, dialect); };
      place = std::ranges::find_if(relation.columns, is_alias) - relation.columns.begin();
    }
    if (place < listed) columns[place] = WithoutAlias(*item, relation.columns[place].name, dialect);
  }
  return columns;
}

std::vector<std::string> NamesMentioned(std::string_view expression, std::span<const std::string> names,
                                        const SqlText& dialect) {
  std::vector<Column> columns;
  for (const std::string& name : names) columns.push_back({.name = name});
  std::vector<std::string> mentioned;
  for (const std::string_view token : TokenizeSql(expression, dialect.syntax())) {
    const Column* column = FindColumn(columns, token, dialect);
    if (column != nullptr && std::ranges::find(mentioned, column->name) == mentioned.end())
      mentioned.push_back(column->name);
  }
  return mentioned;
}

bool IsCoalesceOfNames(std::string_view expression, size_t columns, const SqlText& dialect) {
  const std::vector<std::string_view> tokens = TokenizeSql(expression, dialect.syntax());
  return tokens.size() == 2 * columns + 2 && EqualIgnoringCase(tokens[0], "coalesce") &&
         static_cast<size_t>(std::ranges::count(tokens, ",")) + 1 == columns;
}

}  // namespace headrace
