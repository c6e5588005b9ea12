#include "connectors/postgres/dialect/provenance.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>
#include <ranges>

#include "base/strings.h"
#include "connectors/postgres/dialect/catalog_sql.h"
#include "connectors/postgres/dialect/timescale.h"
#include "connectors/postgres/types.h"
#include "source/named_tables.h"

namespace headrace::postgres {
namespace {

constexpr int64_t kFirstUserOid = 16384;
constexpr int64_t kMoneyArrayOid = 791;
// The types whose text is the present name of some object, and their arrays: regclass, its kin, and aclitem.
constexpr std::array<int64_t, 24> kNamingOids = {24,   1008, 1033, 1034, 2202, 2203, 2204, 2205,
                                                 2206, 2207, 2208, 2209, 2210, 2211, 3734, 3735,
                                                 3769, 3770, 4089, 4090, 4096, 4097, 4191, 4192};

struct TracedRelation {
  std::string oid;
  char kind;
  std::string file;  // The table's file. TRUNCATE and every rewrite give a table a new one.
  bool has_children;
  bool row_security;
  bool empty;
  bool readable;
  bool chunk;
  bool stores_aggregate;
  bool has_parents;
  TableName name;
};

std::string Oids(std::span<const std::string> oids) {
  return fmt::format("'{{{}}}'::pg_catalog.oid[]", Join(oids, ","));
}

// Whether row security on the table `c` applies to one of these views, which read as their owners by default.
std::string RowSecurityThrough(const ServerFacts& server, std::span<const std::string> views) {
  if (!server.shows_roles) return "c.relrowsecurity";
  return fmt::format(R"(c.relrowsecurity AND EXISTS (
  SELECT FROM pg_catalog.pg_class v JOIN pg_catalog.pg_roles r ON r.oid = v.relowner WHERE v.oid = ANY ({})
  AND CASE WHEN v.reloptions::text ~ 'security_invoker=(t|on|y|1)' THEN pg_catalog.row_security_active(c.oid)
    ELSE NOT (r.rolsuper OR r.rolbypassrls)
      AND (c.relforcerowsecurity OR NOT pg_catalog.pg_has_role(r.oid, c.relowner, 'USAGE')) END))",
                     Oids(views));
}

// Whether the table `c` is known to have no rows. An empty file shows that only if the rows would be in it.
std::string IsEmpty(const ServerFacts& server) {
  if (server.citus || server.keeps_rows_on_nodes) return "false";
  return fmt::format(
      "c.relkind = 'r' AND pg_catalog.pg_relation_size(c.oid) = 0 AND NOT {} "
      "AND c.relam = COALESCE((SELECT oid FROM pg_catalog.pg_am WHERE amname = 'heap'), 0)",
      IsChunk(server));
}

// A query for the relations, in the order of `oids`, which is SQL for an array. `views` are those that they
// are read through, if any.
std::string RelationsQuery(const ServerFacts& server, const std::string& oids,
                           std::span<const std::string> views) {
  return fmt::format(
      R"(SELECT c.oid, c.relkind, c.relfilenode, c.relhassubclass, {1}, {2},
  pg_catalog.has_table_privilege(c.oid, 'SELECT') AND pg_catalog.has_schema_privilege(c.relnamespace, 'USAGE'),
  (SELECT nspname FROM pg_catalog.pg_namespace WHERE oid = c.relnamespace), c.relname, {3}, {4},
  EXISTS (SELECT FROM pg_catalog.pg_inherits WHERE inhrelid = c.oid)
FROM (SELECT oid, pg_catalog.min(position) AS position
  FROM pg_catalog.unnest({0}) WITH ORDINALITY AS named (oid, position) GROUP BY oid) AS named
JOIN pg_catalog.pg_class c ON c.oid = named.oid AND c.relkind IN ('r', 'p', 'v', 'm', 'f')
ORDER BY named.position)",
      oids, views.empty() ? "pg_catalog.row_security_active(c.oid)" : RowSecurityThrough(server, views),
      IsEmpty(server), IsChunk(server), StoresContinuousAggregate(server));
}

TracedRelation ParseRelation(const TextRow& row) {
  return {*row[0],
          row[1]->at(0),
          *row[2],
          IsTrue(row[3]),
          IsTrue(row[4]),
          IsTrue(row[5]),
          IsTrue(row[6]),
          IsTrue(row[9]),
          IsTrue(row[10]),
          IsTrue(row[11]),
          TableName{*row[7], *row[8]}};
}

