#include "connectors/mysql/destination/server.h"

#include <fmt/format.h>

#include <map>
#include <vector>

#include "base/strings.h"
#include "source/unless_refused.h"

namespace headrace::mysql {
namespace {

constexpr int kOldestMySql = 8'00'17;  // The first with a collation that compares utf8mb4 by its bytes.
constexpr int kOldestMariaDb = 10'05'00;

// Dates that no calendar has are allowed, since another server's own columns may hold them.
constexpr std::string_view kSqlMode =
    "STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION,ALLOW_INVALID_DATES";

int VersionNumber(std::string_view text) {
  const std::vector<std::string> parts = SplitAt(text.substr(0, text.find_first_not_of("0123456789.")), '.');
  int64_t number = 0;
  for (size_t i = 0; i < 3; ++i) number = number * 100 + (i < parts.size() ? IntegerOrZero(parts[i]) : 0);
  return static_cast<int>(number);
}

void RefuseUnsupported(Connection& connection, const ServerFacts& facts, Server& server) {
  const std::string version = connection.Execute("SELECT VERSION()").at(0).at(0).value_or("");
  server.version = VersionNumber(version);
  std::string name = server.name() + " " + version.substr(0, version.find('-'));
  if (facts.product != Product::kMySql) {
    name = facts.product == Product::kTiDb ? "TiDB" : "Vitess";
  } else if (server.version >= (server.mariadb ? kOldestMariaDb : kOldestMySql)) {
    return;
  }
  throw Error(ErrorKind::kDestination, fmt::format("the server is {}, which Headrace can only read", name),
              "write to MySQL 8.0.17 or MariaDB 10.5, or to a later version");
}

// The settings without which a load is at worst slower, or fails.
std::vector<std::string> HelpfulSettings(const Server& server) {
  std::vector<std::string> settings = {"net_read_timeout = 31536000", "explicit_defaults_for_timestamp = 1",
                                       "max_sort_length = GREATEST(@@max_sort_length, 4096)",
                                       "sort_buffer_size = GREATEST(@@sort_buffer_size, 8388608)",
                                       "join_buffer_size = GREATEST(@@join_buffer_size, 67108864)"};
  if (!server.mariadb) return settings;
  // MariaDB joins by hash only when asked to, and then in pieces of its buffer's size.
  settings.insert(
      settings.end(),
      {"join_cache_level = 4", "join_buffer_space_limit = 268435456", "progress_report_time = 0",
       "optimizer_switch = 'join_cache_hashed=on,outer_join_with_cache=on,semijoin_with_cache=on'",
       "idle_transaction_timeout = 0", "idle_write_transaction_timeout = 0",
       "idle_readonly_transaction_timeout = 0", "alter_algorithm = 'DEFAULT'"});
  return settings;
}

void AskVariables(Connection& connection, Server& server) {
  std::map<std::string, std::string> values;
  for (const TextRow& row : connection.Execute(
           "SHOW SESSION VARIABLES WHERE Variable_name IN ('local_infile', 'max_allowed_packet', 'log_bin', "
           "'binlog_format', 'sql_require_primary_key', 'sql_generate_invisible_primary_key', "
           "'innodb_force_primary_key', 'explicit_defaults_for_timestamp')")) {
    values[row.at(0).value_or("")] = row.at(1).value_or("");
  }
  const auto is_on = [&](const char* name) { return values[name] == "ON"; };
  server.takes_loads = is_on("local_infile");
  server.max_packet = IntegerOrZero(values["max_allowed_packet"]);
  server.logs_statements = is_on("log_bin") && values["binlog_format"] == "STATEMENT";
  server.needs_primary_keys = is_on("sql_require_primary_key") || is_on("innodb_force_primary_key") ||
                              is_on("sql_generate_invisible_primary_key");
  server.implies_timestamp_defaults = !is_on("explicit_defaults_for_timestamp");
}

// A parser that multiplies by powers of ten gets each of these wrong.
bool RoundsJsonNumbers(Connection& connection) {
  constexpr std::string_view kNumbers = "[0.9999999999999999, 123456789.12345679, 0.9868011474609375]";
  return connection.Execute(fmt::format("SELECT CAST('{}' AS JSON)", kNumbers)).at(0).at(0) != kNumbers;
}

}  // namespace

Server StartWritingSession(Connection& connection, const SessionOptions& options) {
  const ServerFacts facts = StartSession(connection, options, ValueFormat::kBinary);
  Server server{
      .mariadb = facts.mariadb, .database = facts.database, .folds_table_names = facts.folds_table_names};
  RefuseUnsupported(connection, facts, server);
  const std::vector<std::string> helpful = HelpfulSettings(server);
  if (!UnlessRefused([&] { return connection.Execute("SET SESSION " + Join(helpful, ", ")); }))
    SetEach(connection, facts, helpful);
  connection.Execute(fmt::format(
      "SET SESSION sql_mode = '{}', time_zone = '+00:00', autocommit = 1, completion_type = 'NO_CHAIN', "
      "foreign_key_checks = 1, unique_checks = 1, sql_safe_updates = 0, sql_notes = 1, "
      "sql_quote_show_create = 1{}",
      kSqlMode, server.mariadb ? ", check_constraint_checks = 1" : ""));
  AskVariables(connection, server);
  connection.Execute(fmt::format("SET SESSION TRANSACTION ISOLATION LEVEL {}",
                                 server.logs_statements ? "REPEATABLE READ" : "READ COMMITTED"));
  server.rounds_json_numbers = !server.mariadb && RoundsJsonNumbers(connection);
  return server;
}

}  // namespace headrace::mysql
