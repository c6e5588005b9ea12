#include "connectors/mysql/dialect/spatial.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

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

// Whether an angle truly ends in 40 seconds, as in some systems of New Zealand and Wisconsin. `parameter`
// starts with its name.
bool HasFortySeconds(int64_t code, std::string_view parameter) {
  static constexpr std::array kLatitudes{2106, 2120, 2123, 7548, 7558, 7566, 7570, 7577,
                                         7607, 7617, 7625, 7629, 7636, 8113, 8114, 8127,
                                         8128, 8135, 8136, 8151, 8152, 8171, 8172};
  static constexpr std::array kLongitudes{2109, 7536, 7538, 7544, 7551, 7554, 7560, 7564, 7565, 7595, 7597,
                                          7603, 7610, 7613, 7619, 7623, 7624, 8137, 8138, 8139, 8140, 8147,
                                          8148, 8159, 8160, 8165, 8166, 8179, 8180, 8198, 8200, 8203, 8204};
  return parameter.starts_with("Latitude") ? std::ranges::binary_search(kLatitudes, code)
                                           : std::ranges::binary_search(kLongitudes, code);
}

// MySQL's copy of the EPSG register has many angles of whole minutes 40 seconds too large: 70.5 degrees were
// taken for 70 degrees, 29 minutes and 100 seconds. Under the register's code, that would move every point
// by about a kilometre.
std::string WithTrueAngles(std::string wkt, int64_t code) {
  constexpr std::string_view kParameter = "PARAMETER[\"";
  for (size_t at = wkt.find(kParameter); at != std::string::npos; at = wkt.find(kParameter, at + 1)) {
    const size_t name_end = wkt.find("\",", at);
    if (name_end == std::string::npos) break;
    const char* start = wkt.data() + name_end + 2;
    double degrees = 0;
    const char* end = std::from_chars(start, wkt.data() + wkt.size(), degrees).ptr;
    const double seconds = std::abs(degrees) * 3600;
    if (std::abs(degrees) > 360 || std::abs(std::fmod(seconds, 60) - 40) > 1e-6) continue;
    if (HasFortySeconds(code, std::string_view(wkt).substr(at + kParameter.size()))) continue;
    wkt.replace(name_end + 2, end - start,
                fmt::to_string(std::copysign(std::round(seconds - 40) / 3600, degrees)));
  }
  return wkt;
}

std::optional<SpatialReference> FindReference(uint32_t srid, Connection& connection) {
  const TextRows rows =
      connection.Execute(fmt::format("SELECT ORGANIZATION, ORGANIZATION_COORDSYS_ID, DEFINITION "
                                     "FROM information_schema.ST_SPATIAL_REFERENCE_SYSTEMS WHERE SRS_ID = {}",
                                     srid));
  if (rows.empty()) return std::nullopt;
  SpatialReference reference{rows[0].at(0).value_or(""), IntegerOrZero(rows[0].at(1)),
                             rows[0].at(2).value_or("")};
  if (reference.authority == "EPSG") reference.wkt = WithTrueAngles(std::move(reference.wkt), reference.code);
  return reference;
}

}  // namespace

void SpatialColumns::Complete(Relation& relation, const ServerFacts& server, const SqlText& dialect,
                              Connection& connection) {
  for (Column& column : relation.columns) {
    if (FamilyOf(column) != Family::kGeometry || column.exposure != Exposure::kClear) continue;
    std::optional<int64_t> found =
        KnowsReferences(server) ? DeclaredSrid(relation, column, connection) : std::nullopt;
    if (found) {
      std::any_cast<NativeType&>(column.native).srid = static_cast<uint32_t>(*found);
    } else {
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
