#include "connectors/mysql/diagnostics.h"

#include <fmt/format.h>
#include <mysql.h>

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/strings.h"
#include "connectors/mysql/client/own_connection.h"
#include "connectors/mysql/client/settings.h"
#include "connectors/mysql/destination/system.h"
#include "connectors/mysql/dialect/catalog.h"
#include "connectors/mysql/dialect/session.h"
#include "connectors/mysql/dialect/writers.h"
#include "connectors/mysql/errors.h"
#include "database/scripts/checks.h"
#include "source/unless_refused.h"

namespace headrace::mysql {
namespace {

using State = Right::State;

constexpr int64_t kEnoughConnections = 10;
constexpr size_t kMostTablesTried = 200;
// A table that no database has. The server checks privileges before it looks for a table.
constexpr std::string_view kAbsentTable = "headrace check: no such table";
constexpr std::string_view kLoadPrivileges = "SELECT, INSERT, UPDATE, DELETE, CREATE, DROP, ALTER";

State StateOf(bool held) { return held ? State::kHeld : State::kMissing; }

// Rights are tried out, since grants can come from roles and from patterns of names.
class Examiner {
 public:
  Examiner(Connection& connection, const SessionOptions& options)
      : connection_(connection), server_(StartSession(connection, options, ValueFormat::kBinary)) {}

  Diagnostics Examine(bool over_network) {
    AddSession(over_network);
    AddTableRights();
    if (server_.product == Product::kMySql) {
      AddSharingRights();
      AddConnectionLimit();
    }
    AddServerNotices();
    return std::move(found_);
  }

  // `system` is the same database, as a destination.
  std::vector<Right> WriteRights(database::System& system, const SessionOptions& options) {
    AddSession(/*over_network=*/false);
    const std::unique_ptr<Connection> writer = system.pool().Connect(options);
    const std::optional<Error> refusal =
        database::RefusalOf([&] { system.catalog().FindLedger(*writer, server_.database, /*writes=*/true); });
    // An error of the server's own says that it is read-only.
    if (refusal && !refusal->code().empty())
      return {{"a server that takes writes", Right::Need::kToWrite, State::kMissing, refusal->what(),
               refusal->hint()}};
    return {{fmt::format("{} on the database", kLoadPrivileges), Right::Need::kToWrite, StateOf(!refusal),
             "A load cannot stage its rows, or store its state.", Grant(kLoadPrivileges)},
            {"local_infile", Right::Need::kOptionalToWrite,
             StateOf(Ask("SELECT @@local_infile IN ('1', 'ON')").Cell(0) == "1"),
             "Rows are sent in INSERT statements, which is slower than LOAD DATA.",
             "SET GLOBAL local_infile = ON;"}};
  }

 private:
  // The rows of a statement, or else the number of the error with which the server refuses it.
  struct Answer {
    TextRows rows;
    std::string refusal;

    std::string Cell(size_t column) const { return rows.empty() ? "" : rows[0].at(column).value_or(""); }
    bool IsDenied() const {
      return refusal == code::kNoDatabasePrivilege || refusal == code::kNoTablePrivilege ||
             refusal == code::kNoColumnPrivilege || refusal == code::kNoServerPrivilege;
    }
  };

  Answer Ask(const std::string& sql) {
    try {
      return {.rows = connection_.Execute(sql)};
    } catch (const Error& error) {
      if (!IsRefusal(error)) throw;
      return {.refusal = error.code().empty() ? "unknown" : error.code()};
    }
  }

  void AddOptional(std::string name, State state, std::string cost, std::string remedy) {
    found_.rights.push_back(
        {std::move(name), Right::Need::kOptional, state, std::move(cost), std::move(remedy)});
  }

  // In a grant, a database's name is a pattern. An underscore stays as it is, as administrators write it: of
  // two grants with different patterns for one database, only one counts.
  std::string Grant(std::string_view privilege) const {
    std::string pattern;
    for (const char c : server_.database) pattern += c == '%' ? std::string("\\%") : std::string(1, c);
    return fmt::format("GRANT {} ON {}.* TO {};", privilege, pattern.empty() ? "*" : QuoteName(pattern),
                       account_);
  }

  void AddSession(bool over_network) {
    const Answer session = Ask("SELECT CURRENT_USER(), VERSION(), @@version_comment");
    found_.login = session.Cell(0);
    const size_t at = std::min(found_.login.rfind('@'), found_.login.size());
    account_ = fmt::format("{}@{}", QuoteName(found_.login.substr(0, at)),
                           QuoteName(at < found_.login.size() ? found_.login.substr(at + 1) : "%"));
    found_.versions.push_back({"server", fmt::format("{} ({})", session.Cell(1), session.Cell(2))});
    found_.versions.push_back({"MariaDB Connector/C", MARIADB_PACKAGE_VERSION});
    // ProxySQL answers this very text by itself.
    if (Ask("select @@version_comment limit 1").Cell(0) == "(ProxySQL)") {
      found_.notices.emplace_back(
          "ProxySQL is in between. Its query rules must send all of this user's statements to one "
          "hostgroup.");
      return;
    }
    if (server_.product == Product::kVitess) return;
    const Answer tls = Ask("SHOW SESSION STATUS LIKE 'Ssl_version'");
    if (!tls.Cell(1).empty()) {
      found_.versions.push_back({"TLS", tls.Cell(1)});
    } else if (over_network && !tls.rows.empty()) {
      found_.notices.emplace_back(
          "The server sees a connection that is not encrypted. Add ssl-mode=verify_identity to the URL.");
    }
  }

