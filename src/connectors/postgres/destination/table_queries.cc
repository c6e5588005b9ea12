#include "connectors/postgres/destination/table_queries.h"

#include <fmt/format.h>

#include <vector>

#include "base/strings.h"
#include "connectors/postgres/dialect/catalog_sql.h"
#include "connectors/postgres/dialect/sql_text.h"
#include "connectors/postgres/dialect/timescale.h"

namespace headrace::postgres {
namespace {

std::string CatalogOid(std::string_view catalog) {
  return fmt::format("'pg_catalog.{}'::pg_catalog.regclass", catalog);
}

// The table and its partitions or heirs.
std::string TreeOf(int64_t table) { return WithTree(fmt::format("'{{{}}}'::pg_catalog.oid[]", table)); }

// The storage parameters of a row of pg_class, as SET takes them.
std::string OptionsOf(std::string_view relation, std::string_view prefix = "") {
  return fmt::format(
      "(SELECT pg_catalog.string_agg(pg_catalog.format('{}%I = %L', option_name, option_value), ', ') "
      "FROM pg_catalog.pg_options_to_table({}.reloptions))",
      prefix, relation);
}

std::string CommentOn(std::string_view catalog, std::string_view object, std::string_view part = "0") {
  return fmt::format(
      "(SELECT description FROM pg_catalog.pg_description WHERE classoid = {} AND objoid = {} AND objsubid = "
      "{})",
      CatalogOid(catalog), object, part);
}

// The name of the dependent object in the row `d` of pg_depend. A view is known there by its rule.
std::string DependentName() {
  return fmt::format(R"(COALESCE(
    (SELECT pg_catalog.pg_describe_object({0}, ev_class, 0) FROM pg_catalog.pg_rewrite
      WHERE d.classid = {1} AND oid = d.objid AND ev_type = '1'),
    pg_catalog.pg_describe_object(d.classid, d.objid, d.objsubid)))",
                     CatalogOid("pg_class"), CatalogOid("pg_rewrite"));
}

// A condition that the dependent object in the row `d` of pg_depend is among those of `PartsQuery`.
std::string IsPart(int64_t table) {
  return fmt::format(
      R"((d.classid = {1} AND d.objid IN (SELECT indexrelid FROM pg_catalog.pg_index WHERE indrelid = {0})
    OR d.classid = {2} AND d.objid IN (SELECT oid FROM pg_catalog.pg_constraint
      WHERE conrelid = {0} AND contype IN ('p', 'u', 'x', 'c', 'n'))))",
      table, CatalogOid("pg_class"), CatalogOid("pg_constraint"));
}

struct Obstacle {
  std::string condition;
  std::string_view name;
};

