#include "connectors/postgres/dialect/catalog_sql.h"

#include <fmt/format.h>

#include <vector>

#include "base/digest.h"
#include "base/strings.h"

namespace headrace::postgres {

std::string OidArray(const SqlText& dialect, std::span<const TableName> tables) {
  std::vector<std::string> names;
  for (const TableName& table : tables) names.push_back(dialect.TextLiteral(dialect.Quote(table)));
  return fmt::format("ARRAY[{}]::pg_catalog.regclass[]::pg_catalog.oid[]", Join(names, ", "));
}

std::string WithTree(const std::string& oids) {
  // Going through JSON reads a column that servers before 14 lack.
  return fmt::format(R"(WITH RECURSIVE tree (position, oid, root) AS (
  SELECT position, oid, true FROM pg_catalog.unnest({}) WITH ORDINALITY AS named (oid, position)
  UNION
  SELECT tree.position, i.inhrelid, false
  FROM tree JOIN pg_catalog.pg_inherits i ON i.inhparent = tree.oid
  JOIN pg_catalog.pg_class c ON c.oid = i.inhrelid
  WHERE pg_catalog.to_jsonb(i) ->> 'inhdetachpending' IS DISTINCT FROM 'true'
    AND NOT pg_catalog.pg_is_other_temp_schema(c.relnamespace)))",
                     oids);
}

std::string AdvisoryKey(const std::string& name) {
  return fmt::format("'{}'::pg_catalog.int8", static_cast<int64_t>(Digest64(name)));
}

std::string ForeignTableNotice(const TableName& table) {
  return fmt::format("{} is a foreign table: its rows come from outside the snapshot", table.Display());
}

}  // namespace headrace::postgres
