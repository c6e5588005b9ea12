#include "inspect/inspect.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/strings.h"
#include "copy/endpoints.h"
#include "copy/plan/column_plan.h"
#include "copy/plan/table_catalog.h"
#include "sql/statement_kind.h"

namespace headrace {
namespace {

std::unique_ptr<Source> Open(const SourceOpener& open, const Options& options) {
  return open({.session = options.session, .files = options.source_files});
}

std::vector<std::string> AtLeastOne(std::vector<std::string> statements) {
  if (statements.empty()) throw Error(ErrorKind::kUsage, "there is no SQL to run", "give a statement");
  return statements;
}

void RunOnEngine(const ScriptEngine& engine, const std::string& script, const SessionOptions& options,
                 ScriptSink& sink) {
  const std::unique_ptr<WarehouseConnection> session = engine.StartSession(options);
  const std::vector<std::string> statements = AtLeastOne(engine.Split(*session, script));
  RequireTransactionsToEnd(statements, engine.SyntaxOf(*session));
  RunScript(engine, *session, statements, sink);
  engine.RequireAllCommitted(*session);
}

void ShowRelation(Source& source, const Relation& relation, BatchLimits limits, ScriptSink& sink) {
  std::vector<ColumnRead> reads;
  for (const Column& column : relation.columns) reads.push_back(ColumnRead::Of(column));
  sink.Add(EmptyBatch(reads));
  source.MainReader().Read(relation, {}, reads, limits, RefusingUnfit(sink));
  sink.EndResult();
}

void RunOnSource(Source& source, const std::vector<std::string>& queries, const Options& options,
                 ScriptSink& sink) {
  std::vector<Selection> selections;
  for (const std::string& query : queries) selections.push_back({.query = query});
  std::vector<Relation> relations;
  try {
    relations = source.Begin(std::move(selections));
  } catch (const Error& error) {
    const auto is_query = [&](const std::string& query) {
      return SqlStatement(query, source.dialect().syntax()).IsQuery();
    };
    if (error.kind() != ErrorKind::kSource || !error.hint().empty() || std::ranges::all_of(queries, is_query))
      throw;
    throw error.WithHint("this database is only read, so each statement must be a query");
  }
  ForEachStatement(queries.size(),
                   [&](size_t i) { ShowRelation(source, relations[i], BatchLimitsOf(options), sink); });
}

// Reads an operational database as any source, and says how to write to it.
void RunWithoutWrites(Source& source, const std::vector<std::string>& statements, const Options& options,
                      ScriptSink& sink) {
  ForEachStatement(statements.size(), [&](size_t i) {
    if (!SqlStatement(statements[i], source.dialect().syntax()).IsQuery())
      throw WriteRefusal(ErrorKind::kSource, statements[i]);
  });
  try {
    RunOnSource(source, statements, options, sink);
  } catch (const Error& error) {
    const bool stores_rows = error.kind() == ErrorKind::kSource && error.hint().empty() &&
                             std::ranges::any_of(statements, [&](const std::string& query) {
                               return SqlStatement(query, source.dialect().syntax()).Has("into");
                             });
    throw stores_rows || IsRefusedAsReadOnly(error) ? error.WithHint(WriteHint()) : error;
  }
}

}  // namespace

std::vector<TableInfo> ListTables(const SourceOpener& open, const Options& options) {
  return Open(open, options)->ListTables();
}

std::vector<PlannedColumn> ListColumns(const SourceOpener& open, const std::string& table,
                                       const Options& options) {
  if (IsPattern(table))
    throw Error(ErrorKind::kUsage, fmt::format("{} is a pattern", table),
                "name one table, or none to list them all");
  const std::unique_ptr<Source> source = Open(open, options);
  const TableName name = TableCatalog(*source).Resolve(table).at(0);
  const std::vector<Relation> relations = source->Begin({{.table = name}});
  std::vector<PlannedColumn> columns;
  for (const Column& column : relations.at(0).columns)
    columns.push_back(ColumnPlan::Natural(column).Describe());
  return columns;
}

void RunSql(const Location& database, const std::string& script, const Options& options,
            const Connectors& connectors, ScriptSink& sink) {
  const bool is_operational = connectors.IsOperational(database);
  if (connectors.RunsScripts(database) && (options.write || !is_operational)) {
    const std::unique_ptr<ScriptEngine> engine = connectors.ScriptEngineAt(database)(options.session);
    engine->AllowWrites();
    return RunOnEngine(*engine, script, options.session, sink);
  }
  const std::unique_ptr<Source> source = Open(connectors.SourceAt(database), options);
  const auto run = is_operational ? RunWithoutWrites : RunOnSource;
  run(*source, AtLeastOne(source->dialect().SplitScript(script)), options, sink);
}

}  // namespace headrace
