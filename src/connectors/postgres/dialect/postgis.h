#pragma once

#include <cstdint>
#include <map>
#include <utility>

#include "api/connection.h"
#include "api/sql_text.h"
#include "values/geometry/crs.h"

namespace headrace::postgres {

// Finds the reference systems of PostGIS's columns, and remembers them for the run.
class SpatialColumns {
 public:
  // Makes geometries of the relation's columns of `geometry` and `geography`, which were text so far. A
  // column that declares no SRID takes that of one of its values, so the snapshot must have begun.
  void Complete(Relation& relation, const SqlText& dialect, Connection& connection);

 private:
  const Crs& CrsOf(int64_t type, uint32_t srid, Connection& connection);

  std::map<std::pair<int64_t, uint32_t>, Crs> known_;  // By the type's OID and the SRID.
};

}  // namespace headrace::postgres