// What the row `c` of pg_class shows.
std::vector<Obstacle> TableObstacles(const DestinationFacts& server) {
  std::vector<Obstacle> obstacles = {
      {"NOT pg_catalog.pg_has_role(c.relowner, 'USAGE')", "its owner, who is another role"},
      {fmt::format("NOT pg_catalog.pg_has_role(c.relowner, '{}')", server.version >= 16 ? "SET" : "MEMBER"),
       "its owner, who is another role"},
      {"NOT (pg_catalog.has_schema_privilege(c.relnamespace, 'CREATE') AND "
       "pg_catalog.has_schema_privilege(c.relowner, c.relnamespace, 'CREATE'))",
       "the missing right to create a table in its schema"},
      {"c.relkind = 'p'", "its partitions"},
      {"EXISTS (SELECT FROM pg_catalog.pg_inherits WHERE inhrelid = c.oid)", "its parent table"},
      {IsHypertable(server), "its being a hypertable"},
      {"c.relpersistence <> 'p'", "its being unlogged"},
      {"c.reltablespace <> 0 OR pg_catalog.current_setting('default_tablespace') <> ''", "its tablespace"},
      {"c.relrowsecurity OR c.relforcerowsecurity", "its row security"},
      {"c.relreplident <> 'd'", "its replica identity"},
      {"c.reloftype <> 0", "its being a typed table"},
      {PublishesSchema("c.relnamespace", server), "a publication of all tables"},
      {"EXISTS (SELECT FROM pg_catalog.pg_subscription_rel WHERE srrelid = c.oid)", "a subscription"},
      {fmt::format("EXISTS (SELECT FROM pg_catalog.pg_seclabel WHERE classoid = {} AND objoid = c.oid)",
                   CatalogOid("pg_class")),
       "its security label"},
      {"EXISTS (SELECT FROM pg_catalog.pg_type WHERE oid = c.reltype AND typacl IS NOT NULL)",
       "the grants on its row type"},
      {"EXISTS (SELECT FROM (SELECT c.relacl UNION ALL SELECT attacl FROM pg_catalog.pg_attribute WHERE "
       "attrelid = "
       "c.oid) AS lists, pg_catalog.aclexplode(lists.relacl) WHERE grantor <> c.relowner)",
       "a grant that another role than its owner has made"},
      {server.shows_locks && server.shows_sessions ? "false" : "true",
       "the missing right to read pg_locks and pg_stat_activity"},
      {server.keeps_rows_on_nodes ? "true" : "false", "its distribution over nodes"}};
  if (server.citus)
    obstacles.push_back({"c.oid IN (SELECT logicalrelid FROM pg_catalog.pg_dist_partition)", "its shards"});
  if (server.version < 12) {
    obstacles.push_back({"c.relhasoids", "its OIDs"});
  } else {
    obstacles.push_back(
        {"(SELECT amname FROM pg_catalog.pg_am WHERE oid = c.relam) <> 'heap' OR "
         "pg_catalog.current_setting('default_table_access_method') <> 'heap'",
         "its access method"});
  }
  return obstacles;
}

// What the row `a` of pg_attribute shows, with the row `t` of its type. Each name is followed by the
// column's.
std::vector<Obstacle> ColumnObstacles(const DestinationFacts& server) {
  std::vector<Obstacle> obstacles = {
      {"a.attidentity <> ''", "the identity of column "},
      {"a.attcollation <> t.typcollation", "the collation of column "},
      {"a.attstattarget >= 0 OR a.attoptions IS NOT NULL", "the statistics of column "},
      {"a.attstorage <> t.typstorage", "the storage of column "}};
  if (server.version >= 12) obstacles.push_back({"a.attgenerated <> ''", "the generated column "});
  if (server.version >= 14) obstacles.push_back({"a.attcompression <> ''", "the compression of column "});
  return obstacles;
}

std::string FirstOf(std::span<const Obstacle> obstacles) {
  std::string sql = "CASE";
  for (const Obstacle& obstacle : obstacles)
    sql += fmt::format("\n  WHEN {} THEN {}", obstacle.condition, TextLiteral(obstacle.name));
  return sql + " END";
}

}  // namespace

// A name that is too long would be cut, and so find another.
std::string OidOf(const TableName& table) {
  return fmt::format(
      "(SELECT oid FROM pg_catalog.pg_class WHERE relnamespace = {0} AND relname = {1} AND "
      "relname::pg_catalog.text = {1})",
      OidOfSchema(table.schema), TextLiteral(table.name));
}

std::string OidOfSchema(const std::string& schema) {
  return fmt::format("(SELECT oid FROM pg_catalog.pg_namespace WHERE nspname::pg_catalog.text = {})",
                     TextLiteral(schema));
}

std::string PublishesSchema(const std::string& schema, const DestinationFacts& server) {
  std::string all = "EXISTS (SELECT FROM pg_catalog.pg_publication WHERE puballtables)";
  if (server.version < 15) return all;
  return fmt::format("({} OR EXISTS (SELECT FROM pg_catalog.pg_publication_namespace WHERE pnnspid = {}))",
                     all, schema);
}

