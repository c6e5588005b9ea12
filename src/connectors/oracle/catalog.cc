#include "connectors/oracle/catalog.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/strings.h"

namespace headrace::oracle {
namespace {

constexpr std::string_view kCurrentSchema = "SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA')";

constexpr std::string_view kPublic = "PUBLIC";

// Where a synonym leads to a public one, the view gives its maker as the owner.
constexpr std::string_view kSynonymLinks =
    "SELECT s.owner, s.synonym_name, COALESCE((SELECT MAX(o.owner) FROM all_objects o "
    "WHERE o.owner = s.table_owner AND o.object_name = s.table_name), 'PUBLIC'), s.table_name "
    "FROM all_synonyms s WHERE (s.owner, s.synonym_name) IN ({0}) AND s.db_link IS NULL";
constexpr std::string_view kViewLinks =
    "SELECT owner, name, referenced_owner, referenced_name FROM all_dependencies "
    "WHERE (owner, name) IN ({0}) AND type = 'VIEW' AND referenced_type IN ('TABLE', 'VIEW', 'SYNONYM') "
    "AND referenced_link_name IS NULL";

using Links = std::multimap<TableName, TableName>;

// Follows links from `objects` for as long as they lead to new ones. `query` gives an object and the next.
Links Follow(Connection& connection, std::span<const TableName> objects, std::string_view query) {
  Links links;
  std::set<TableName> seen(objects.begin(), objects.end());
  for (std::vector<TableName> next(seen.begin(), seen.end()); !next.empty();) {
    for (const TextRow& row : AskAbout(connection, std::exchange(next, {}), query)) {
      const TableName& target = links.emplace(NameIn(row), NameIn(row, 2))->second;
      if (seen.insert(target).second) next.push_back(target);
    }
  }
  return links;
}

// `start` and all that it leads to, the nearer first.
std::vector<TableName> ReachableFrom(const Links& links, const TableName& start) {
  std::vector<TableName> reached{start};
  for (size_t i = 0; i < reached.size(); ++i) {
    const auto [first, last] = links.equal_range(reached[i]);
    for (auto link = first; link != last; ++link) {
      if (std::ranges::find(reached, link->second) == reached.end()) reached.push_back(link->second);
    }
  }
  return reached;
}

// What a part may mean, the likelier first.
std::vector<std::string> Spellings(const NamePart& part) {
  if (part.quoted) return {part.text};
  return {Upper(part.text), part.text};
}

}  // namespace

// IN takes only 1,000 single values, but many more pairs.
TextRows AskAbout(Connection& connection, std::span<const TableName> objects, std::string_view query) {
  if (objects.empty()) return {};
  std::vector<std::string> pairs;
  for (const TableName& object : objects) {
    const std::string_view owner = object.schema.empty() ? kPublic : object.schema;
    pairs.push_back(fmt::format("({}, {})", Enclose(owner, '\''), Enclose(object.name, '\'')));
  }
  return connection.Execute(fmt::format(fmt::runtime(query), Join(pairs, ", ")));
}

TableName NameIn(const TextRow& row, size_t position) {
  const std::string owner = row.at(position).value_or("");
  return {owner == kPublic ? "" : owner, row.at(position + 1).value_or("")};
}

std::vector<TableInfo> ListTables(Connection& connection) {
  std::vector<TableInfo> tables;
  for (const TextRow& row : connection.Execute(
           fmt::format("SELECT o.owner, o.object_name, o.object_type, t.num_rows FROM all_objects o "
                       "JOIN all_users u ON u.username = o.owner "
                       "LEFT JOIN all_tables t ON t.owner = o.owner AND t.table_name = o.object_name "
                       "WHERE o.object_type IN ('TABLE', 'VIEW') AND o.generated = 'N' AND o.secondary = 'N' "
                       "AND o.object_name NOT LIKE 'BIN$%' AND COALESCE(t.nested, 'NO') = 'NO' "
                       "AND (u.oracle_maintained = 'N' OR o.owner = {}) ORDER BY o.owner, o.object_name",
                       kCurrentSchema))) {
    tables.push_back(
        {.name = NameIn(row), .kind = Lower(*row.at(2)), .estimated_rows = IntegerIn(row.at(3))});
  }
  return tables;
}

std::optional<TableName> FindTable(Connection& connection, std::span<const NamePart> typed) {
  if (typed.size() > 2) return std::nullopt;
  const std::vector<std::string> owners =
      typed.size() == 2
          ? Spellings(typed[0])
          : std::vector<std::string>{
                connection.Execute(fmt::format("SELECT {} FROM dual", kCurrentSchema)).at(0).at(0).value(),
                ""};
  std::vector<TableName> candidates;
  for (const std::string& name : Spellings(typed.back())) {
    for (const std::string& owner : owners) candidates.push_back({owner, name});
  }
  std::vector<TableName> existing;
  for (const TextRow& row :
       AskAbout(connection, candidates,
                "SELECT owner, object_name FROM all_objects WHERE (owner, object_name) IN ({}) "
                "AND object_type IN ('TABLE', 'VIEW', 'SYNONYM')")) {
    existing.push_back(NameIn(row));
  }
  const auto found = std::ranges::find_first_of(candidates, existing);
  return found == candidates.end() ? std::nullopt : std::optional(*found);
}

std::vector<TableName> BehindSynonyms(Connection& connection, std::span<const TableName> tables) {
  const Links links = Follow(connection, tables, kSynonymLinks);
  std::vector<TableName> targets;
  for (const TableName& table : tables) targets.push_back(ReachableFrom(links, table).back());
  return targets;
}

std::map<TableName, std::set<TableName>> ObjectsBeneath(Connection& connection,
                                                        std::span<const TableName> tables) {
  const Links links = Follow(connection, tables, fmt::format("{} UNION ALL {}", kSynonymLinks, kViewLinks));
  std::map<TableName, std::set<TableName>> beneath;
  for (const TableName& table : tables) {
    for (const TableName& object : ReachableFrom(links, table)) beneath[table].insert(object);
  }
  return beneath;
}

std::vector<TableName> AllReached(const std::map<TableName, std::set<TableName>>& beneath) {
  std::set<TableName> objects;
  for (const auto& [table, reached] : beneath) objects.insert(reached.begin(), reached.end());
  return {objects.begin(), objects.end()};
}

bool HasPrintedColumns(Connection& connection, std::span<const TableName> objects) {
  return !AskAbout(connection, objects,
                   "SELECT column_name FROM all_tab_columns WHERE (owner, table_name) IN ({}) "
                   "AND data_type IN ('JSON', 'XMLTYPE', 'VECTOR')")
              .empty();
}

std::map<TableName, std::vector<std::string>> InvisibleColumns(Connection& connection,
                                                               std::span<const TableName> tables) {
  std::map<TableName, std::vector<std::string>> columns;
  for (const TextRow& row :
       AskAbout(connection, tables,
                "SELECT owner, table_name, column_name FROM all_tab_columns "
                "WHERE (owner, table_name) IN ({}) AND column_id IS NULL ORDER BY column_name")) {
    columns[NameIn(row)].push_back(*row.at(2));
  }
  return columns;
}

std::set<TableName> AddTableFacts(Connection& connection, std::span<const TableName> tables,
                                  std::span<Relation> relations) {
  std::multimap<TableName, Relation*> by_name;
  for (size_t i = 0; i < tables.size(); ++i) by_name.emplace(tables[i], &relations[i]);
  // Each row starts with an owner and a table.
  const auto for_each = [&](std::string_view query, const auto& use) {
    for (const TextRow& row : AskAbout(connection, tables, query)) {
      const auto [first, last] = by_name.equal_range(NameIn(row));
      for (auto entry = first; entry != last; ++entry) use(entry->first, *entry->second, row);
    }
  };

  std::set<TableName> heaps;
  for_each(
      "SELECT owner, table_name, num_rows, avg_row_len, iot_type, temporary FROM all_tables "
      "WHERE (owner, table_name) IN ({})",
      [&](const TableName& table, Relation& relation, const TextRow& row) {
        relation.estimated_rows = IntegerIn(row.at(2));
        relation.estimated_bytes = relation.estimated_rows.value_or(0) * IntegerOrZero(row.at(3));
        if (!row.at(4) && row.at(5) == "N") heaps.insert(table);
      });
  for_each(
      "SELECT c.owner, c.table_name, k.column_name FROM all_constraints c "
      "JOIN all_cons_columns k ON k.owner = c.owner AND k.constraint_name = c.constraint_name "
      "WHERE (c.owner, c.table_name) IN ({}) AND c.constraint_type = 'P' AND c.status = 'ENABLED' "
      "ORDER BY k.position",
      [](const TableName&, Relation& relation, const TextRow& row) {
        relation.primary_key.push_back(*row.at(2));
      });
  // A constraint that is deferrable or was never validated leaves the column nullable here.
  for_each(
      "SELECT c.owner, c.table_name, c.column_name FROM all_tab_columns c "
      "JOIN all_tables t ON t.owner = c.owner AND t.table_name = c.table_name "
      "WHERE (c.owner, c.table_name) IN ({}) AND c.nullable = 'N'",
      [](const TableName&, Relation& relation, const TextRow& row) {
        const auto column = std::ranges::find(relation.columns, row.at(2).value_or(""), &Column::name);
        if (column != relation.columns.end()) column->not_null = true;
      });
  return heaps;
}

bool ChangedJustNow(Connection& connection, std::span<const TableName> tables) {
  return !AskAbout(connection, tables,
                   "SELECT object_name FROM all_objects WHERE (owner, object_name) IN ({}) "
                   "AND object_type = 'TABLE' AND last_ddl_time > SYSDATE - INTERVAL '6' SECOND")
              .empty();
}

}  // namespace headrace::oracle
