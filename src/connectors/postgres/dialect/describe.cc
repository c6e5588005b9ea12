#include "connectors/postgres/dialect/describe.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/strings.h"
#include "connectors/postgres/dialect/catalog_sql.h"
#include "connectors/postgres/dialect/citus.h"
#include "connectors/postgres/dialect/timescale.h"
#include "connectors/postgres/dialect/type_catalog.h"

namespace headrace::postgres {
namespace {

std::string ColumnsQuery(const std::string& oids) {
  return fmt::format(R"(SELECT named.position, a.attname, a.atttypid, a.atttypmod, a.attndims,
  pg_catalog.format_type(a.atttypid, a.atttypmod), pg_catalog.array_position(k.conkey, a.attnum),
  a.attnotnull AND NOT EXISTS (SELECT FROM pg_catalog.pg_constraint n
    WHERE n.conrelid = named.oid AND n.contype = 'n' AND n.conkey[1] = a.attnum AND NOT n.convalidated)
FROM pg_catalog.unnest({}) WITH ORDINALITY AS named (oid, position)
JOIN pg_catalog.pg_attribute a ON a.attrelid = named.oid AND a.attnum > 0 AND NOT a.attisdropped
LEFT JOIN pg_catalog.pg_constraint k ON k.conrelid = named.oid AND k.contype = 'p'
ORDER BY named.position, a.attnum)",
                     oids);
}

void AddColumn(const SqlText& dialect, const TextRow& row, const TypeCatalog& types, DescribedTable& table) {
  Column column =
      MapType({IntegerOrZero(row[2]), IntegerOrZero(row[3]), static_cast<int>(IntegerOrZero(row[4]))}, types);
  column.name = *row[1];
  column.source_type = *row[5];
  column.expression = dialect.Quote(column.name);
  column.not_null = IsTrue(row[7]);
  table.layout.columns.push_back(column.expression);
  if (const auto position = static_cast<size_t>(IntegerOrZero(row[6])); position > 0) {
    std::vector<std::string>& key = table.relation.primary_key;
    key.resize(std::max(key.size(), position));
    key[position - 1] = column.name;
  }
  table.relation.columns.push_back(std::move(column));
}

// A table, or one of its descendants.
struct Member {
  TableName name;
  char kind;
  Leaf leaf;
  std::optional<int64_t> rows;
  bool readable;
  bool row_security;
  bool hypertable;  // It is a hypertable or a chunk.
  bool is_heap;
  bool distributed = false;
};

// Each table comes before its descendants. Sizes are the files' own: the planner's estimate may be far out.
std::string MembersQuery(const ServerFacts& server, const std::string& oids) {
  return fmt::format(R"({}
SELECT tree.position, n.nspname, c.relname, c.relkind, c.oid,
  pg_catalog.pg_relation_size(c.oid) / pg_catalog.current_setting('block_size')::int,
  pg_catalog.pg_relation_size(c.oid) + COALESCE(pg_catalog.pg_relation_size(NULLIF(c.reltoastrelid, 0)), 0),
  pg_catalog.current_setting('server_version_num')::int >= 140000,
  CASE WHEN c.reltuples >= 0 THEN c.reltuples::pg_catalog.int8 END,
  pg_catalog.has_table_privilege(c.oid, 'SELECT') AND pg_catalog.has_schema_privilege(n.oid, 'USAGE'),
  pg_catalog.row_security_active(c.oid),
  {} OR {},
  c.relkind IN ('r', 'm') AND c.relam = COALESCE((SELECT oid FROM pg_catalog.pg_am WHERE amname = 'heap'), 0)
FROM tree JOIN pg_catalog.pg_class c ON c.oid = tree.oid
JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
ORDER BY tree.position, NOT tree.root, c.oid)",
                     WithTree(oids), IsHypertable(server), IsChunk(server));
}

Member ParseMember(const SqlText& dialect, const TextRow& row) {
  const TableName name{*row[1], *row[2]};
  return {.name = name,
          .kind = row[3]->at(0),
          .leaf = Leaf{IntegerOrZero(row[4]), dialect.Quote(name), IntegerOrZero(row[5]),
                       IntegerOrZero(row[6]), IsTrue(row[7]) && IsTrue(row[12])},
          .rows = IntegerIn(row[8]),
          .readable = IsTrue(row[9]),
          .row_security = IsTrue(row[10]),
          .hypertable = IsTrue(row[11]),
          .is_heap = IsTrue(row[12])};
}

ReadPath AccessTo(std::span<const Member> members) {
  const Member& root = members.front();
  if (root.kind == 'v' || root.kind == 'f' || std::ranges::any_of(members, &Member::hypertable) ||
      std::ranges::any_of(members, &Member::distributed)) {
    return ReadPath::kOpaque;
  }
  if (members.size() == 1 && root.kind != 'p') return ReadPath::kLeaves;
  // With only column grants, not even `tableoid` may be read.
  if (!root.readable) return ReadPath::kOpaque;
  const bool direct = std::ranges::all_of(members, [&](const Member& member) {
    if (member.kind == 'p' && &member != &root) return true;
    return member.readable && !member.row_security && member.kind != 'f';
  });
  return direct ? ReadPath::kLeaves : ReadPath::kParent;
}