// Asks for the columns of those relations that have no answer yet.
void AskForColumns(Connection& connection, std::vector<std::string> oids, CatalogAnswers& answers) {
  std::erase_if(oids, [&](const std::string& oid) { return answers.columns.contains(oid); });
  if (oids.empty()) return;
  for (TextRow& row : connection.Execute(fmt::format(
           "SELECT atttypid, attcollation, attnum, attname, xmin::text, attrelid, "
           "pg_catalog.current_setting('lc_monetary') || pg_catalog.current_setting('IntervalStyle'), "
           "pg_catalog.current_setting('TimeZone') FROM pg_catalog.pg_attribute "
           "WHERE attrelid = ANY ({}) AND attnum > 0 AND NOT attisdropped ORDER BY attrelid, attnum",
           Oids(oids)))) {
    TextRows& columns = answers.columns[row[5].value_or("")];
    columns.push_back(std::move(row));
  }
}

void AskForTables(const SqlText& dialect, Connection& connection, const ServerFacts& server,
                  std::span<const TableName> tables, CatalogAnswers& answers) {
  std::vector<std::string> oids;
  for (const TextRow& row : connection.Execute(RelationsQuery(server, OidArray(dialect, tables), {}))) {
    const TracedRelation relation = ParseRelation(row);
    oids.push_back(relation.oid);
    answers.relations[relation.name] = row;
  }
  AskForColumns(connection, std::move(oids), answers);
}

std::string ViewDependencies(std::span<const std::string> views, std::string_view catalog) {
  return fmt::format(
      "SELECT d.refobjid FROM pg_catalog.pg_rewrite w JOIN pg_catalog.pg_depend d ON d.objid = w.oid "
      "AND d.classid = 'pg_catalog.pg_rewrite'::pg_catalog.regclass AND d.refclassid = "
      "'pg_catalog.{}'::pg_catalog.regclass "
      "WHERE w.ev_class = ANY ({}) AND w.ev_type = '1'",
      catalog, Oids(views));
}

// Most tables need only the answers for all tables. Others are asked for where those show a reason.
class Tracer {
 public:
  Tracer(const SqlText& dialect, Connection& connection, const ServerFacts& server, CatalogAnswers& answers)
      : dialect_(dialect), connection_(connection), server_(server), answers_(answers) {}

  Provenance Trace(std::span<const TableName> tables) {
    const auto known = answers_.relations.find(tables[0]);
    const std::vector<TracedRelation> named = tables.size() == 1 && known != answers_.relations.end()
                                                  ? std::vector{ParseRelation(known->second)}
                                                  : Relations(OidArray(dialect_, tables));
    for (std::vector<TracedRelation> level = named; !level.empty();) level = Beneath(level, named[0].oid);
    if (!views_.empty()) AddViews();
    if (!heirs_.empty()) AddAncestors();
    AddColumns();
    if (!secured_.empty()) AddPolicies();
    provenance_.joins = seen_.size() > views_.size() + 1;
    return std::move(provenance_);
  }

 private:
  std::vector<TracedRelation> Relations(const std::string& oids,
                                        std::span<const std::string> views = {}) const {
    std::vector<TracedRelation> relations;
    for (const TextRow& row : connection_.Execute(RelationsQuery(server_, oids, views)))
      relations.push_back(ParseRelation(row));
    return relations;
  }

  // Takes in these relations, and returns what the views among them read.
  std::vector<TracedRelation> Beneath(std::span<const TracedRelation> level, const std::string& own_table) {
    std::vector<std::string> views;
    for (const TracedRelation& relation : level) {
      if (std::ranges::find(seen_, relation.oid) != seen_.end()) continue;
      seen_.push_back(relation.oid);
      provenance_.tables.push_back(relation.name);
      if (relation.has_parents) heirs_.push_back(relation.oid);
      if (relation.row_security) secured_.push_back(relation.oid);
      if (relation.kind == 'v') {
        views.push_back(relation.oid);
        continue;
      }
      NoteKind(relation);
      provenance_.storage += fmt::format("{}/{} ", relation.oid, relation.file);
      provenance_.objects += relation.oid + ' ';
      if (relation.has_children) AddDescendants(relation, relation.oid == own_table);
    }
    if (views.empty()) return {};
    views_.insert(views_.end(), views.begin(), views.end());
    return Relations(fmt::format("ARRAY({} ORDER BY 1)", ViewDependencies(views, "pg_class")), views);
  }

