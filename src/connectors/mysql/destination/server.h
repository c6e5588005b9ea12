#pragma once

#include <cstdint>
#include <string>

#include "api/connection.h"
#include "connectors/mysql/dialect/session.h"

namespace headrace::mysql {

// What a destination needs to know of its server.
struct Server {
  bool mariadb = false;
  int version = 0;  // As in 80036 for 8.0.36.
  std::string database;
  bool folds_table_names = false;
  bool takes_loads = false;  // local_infile is on.
  int64_t max_packet = 0;
  bool needs_primary_keys = false;  // A table without one is refused, or is given one.
  bool logs_statements = false;     // The binary log holds statements, which rules out READ COMMITTED.
  bool implies_timestamp_defaults = false;
  bool rounds_json_numbers = false;  // Its JSON parser may miss the nearest double.

  std::string name() const { return mariadb ? "MariaDB" : "MySQL"; }
  // The collation of utf8mb4 that compares bytes, trailing blanks included.
  std::string exact_collation() const { return mariadb ? "utf8mb4_nopad_bin" : "utf8mb4_0900_bin"; }
};

// Sets a session up for writing, whatever the server's own settings are. Throws kDestination for a server
// that is too old or is only a relative.
Server StartWritingSession(Connection& connection, const SessionOptions& options);

}  // namespace headrace::mysql