void AddMembers(const SqlText& dialect, std::span<const Member> members, DescribedTable& table) {
  const Member& root = members.front();
  Relation& relation = table.relation;
  LeafLayout& layout = table.layout;
  layout.name = root.leaf.name;
  layout.alias = dialect.Quote(root.name.name);
  layout.access = AccessTo(members);
  layout.runs_code = layout.access == ReadPath::kOpaque || root.row_security;
  layout.has_descendants = members.size() > 1 || root.kind == 'p';
  layout.shows_versions = layout.access != ReadPath::kOpaque && root.readable;
  for (const Member& member : members) {
    if (member.kind == 'p' || member.kind == 'v') continue;
    layout.shows_versions &= member.is_heap;
    layout.leaves.push_back(member.leaf);
    layout.leaves.back().page_ranges = member.leaf.page_ranges && root.readable;
    relation.estimated_bytes += member.leaf.bytes;
    if (member.rows) relation.estimated_rows = relation.estimated_rows.value_or(0) + *member.rows;
    if (member.kind == 'f') relation.notices.push_back(ForeignTableNotice(member.name));
  }
  if (root.row_security) relation.notices.push_back(RowSecurityNotice(root.name));
  if (std::ranges::any_of(members, &Member::distributed))
    relation.notices.push_back(DistributedTableNotice(root.name));
  // A key does not reach into the tables that inherit from its own. A hypertable's holds the columns that
  // choose the chunk.
  const bool has_heirs = members.size() > 1 && root.kind != 'p' && !root.hypertable;
  if (has_heirs) relation.primary_key.clear();
  // Nor need NOT NULL, and nothing enforces it in a foreign table.
  if (has_heirs || std::ranges::any_of(members, [](const Member& member) { return member.kind == 'f'; })) {
    for (Column& column : relation.columns) column.not_null = false;
  }
  relation.from = From(layout);
}

}  // namespace

std::vector<DescribedTable> DescribeTables(const SqlText& dialect, Connection& connection,
                                           const ServerFacts& server, std::span<const TableName> tables) {
  if (tables.empty()) return {};
  const std::string oids = OidArray(dialect, tables);
  const std::vector<std::string> queries = {
      TypesQuery(fmt::format("SELECT atttypid FROM pg_catalog.pg_attribute WHERE attrelid = ANY ({})", oids)),
      kMoneyScale, ColumnsQuery(oids), MembersQuery(server, oids), std::string(kHasCitus)};
  const std::vector<TextRows> results = connection.QueryAll(queries);

  std::vector<DescribedTable> described(tables.size());
  const TypeCatalog types = ParseTypes(results.at(0), results.at(1));
  for (const TextRow& row : results.at(2))
    AddColumn(dialect, row, types, described.at(IntegerOrZero(row[0]) - 1));
  std::vector<std::vector<Member>> members(tables.size());
  const std::set<int64_t> distributed = DistributedTables(connection, results.at(4));
  for (const TextRow& row : results.at(3)) {
    Member& member = members.at(IntegerOrZero(row[0]) - 1).emplace_back(ParseMember(dialect, row));
    member.distributed = distributed.contains(member.leaf.oid);
  }
  for (size_t i = 0; i < tables.size(); ++i) {
    if (members[i].empty()) {
      throw Error(ErrorKind::kSource, fmt::format("{} was replaced as the run began", tables[i].Display()),
                  "run again");
    }
    AddMembers(dialect, members[i], described[i]);
  }
  return described;
}

std::vector<Column> DescribeQuery(Connection& connection, const std::string& query) {
  const std::vector<ResultColumn> fields = connection.Describe(query);
  if (fields.empty()) return {};
  std::vector<std::string> rows;
  rows.reserve(fields.size());
  for (const ResultColumn& field : fields) {
    rows.push_back(fmt::format("({}, {}::pg_catalog.oid, {}, {}::pg_catalog.oid, {})", rows.size(),
                               field.type_id, field.type_modifier, field.table_id, field.table_column));
  }
  const std::string values =
      fmt::format("(VALUES {}) AS f (position, type, modifier, attrelid, attnum)", Join(rows, ", "));
  const std::vector<std::string> queries = {
      TypesQuery("SELECT type FROM " + values), kMoneyScale,
      fmt::format(
          "SELECT pg_catalog.format_type(f.type, f.modifier), "
          "GREATEST(a.attndims, (SELECT typndims FROM pg_catalog.pg_type WHERE oid = a.atttypid)) FROM {} "
          "LEFT JOIN pg_catalog.pg_attribute a USING (attrelid, attnum) ORDER BY f.position",
          values)};
  const std::vector<TextRows> results = connection.QueryAll(queries);

  const TypeCatalog types = ParseTypes(results.at(0), results.at(1));
  std::vector<Column> columns;
  for (const ResultColumn& field : fields) {
    const TextRow& row = results.at(2).at(columns.size());
    Column column =
        MapType({field.type_id, field.type_modifier, static_cast<int>(IntegerOrZero(row[1]))}, types);
    column.name = field.name == "?column?" ? "" : field.name;
    column.source_type = *row[0];
    columns.push_back(std::move(column));
  }
  return columns;
}

}  // namespace headrace::postgres