  // A materialized view or a continuous aggregate gets its rows long after their transactions have ended.
  void NoteKind(const TracedRelation& relation) {
    if (relation.kind != 'f' && relation.kind != 'm' && !relation.stores_aggregate) return;
    provenance_.written_elsewhere = true;
    provenance_.tracks_storage = false;
    if (relation.kind == 'f')
      provenance_.text_equality = std::max(provenance_.text_equality, TextEquality::kIgnoresCase);
  }

  void AddDescendants(const TracedRelation& root, bool is_own_table) {
    const std::string tree = WithTree(Oids({&root.oid, 1}));
    // A partition that was detached for a while has new links to its ancestors.
    std::map<std::string, std::pair<std::string, std::string>> links;
    for (const TextRow& row :
         connection_.Execute(tree + " SELECT inhrelid, inhparent, i.xmin::text FROM pg_catalog.pg_inherits i "
                                    "JOIN tree ON tree.oid = inhparent ORDER BY inhseqno"))
      links[*row[0]] = {*row[1], *row[2]};
    for (const TracedRelation& leaf :
         Relations(fmt::format("ARRAY({} SELECT oid FROM tree WHERE NOT root)", tree))) {
      provenance_.tables.push_back(leaf.name);
      if (leaf.kind == 'p') continue;
      NoteKind(leaf);
      // Compressing a chunk gives it another file, and keeps its rows.
      std::string name = leaf.chunk ? leaf.oid : fmt::format("{}/{}", leaf.oid, leaf.file);
      for (auto link = links.find(leaf.oid); link != links.end(); link = links.find(link->second.first))
        name += '/' + link->second.second;
      TablePart& part = provenance_.parts[name] = {.empty = leaf.empty};
      if (!is_own_table) continue;
      if (leaf.readable && !leaf.row_security && !root.row_security) {
        part.rows = {.from = fmt::format("{}{} AS {}", leaf.chunk ? "" : "ONLY ", dialect_.Quote(leaf.name),
                                         dialect_.Quote(root.name.name))};
      } else if (root.readable) {
        part.rows = {.from = dialect_.Quote(root.name), .condition = "tableoid = " + leaf.oid};
      }
    }
  }

