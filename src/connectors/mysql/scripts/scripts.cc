#include "connectors/mysql/scripts/scripts.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/strings.h"
#include "base/try_to_clean_up.h"
#include "connectors/mysql/client/own_connection.h"
#include "connectors/mysql/dialect/catalog.h"
#include "connectors/mysql/dialect/query_rows.h"
#include "connectors/mysql/dialect/session.h"
#include "connectors/mysql/scripts/results.h"
#include "connectors/mysql/scripts/split.h"
#include "sql/unique_names.h"

namespace headrace::mysql {
namespace {

// A statement of its own between two of the user's would change what ROW_COUNT(), FOUND_ROWS() and SHOW
// WARNINGS give. So the session asks the server only before a statement that reads tables and has a result.
class Session final : public database::ScriptSession {
 public:
  Session(const Settings& settings, const SessionOptions& options)
      : connection_(OpenConnection(settings, options)), server_(AskFacts(*connection_)) {
    connection_->OutliveDeadlocks();
    Change(SetLockTimeout(options.lock_timeout) + ", autocommit = 1");
    if (server_.limits_rows) Change(fmt::format("SET SESSION sql_select_limit = {}", INT64_MAX));
  }

  TextRows Execute(const std::string& sql) override { return connection_->Execute(sql); }
  std::vector<ResultColumn> Describe(const std::string& query) override {
    return connection_->Describe(query);
  }
  void Read(const ReadRequest& request, BatchLimits limits, const BatchSink& sink) override {
    connection_->Read(request, limits, sink);
  }
  int64_t Change(const std::string& statement) override {
    const Outcome outcome = connection_->Change(statement);
    status_ = outcome.status;
    return outcome.affected_rows;
  }
  void Commit() override { Change(mysql::EndTransaction("COMMIT", server_.product)); }
  void Rollback() noexcept override {
    TryToCleanUp([this] { Change(mysql::EndTransaction("ROLLBACK", server_.product)); });
  }

  SqlSyntax syntax() const override {
    SqlSyntax syntax = server_.syntax();
    syntax.backslash_escapes = (status_ & Outcome::kNoBackslashEscapes) == 0;
    syntax.raw_double_quotes = server_.sql_mode.find("ANSI_QUOTES") != std::string::npos;
    return syntax;
  }
  std::vector<std::string> Split(std::string_view script) const override {
    return SplitStatements(script, syntax());
  }
  // An error has no flags, and may have ended the transaction.
  bool InTransaction() override {
    Change("DO 0");
    return (status_ & Outcome::kInTransaction) != 0;
  }

  void SetVariable(const std::string& name, const std::string& value) override {
    Change(fmt::format("SET @{} = {}", QuoteName(name), QuoteText(value)));
  }
  // A comment cannot be given in hexadecimal.
  std::string CommentSql(const std::string& table, const std::string& comment) const override {
    std::string text;
    for (const char c : comment) text.append(c == '\\' && syntax().backslash_escapes ? 2 : 1, c);
    return fmt::format("ALTER TABLE {} COMMENT = {}", table, Enclose(text, '\''));
  }

  Relation DescribeRows(const std::string& query) override {
    Relation rows{.columns = DescribeQuery(*connection_, query)};
    const std::vector<std::string> names = UniqueNames(NamesOf(rows.columns));
    for (size_t i = 0; i < names.size(); ++i) rows.columns[i].expression = QuoteName(names[i]);
    if (std::ranges::count(rows.columns, Family::kTimestamp, FamilyOf) > 0) server_ = AskFacts(*connection_);
    rows.from = DerivedTable(server_, query, names);
    ReadTimestampsInUtc(server_, /*are_stored=*/false, rows.columns);
    return rows;
  }
  std::string ReadQuery(const Relation& rows, std::span<const ColumnRead> columns) const override {
    std::vector<std::string> values;
    for (const ColumnRead& read : columns) values.push_back(Selected(read));
    // The limit stands in for any sql_select_limit that the user has set.
    return fmt::format("{} LIMIT {}", SelectQuery(Join(values, ", "), rows.from, {}), INT64_MAX);
  }

 protected:
  // What a comment holds could be anything, and DDL would end the read-only transaction.
  bool OnlyReads(const std::string& text) const override {
    return ScriptSession::OnlyReads(text) && !HasExecutableComment(text, syntax());
  }