std::string TableQuery(int64_t table, const DestinationFacts& server) {
  return fmt::format(
      R"(SELECT c.relkind, c.relowner::pg_catalog.regrole, pg_catalog.pg_has_role(c.relowner, 'USAGE'),
  pg_catalog.row_security_active(c.oid),
  EXISTS (SELECT FROM pg_catalog.pg_rewrite WHERE ev_class = c.oid AND ev_enabled IN ('O', 'A')),
  c.relkind = 'r' AND EXISTS (SELECT FROM pg_catalog.pg_inherits WHERE inhparent = c.oid) AND NOT {4},
  {1}, pg_catalog.concat_ws(', ', {2}, {3}),
  c.relacl IS NOT NULL OR EXISTS (SELECT FROM pg_catalog.pg_attribute WHERE attrelid = c.oid AND attacl IS NOT NULL)
FROM pg_catalog.pg_class c LEFT JOIN pg_catalog.pg_class toast ON toast.oid = c.reltoastrelid WHERE c.oid = {0})",
      table, CommentOn("pg_class", "c.oid"), OptionsOf("c"), OptionsOf("toast", "toast."),
      IsHypertable(server));
}

std::string ColumnsQuery(int64_t table, const DestinationFacts& server) {
  return fmt::format(R"(SELECT a.attnum, a.attname, a.atttypid, a.atttypmod, a.attndims, a.attnotnull,
  a.attidentity, {1}, a.atthasdef OR a.attidentity <> '' OR t.typdefaultbin IS NOT NULL,
  pg_catalog.pg_get_expr(d.adbin, d.adrelid), {2}
FROM pg_catalog.pg_attribute a JOIN pg_catalog.pg_type t ON t.oid = a.atttypid
LEFT JOIN pg_catalog.pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum
WHERE a.attrelid = {0} AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum)",
                     table, server.version >= 12 ? "a.attgenerated <> ''" : "false",
                     CommentOn("pg_class", "a.attrelid", "a.attnum"));
}

// NOT NULL comes first, which a primary key would otherwise make under a name of its own.
std::string PartsQuery(int64_t table, const DestinationFacts& server) {
  return fmt::format(R"(SELECT COALESCE(k.conname, x.relname), COALESCE(k.contype, 'i'),
  COALESCE(pg_catalog.pg_get_constraintdef(k.oid), pg_catalog.pg_get_indexdef(i.indexrelid)),
  (SELECT pg_catalog.string_agg(refobjsubid::pg_catalog.text, ' ' ORDER BY refobjsubid) FROM pg_catalog.pg_depend
    WHERE refclassid = {1} AND refobjid = {0} AND refobjsubid > 0
    AND (classid = {1} AND objid = i.indexrelid OR classid = {2} AND objid = k.oid)),
  {3}, {4}, {5},
  CASE WHEN i.indisunique AND i.indisvalid AND i.indpred IS NULL AND i.indexprs IS NULL
    THEN pg_catalog.array_to_string((i.indkey::pg_catalog.int2[])[0:i.{6} - 1], ' ') END,
  k.contype IN ('c', 'x') OR i.indpred IS NOT NULL OR i.indexprs IS NOT NULL OR x.relam <> 403
    OR EXISTS (SELECT FROM pg_catalog.pg_opclass WHERE oid = ANY (i.indclass) AND NOT opcdefault)
FROM (SELECT * FROM pg_catalog.pg_index WHERE indrelid = {0}) AS i
FULL JOIN (SELECT oid, conname, contype, conindid FROM pg_catalog.pg_constraint
  WHERE conrelid = {0} AND contype IN ('p', 'u', 'x', 'c', 'n')) AS k ON k.conindid = i.indexrelid
LEFT JOIN pg_catalog.pg_class x ON x.oid = i.indexrelid
ORDER BY k.contype IS DISTINCT FROM 'n', k.contype IS DISTINCT FROM 'p', 1, 2)",
                     table, CatalogOid("pg_class"), CatalogOid("pg_constraint"), OptionsOf("x"),
                     CommentOn("pg_constraint", "k.oid"), CommentOn("pg_class", "x.oid"),
                     server.version >= 11 ? "indnkeyatts" : "indnatts");
}