  // A load into one of them writes the rows that are read.
  void AddAncestors() {
    for (const TracedRelation& ancestor : Relations(fmt::format(R"(ARRAY(WITH RECURSIVE above (oid) AS (
  SELECT inhparent FROM pg_catalog.pg_inherits WHERE inhrelid = ANY ({})
  UNION SELECT inhparent FROM pg_catalog.pg_inherits JOIN above ON inhrelid = above.oid) TABLE above))",
                                                                Oids(heirs_))))
      provenance_.tables.push_back(ancestor.name);
  }

  void AddViews() {
    const std::vector<std::string> queries = {
        fmt::format("SELECT pg_catalog.pg_get_viewdef(oid) FROM pg_catalog.pg_class WHERE oid = ANY ({}) "
                    "ORDER BY relnamespace, relname",
                    Oids(views_)),
        fmt::format("SELECT 1 FROM pg_catalog.pg_proc WHERE proretset AND oid IN ({})",
                    ViewDependencies(views_, "pg_proc"))};
    const std::vector<TextRows> results = connection_.QueryAll(queries);
    for (const TextRow& row : results[0]) provenance_.views.push_back(row[0].value_or(""));
    // A user's function that returns rows may get them from anywhere, as dblink does.
    if (results[1].empty()) return;
    provenance_.written_elsewhere = true;
    provenance_.tracks_storage = false;
  }

  // Any ALTER of a column gives its row in the catalog another xmin, even one that keeps the type.
  void AddColumns() {
    AskForColumns(connection_, seen_, answers_);
    TextRows columns;
    for (const std::string& oid : seen_)
      std::ranges::copy(answers_.columns[oid], std::back_inserter(columns));
    if (!columns.empty()) provenance_.definitions += columns[0].back().value_or("");
    // Other settings decide the scale of money, and the text of what a composite type holds.
    const auto follows_settings = [](const TextRow& column) {
      const int64_t type = IntegerOrZero(column[0]);
      return type == oid::kMoney || type == kMoneyArrayOid || type >= kFirstUserOid;
    };
    if (std::ranges::any_of(columns, follows_settings)) provenance_.definitions += columns[0][6].value_or("");
    for (TextRow& column : columns) {
      column.resize(6);
      if (column.back() == seen_[0]) provenance_.column_versions[*column[3]] = *column[4];
    }
    provenance_.columns = TextOfRows(columns);
    std::vector<std::string> types;
    std::vector<std::string> collations;
    for (const TextRow& column : columns) {
      const int64_t type = IntegerOrZero(column[0]);
      if (std::ranges::binary_search(kNamingOids, type)) NoteNamingType();
      if (type >= kFirstUserOid) types.push_back(*column[0]);
      if (IntegerOrZero(column[1]) >= kFirstUserOid) collations.push_back(*column[1]);
      // A user's type may be citext, or a domain over either.
      if (type == oid::kPaddedChar || (type >= kFirstUserOid && column[1] != "0"))
        provenance_.text_equality = std::max(provenance_.text_equality, TextEquality::kIgnoresCase);
    }
    if (!types.empty()) AddLabels(types);
    // Going through JSON reads a column that servers before 12 lack.
    const std::string loose = fmt::format(
        "SELECT 1 FROM pg_catalog.pg_collation c WHERE oid = ANY ({}) AND pg_catalog.to_jsonb(c) ->> "
        "'collisdeterministic' = 'false'",
        Oids(collations));
    if (!collations.empty() && !connection_.Execute(loose).empty())
      provenance_.text_equality = TextEquality::kUnknown;
  }

  void NoteNamingType() {
    provenance_.why_unversioned =
        "a column holds names of objects, as regclass does, which change without a write";
  }

  // Renaming a label, or changing a composite type, changes the text of values that stay where they are. A
  // row without a name stands for a type that names objects. Going through JSON reads a column that servers
  // before 14 lack.
  void AddLabels(std::span<const std::string> types) {
    const std::string oids = Oids(types);
    const std::string query = fmt::format(R"(WITH RECURSIVE used (oid) AS (
  SELECT pg_catalog.unnest({})
  UNION
  SELECT pg_catalog.unnest(ARRAY[t.typbasetype, t.typelem] || ARRAY(
    SELECT atttypid FROM pg_catalog.pg_attribute WHERE attrelid = t.typrelid AND attnum > 0) || ARRAY(
    SELECT rngsubtype FROM pg_catalog.pg_range r WHERE t.typtype IN ('r', 'm')
      AND t.oid::text IN (rngtypid::text, pg_catalog.to_jsonb(r) ->> 'rngmultitypid')))
  FROM used JOIN pg_catalog.pg_type t ON t.oid = used.oid)
SELECT enumlabel, enumsortorder::text FROM pg_catalog.pg_enum WHERE enumtypid IN (SELECT oid FROM used)
UNION ALL
SELECT attname, attnum::text FROM used JOIN pg_catalog.pg_type t USING (oid)
JOIN pg_catalog.pg_attribute ON attrelid = t.typrelid AND attnum > 0
UNION ALL
SELECT NULL, NULL FROM used WHERE oid IN ({})
ORDER BY 1, 2)",
                                          oids, fmt::join(kNamingOids, ", "));
    if (!answers_.types.contains(oids)) answers_.types.emplace(oids, connection_.Execute(query));
    TextRows labels = answers_.types[oids];
    if (std::erase_if(labels, [](const TextRow& row) { return !row[0]; }) > 0) NoteNamingType();
    provenance_.definitions += TextOfRows(labels);
  }

  // A policy is fixed if it works on the row, the user and named settings alone, whose values are then
  // recorded.
  void AddPolicies() {
    const TextRows policies = connection_.Execute(fmt::format(R"(SELECT
  qual ~ '(SELECT|CURRENT_DATE|CURRENT_TIME|LOCALTIME|current_setting\([^''])' OR EXISTS (
    SELECT FROM pg_catalog.regexp_matches(polqual::text, ':funcid (\d+)', 'g') AS call
    JOIN pg_catalog.pg_proc f ON f.oid = call[1]::pg_catalog.oid
    WHERE f.provolatile <> 'i' AND f.proname <> 'current_setting'),
  qual, polpermissive, CASE WHEN qual ~ '_(USER|ROLE)' THEN current_user || ' ' || session_user END,
  ARRAY(SELECT pg_catalog.current_setting(setting[1], true)
    FROM pg_catalog.regexp_matches(qual, 'current_setting\(''([^'']+)''', 'g') AS setting)::text
FROM pg_catalog.pg_policy, pg_catalog.pg_get_expr(polqual, polrelid) AS qual
WHERE polrelid = ANY ({}) AND polcmd IN ('r', '*') AND EXISTS (
  SELECT FROM pg_catalog.unnest(polroles) AS r WHERE CASE r WHEN 0 THEN true ELSE pg_catalog.pg_has_role(r, 'USAGE') END)
ORDER BY polrelid, polname)",
                                                              Oids(secured_)));
    provenance_.hides_rows = true;
    provenance_.policies = Join(secured_, " ") + '\n' + TextOfRows(policies);
    // Beneath a view, the policies of another role may apply.
    provenance_.policies_vary =
        !views_.empty() || std::ranges::any_of(policies, [](const TextRow& row) { return IsTrue(row[0]); });
  }

  const SqlText& dialect_;
  Connection& connection_;
  const ServerFacts& server_;
  CatalogAnswers& answers_;
  Provenance provenance_{
      .tracks_storage = true, .shows_row_security = true, .text_equality = TextEquality::kExact};
  // The next lists hold OIDs.
  std::vector<std::string> seen_;
  std::vector<std::string> views_;
  std::vector<std::string> heirs_;
  std::vector<std::string> secured_;
};

