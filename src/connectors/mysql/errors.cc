#include "connectors/mysql/errors.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <string>

namespace headrace::mysql {
namespace {

struct Rule {
  int number;
  ErrorKind kind;
  std::string_view hint;
};

constexpr int kOutOfRange = 1690;

constexpr std::string_view kBusyHint = "try again when the server is less busy, or lower --max-workers";
constexpr std::string_view kPrivilegeHint =
    "ask for the privilege, or name the columns you may read with --select";
constexpr std::string_view kPasswordHint =
    "check the user and the password; in a URL, characters such as @ / # % must be percent-encoded";
constexpr std::string_view kTlsHint = "check ssl-mode and ssl-ca in the URL";
constexpr std::string_view kRestartHint = "check the network and the server's log, then run again";

constexpr Rule kStatementRules[] = {
    {1046, ErrorKind::kSource, "put the database at the end of the URL, or write DATABASE.TABLE"},
    {1053, ErrorKind::kConnection, kRestartHint},
    {1142, ErrorKind::kSource, kPrivilegeHint},
    {1143, ErrorKind::kSource, kPrivilegeHint},
    {1153, ErrorKind::kSource, "shorten the SQL, or raise the server's max_allowed_packet"},
    {1205, ErrorKind::kTimeout,
     "another session has locked a table; try again later, or raise --lock-timeout"},
    {1213, ErrorKind::kConnection, "the server rolled back the run's transaction; run again"},
    {1301, ErrorKind::kSource, "raise the server's max_allowed_packet"},
    {1412, ErrorKind::kSource, "the table was rebuilt as the run began; run again"},
    {1461, ErrorKind::kSource, "raise the server's max_prepared_stmt_count"},
    {1792, ErrorKind::kSource, "a source is read in a read-only transaction"},
    {1927, ErrorKind::kConnection, kRestartHint},
    {1969, ErrorKind::kTimeout, "raise --query-timeout"},
    {3024, ErrorKind::kTimeout, "raise --query-timeout"},
    {3169, ErrorKind::kConnection, kRestartHint},
    {4031, ErrorKind::kConnection, kRestartHint},
};

constexpr Rule kConnectRules[] = {
    {1040, ErrorKind::kConnection, kBusyHint},
    {1044, ErrorKind::kLogin, "check the database name at the end of the URL, and the user's grants"},
    {1045, ErrorKind::kLogin, kPasswordHint},
    {1049, ErrorKind::kLogin, "check the database name at the end of the URL"},
    {1053, ErrorKind::kConnection, "try again when the server is up"},
    {1203, ErrorKind::kConnection, kBusyHint},
    {1226, ErrorKind::kConnection, kBusyHint},
    {1698, ErrorKind::kLogin, kPasswordHint},
    {2026, ErrorKind::kLogin, kTlsHint},
    {2059, ErrorKind::kLogin, "use an account that logs in with a password"},
    {2061, ErrorKind::kLogin, kPasswordHint},
    {3159, ErrorKind::kLogin, kTlsHint},
    {5010, ErrorKind::kLogin,
     "a plugin that sends the password as it is needs ssl-mode=required or stricter"},
};

Error Explained(std::span<const Rule> rules, const Rule& otherwise, std::string_view message) {
  const auto found = std::ranges::find(rules, otherwise.number, &Rule::number);
  const Rule& rule = found == rules.end() ? otherwise : *found;
  return Error(rule.kind, fmt::format("{} (error {})", message, rule.number), rule.hint)
      .WithCode(std::to_string(rule.number));
}

}  // namespace

Error StatementError(int number, std::string_view message) {
  if (number == kOutOfRange && message.find(kRepeatedHourMark) != std::string_view::npos) {
    return {
        ErrorKind::kValue,
        "a TIMESTAMP falls in an hour that the session's zone repeats, and outside a table MySQL cannot tell "
        "its two halves apart",
        "add --session-init-statement \"SET time_zone = '+00:00'\", which makes the times in your SQL UTC"};
  }
  if (number == kOutOfRange && message.find(kSessionMark) != std::string_view::npos) {
    return {ErrorKind::kConnection,
            "a read ran outside the run's transaction, as after a silent reconnect or through a proxy that "
            "balances statements over servers",
            "connect to one server directly, or make the proxy keep each transaction on one connection"};
  }
  return Explained(kStatementRules, {number, ErrorKind::kSource, ""}, message);
}

Error ConnectError(int number, std::string_view message, std::string_view address) {
  const bool is_clients = number >= 2000 && number < 3000;
  return Explained(kConnectRules,
                   is_clients ? Rule{number, ErrorKind::kConnection,
                                     "check the host and the port, and that the server is running"}
                              : Rule{number, ErrorKind::kLogin, ""},
                   fmt::format("cannot connect to MySQL at {}: {}", address, message));
}

Error LostConnection(std::string_view cause) {
  return {ErrorKind::kConnection, fmt::format("lost the connection to MySQL: {}", cause), kRestartHint};
}

void ThrowDamaged(std::string_view what) {
  throw Error(ErrorKind::kSource, fmt::format("the server's answer is damaged: {}", what),
              "check any proxy between Headrace and MySQL, then run again");
}

}  // namespace headrace::mysql
