#pragma once

#include <cstdint>
#include <map>

#include "api/connection.h"
#include "api/sql_text.h"
#include "connectors/mysql/dialect/session.h"
#include "values/geometry/crs.h"

namespace headrace::mysql {

// Finds the reference systems of spatial columns, and remembers them for the run.
class SpatialColumns {
 public:
  // Makes geometries of the relation's spatial columns, which were structs so far. A column that declares no
  // SRID takes that of one of its values, so the snapshot must have begun.
  void Complete(Relation& relation, const ServerFacts& server, const SqlText& dialect,
                Connection& connection);

 private:
  std::map<uint32_t, Crs> known_;
};

}  // namespace headrace::mysql
