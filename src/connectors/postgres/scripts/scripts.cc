#include "connectors/postgres/scripts/scripts.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/option_names.h"
#include "base/strings.h"
#include "base/try_to_clean_up.h"
#include "connectors/postgres/client/own_connection.h"
#include "connectors/postgres/dialect/describe.h"
#include "connectors/postgres/dialect/session.h"
#include "connectors/postgres/dialect/sql_text.h"
#include "connectors/postgres/errors.h"
#include "connectors/postgres/scripts/results.h"
#include "connectors/postgres/scripts/split.h"
#include "warehouse/script.h"

namespace headrace::postgres {
namespace {

constexpr std::string_view kNotInTransactionBlock = "25001";
constexpr std::string_view kSerializationFailure = "40001";
constexpr const char* kBackendPid = "SELECT pg_catalog.pg_backend_pid()";

// Whether a statement may leave something in its backend that later ones rely on.
bool LeavesState(const SqlStatement& statement) {
  if (statement.kind() == StatementKind::kSetting)
    return !statement.OpensWith({"set local", "set transaction", "set constraints"});
  return statement.kind() == StatementKind::kDefinition && !statement.Has("commit") &&
         (statement.Has("temp") || statement.Has("temporary"));
}

// Whether a statement may begin or end transactions.
bool ControlsTransactions(const SqlStatement& statement, const std::string& text) {
  if (statement.OpensWith({"do"}))
    return Lower(text).find("commit") != std::string::npos ||
           Lower(text).find("rollback") != std::string::npos;
  return statement.kind() == StatementKind::kBegin || statement.kind() == StatementKind::kEnd ||
         statement.OpensWith({"call"});
}

// Behind a pooler, each transaction may get another backend, which other clients use too. So there the
// session's own settings are local to each transaction, and a statement gets one unless it refuses that.
class Session final : public database::ScriptSession {
 public:
  Session(const Location& location, const SessionOptions& options)
      : connection_(std::make_shared<Server>(LibpqUrl(location)), options) {
    PQsetNoticeReceiver(const_cast<PGconn*>(connection_.pgconn()), &Session::PassNotice, this);
    connection_.QueryAndFindBackend({}, std::nullopt);
    is_pooled_ = !connection_.IsDirect();
    if (is_pooled_) connection_.ForgetBackend();
    Set(fmt::format("lock_timeout = {}", std::clamp<int64_t>(options.lock_timeout.count(), 1, INT32_MAX)));
  }

  TextRows Execute(const std::string& sql) override { return connection_.Execute(sql); }
  std::vector<TextRows> QueryAll(std::span<const std::string> statements) override {
    return connection_.QueryAll(statements);
  }
  std::vector<ResultColumn> Describe(const std::string& query) override {
    return DescribeStatement(connection_.client(), query);
  }
  // Values that travel as text are spelled as a source spells them, so that they can be stored again.
  void Read(const ReadRequest& request, BatchLimits limits, const BatchSink& sink) override {
    Enclosed(/*wanted=*/true, [&] {
      Execute(
          "SET LOCAL DateStyle = ISO; SET LOCAL IntervalStyle = postgres; SET LOCAL extra_float_digits = 3; "
          "SET LOCAL bytea_output = hex");
      ReadBinaryRows(connection_.client(), request.sql, request.columns, limits, sink);
    });
  }

  SqlSyntax syntax() const override {
    SqlSyntax syntax = kSyntax;
    const char* is_standard = PQparameterStatus(connection_.pgconn(), "standard_conforming_strings");
    syntax.backslash_escapes = is_standard != nullptr && std::string_view(is_standard) == "off";
    syntax.raw_double_quotes = true;
    return syntax;
  }
  std::vector<std::string> Split(std::string_view script) const override {
    return SplitStatements(script, syntax());
  }
  bool InTransaction() override { return PQtransactionStatus(connection_.pgconn()) != PQTRANS_IDLE; }

  void SetVariable(const std::string& name, const std::string& value) override {
    Set(fmt::format("headrace.{} = {}", text_.Quote(name), text_.TextLiteral(value)));
  }
  std::string CommentSql(const std::string& table, const std::string& comment) const override {
    return fmt::format("COMMENT ON TABLE {} IS {}", table, text_.TextLiteral(comment));
  }

  Relation DescribeRows(const std::string& query) override {
    Relation rows;
    Enclosed(is_pooled_, [&] { rows.columns = DescribeQuery(*this, query); });
    rows.from = fmt::format("({}\n) AS {}", query, NameColumns(rows.columns));
    return rows;
  }
  std::string ReadQuery(const Relation& rows, std::span<const ColumnRead> columns) const override {
    return text_.ReadQuery(rows, {}, columns);
  }

 private:
  std::optional<int64_t> RunAsGiven(const std::string& text, ScriptSink& sink) override {
    const SqlStatement statement(text, syntax());
    const bool has_failed = PQtransactionStatus(connection_.pgconn()) == PQTRANS_INERROR;
    std::optional<int64_t> count;
    listener_ = &sink;
    try {
      count = Dispatch(statement, text, sink);
    } catch (...) {
      listener_ = nullptr;
      throw;
    }
    listener_ = nullptr;
    if (has_failed && statement.OpensWith({"commit", "end"})) {
      throw Error(ErrorKind::kDestination, "the transaction was rolled back, since a statement in it failed",
                  "run all of it again");
    }
    return count;
  }