// A foreign key, a sequence and statistics follow a column to a wider type.
std::string DependentsQuery(int64_t table) {
  return fmt::format(
      R"(SELECT d.refobjsubid, {1}, d.classid NOT IN ({2}, {3}, {4}) AND NOT own OR d.objsubid > 0, own
FROM pg_catalog.pg_depend d, LATERAL (SELECT d.classid = {5} AND d.deptype <> 'n') AS default_of (own)
WHERE d.refclassid = {2} AND d.refobjid = {0} AND d.refobjsubid > 0 AND NOT {6}
UNION ALL
SELECT a.attnum, 'the partition key', true, false FROM pg_catalog.pg_partitioned_table p
JOIN pg_catalog.pg_attribute a ON a.attrelid = p.partrelid AND a.attnum = ANY (p.partattrs) WHERE p.partrelid = {0}
UNION ALL
SELECT attnum, 'its parent table', true, false FROM pg_catalog.pg_attribute WHERE attrelid = {0} AND attinhcount > 0
ORDER BY 1, 2)",
      table, DependentName(), CatalogOid("pg_class"), CatalogOid("pg_constraint"),
      CatalogOid("pg_statistic_ext"), CatalogOid("pg_attrdef"), IsPart(table));
}

// A key that the server has repeated for a partition counts once, and under the name of the table.
std::string ForeignKeysQuery(int64_t table, const DestinationFacts& server) {
  return fmt::format(R"({1}, keys AS (
  SELECT k.oid AS id, k.* FROM pg_catalog.pg_constraint k
  WHERE contype = 'f' AND (conrelid IN (SELECT oid FROM tree) OR confrelid IN (SELECT oid FROM tree)))
SELECT k.id, k.conname, cn.nspname, c.relname, ca.attname, pn.nspname, p.relname, pa.attname,
  k.confdeltype IN ('c', 'n', 'd'),
  pg_catalog.has_schema_privilege(cn.oid, 'USAGE') AND NOT pg_catalog.row_security_active(c.oid)
    AND pg_catalog.has_table_privilege(c.oid, 'SELECT'),
  k.confupdtype IN ('c', 'n', 'd')
FROM keys k CROSS JOIN LATERAL pg_catalog.generate_subscripts(k.conkey, 1) AS place
JOIN pg_catalog.pg_attribute ca ON ca.attrelid = k.conrelid AND ca.attnum = k.conkey[place]
JOIN pg_catalog.pg_attribute pa ON pa.attrelid = k.confrelid AND pa.attnum = k.confkey[place]
JOIN pg_catalog.pg_class c ON c.oid = CASE WHEN k.conrelid IN (SELECT oid FROM tree) THEN {0} ELSE k.conrelid END
JOIN pg_catalog.pg_class p ON p.oid = CASE WHEN k.confrelid IN (SELECT oid FROM tree) THEN {0} ELSE k.confrelid END
JOIN pg_catalog.pg_namespace cn ON cn.oid = c.relnamespace JOIN pg_catalog.pg_namespace pn ON pn.oid = p.relnamespace
WHERE {2} ORDER BY k.id, place)",
                     table, TreeOf(table),
                     server.version >= 11 ? "k.conparentid NOT IN (SELECT id FROM keys)" : "true");
}

std::string GrantsQuery(int64_t table) {
  return fmt::format(
      R"(SELECT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::pg_catalog.regrole::pg_catalog.text END,
  privilege_type, attname, is_grantable
FROM (SELECT COALESCE(relacl, pg_catalog.acldefault('r', relowner)), NULL::pg_catalog.name
    FROM pg_catalog.pg_class WHERE oid = {0}
  UNION ALL SELECT attacl, attname FROM pg_catalog.pg_attribute WHERE attrelid = {0} AND NOT attisdropped
) AS lists (list, attname), pg_catalog.aclexplode(list) WITH ORDINALITY ORDER BY attname NULLS FIRST, ordinality)",
      table);
}

