#include "api/script_engine.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <arrow/type_traits.h>
#include <fmt/format.h>

#include "base/error.h"
#include "base/live_notice.h"
#include "base/strings.h"
#include "values/format_value.h"

namespace headrace {

void ScriptSink::Warn(const std::string& warning) { ShowNotice(warning); }

std::unique_ptr<WarehouseConnection> ScriptEngine::StartSession(const SessionOptions& options) const {
  std::unique_ptr<WarehouseConnection> session = OpenSession(options);
  dialect().StartSession(*session, options);
  return session;
}

TextRow ScriptEngine::HomeNamespace(const SessionOptions& options) const {
  const std::scoped_lock lock(home_mutex_);
  if (home_.empty()) home_ = OpenSession(options)->Execute(NamespaceQuery()).at(0);
  return home_;
}

std::string ScriptEngine::ChosenSchema(Connection& session, const SessionOptions& options) const {
  const TextRow chosen = session.Execute(NamespaceQuery()).at(0);
  const TextRow home = HomeNamespace(options);
  if (chosen.at(0) != home.at(0)) {
    throw Error(ErrorKind::kUsage,
                fmt::format("the session uses the database {}, and can save tables only in {}",
                            chosen[0].value_or(""), home[0].value_or("")),
                "go back to that one with USE, or open a session on the other");
  }
  return chosen.at(1) == home.at(1) ? "" : chosen[1].value_or("");
}

void ScriptEngine::RunStatement(WarehouseConnection& session, const std::string& text,
                                ScriptSink& sink) const {
  const SqlStatement statement(text, dialect().syntax());
  const bool returns_rows = ReturnsRows(statement);
  sink.StartStatement(returns_rows);
  if (sink.takes_counts() && !returns_rows && statement.WritesRows()) {
    if (const std::optional<int64_t> rows = Write(session, text)) sink.Wrote(*rows);
    return;
  }
  bool has_result = false;
  Run(session, text, [&](const BatchPtr& batch) {
    has_result = true;
    sink.Add(batch);
  });
  if (has_result) sink.EndResult();
}

std::optional<int64_t> ScriptEngine::Write(WarehouseConnection& session, const std::string& statement) const {
  std::optional<int64_t> count;
  bool is_first = true;
  Run(session, statement, [&](const BatchPtr& batch) {
    if (batch->num_rows() == 0 || batch->num_columns() == 0 || !std::exchange(is_first, false)) return;
    const std::shared_ptr<arrow::Array> first = batch->column(0);
    const bool is_number = arrow::is_integer(first->type_id()) || arrow::is_decimal(first->type_id());
    if (is_number && first->IsValid(0)) count = ToInteger(FormatValue(*first->data(), 0));
  });
  return count;
}

}  // namespace headrace
