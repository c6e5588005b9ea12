#include "connectors/mysql/dialect/session.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <vector>

#include "base/error.h"
#include "base/strings.h"
#include "connectors/mysql/errors.h"
#include "source/unless_refused.h"

namespace headrace::mysql {
namespace {

using std::chrono::milliseconds;

constexpr int64_t kYearSeconds = 31'536'000;
// The server's own limit is for a client that can no longer reach it to say stop.
constexpr milliseconds kServerGrace{500};

constexpr std::string_view kUtf8 =
    "character_set_client = utf8mb4, character_set_results = utf8mb4, collation_connection = "
    "IF(@@character_set_connection = 'utf8mb4', @@collation_connection, 'utf8mb4_general_ci')";

// Vitess takes no greater limit.
constexpr int64_t kNoRowLimit = INT64_MAX;

void RunInitStatements(Connection& connection, const SessionOptions& options) {
  const SqlSyntax syntax = AskFacts(connection).syntax();
  connection.Execute(SetLockTimeout(options.lock_timeout));
  int number = 0;
  for (const std::string& script : options.init_statements) {
    for (const std::string& sql : SplitSql(script, ';', syntax)) {
      try {
        ++number;
        connection.Execute(sql);
      } catch (const Error& error) {
        throw error.At(fmt::format("session init statement {}", number));
      }
    }
  }
}

// The settings without which rows could be wrong, or a read could not be proved.
std::vector<std::string> RequiredSettings(const ServerFacts& server, ValueFormat values) {
  std::vector<std::string> settings = {"sql_auto_is_null = 0", fmt::format("@{} = 1", kSessionMark)};
  if (server.limits_rows) settings.push_back(fmt::format("sql_select_limit = {}", kNoRowLimit));
  // Vitess otherwise holds a result in memory, and refuses a large one.
  if (server.product == Product::kVitess) settings.emplace_back("workload = 'olap'");
  // The same zone, but SYSTEM costs the server a call to the C library for each value.
  if (server.in_utc()) settings.emplace_back("time_zone = '+00:00'");
  // A driver that converts rows must keep the character set that it knows of.
  if (values == ValueFormat::kBinary) settings.emplace_back(kUtf8);
  return settings;
}

// The settings without which a copy is at worst slower, or fails.
std::vector<std::string> HelpfulSettings(const ServerFacts& server, const SessionOptions& options) {
  std::vector<std::string> settings = {"sql_big_selects = 1", fmt::format("wait_timeout = {}", kYearSeconds),
                                       fmt::format("net_write_timeout = {}", kYearSeconds)};
  const std::string_view limit = server.mariadb ? "max_statement_time" : "max_execution_time";
  const auto sets_limit = [&](const std::string& sql) { return Lower(sql).find(limit) != std::string::npos; };
  if (const int64_t millis = (options.query_timeout + kServerGrace).count();
      options.query_timeout.count() > 0) {
    settings.push_back(fmt::format("{} = {}{}", limit, millis, server.mariadb ? " / 1000" : ""));
  } else if (std::ranges::none_of(options.init_statements, sets_limit)) {
    settings.push_back(fmt::format("{} = 0", limit));
  }
  // Sizes in the catalog may otherwise be a day old.
  if (server.product == Product::kMySql && !server.mariadb && server.major_version >= 8)
    settings.emplace_back("information_schema_stats_expiry = 0");
  return settings;
}

// An administrator's maximum takes the place of a longer limit, and would end statements early. It allows no
// limit at all, which leaves the timeout to the client. MariaDB has no such maximum.
void DropShortenedLimit(Connection& connection, const ServerFacts& server, milliseconds query_timeout) {
  if (query_timeout.count() <= 0 || server.product != Product::kMySql || server.mariadb) return;
  const std::string sql =
      fmt::format("SET SESSION max_execution_time = IF(@@max_execution_time < {0}, 0, {0})",
                  (query_timeout + kServerGrace).count());
  UnlessRefused([&] { return connection.Execute(sql); });
}

}  // namespace

ServerFacts AskFacts(Connection& connection) {
  const TextRow row =
      connection
          .Execute(fmt::format("SELECT {}, {}, DATABASE(), @@sql_mode, @@lower_case_table_names, "
                               "IF(@@time_zone = 'SYSTEM', @@system_time_zone, @@time_zone), "
                               "@@sql_select_limit < {} LIMIT 1",
                               kServerIdentity, kProductText, kNoRowLimit))
          .at(0);
  const std::string text = row.at(1).value_or("");
  const std::string version = text.substr(0, text.find(' '));
  const Product product = ProductOf(text);
  return {.identity = product == Product::kVitess ? "" : row[0].value_or(""),
          .product = product,
          .mariadb = version.find("MariaDB") != std::string::npos,
          .major_version = static_cast<int>(IntegerOrZero(version.substr(0, version.find('.')))),
          .database = row[2].value_or(""),
          .sql_mode = row[3].value_or(""),
          .limits_rows = IntegerOrZero(row.at(6)) != 0,
          .zone = row.at(5).value_or(""),
          .folds_table_names = IntegerOrZero(row[4]) != 0};
}

// Under STRICT_ALL_TABLES the server refuses a value above an
// administrator's maximum, and otherwise it takes that maximum.
void SetEach(Connection& connection, const ServerFacts& server, const std::vector<std::string>& settings) {
  const auto try_set = [&](const std::string& setting) {
    return UnlessRefused([&] { return connection.Execute("SET SESSION " + setting); }).has_value();
  };
  const bool is_relaxed =
      server.sql_mode.find("STRICT_ALL_TABLES") != std::string::npos && try_set("sql_mode = ''");
  for (const std::string& setting : settings) try_set(setting);
  if (is_relaxed) connection.Execute("SET SESSION sql_mode = " + QuoteText(server.sql_mode));
}

ServerFacts StartSession(Connection& connection, const SessionOptions& options, ValueFormat values) {
  if (!options.init_statements.empty()) RunInitStatements(connection, options);
  ServerFacts server = AskFacts(connection);
  const std::string required = fmt::format("{}, {}", SetLockTimeout(options.lock_timeout),
                                           Join(RequiredSettings(server, values), ", "));
  const std::vector<std::string> helpful = HelpfulSettings(server, options);
  if (!UnlessRefused(
          [&] { return connection.Execute(fmt::format("{}, {}", required, Join(helpful, ", "))); })) {
    SetEach(connection, server, helpful);
    connection.Execute(required);
  }
  DropShortenedLimit(connection, server, options.query_timeout);
  return server;
}

// The optimizer works the proof out once, before it reads a row. The variable also keeps the query cache out.
std::string SessionProof(std::string_view identity) {
  if (identity.empty()) return fmt::format("~0 + (@{} IS NULL) > 0", kSessionMark);
  return fmt::format("~0 + (@{} IS NULL OR {} <> {}) > 0", kSessionMark, kServerIdentity,
                     QuoteText(identity));
}

std::string EndTransaction(std::string_view verb, Product product) {
  return fmt::format("{}{}", verb, product == Product::kMySql ? " AND NO CHAIN NO RELEASE" : "");
}

std::string SetLockTimeout(milliseconds timeout) {
  const int64_t seconds = std::chrono::ceil<std::chrono::seconds>(timeout).count();
  return fmt::format("SET SESSION lock_wait_timeout = {0}, innodb_lock_wait_timeout = {0}",
                     std::clamp<int64_t>(seconds, 1, kYearSeconds));
}

std::string QuoteName(std::string_view name) { return Enclose(name, '`'); }

std::string QuoteTable(const TableName& table) {
  return table.schema.empty() ? QuoteName(table.name) : QuoteName(table.schema) + "." + QuoteName(table.name);
}

std::string QuoteText(std::string_view text) {
  if (text.find_first_of(std::string_view("\\\0", 2)) == std::string_view::npos) return Enclose(text, '\'');
  const std::span bytes(reinterpret_cast<const unsigned char*>(text.data()), text.size());
  return fmt::format("_utf8mb4 X'{:02X}'", fmt::join(bytes, ""));
}

}  // namespace headrace::mysql
