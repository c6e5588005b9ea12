#include "warehouse/script.h"

#include <arrow/record_batch.h>
#include <fmt/format.h>

#include "base/error.h"
#include "base/option_names.h"
#include "base/strings.h"

namespace headrace {

void RunScript(const ScriptEngine& engine, WarehouseConnection& session,
               std::span<const std::string> statements, ScriptSink& sink) {
  ForEachStatement(statements.size(), [&](size_t i) { engine.RunStatement(session, statements[i], sink); });
}

void ForEachStatement(size_t count, const std::function<void(size_t)>& run) {
  for (size_t i = 0; i < count; ++i) {
    try {
      run(i);
    } catch (const Error& error) {
      if (count == 1) throw;
      throw error.At(fmt::format("statement {} of {}", i + 1, count));
    }
  }
}

void RequireTransactionsToEnd(std::span<const std::string> statements, const SqlSyntax& syntax) {
  bool is_open = false;
  for (const std::string& statement : statements) {
    const StatementKind kind = SqlStatement(statement, syntax).kind();
    if (kind == StatementKind::kBegin) is_open = true;
    if (kind == StatementKind::kEnd) is_open = false;
  }
  if (!is_open) return;
  throw Error(ErrorKind::kUsage,
              "the SQL begins a transaction and does not end it, so its changes would be lost",
              "add a COMMIT, since the session ends with this SQL");
}

void RefuseUnfit(const arrow::RecordBatch& batch, std::span<const Unfit> unfit, const char* hint) {
  for (int i = 0; i < std::ssize(unfit); ++i) {
    if (unfit[i].count == 0) continue;
    throw Error(
        ErrorKind::kValue,
        fmt::format("column {} holds {}, which {}", batch.column_name(i), unfit[i].value, unfit[i].reason),
        hint);
  }
}

BatchSink RefusingUnfit(ScriptSink& sink) {
  return [&sink](const BatchPtr& batch, std::span<const Unfit> unfit) {
    RefuseUnfit(*batch, unfit, "cast it to text in the query");
    sink.Add(batch);
  };
}

std::string WriteHint() {
  return fmt::format("to let the SQL change this database, add {}", OptionSetting("write", "true"));
}

Error WriteRefusal(ErrorKind kind, std::string_view statement) {
  return {kind, fmt::format("this database is only read, and {} is not a query", Excerpt(statement)),
          WriteHint()};
}

bool IsRefusedAsReadOnly(const Error& error) {
  // The standard's SQLSTATE, and the number that MySQL gives in its place.
  return error.code() == "25006" || error.code() == "1792";
}

}  // namespace headrace
