#include "connectors/postgres/destination/session.h"

#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <type_traits>
#include <utility>

#include "base/strings.h"
#include "base/try_to_clean_up.h"
#include "connectors/postgres/destination/upload.h"
#include "connectors/postgres/dialect/server.h"
#include "connectors/postgres/dialect/session.h"
#include "connectors/postgres/proof.h"

namespace headrace::postgres {
namespace {

using namespace std::chrono_literals;
using database::LockWait;

// Below the server's default deadlock_timeout, after which it would fail whichever session looks first.
constexpr std::chrono::milliseconds kBriefWait = 500ms;
constexpr std::chrono::milliseconds kLeastPoolWait = 5s;
constexpr std::chrono::milliseconds kRollbackWait = 5s;

std::string_view Reported(const PGconn* connection, const char* setting) {
  const char* value = PQparameterStatus(connection, setting);
  return value != nullptr ? value : "";
}

int MajorVersion(const PGconn* connection) { return PQserverVersion(connection) / 10'000; }

void RefuseUnsupported(const PGconn* connection) {
  const std::string_view version = Reported(connection, "server_version");
  const std::string_view relative =
      Reported(connection, "crdb_version").empty() ? RelativeIn(version) : "CockroachDB";
  if (relative.empty() && MajorVersion(connection) >= kOldestVersion) return;
  throw Error(ErrorKind::kDestination,
              fmt::format("the server is {}{}, and a destination must be PostgreSQL {} or later",
                          relative.empty() ? "of version " : "", relative.empty() ? version : relative,
                          kOldestVersion),
              "copy into files, and load those with the server's own tools");
}

// The time zone and the search path stay, since the tables' defaults and triggers depend on them.
Statements Settings(const PGconn* connection) {
  Statements settings = {"statement_timeout = 0",
                         "idle_in_transaction_session_timeout = 0",
                         "client_min_messages = error",
                         "DateStyle = ISO",
                         "IntervalStyle = postgres",
                         "extra_float_digits = 3",
                         "bytea_output = hex",
                         "xmloption = content",
                         "array_nulls = on",
                         "quote_all_identifiers = off"};
  // A SQL_ASCII database would refuse to send what others have stored in it as UTF-8.
  const bool holds_bytes = Reported(connection, "server_encoding") == "SQL_ASCII";
  settings.push_back(fmt::format("client_encoding = {}", holds_bytes ? "SQL_ASCII" : "UTF8"));
  const int version = MajorVersion(connection);
  if (version >= 11) settings.emplace_back("jit = off");
  if (version >= 17) settings.emplace_back("transaction_timeout = 0");
  for (std::string& setting : settings) setting.insert(0, "SET LOCAL ");
  // Older servers time a whole message, and start anew only after a statement about the transaction.
  if (version < 13) Append(settings, {kSavepoint, "RELEASE headrace"});
  settings.emplace_back(kMarkTransaction);
  settings.emplace_back(
      "SELECT pg_catalog.set_config('synchronous_commit', 'local', true) "
      "WHERE pg_catalog.current_setting('synchronous_commit') = 'off'");
  return settings;
}

class PostgresSession final : public database::Session {
 public:
  PostgresSession(std::shared_ptr<Server> server, const SessionOptions& options)
      : connection_(std::move(server), options),
        lock_timeout_(options.lock_timeout),
        settings_(Settings(connection_.pgconn())) {
    RefuseUnsupported(connection_.pgconn());
    connection_.ExecuteAll({});
    is_direct_ = connection_.IsDirect();
    if (is_direct_ && MajorVersion(connection_.pgconn()) >= 14)
      connection_.Execute("SET idle_session_timeout = 0");
    Leave();
  }

  TextRows Execute(const std::string& sql) override {
    std::vector<TextRows> results = QueryAll({&sql, 1});
    return results.empty() ? TextRows() : std::move(results.back());
  }
  void ExecuteAll(std::span<const std::string> statements) override { QueryAll(statements); }

  std::vector<TextRows> QueryAll(std::span<const std::string> statements) override {
    if (statements.empty()) return {};
    return RunAll(statements, [this](std::span<const std::string> all) { return connection_.QueryAll(all); });
  }

  int64_t Change(const std::string& statement) override {
    const std::vector<Result> results = RunAll({&statement, 1}, [this](std::span<const std::string> all) {
      return connection_.client().Run(Join(all, "\n;"));
    });
    return ToInteger(PQcmdTuples(results.at(results.size() - 1).get())).value_or(0);
  }

  std::vector<ResultColumn> Describe(const std::string& query) override {
    std::vector<ResultColumn> columns;
    InTransaction([&] { columns = connection_.Describe(query); });
    return columns;
  }

  void Read(const ReadRequest& request, BatchLimits limits, const BatchSink& sink) override {
    InTransaction([&] { connection_.Read(request, limits, sink); });
  }

  // The run's own transactions may be what fills a pooler's pool, so the wait for a place in it has an end.
  void Begin(LockWait wait) override {
    if (in_transaction_) return;
    OrRollBack([&] {
      connection_.QueryAndFindBackend(
          Opening(wait), is_direct_ ? std::nullopt : std::optional(std::max(lock_timeout_, kLeastPoolWait)));
    });
    in_transaction_ = true;
  }

  // In a transaction that has failed, COMMIT alone would roll back and report no error.
  void Commit() override {
    OrRollBack([this] { connection_.client().RunToEnd("SELECT; COMMIT"); });
    Leave();
  }

  void Rollback() override {
    Leave();
    if (PQtransactionStatus(connection_.pgconn()) != PQTRANS_IDLE)
      connection_.client().RunToEnd("ROLLBACK", kRollbackWait);
  }

  std::unique_ptr<database::Upload> StartUpload(const TableName& staging,
                                                std::span<const database::ColumnSpec> columns) override {
    return postgres::StartUpload(connection_.client(), staging, columns);
  }

 private:
  Statements Opening(LockWait wait) const {
    Statements statements = {
        "BEGIN ISOLATION LEVEL READ COMMITTED",
        SetLockTimeout(wait == LockWait::kBrief ? std::min(lock_timeout_, kBriefWait) : lock_timeout_)};
    Append(statements, settings_);
    return statements;
  }

  // Outside a transaction, the statements get one of their own. It begins in the same message, unless the
  // wait for a pooler has to be told from the statements' own time.
  template <typename Run, typename Results = std::invoke_result_t<Run, Statements>>
  Results RunAll(std::span<const std::string> statements, Run run) {
    if (in_transaction_) return run(statements);
    Statements all = is_direct_ ? Opening(LockWait::kLockTimeout) : Statements();
    if (!is_direct_) Begin(LockWait::kLockTimeout);
    const ptrdiff_t opening = std::ssize(all);
    all.insert(all.end(), statements.begin(), statements.end());
    all.emplace_back("COMMIT");
    Results results;
    OrRollBack([&] { results = run(all); });
    Leave();
    results.pop_back();
    results.erase(results.begin(), results.begin() + opening);
    return results;
  }

  void InTransaction(const std::function<void()>& work) {
    if (in_transaction_) return work();
    Begin(LockWait::kLockTimeout);
    OrRollBack(work);
    Commit();
  }

  void OrRollBack(const std::function<void()>& work) {
    try {
      work();
    } catch (...) {
      TryToCleanUp([this] { Rollback(); });
      throw;
    }
  }

  void Leave() {
    in_transaction_ = false;
    if (!is_direct_) connection_.ForgetBackend();
  }

  OwnConnection connection_;
  std::chrono::milliseconds lock_timeout_;
  Statements settings_;
  bool is_direct_ = false;  // No pooler stands before the server.
  bool in_transaction_ = false;
};

}  // namespace

std::unique_ptr<database::Session> OpenSession(std::shared_ptr<Server> server,
                                               const SessionOptions& options) {
  return std::make_unique<PostgresSession>(std::move(server), options);
}

std::string SetLockTimeout(std::chrono::milliseconds timeout) {
  return fmt::format("SET LOCAL lock_timeout = {}", std::clamp<int64_t>(timeout.count(), 1, INT_MAX));
}

}  // namespace headrace::postgres