 private:
  std::optional<int64_t> RunAsGiven(const std::string& text, ScriptSink& sink) override {
    const SqlStatement statement(text, syntax());
    if (statement.IsQuery()) return RunQuery(statement, text, sink);
    const bool returns_written =
        statement.OpensWith({"insert", "replace", "update", "delete"}) && statement.Has("returning");
    const bool is_binary = returns_written || statement.OpensWith({"call"});
    if (is_binary) server_ = AskFacts(*connection_);
    ResultDecoder results(is_binary, is_binary && server_.in_utc(), sink);
    if (!returns_written || InTransaction() || (status_ & Outcome::kAutocommit) == 0)
      return Stream(text, is_binary, results, sink);
    // The write is taken back if its rows cannot be shown. START TRANSACTION would release locked tables.
    Change("SET autocommit = 0");
    try {
      Stream(text, is_binary, results, sink);
    } catch (...) {
      Rollback();
      TryToCleanUp([this] { Change("SET autocommit = 1"); });
      throw;
    }
    Change("SET autocommit = 1");
    return std::nullopt;
  }

  // Rows are read as a source reads them, which for some types takes a query around the user's.
  std::optional<int64_t> RunQuery(const SqlStatement& statement, const std::string& text, ScriptSink& sink) {
    ResultDecoder results(/*is_binary=*/true, /*in_utc=*/false, sink);
    if (statement.Has("into") || !(statement.Has("from") || statement.OpensWith({"table"})))
      return Stream(text, /*prepared=*/true, results, sink);
    const Relation rows = DescribeRows(text);
    std::vector<ColumnRead> reads = ReadsOf(rows.columns);
    const bool is_plain = std::ranges::all_of(reads, [&](const ColumnRead& read) {
      return Selected(read) == read.column.expression &&
             (FamilyOf(read.column) != Family::kTimestamp || server_.in_utc());
    });
    const std::string query = is_plain ? text : ReadQuery(rows, reads);
    results.Expect(std::move(reads));
    return Stream(query, /*prepared=*/true, results, sink);
  }

  std::optional<int64_t> Stream(const std::string& sql, bool prepared, ResultDecoder& results,
                                ScriptSink& sink) {
    const Outcome outcome = connection_->Stream(sql, prepared, results);
    status_ = outcome.status;
    if (!results.failure().empty()) throw Error(ErrorKind::kDestination, results.failure());
    if (outcome.warnings > 0 && !SqlStatement(sql, syntax()).OpensWith({"show warnings", "show errors"})) {
      ShowWarnings(outcome.warnings, sink);
      if (results.has_results()) RequireWholeValues(*connection_);
    }
    return results.has_results() ? std::nullopt : std::optional(outcome.affected_rows);
  }

  void ShowWarnings(int64_t count, ScriptSink& sink) {
    const TextRows warnings = Execute("SHOW WARNINGS");
    for (const TextRow& row : warnings) {
      sink.Warn(fmt::format("{} ({} {})", row.at(2).value_or(""), Lower(row.at(0).value_or("")),
                            row.at(1).value_or("")));
    }
    if (const int64_t more = count - std::ssize(warnings); more > 0)
      sink.Warn(fmt::format("the server did not keep {}", Counted(more, "more warning")));
  }

  std::string Selected(const ColumnRead& read) const {
    return SelectExpression(read, ValueFormat::kBinary, server_.mariadb);
  }

  void BeginReadOnly() override { Change("START TRANSACTION READ ONLY"); }

  std::optional<std::string> HintFor(const Error& error) const override {
    if (error.code() == code::kNoTablePrivilege || error.code() == code::kNoColumnPrivilege)
      return "ask for the privilege";
    return std::nullopt;
  }

  std::unique_ptr<WireConnection> connection_;
  ServerFacts server_;   // As they were last asked for.
  uint64_t status_ = 0;  // That of the last statement that succeeded.
};

}  // namespace

std::unique_ptr<ScriptEngine> NewScriptEngine(const Location& location,
                                              database::LazyWarehouse open_warehouse) {
  return database::NewScriptEngine(
      std::move(open_warehouse),
      [settings = Settings::Of(location)](const SessionOptions& options) {
        return std::make_unique<Session>(settings, options);
      },
      "SELECT 'def', DATABASE()");
}

}  // namespace headrace::mysql
