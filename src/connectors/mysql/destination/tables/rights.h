#pragma once

#include <map>
#include <mutex>
#include <string>

#include "api/connection.h"

namespace headrace::mysql {

// The login's privileges on whole databases, which staging tables need since their names are random. Roles
// and patterns make the catalog's lists hard to judge, so each privilege is tried on a table that does not
// exist. Thread-safe.
class Rights {
 public:
  // Throws kDestination, with the GRANT that is missing.
  void RequireLoads(Connection& connection, const std::string& database);
  // Without TRIGGER, the catalog hides a table's triggers.
  bool SeesTriggers(Connection& connection, const std::string& database);

 private:
  // In `statement`, {0} stands for the table and {1} for another.
  bool May(Connection& connection, const std::string& database, std::string_view statement);

  std::mutex mutex_;
  std::map<std::pair<std::string, std::string_view>, bool> answers_;
};

// Whether an error says that the login lacks a privilege.
bool IsDenial(const Error& error);

// Whether the server has answered a statement with an error of its own, other than a timeout.
inline bool IsRefusedWrite(const Error& error) {
  return error.kind() == ErrorKind::kDestination || error.kind() == ErrorKind::kSource;
}

}  // namespace headrace::mysql