  std::vector<TableInfo> Tables() {
    try {
      return ListTables(connection_, server_);
    } catch (const Error& error) {
      if (!IsRefusal(error)) throw;
      return {};
    }
  }

  // Whether the user may do something to every table of the database, present or future.
  State OnDatabase(std::string_view before, std::string_view after) {
    if (server_.database.empty()) return State::kUnknown;
    const Answer answer = Ask(
        fmt::format("{} {} {}", before, QuoteTable({server_.database, std::string(kAbsentTable)}), after));
    if (answer.refusal == code::kNoSuchTable) return State::kHeld;
    return answer.IsDenied() ? State::kMissing : State::kUnknown;
  }

  // A user may be meant to read only some tables, so it lacks the right to read only if it may read none.
  void AddTableRights() {
    Right select{
        .name = "SELECT on the tables",
        .state = OnDatabase("SELECT * FROM", "LIMIT 0"),
        .cost = "A table that may not be read fails, and a pattern leaves out one without any grant.",
        .remedy = Grant("SELECT")};
    const std::vector<TableInfo> tables = Tables();
    bool reads_any = select.state == State::kHeld;
    for (size_t i = 0; !reads_any && i < std::min(tables.size(), kMostTablesTried); ++i)
      reads_any = !Ask(fmt::format("SELECT 1 FROM {} LIMIT 0", QuoteTable(tables[i].name))).IsDenied();
    if (!reads_any && select.state == State::kMissing && tables.size() <= kMostTablesTried)
      select.need = Right::Need::kToRead;
    found_.rights.push_back(std::move(select));
    if (server_.database.empty())
      found_.notices.emplace_back("The URL names no database, so the rights on one were not tried.");

    const auto view = std::ranges::find(tables, "view", &TableInfo::kind);
    if (view == tables.end()) return;
    const Answer definition = Ask("SHOW CREATE VIEW " + QuoteTable(view->name));
    AddOptional("SHOW VIEW", StateOf(!definition.IsDenied()),
                "Each increment of a view reads all of it, since a change of the view cannot be seen.",
                Grant("SHOW VIEW"));
  }

  void AddSharingRights() {
    const Answer status = Ask("SHOW ENGINE INNODB STATUS");
    AddOptional(
        "PROCESS",
        status.refusal.empty() || status.IsDenied() ? StateOf(!status.IsDenied()) : State::kUnknown,
        "One connection reads a run of several tables. Increments use a lookback of an hour, and count "
        "the rows behind their position.",
        fmt::format("GRANT PROCESS ON *.* TO {};", account_));
    AddOptional(
        "LOCK TABLES", OnDatabase("LOCK TABLES", "READ"),
        "One connection reads a large table while the server is being written to. Locking takes SELECT too, "
        "so this grant lets the user read every table of the database.",
        Grant("SELECT, LOCK TABLES"));
  }

  void AddConnectionLimit() {
    const std::optional<int64_t> limit = ToInteger(Ask("SELECT @@max_user_connections").Cell(0));
    AddOptional(fmt::format("MAX_USER_CONNECTIONS of {} or more", kEnoughConnections),
                limit ? StateOf(*limit == 0 || *limit >= kEnoughConnections) : State::kUnknown,
                "Workers that get no connection leave their share to the others, so a run is slower.",
                fmt::format("ALTER USER {} WITH MAX_USER_CONNECTIONS {};", account_, kEnoughConnections));
  }

  void AddServerNotices() {
    std::vector<std::string>& notices = found_.notices;
    if (server_.product != Product::kMySql) {
      notices.push_back(
          fmt::format("The server is {}. One connection reads, and increments use a lookback of an hour.",
                      server_.product == Product::kTiDb ? "TiDB" : "Vitess"));
      return;
    }
    const Answer read_only =
        Ask("SELECT @@read_only NOT IN ('0', 'OFF') OR @@innodb_read_only NOT IN ('0', 'OFF')");
    if (read_only.Cell(0) == "1")
      notices.emplace_back(
          "The server is read-only, as a replica is, so increments use a lookback of an hour.");
    const Writers writers = UnlessRefused([&] { return AskWriters(connection_); }).value_or(Writers::kLocal);
    if (writers == Writers::kUnseen)
      notices.emplace_back(
          "The server has innodb_read_only, as an Aurora reader does, so one connection reads.");
    if (writers == Writers::kCluster) {
      notices.emplace_back(
          "The server is a member of a cluster, so one connection reads while the cluster is being written "
          "to.");
    }
  }

  Connection& connection_;
  ServerFacts server_;
  std::string account_;  // The account that the server matched, quoted.
  Diagnostics found_;
};

std::vector<Right> WriteRights(const Location& location, const SessionOptions& given) {
  const SessionOptions options{.query_timeout = given.query_timeout, .stop = given.stop};
  const std::unique_ptr<Connection> connection = ConnectionsTo(location)(options);
  return Examiner(*connection, options).WriteRights(*OpenSystem(location, options), options);
}

}  // namespace

Diagnostics Diagnose(const Location& location, const SessionOptions& options) {
  const std::unique_ptr<Connection> connection = ConnectionsTo(location)(options);
  Diagnostics found =
      Examiner(*connection, options).Examine(/*over_network=*/Settings::Of(location).socket.empty());
  found.find_write_rights = std::bind_front(WriteRights, location, options);
  return found;
}

}  // namespace headrace::mysql