// An identity's sequence depends on its column, and a default on its sequence.
std::string SequencesQuery(int64_t table) {
  return fmt::format(
      R"(SELECT a.attname, s.seqrelid::pg_catalog.regclass, a.attidentity <> '', s.seqincrement > 0,
  s.seqmin, s.seqmax, s.seqrelid
FROM (SELECT refobjsubid, objid FROM pg_catalog.pg_depend
    WHERE refclassid = {1} AND refobjid = {0} AND classid = {1} AND deptype = 'i'
  UNION SELECT f.adnum, d.refobjid FROM pg_catalog.pg_attrdef f
    JOIN pg_catalog.pg_depend d ON d.classid = {2} AND d.objid = f.oid AND d.refclassid = {1} WHERE f.adrelid = {0}
) AS uses (attnum, sequence) JOIN pg_catalog.pg_sequence s ON s.seqrelid = uses.sequence
JOIN pg_catalog.pg_attribute a ON a.attrelid = {0} AND a.attnum = uses.attnum ORDER BY a.attnum, 2)",
      table, CatalogOid("pg_class"), CatalogOid("pg_attrdef"));
}

// Some versions call the copy of a trigger on a partition internal. It belongs to no constraint.
std::string TriggersQuery(int64_t table) {
  return TreeOf(table) + R"(
SELECT tgrelid::pg_catalog.regclass, tgname, tgenabled = 'A', tgtype & 3 = 3,
  (SELECT prosrc FROM pg_catalog.pg_proc p WHERE p.oid = tgfoid) FROM pg_catalog.pg_trigger
WHERE tgrelid IN (SELECT oid FROM tree) AND tgenabled IN ('O', 'A') AND (NOT tgisinternal OR tgconstraint = 0)
ORDER BY tgrelid, tgname)";
}

// Whatever is tied to the table, to its row type or to one of its indexes has a row in pg_depend. So what a
// later version or an extension adds is an obstacle too.
std::string ObstacleQuery(int64_t table, const DestinationFacts& server) {
  return fmt::format(R"(SELECT name FROM (
SELECT 1, {1} FROM pg_catalog.pg_class c WHERE c.oid = {0}
UNION ALL SELECT 2, {2} || a.attname FROM pg_catalog.pg_attribute a JOIN pg_catalog.pg_type t ON t.oid = a.atttypid
  WHERE a.attrelid = {0} AND a.attnum > 0 AND NOT a.attisdropped
UNION ALL SELECT 3, {3} FROM pg_catalog.pg_depend d
  WHERE d.refclassid = {4} AND d.refobjid = {0} AND NOT {6} AND NOT (d.classid = {5} AND d.deptype = 'i')
  AND NOT (d.classid = {7} AND d.deptype = 'a')
  AND NOT (d.classid = {4} AND d.objid = (SELECT reltoastrelid FROM pg_catalog.pg_class WHERE oid = {0}))
UNION ALL SELECT 4, {3} FROM pg_catalog.pg_class c JOIN pg_catalog.pg_type t ON t.oid = c.reltype
  JOIN pg_catalog.pg_depend d ON d.refclassid = {5} AND d.refobjid IN (t.oid, t.typarray) AND d.deptype <> 'i'
  WHERE c.oid = {0}
UNION ALL SELECT 5, pg_catalog.pg_describe_object(d.refclassid, d.refobjid, 0) FROM pg_catalog.pg_depend d
  WHERE d.classid = {4} AND d.deptype IN ('e', 'x')
  AND d.objid IN (SELECT {0}::pg_catalog.oid UNION ALL SELECT indexrelid FROM pg_catalog.pg_index WHERE indrelid = {0})
UNION ALL SELECT 6, 'index ' || i.indexrelid::pg_catalog.regclass
  FROM pg_catalog.pg_index i JOIN pg_catalog.pg_class x ON x.oid = i.indexrelid
  WHERE i.indrelid = {0} AND (NOT i.indisvalid OR i.indisclustered OR x.reltablespace <> 0
    OR EXISTS (SELECT FROM pg_catalog.pg_attribute WHERE attrelid = x.oid AND attstattarget >= 0)
    OR EXISTS (SELECT FROM pg_catalog.pg_depend WHERE refclassid = {4} AND refobjid = x.oid AND deptype = 'n'))
) AS obstacles (rank, name) WHERE name IS NOT NULL ORDER BY rank, name LIMIT 1)",
                     table, FirstOf(TableObstacles(server)), FirstOf(ColumnObstacles(server)),
                     DependentName(), CatalogOid("pg_class"), CatalogOid("pg_type"), IsPart(table),
                     CatalogOid("pg_attrdef"));
}

}  // namespace headrace::postgres
