#include "database/scripts/session.h"

#include <arrow/type.h>
#include <fmt/format.h>

#include <utility>

#include "base/try_to_clean_up.h"
#include "sql/unique_names.h"
#include "warehouse/script.h"

namespace headrace::database {
namespace {

class RowsOnly final : public ScriptSink {
 public:
  explicit RowsOnly(ScanSink sink = [](const BatchPtr&) {}) : sink_(std::move(sink)) {}

  void Add(const BatchPtr& batch) override { sink_(batch); }

 private:
  ScanSink sink_;
};

void ShowCount(int64_t rows, ScriptSink& sink) {
  const ColumnRead count = ColumnRead::Of({.name = "Count", .type = arrow::int64()});
  BatchBuilder batch({&count, 1}, {}, RefusingUnfit(sink));
  batch.column(0).Append(rows);
  batch.EndRows(1, 0);
  batch.Flush();
  sink.EndResult();
}

}  // namespace

void ScriptSession::Initialize(std::span<const std::string> scripts) {
  RowsOnly ignored;
  int number = 0;
  for (const std::string& script : scripts) {
    for (const std::string& statement : Split(script)) {
      try {
        ++number;
        RunAsGiven(statement, ignored);
      } catch (const Error& error) {
        throw Explained(error, statement).At(fmt::format("session init statement {}", number));
      }
    }
  }
  if (number > 0 && InTransaction()) Commit();
}

void ScriptSession::RunStatement(const std::string& text, ScriptSink& sink) {
  const SqlStatement statement(text, syntax());
  sink.StartStatement(statement.ReturnsRows());
  std::optional<int64_t> written;
  Guard(text, [&] { written = RunAsGiven(text, sink); });
  if (!written || !statement.WritesRows()) return;
  if (sink.takes_counts()) {
    sink.Wrote(*written);
  } else {
    ShowCount(*written, sink);
  }
}

void ScriptSession::Guard(const std::string& text, const std::function<void()>& use) {
  if (!may_write_ && !OnlyReads(text)) throw WriteRefusal(ErrorKind::kUsage, text);
  try {
    if (!may_write_) BeginReadOnly();
    use();
  } catch (const Error& error) {
    if (!may_write_) Rollback();
    throw Explained(error, text);
  }
  if (!may_write_) Rollback();
}

void ScriptSession::Run(const std::string& statement, const ScanSink& sink) {
  RowsOnly rows(sink);
  RunAsGiven(statement, rows);
}

int64_t ScriptSession::Change(const std::string& statement) {
  RowsOnly ignored;
  return RunAsGiven(statement, ignored).value_or(0);
}

void ScriptSession::Begin() {
  if (!InTransaction()) Execute("START TRANSACTION");
}

void ScriptSession::Rollback() noexcept {
  TryToCleanUp([this] { Execute("ROLLBACK"); });
}

bool ScriptSession::OnlyReads(const std::string& text) const {
  const SqlStatement statement(text, syntax());
  return (statement.OnlyReads() || statement.OpensWith({"explain"})) && !statement.Has("into");
}

std::vector<ColumnRead> ScriptSession::ReadsOf(std::vector<Column> columns) {
  std::vector<std::string> names = UniqueNames(NamesOf(columns));
  std::vector<ColumnRead> reads;
  for (Column& column : columns) {
    column.name = std::move(names[reads.size()]);
    reads.push_back(ColumnRead::Of(column));
  }
  return reads;
}

Error ScriptSession::Explained(const Error& error, const std::string& text) const {
  std::string hint = HintFor(error).value_or(error.hint());
  if (IsRefusedAsReadOnly(error)) hint = may_write_ ? "" : WriteHint();
  const bool is_in_doubt = error.kind() == ErrorKind::kConnection && error.code().empty();
  if (is_in_doubt && may_write_ && !OnlyReads(text))
    hint = "the statement may or may not have been committed; look at the database before you run it again";
  const ErrorKind kind = error.kind() == ErrorKind::kSource ? ErrorKind::kDestination : error.kind();
  return Error(kind, error.what(), hint).WithCode(error.code()).WithCause(error.cause());
}

}  // namespace headrace::database
