#include "connectors/mysql/dialect/writers.h"

#include <map>
#include <string>

namespace headrace::mysql {

Writers AskWriters(Connection& connection) {
  std::map<std::string, std::string> variables;
  for (const TextRow& row : connection.Execute(
           "SHOW GLOBAL VARIABLES WHERE Variable_name IN ('innodb_read_only', 'wsrep_on', 'wsrep_provider', "
           "'super_read_only', 'group_replication_group_name', 'group_replication_single_primary_mode')")) {
    variables[row.at(0).value_or("")] = row.at(1).value_or("");
  }
  const auto is_on = [&](const char* name) { return variables[name] == "ON" || variables[name] == "1"; };
  if (is_on("innodb_read_only")) return Writers::kUnseen;
  const std::string& provider = variables["wsrep_provider"];
  const bool in_galera = is_on("wsrep_on") || (!provider.empty() && provider != "none");
  const bool in_group = !variables["group_replication_group_name"].empty();
  const bool is_sole_primary = is_on("group_replication_single_primary_mode") && !is_on("super_read_only");
  return in_galera || (in_group && !is_sole_primary) ? Writers::kCluster : Writers::kLocal;
}

}  // namespace headrace::mysql
