#include "connectors/mysql/dialect/spatial.h"

#include <fmt/format.h>

#include "connectors/mysql/dialect/catalog.h"
#include "connectors/mysql/types.h"
#include "source/first_value.h"
#include "values/geometry/geometry.h"

namespace headrace::mysql {
namespace {

// To MariaDB and to MySQL 5.7, an SRID is only a number in each value.
bool KnowsReferences(const ServerFacts& server) {
  return server.product == Product::kMySql && !server.mariadb && server.major_version >= 8;
}

std::optional<int64_t> DeclaredSrid(const Relation& relation, const Column& column, Connection& connection) {
  const std::optional<TableName>& table = relation.selection.table;
  if (!table || !relation.whole_table) return std::nullopt;
  for (const TextRow& row : AskAbout(connection, {&*table, 1}, "COLUMN_NAME, SRS_ID", "COLUMNS")) {
    if (row.at(1) == table->name && QuoteName(row.at(2).value_or("")) == column.expression)
      return IntegerIn(row.at(3));
  }
  return std::nullopt;
}

std::optional<SpatialReference> FindReference(uint32_t srid, Connection& connection) {
  const TextRows rows =
      connection.Execute(fmt::format("SELECT ORGANIZATION, ORGANIZATION_COORDSYS_ID, DEFINITION "
                                     "FROM information_schema.ST_SPATIAL_REFERENCE_SYSTEMS WHERE SRS_ID = {}",
                                     srid));
  if (rows.empty()) return std::nullopt;
  return SpatialReference{rows[0].at(0).value_or(""), IntegerOrZero(rows[0].at(1)),
                          rows[0].at(2).value_or("")};
}

}  // namespace

void SpatialColumns::Complete(Relation& relation, const ServerFacts& server, const SqlText& dialect,
                              Connection& connection) {
  for (Column& column : relation.columns) {
    if (FamilyOf(column) != Family::kGeometry || column.exposure != Exposure::kClear) continue;
    std::optional<int64_t> found =
        KnowsReferences(server) ? DeclaredSrid(relation, column, connection) : std::nullopt;
    if (!found) {
      found = IntegerIn(
          FirstValue(relation, column, fmt::format("ST_SRID({})", column.expression), dialect, connection));
    }
    const auto srid = static_cast<uint32_t>(found.value_or(0));
    if (!known_.contains(srid))
      known_[srid] =
          Crs::OfSrid(srid, KnowsReferences(server) ? FindReference(srid, connection) : std::nullopt);
    column.type = GeometryOf(GeoReference{.crs = known_[srid]},
                             GeoOrigin{.plain = column.type, .plain_has_srid = true, .is_undecided = !found});
  }
}

}  // namespace headrace::mysql
