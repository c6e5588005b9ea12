#include "connectors/mysql/errors.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "base/option_names.h"

namespace headrace::mysql {
namespace {

struct Rule {
  int number;
  ErrorKind kind;
  std::string hint;
};

constexpr int kOutOfRange = 1690;

// Whether ProxySQL keeps the session on one hostgroup, while a rule wants another. TiDB has other errors with
// these numbers.
bool IsHostgroupLock(int number, std::string_view message) {
  return (number == 9006 && message.starts_with("ProxySQL")) ||
         (number == 9005 && message.starts_with("Session trying to reach HG"));
}

std::string BusyHint() {
  return fmt::format("try again when the server is less busy, or lower {}", OptionName("max_workers"));
}

std::string PrivilegeHint() {
  return fmt::format("ask for the privilege, or name the columns you may read with {}", OptionName("select"));
}

constexpr const char* kPasswordHint =
    "check the user and the password; in a URL, characters such as @ / # % must be percent-encoded";
constexpr const char* kTlsHint = "check ssl-mode and ssl-ca in the URL";
constexpr const char* kRestartHint = "check the network and the server's log, then run again";

std::span<const Rule> StatementRules() {
  static const Rule rules[] = {
      {1046, ErrorKind::kSource, "put the database at the end of the URL, or write DATABASE.TABLE"},
      {1053, ErrorKind::kConnection, kRestartHint},
      {1142, ErrorKind::kSource, PrivilegeHint()},
      {1143, ErrorKind::kSource, PrivilegeHint()},
      {1153, ErrorKind::kSource, "shorten the SQL, or raise the server's max_allowed_packet"},
      {1205, ErrorKind::kTimeout,
       fmt::format("another session has locked a table; try again later, or raise {}",
                   OptionName("lock_timeout"))},
      {1213, ErrorKind::kConnection, "the server rolled back the run's transaction; run again"},
      {1301, ErrorKind::kSource, "raise the server's max_allowed_packet"},
      {1412, ErrorKind::kSource, "the table was rebuilt as the run began; run again"},
      {1461, ErrorKind::kSource, "raise the server's max_prepared_stmt_count"},
      {1792, ErrorKind::kSource, "a source is read in a read-only transaction"},
      {1927, ErrorKind::kConnection, kRestartHint},
      {1969, ErrorKind::kTimeout, fmt::format("raise {}", OptionName("query_timeout"))},
      {3024, ErrorKind::kTimeout, fmt::format("raise {}", OptionName("query_timeout"))},
      {3169, ErrorKind::kConnection, kRestartHint},
      {4031, ErrorKind::kConnection, kRestartHint},
  };
  return rules;
}

// The rules are never destroyed, since a login that was abandoned may still fail while the process exits.
std::span<const Rule> ConnectRules() {
  static const auto& rules = *new std::vector<Rule>{
      {1040, ErrorKind::kConnection, BusyHint()},
      {1044, ErrorKind::kLogin, "check the database name at the end of the URL, and the user's grants"},
      {1045, ErrorKind::kLogin, kPasswordHint},
      {1049, ErrorKind::kLogin, "check the database name at the end of the URL"},
      {1053, ErrorKind::kConnection, "try again when the server is up"},
      {1203, ErrorKind::kConnection, BusyHint()},
      {1226, ErrorKind::kConnection, BusyHint()},
      {1698, ErrorKind::kLogin, kPasswordHint},
      {2026, ErrorKind::kLogin, kTlsHint},
      {2059, ErrorKind::kLogin, "use an account that logs in with a password"},
      {2061, ErrorKind::kLogin, kPasswordHint},
      {3159, ErrorKind::kLogin, kTlsHint},
      {5010, ErrorKind::kLogin,
       "a plugin that sends the password as it is needs ssl-mode=required or stricter"},
  };
  return rules;
}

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
        fmt::format("add {}, which makes the times in your SQL UTC",
                    OptionSetting("session_init_statement", "\"SET time_zone = '+00:00'\""))};
  }
  if (number == kOutOfRange && message.find(kSessionMark) != std::string_view::npos) {
    return {ErrorKind::kConnection,
            "a read ran outside the run's transaction, as after a silent reconnect or through a proxy that "
            "balances statements over servers",
            "connect to one server directly, or make the proxy keep each transaction on one connection"};
  }
  if (IsHostgroupLock(number, message)) {
    return Explained(
        {},
        {number, ErrorKind::kSource,
         "give this user a query rule that sends all its statements to one hostgroup, or connect to "
         "the server itself"},
        fmt::format("ProxySQL's query rules send a statement away from the server that holds the "
                    "run's session: {}",
                    message));
  }
  return Explained(StatementRules(), {number, ErrorKind::kSource, ""}, message);
}

Error ConnectError(int number, std::string_view message, std::string_view address) {
  const bool is_clients = number >= 2000 && number < 3000;
  return Explained(ConnectRules(),
                   is_clients ? Rule{number, ErrorKind::kConnection,
                                     "check the host and the port, and that the server is running"}
                              : Rule{number, ErrorKind::kLogin, ""},
                   fmt::format("cannot connect to MySQL at {}: {}", address, message));
}

Error LostConnection(std::string_view cause) {
  return {ErrorKind::kConnection, fmt::format("lost the connection to MySQL: {}", cause), kRestartHint};
}

Error LostDeadlock() {
  return Error(ErrorKind::kTimeout, "the server rolled back the transaction to end a deadlock (error 1213)",
               "run again when fewer sessions write to the table")
      .WithCode("1213");
}

void ThrowDamaged(std::string_view what) {
  throw Error(ErrorKind::kSource, fmt::format("the server's answer is damaged: {}", what),
              "check any proxy between Headrace and MySQL, then run again");
}

}  // namespace headrace::mysql