// Bodies call other functions by name, which no catalog records. So one function stands for all the user's
// own.
std::string FunctionsText(const SqlText& dialect, Connection& connection,
                          std::span<const std::string> names) {
  std::vector<std::string> literals;
  for (const std::string& name : names) literals.push_back(dialect.TextLiteral(name));
  return TextOfRows(connection.Execute(fmt::format(R"(WITH own AS (
  SELECT f.oid, f.proname FROM pg_catalog.pg_proc f WHERE f.oid >= {0}
  AND NOT pg_catalog.pg_is_other_temp_schema(f.pronamespace)
  AND f.prorettype <> 'pg_catalog.trigger'::pg_catalog.regtype
  AND f.oid NOT IN (SELECT aggfnoid FROM pg_catalog.pg_aggregate)
  AND f.oid NOT IN (SELECT objid FROM pg_catalog.pg_depend WHERE deptype = 'e'
    AND classid = 'pg_catalog.pg_proc'::pg_catalog.regclass))
SELECT pg_catalog.hashtext(pg_catalog.pg_get_functiondef(oid)) FROM own
WHERE EXISTS (SELECT FROM own WHERE pg_catalog.lower(proname) IN ({1})) ORDER BY 1)",
                                                   kFirstUserOid, Join(literals, ", "))));
}

}  // namespace

Provenance ProvenanceOf(const SqlText& dialect, Connection& connection, const ServerFacts& server,
                        std::span<const TableName> tables, const std::map<TableName, LeafLayout>& layouts,
                        CatalogAnswers& answers) {
  if (answers.relations.empty() && !layouts.empty()) {
    const auto names = std::views::keys(layouts);
    AskForTables(dialect, connection, server, std::vector(names.begin(), names.end()), answers);
  }
  Provenance provenance = Tracer(dialect, connection, server, answers).Trace(tables);
  const auto layout = layouts.find(tables[0]);
  if (layout == layouts.end() || !layout->second.shows_versions) {
    provenance.why_unversioned =
        "it is not one of the server's own tables, or this user may read only some columns";
  } else if (provenance.why_unversioned.empty()) {
    provenance.versioned_rows = WithSystemColumns(layout->second);
  }
  return provenance;
}

std::string ContextOf(const SqlText& dialect, Connection& connection, const std::string& sql) {
  const std::vector<std::string> functions = FunctionsCalled(sql, dialect.syntax());
  if (functions.empty()) return {};
  std::vector<std::string> settings;
  const std::vector<std::string_view> tokens = TokenizeSql(sql, dialect.syntax());
  for (size_t i = 2; i < tokens.size(); ++i) {
    if (EqualIgnoringCase(tokens[i - 2], "current_setting") && tokens[i].starts_with('\''))
      settings.push_back(fmt::format("pg_catalog.current_setting({}, true)", tokens[i]));
  }
  const TextRows values =
      settings.empty() ? TextRows() : connection.Execute("SELECT " + Join(settings, ", "));
  return FunctionsText(dialect, connection, functions) + TextOfRows(values);
}

}  // namespace headrace::postgres
