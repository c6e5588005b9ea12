#include "connectors/postgres/dialect/table_list.h"

#include <fmt/format.h>

#include "api/scratch_space.h"
#include "api/warehouse_dialect.h"
#include "base/strings.h"
#include "connectors/postgres/dialect/catalog_sql.h"
#include "connectors/postgres/dialect/timescale.h"

namespace headrace::postgres {
namespace {

constexpr const char* kTables =
    "pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace "
    "WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT pg_catalog.pg_is_other_temp_schema(n.oid)";

std::string KindName(char kind) {
  switch (kind) {
    case 'p': return "partitioned table";
    case 'v': return "view";
    case 'm': return "materialized view";
    case 'f': return "foreign table";
    default: return "table";
  }
}

// SQL for a kind that replaces the one of `relkind`, or NULL.
std::string ExtensionKind(const ServerFacts& server) {
  return fmt::format(
      "CASE WHEN {} THEN 'chunk' WHEN {} OR n.nspname = 'columnar_internal' THEN 'internal' "
      "WHEN {} THEN 'continuous aggregate' END",
      IsChunk(server), IsTimescaleInternal(server), IsContinuousAggregate(server));
}

bool IsOwn(const TableName& table) {
  return table.schema == kOwnSchema || table.name == kLedgerBesideTables ||
         table.name.starts_with(kStagingPrefix) || IsScratchName(table.name);
}

std::string Folded(const NamePart& part) { return part.quoted ? part.text : Lower(part.text); }

}  // namespace

std::vector<TableInfo> ListTables(Connection& connection, const ServerFacts& server) {
  TextRows rows = connection.Execute(fmt::format(
      "SELECT c.oid, n.nspname, c.relname, c.relkind, "
      "CASE WHEN c.relkind IN ('r', 'm', 'f') AND c.reltuples >= 0 THEN c.reltuples::pg_catalog.int8 END, "
      "(SELECT pg_catalog.string_agg(inhparent::text, ',') FROM pg_catalog.pg_inherits WHERE inhrelid = "
      "c.oid), {} "
      "FROM {} AND n.nspname NOT IN ('pg_catalog', 'information_schema') ORDER BY 2, 3",
      ExtensionKind(server), kTables));
  std::erase_if(rows, [](const TextRow& row) { return IsOwn({*row[1], *row[2]}); });
  std::vector<TableInfo> tables;
  std::map<int64_t, size_t> position;
  for (const TextRow& row : rows) {
    position[IntegerOrZero(row[0])] = tables.size();
    tables.push_back({.name = TableName{*row[1], *row[2]},
                      .kind = row.at(6).value_or(KindName(row[3]->at(0))),
                      .identity = *row[0]});
  }
  std::vector<std::vector<size_t>> parents(rows.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    for (const std::string& oid : SplitSql(rows[i][5].value_or(""), ',', {})) {
      const auto parent = position.find(IntegerOrZero(oid));
      if (parent == position.end()) continue;
      parents[i].push_back(parent->second);
      tables[i].parents.push_back(tables[parent->second].name);
    }
  }
  // A table's own rows count for each of its ancestors too.
  const auto count = [&](const auto& self, size_t index, int64_t own_rows) -> void {
    tables[index].estimated_rows = tables[index].estimated_rows.value_or(0) + own_rows;
    for (const size_t parent : parents[index]) self(self, parent, own_rows);
  };
  for (size_t i = 0; i < rows.size(); ++i) {
    if (rows[i][4]) count(count, i, IntegerOrZero(rows[i][4]));
  }
  return tables;
}

std::optional<TableName> TableFinder::Find(const SqlText& dialect, Connection& connection,
                                           std::span<const NamePart> typed) {
  if (typed.empty() || typed.size() > 3) return std::nullopt;
  const NamePart& name = typed.back();
  if (loads_ == 0) {
    Load(connection, fmt::format("c.relname IN ({}, {})", dialect.TextLiteral(Folded(name)),
                                 dialect.TextLiteral(name.text)));
  } else if (loads_ == 1) {
    Load(connection, "true");
  }
  const auto is = [](const NamePart& part, const std::string& text) {
    return Folded(part) == text || part.text == text;
  };
  if (typed.size() == 3 && !is(typed[0], database_)) return std::nullopt;
  const NamePart* schema = typed.size() > 1 ? &typed[typed.size() - 2] : nullptr;
  for (const std::string& table : {Folded(name), name.text}) {
    std::optional<TableName> found;
    for (auto [at, end] = tables_.equal_range(table); at != end; ++at) {
      const Entry& entry = at->second;
      if (!schema ? entry.visible : Folded(*schema) == (entry.temporary ? "pg_temp" : entry.schema)) {
        return TableName{entry.schema, table};
      }
      if (schema && is(*schema, entry.schema)) found = {entry.schema, table};
    }
    if (found) return found;
  }
  return std::nullopt;
}

void TableFinder::Load(Connection& connection, const std::string& condition) {
  tables_.clear();
  for (const TextRow& row :
       connection.Execute(fmt::format("SELECT c.relname, n.nspname, pg_catalog.pg_table_is_visible(c.oid), "
                                      "c.relpersistence = 't', pg_catalog.current_database() FROM {} AND {}",
                                      kTables, condition))) {
    tables_.emplace(*row[0], Entry{*row[1], IsTrue(row[2]), IsTrue(row[3])});
    database_ = *row[4];
  }
  ++loads_;
}

}  // namespace headrace::postgres
