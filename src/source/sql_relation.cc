#include "source/sql_relation.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <set>
#include <utility>

#include "api/file_catalog.h"
#include "base/error.h"
#include "base/option_names.h"
#include "base/strings.h"
#include "source/column_protection.h"
#include "source/named_tables.h"
#include "sql/unique_names.h"

namespace headrace {
namespace {

void MakeNamesUnique(std::vector<Column>& columns) {
  std::vector<std::string> names;
  for (const Column& column : columns) names.push_back(column.name);
  names = UniqueNames(std::move(names));
  for (size_t i = 0; i < columns.size(); ++i) columns[i].name = std::move(names[i]);
}

// Makes the relation read `query` in place of what it read before. Returns the names that the query gives
// its columns, which may repeat.
std::vector<std::string> ReadThrough(const std::string& query, Relation& relation, Dialect& dialect,
                                     Connection& connection) {
  relation.columns = dialect.DescribeQuery(connection, query);
  std::vector<std::string> given = NamesOf(relation.columns);
  MakeNamesUnique(relation.columns);
  for (size_t i = 0; i < given.size(); ++i) MarkProtected(relation, i, given[i]);
  std::vector<std::string> names;
  for (Column& column : relation.columns) {
    column.expression = dialect.Quote(column.name);
    names.push_back(column.name);
  }
  relation.from = dialect.Derived(query, names);
  relation.whole_table = false;
  relation.primary_key.clear();
  return given;
}

// Whether a select list may make several rows of one, as far as its text shows. A dialect whose users can
// define such functions looks for those in `CompleteRelation`.
bool MayAddRows(const std::string& list, const SqlSyntax& syntax) {
  return CallsKnownRowMaker(list, syntax) ||
         std::ranges::any_of(TopLevelTokens(list, syntax),
                             [](std::string_view token) { return IsAnyWord(token, {"select", "union"}); });
}

// Whether the server too takes a token for this column. To MySQL, "id" is a text, and a bare `user` may be
// the name of the login.
bool IsNameOf(std::string_view token, const Column& column, const SqlText& dialect) {
  if (token == dialect.Quote(column.name)) return true;
  const auto first = static_cast<unsigned char>(token[0]);
  return (std::isalpha(first) != 0 || first == '_' || first > 0x7F) &&
         !Lower(token).starts_with("current_") &&
         !IsAnyWord(token, {"user", "session_user", "system_user", "uid", "localtime", "localtimestamp",
                            "sysdate", "systimestamp", "level", "rownum", "null", "true", "false"});
}

// Whether an item is a star for the table's columns, and not for the fields of one of them.
bool IsTablesStar(std::span<const std::string_view> tokens, const Relation& relation,
                  const SqlText& dialect) {
  if (tokens.back() != "*") return false;
  return tokens.size() == 1 || (tokens.size() == 3 && tokens[1] == "." &&
                                FindColumn(relation.columns, tokens[0], dialect) == nullptr);
}

// The column that a token names, as the server reads it. Null if there is none.
const Column* ColumnNamedBy(std::string_view token, const Relation& relation, const SqlText& dialect) {
  const SqlSyntax syntax = dialect.syntax();
  if ((syntax.bracket_names && token.starts_with('[')) || (syntax.backtick_names && token.starts_with('`'))) {
    const std::string_view name = token.substr(1, token.size() - 2);
    if (name.find(token.back()) == std::string_view::npos)
      return FindColumn(relation.columns, Enclose(name, '"'), dialect);
  }
  const Column* column = FindColumn(relation.columns, token, dialect);
  return column != nullptr && IsNameOf(token, *column, dialect) ? column : nullptr;
}

// Whether a token before a dot is the table, and not a column with fields, an alias or a package.
bool IsTablesName(std::string_view token, const Relation& relation, const SqlText& dialect) {
  const std::optional<TableName>& table = relation.selection.table;
  return table && FindColumn(relation.columns, token, dialect) == nullptr &&
         (token == dialect.Quote(table->name) || dialect.Matches({.text = std::string(token)}, table->name));
}

// The column that an item passes on under its own name, as `id`, `t.id` and `id AS id` do. Null if none.
const Column* PassedColumn(std::span<const std::string_view> tokens, const Relation& relation,
                           const SqlText& dialect) {
  if (tokens.size() > 2 && tokens[1] == "." && IsTablesName(tokens[0], relation, dialect))
    tokens = tokens.subspan(2);
  const Column* column = ColumnNamedBy(tokens[0], relation, dialect);
  const bool keeps_name = tokens.size() == 1 || (tokens.size() == 3 && IsAnyWord(tokens[1], {"as"}) &&
                                                 ColumnNamedBy(tokens[2], relation, dialect) == column);
  return keeps_name ? column : nullptr;
}

// The names of the columns that the select list passes on as they are, by name or by a star.
std::set<std::string> PassedColumns(const Relation& relation, Dialect& dialect, Connection& connection) {
  std::set<std::string> passed;
  if (MayAddRows(relation.selection.select, dialect.syntax())) return passed;
  for (const std::string& item : SplitSql(relation.selection.select, ',', dialect.syntax())) {
    const std::vector<std::string_view> tokens = TokenizeSql(item, dialect.syntax());
    if (IsTablesStar(tokens, relation, dialect)) {
      // A star passes over invisible columns.
      for (const Column& column : dialect.DescribeQuery(connection, SelectQuery(item, relation.from, {})))
        passed.insert(column.name);
    } else if (const Column* column = PassedColumn(tokens, relation, dialect)) {
      passed.insert(column->name);
    }
  }
  return passed;
}

// Reads a select list that has expressions. The key and NOT NULL stay with the columns that it passes on, if
// no other column takes their names.
void ReadThroughSelect(Relation& relation, Dialect& dialect, Connection& connection) {
  Selection& selection = relation.selection;
  const std::vector<std::string> key = relation.primary_key;
  std::set<std::string> not_null;
  for (const Column& column : relation.columns) {
    if (column.not_null) not_null.insert(column.name);
  }
  const std::set<std::string> passed = key.empty() && not_null.empty()
                                           ? std::set<std::string>()
                                           : PassedColumns(relation, dialect, connection);
  const std::vector<std::string> names = ReadThrough(
      SelectQuery(selection.select, relation.from, {{selection.where, selection.without_children}}), relation,
      dialect, connection);
  selection.where.clear();
  selection.without_children.clear();
  std::map<std::string, int> uses;
  for (const std::string& name : names) ++uses[Lower(name)];
  const auto is_unchanged = [&](const std::string& name) {
    return passed.contains(name) && uses[Lower(name)] == 1 && std::ranges::count(names, name) == 1;
  };
  if (std::ranges::all_of(key, is_unchanged)) relation.primary_key = key;
  for (Column& column : relation.columns)
    column.not_null = not_null.contains(column.name) && is_unchanged(column.name);
}

// A list of plain names keeps the rows as they are, so the table can still be split. Any other list might
// hold an aggregate or DISTINCT, which would give a wrong result range by range.
void ApplySelect(Relation& relation, Dialect& dialect, Connection& connection) {
  std::vector<Column> chosen;
  for (const std::string& item : SplitSql(relation.selection.select, ',', dialect.syntax())) {
    const Column* column = FindColumn(relation.columns, item, dialect);
    if (column == nullptr) return ReadThroughSelect(relation, dialect, connection);
    chosen.push_back(*column);
  }
  MakeNamesUnique(chosen);
  relation.columns = std::move(chosen);
  const auto is_chosen = [&](const std::string& name) {
    return std::ranges::find(relation.columns, name, &Column::name) != relation.columns.end();
  };
  if (!std::ranges::all_of(relation.primary_key, is_chosen)) relation.primary_key.clear();
}

void AddComputed(Relation& relation, Dialect& dialect, Connection& connection) {
  for (const ComputedColumn& computed : relation.selection.computed) {
    if (FindColumn(relation.columns, Enclose(computed.name, '"'), dialect) != nullptr) {
      throw Error(ErrorKind::kUsage, fmt::format("there is already a column called {}", computed.name),
                  "give the expression another name");
    }
    const std::string expression = fmt::format("({})", computed.expression);
    Column column = dialect.DescribeQuery(connection, SelectQuery(expression, relation.from, {})).at(0);
    column.name = computed.name;
    column.expression = expression;
    relation.columns.push_back(std::move(column));
    // One with a label is no column of the copy.
    if (computed.label.empty()) MarkProtected(relation, relation.columns.size() - 1, computed.name);
  }
}

}  // namespace

Selection Embeddable(Selection selection, const SqlText& dialect) {
  const auto check = [&](std::string& sql, std::string_view what) {
    if (!sql.empty()) sql = SqlFragment(sql, what, dialect.syntax());
  };
  check(selection.query, OptionName("query"));
  check(selection.select, OptionName("select"));
  check(selection.where, OptionName("where"));
  for (ComputedColumn& computed : selection.computed)
    check(computed.expression, computed.label.empty() ? computed.name : computed.label);
  for (std::string& predicate : selection.predicates) check(predicate, OptionName("predicates"));
  return selection;
}

std::vector<Relation> DescribeSelections(std::vector<Selection> selections, Dialect& dialect,
                                         Connection& connection) {
  std::vector<TableName> names;
  for (const Selection& selection : selections) {
    if (selection.table) names.push_back(*selection.table);
  }
  std::vector<Relation> tables =
      names.empty() ? std::vector<Relation>() : dialect.DescribeTables(connection, names);
  auto next_table = tables.begin();

  std::vector<Relation> relations;
  for (Selection& selection : selections) {
    const std::string place = selection.table ? selection.table->Display() : "the query";
    try {
      Relation& relation = relations.emplace_back(selection.table ? std::move(*next_table++) : Relation());
      relation.whole_table = true;
      relation.selection = std::move(selection);
      if (FileCatalog* files = dialect.file_catalog(); files != nullptr && relation.selection.table)
        files->RevealColumns(relation);
      MarkTableColumns(relation);
      if (!relation.selection.table) ReadThrough(relation.selection.query, relation, dialect, connection);
      if (!relation.selection.select.empty()) {
        relation.unselected = NamesOf(relation.columns);
        ApplySelect(relation, dialect, connection);
        for (const Column& column : relation.columns) std::erase(relation.unselected, column.name);
      }
      AddComputed(relation, dialect, connection);
      RemoveExcluded(relation);
    } catch (const Error& error) {
      throw error.At(place);
    }
  }
  for (Relation& relation : relations) dialect.CompleteRelation(relation);
  return relations;
}

Provenance TraceSelection(const Selection& selection, Dialect& dialect, Connection& connection) {
  std::vector<TableName> tables = TablesInQueries({&selection, 1}, dialect, connection);
  if (selection.table) {
    std::erase(tables, *selection.table);
    tables.insert(tables.begin(), *selection.table);
  }
  // A query that names no table reads a function, which may get its rows from anywhere.
  Provenance provenance =
      tables.empty() ? Provenance{.written_elsewhere = true} : dialect.ProvenanceOf(connection, tables);
  provenance.joins |= tables.size() > 1;
  std::vector<std::string> texts = provenance.views;
  texts.insert(texts.end(), {selection.query, selection.select, selection.where});
  provenance.definitions += dialect.ContextOf(connection, Join(texts, "\n"));
  // An expression may bring a collation of its own.
  if (Lower(selection.query + selection.select).find("collate") != std::string::npos)
    provenance.text_equality = TextEquality::kUnknown;
  return provenance;
}

void AllowNulls(Relation& relation) {
  for (Column& column : relation.columns) column.not_null = false;
}

void Narrow(Selection& selection, const std::string& condition) {
  selection.where =
      selection.where.empty() ? condition : fmt::format("({}) AND ({})", selection.where, condition);
}

Range Proven(Range range, const Snapshots& snapshots) {
  const std::string proof = snapshots.SnapshotProof();
  if (proof.empty()) return range;
  range.condition = range.condition.empty() ? proof : fmt::format("({}) AND {}", range.condition, proof);
  return range;
}

bool MentionsName(std::string_view sql, std::string_view name, const SqlText& dialect) {
  const std::string quoted = dialect.Quote(name);
  return std::ranges::any_of(TokenizeSql(sql, dialect.syntax()),
                             [&](std::string_view token) { return IsAnyWord(token, {name, quoted}); });
}

const Column* FindColumn(std::span<const Column> columns, std::string_view typed, const SqlText& dialect) {
  typed = Trim(typed);
  NamePart part{.text = std::string(typed)};
  for (const Column& column : columns) {
    const bool is_quoted_name = typed == Enclose(column.name, '"') || typed == dialect.Quote(column.name);
    if (is_quoted_name) return &column;
  }
  if (typed.size() > 2 && typed.front() == '"' && typed.back() == '"') {
    part = {.text = std::string(typed.substr(1, typed.size() - 2)), .quoted = true};
  }
  auto found =
      std::ranges::find_if(columns, [&](const Column& column) { return dialect.Matches(part, column.name); });
  if (found == columns.end()) found = std::ranges::find(columns, typed, &Column::name);
  return found == columns.end() ? nullptr : &*found;
}

const Column& RequireColumn(std::span<const Column> columns, std::string_view typed, std::string_view option,
                            const SqlText& dialect) {
  if (const Column* column = FindColumn(columns, typed, dialect)) return *column;
  const std::vector<std::string> names = NamesOf(columns);
  const std::string suggestion = Suggest(typed, names);
  throw Error(ErrorKind::kUsage, fmt::format("{} names {}, which is not one of the columns", option, typed),
              suggestion.empty() ? "they are " + Join(names, ", ") : suggestion);
}

}  // namespace headrace
