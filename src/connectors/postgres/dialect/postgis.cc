#include "connectors/postgres/dialect/postgis.h"

#include <fmt/format.h>

#include "base/strings.h"
#include "connectors/postgres/types.h"
#include "source/first_value.h"
#include "values/geometry/geometry.h"
#include "values/geometry/wkb.h"

namespace headrace::postgres {
namespace {

// A value's text starts with its SRID, so no function of PostGIS is needed, whose schema a role may not use.
std::optional<uint32_t> SridOfSomeValue(const Relation& relation, const Column& column,
                                        const SqlText& dialect, Connection& connection) {
  const std::optional<std::string> start = FirstValue(
      relation, column, fmt::format("pg_catalog.left(pg_catalog.concat({}), 18)", column.expression), dialect,
      connection);
  if (!start) return std::nullopt;
  return WkbHeader::Of(FromHex(*start).value_or("")).value_or(WkbHeader()).srid.value_or(0);
}

// The table is in the schema of the type. A refused read would end the transaction, so rights come first.
std::optional<SpatialReference> FindReference(int64_t type, uint32_t srid, Connection& connection) {
  const TextRows tables = connection.Execute(
      fmt::format("SELECT c.oid::pg_catalog.regclass::pg_catalog.text FROM pg_catalog.pg_class c "
                  "JOIN pg_catalog.pg_type t ON t.typnamespace = c.relnamespace "
                  "WHERE t.oid = {} AND c.relname = 'spatial_ref_sys' AND "
                  "pg_catalog.has_table_privilege(c.oid, 'SELECT') "
                  "AND pg_catalog.has_schema_privilege(c.relnamespace, 'USAGE')",
                  type));
  if (tables.empty()) return std::nullopt;
  const TextRows rows = connection.Execute(fmt::format(
      "SELECT auth_name, auth_srid, srtext FROM {} WHERE srid = {}", tables[0].at(0).value_or(""), srid));
  if (rows.empty()) return std::nullopt;
  return SpatialReference{rows[0].at(0).value_or(""), IntegerOrZero(rows[0].at(1)),
                          rows[0].at(2).value_or("")};
}

}  // namespace

void SpatialColumns::Complete(Relation& relation, const SqlText& dialect, Connection& connection) {
  for (Column& column : relation.columns) {
    const auto& native = std::any_cast<const NativeType&>(column.native);
    if (native.spatial == Spatial::kNone || column.exposure != Exposure::kClear) continue;
    const bool is_geography = native.spatial == Spatial::kGeography;
    std::optional<uint32_t> srid = DeclaredSrid(native.base.modifier);
    if (!srid) srid = SridOfSomeValue(relation, column, dialect, connection);
    column.type = GeometryOf(
        GeoReference{
            .crs = CrsOf(native.base.oid, srid.value_or(is_geography ? kGeographySrid : 0), connection),
            .edges = is_geography ? "spherical" : ""},
        GeoOrigin{.plain = column.type, .plain_has_srid = true, .is_undecided = !srid});
  }
}

const Crs& SpatialColumns::CrsOf(int64_t type, uint32_t srid, Connection& connection) {
  const std::pair key(type, srid);
  if (!known_.contains(key))
    known_[key] = Crs::OfSrid(srid, srid == 0 ? std::nullopt : FindReference(type, srid, connection));
  return known_[key];
}

}  // namespace headrace::postgres
