#include "connectors/postgres/dialect/type_catalog.h"

#include <fmt/format.h>

#include "connectors/postgres/dialect/catalog_sql.h"

namespace headrace::postgres {

// Some types have an element without being its array: a point is not an array of floats. PostGIS's types are
// known by their functions, in any schema.
std::string TypesQuery(const std::string& seed) {
  return fmt::format(R"(WITH RECURSIVE used (oid) AS (
  {}
  UNION
  SELECT CASE t.typtype WHEN 'd' THEN t.typbasetype ELSE t.typelem END
  FROM used JOIN pg_catalog.pg_type t ON t.oid = used.oid)
SELECT t.oid, t.typtype = 'e', t.typbasetype, t.typtypmod, t.typndims, e.oid, e.typdelim <> ',',
  CASE WHEN t.typsend::pg_catalog.text LIKE '%' || t.typname || '_send' THEN t.typname END
FROM used JOIN pg_catalog.pg_type t ON t.oid = used.oid
LEFT JOIN pg_catalog.pg_type e ON e.oid = t.typelem AND e.typarray = t.oid)",
                     seed);
}

TypeCatalog ParseTypes(const TextRows& types, const TextRows& money_scale) {
  TypeCatalog catalog{.money_scale = static_cast<int>(IntegerOrZero(money_scale.at(0).at(0)))};
  for (const TextRow& row : types) {
    catalog.entries[IntegerOrZero(row[0])] = {.is_enum = IsTrue(row[1]),
                                              .base = IntegerOrZero(row[2]),
                                              .modifier = IntegerOrZero(row[3]),
                                              .dimensions = static_cast<int>(IntegerOrZero(row[4])),
                                              .element = IntegerOrZero(row[5]),
                                              .comma_separated = !IsTrue(row[6]),
                                              .spatial = row[7] == "geometry"    ? Spatial::kGeometry
                                                         : row[7] == "geography" ? Spatial::kGeography
                                                                                 : Spatial::kNone};
  }
  return catalog;
}

}  // namespace headrace::postgres
