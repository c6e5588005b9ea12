#include "pipeline/operators/sql_script.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/strings.h"
#include "pipeline/operators/kept_warehouse.h"
#include "pipeline/operators/operator.h"
#include "pipeline/operators/replace_table.h"
#include "pipeline/recorder.h"
#include "sql/statement_kind.h"
#include "values/format_value.h"
#include "warehouse/script.h"

namespace headrace::pipeline {
namespace {

// Whether a statement changes nothing but tables and its own session, unlike a SET or an ATTACH.
bool IsContained(const SqlStatement& statement) {
  switch (statement.kind()) {
    case StatementKind::kQuery:
    case StatementKind::kWrite:
    case StatementKind::kCopy:
    case StatementKind::kDefinition:
    case StatementKind::kBegin:
    case StatementKind::kEnd: return !statement.Has("secret");
    default: return false;
  }
}

// Whether JavaScript would print the same number.
bool FitsDouble(std::string_view decimal) {
  static constexpr int kSafeDigits = 15;
  static constexpr int64_t kLargestSafeInteger = (int64_t{1} << 53) - 1;
  if (decimal.find('.') != std::string_view::npos)
    decimal = decimal.substr(0, decimal.find_last_not_of('0') + 1);
  if (decimal.ends_with('.')) decimal.remove_suffix(1);
  if (const auto integer = ToInteger(decimal))
    return -kLargestSafeInteger <= *integer && *integer <= kLargestSafeInteger;
  return std::ranges::count_if(decimal, [](char c) { return c >= '0' && c <= '9'; }) <= kSafeDigits;
}

Json FirstValue(const arrow::Array& column) {
  if (column.IsNull(0)) return nullptr;
  std::string text = FormatValue(*column.data(), 0);
  const arrow::Type::type type = column.type_id();
  const bool is_exact = arrow::is_integer(type) || arrow::is_decimal(type);
  if (type != arrow::Type::BOOL && !arrow::is_floating(type) && !(is_exact && FitsDouble(text))) return text;
  const Json value = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  return value.is_discarded() ? Json(text) : value;
}

Json FirstRow(const arrow::RecordBatch& batch) {
  Json row = Json::object();
  for (int i = 0; i < batch.num_columns(); ++i) row[batch.column_name(i)] = FirstValue(*batch.column(i));
  return row;
}

// Gathers what a task reports of its script.
class ResultGatherer final : public ScriptSink {
 public:
  ResultGatherer(bool keeps_row, const ActionContext& job) : keeps_row_(keeps_row), job_(job) {}

  void StartStatement(bool returns_rows) override {
    if (returns_rows) queries_.push_back(statements_);
    ++statements_;
    in_query_ = returns_rows;
    has_batch_ = false;
  }

  void Add(const BatchPtr& batch) override {
    if (!in_query_) return;
    if (!std::exchange(has_batch_, true)) {
      result_.first_row = Json::object();
      result_.rows = 0;
    }
    if (keeps_row_ && result_.rows == 0 && batch->num_rows() > 0) result_.first_row = FirstRow(*batch);
    *result_.rows += batch->num_rows();
  }

  void EndResult() override { has_batch_ = false; }
  void Warn(const std::string& warning) override {
    job_.recorder.Note(job_.task, LogLevel::kWarning, warning);
  }

  bool takes_counts() const override { return true; }
  void Wrote(int64_t rows) override {
    result_.rows = rows;
    written_rows_ += rows;
  }

  // The ids are asked for at the end, since a question in between would change which statement the script
  // itself finds to be the last.
  SqlResult Finish(const ScriptEngine& engine, Connection& session) {
    std::vector<size_t> steps_back;
    for (const size_t index : queries_) steps_back.push_back(statements_ - index);
    if (steps_back.empty()) steps_back.push_back(statements_);
    try {
      result_.query_ids = engine.StatementIds(session, steps_back);
    } catch (const Error& error) {
      // The statements have run, and a failure would have them run again.
      result_.warning = fmt::format("the SQL ran, but its query ids are not known: {}", error.what());
    }
    return result_;
  }

  int64_t written_rows() const { return written_rows_; }

 private:
  bool keeps_row_;
  const ActionContext& job_;
  SqlResult result_;
  int64_t written_rows_ = 0;
  size_t statements_ = 0;        // How many have started.
  std::vector<size_t> queries_;  // The indexes of those that return rows.
  bool in_query_ = false;
  bool has_batch_ = false;
};

}  // namespace

void CheckStatementCount(size_t count, bool may_have_several) {
  if (count == 0) throw Error(ErrorKind::kUsage, "there is no SQL to run");
  if (count == 1 || may_have_several) return;
  throw Error(ErrorKind::kUsage, fmt::format("the SQL has {} statements, and this task takes one", count),
              "to allow that, add `multi_queries: true`");
}

SqlResult RunSqlScript(const SqlScript& script, const Connectors& connectors, const ActionContext& job) {
  SessionOptions options = script.session;
  options.stop = job.stop;
  const Location location = connectors.Locate(script.location);
  KeptWarehouse::Instance instance = job.kept.Take(script.file, options.memory_limit);
  if (!instance.engine) {
    SessionOptions plain = options;
    plain.init_statements.clear();
    instance.engine = connectors.ScriptEngineAt(location)(plain);
    if (script.may_write) instance.engine->AllowWrites();
  }
  const ScriptEngine& engine = *instance.engine;
  const std::unique_ptr<WarehouseConnection> session = engine.StartSession(options);
  const SqlSyntax syntax = engine.SyntaxOf(*session);
  const std::vector<std::string> statements = engine.Split(*session, script.text);
  CheckStatementCount(statements.size(), script.may_have_several);
  RequireTransactionsToEnd(statements, syntax);

  if (!script.variable.empty()) engine.SetVariable(*session, script.variable, script.variable_value);
  ResultGatherer gatherer(script.keeps_row, job);
  ForEachStatement(statements.size(), [&](size_t i) {
    if (i > 0 || script.replaced_table.empty()) return engine.RunStatement(*session, statements[i], gatherer);
    gatherer.StartStatement(/*returns_rows=*/false);
    const TableSummary copied = ReplaceTable(engine, *session, script.replaced_table, statements[i], options);
    for (const std::string& notice : copied.notices) gatherer.Warn(notice);
    gatherer.Wrote(copied.rows_read);
  });
  engine.RequireAllCommitted(*session);
  SqlResult result = gatherer.Finish(engine, *session);
  instance.rows += gatherer.written_rows();
  // A task beside this one may be waiting for the file, and the next must not see this one's settings.
  const auto is_contained = [&](const std::string& text) { return IsContained({text, syntax}); };
  if (!job.has_concurrent_tasks && options.init_statements.empty() &&
      std::ranges::all_of(statements, is_contained))
    job.kept.Keep(instance);
  return result;
}

}  // namespace headrace::pipeline