  std::optional<int64_t> Dispatch(const SqlStatement& statement, const std::string& text, ScriptSink& sink) {
    std::optional<int64_t> count;
    const bool stands_alone = ControlsTransactions(statement, text);
    if (statement.ReturnsRows() && (statement.kind() == StatementKind::kWrite || statement.IsQuery() ||
                                    statement.OpensWith({"with", "fetch", "execute", "call"}))) {
      // The transaction takes a write back if its rows cannot be shown.
      Enclosed(!stands_alone, [&] { count = ShowRows(statement, text, sink); });
      return count;
    }
    const auto run = [&] {
      count = ShowTextRows(connection_.client(), text, sink);
      if (is_pooled_ && LeavesState(statement)) holder_ = Execute(kBackendPid);
    };
    const bool encloses = is_pooled_ && !stands_alone && !InTransaction();
    try {
      Enclosed(encloses, run);
    } catch (const Error& error) {
      if (!encloses || error.code() != kNotInTransactionBlock) throw;
      run();
    }
    // Either kind may have begun a transaction, as COMMIT AND CHAIN does.
    if (stands_alone && is_pooled_ && InTransaction()) Settle({});
    return count;
  }

  // Binary rows are exact under any settings. A type without a decoder has to be cast, which takes a query
  // around the statement.
  std::optional<int64_t> ShowRows(const SqlStatement& statement, const std::string& text, ScriptSink& sink) {
    Relation rows = DescribeRows(text);
    const std::vector<ColumnRead> reads = ReadsOf(rows.columns);
    const bool needs_casts = std::ranges::any_of(reads, [&](const ColumnRead& read) {
      return text_.SelectExpression(read) != read.column.expression;
    });
    const bool is_plain_write = statement.OpensWith({"insert", "update", "delete", "merge"});
    if (reads.empty() || (needs_casts && !statement.IsQuery() && !is_plain_write))
      return ShowTextRows(connection_.client(), text, sink);
    std::string sql = text;
    if (needs_casts && is_plain_write) {
      rows.from = "headrace_written AS " + NameColumns(rows.columns);
      sql = fmt::format("WITH headrace_written AS ({}\n) {}", text, ReadQuery(rows, reads));
    } else if (needs_casts) {
      sql = ReadQuery(rows, reads);
    }
    // The heading waits for the first rows, so that a statement which fails shows nothing.
    bool has_rows = false;
    ReadBinaryRows(connection_.client(), sql, reads, {},
                   [&, show = RefusingUnfit(sink)](const BatchPtr& batch, std::span<const Unfit> unfit) {
                     has_rows = true;
                     show(batch, unfit);
                   });
    if (!has_rows) sink.Add(EmptyBatch(reads));
    sink.EndResult();
    return std::nullopt;
  }

  // Numbers the columns, since their own names may repeat. Returns the alias that gives them those names.
  static std::string NameColumns(std::vector<Column>& columns) {
    std::vector<std::string> names;
    for (Column& column : columns) column.expression = names.emplace_back(fmt::format("c{}", names.size()));
    return fmt::format("headrace_query({})", Join(names, ", "));
  }

  // Calls `run`, within a transaction of its own if one is wanted and none is open.
  void Enclosed(bool wanted, const std::function<void()>& run) {
    if (!wanted || InTransaction()) return run();
    try {
      Settle({"BEGIN"});
      run();
    } catch (...) {
      Rollback();
      throw;
    }
    Commit();
  }

  void BeginReadOnly() override { Settle({"BEGIN READ ONLY"}); }

  // Runs `first`, and readies the transaction that is then open.
  void Settle(Statements first) {
    Append(first, local_settings_);
    if (!holder_.empty()) first.emplace_back(kBackendPid);
    const std::vector<TextRows> answers = QueryAll(first);
    if (holder_.empty() || answers.back() == holder_) return;
    throw Error(ErrorKind::kDestination,
                "the pooler has moved the session to another connection, which lacks the settings and "
                "temporary tables that its SQL has made",
                "put those statements and the ones that need them in one transaction, with SET LOCAL, or "
                "connect to the server itself");
  }

  void Set(const std::string& setting) {
    if (is_pooled_) {
      local_settings_.push_back("SET LOCAL " + setting);
    } else {
      Execute("SET " + setting);
    }
  }

  std::optional<std::string> HintFor(const Error& error) const override {
    if (error.code() == sqlstate::kNoPrivilege) return "ask for the privilege";
    if (error.code() == kSerializationFailure) return "run the transaction again";
    if (error.code() != sqlstate::kLockNotAvailable) return std::nullopt;
    return fmt::format("another session holds the lock; try again later, or raise {}",
                       OptionName("lock_timeout"));
  }

  static void PassNotice(void* self, const PGresult* notice) {
    ScriptSink* listener = static_cast<Session*>(self)->listener_;
    const char* text = PQresultErrorField(notice, PG_DIAG_MESSAGE_PRIMARY);
    if (listener != nullptr && text != nullptr) TryToCleanUp([&] { listener->Warn(text); });
  }

  OwnConnection connection_;
  PostgresSqlText text_;
  ScriptSink* listener_ = nullptr;  // The sink of the running statement.
  bool is_pooled_ = false;
  Statements local_settings_;
  TextRows holder_;  // Behind a pooler, the process id of the backend in which the user's SQL has left state.
};

}  // namespace

std::unique_ptr<ScriptEngine> NewScriptEngine(const Location& location,
                                              database::LazyWarehouse open_warehouse) {
  return database::NewScriptEngine(
      std::move(open_warehouse),
      [location](const SessionOptions& options) { return std::make_unique<Session>(location, options); },
      "SELECT pg_catalog.current_database(), pg_catalog.current_schema()");
}

}  // namespace headrace::postgres
