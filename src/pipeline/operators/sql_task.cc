#include "pipeline/operators/sql_task.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "api/connector.h"
#include "base/os/text_file.h"
#include "base/strings.h"
#include "pipeline/operators/command_options.h"
#include "pipeline/operators/sql_script.h"
#include "pipeline/recorder.h"
#include "sql/tokenizer.h"
#include "warehouse/script.h"

namespace headrace::pipeline {
namespace {

struct Prefix {
  const char* key;
  std::string_view before;
  std::string_view after;
};

constexpr const char* kReplacingKey = "create_or_replace_table";
constexpr std::array kPrefixes = {
    Prefix{"create_table", "CREATE TABLE", " AS"},
    Prefix{kReplacingKey, "CREATE OR REPLACE TABLE", " AS"},
    Prefix{"create_table_if_not_exists", "CREATE TABLE IF NOT EXISTS", " AS"},
    Prefix{"insert_into", "INSERT INTO", ""},
};

std::string ReadSql(Settings& settings) {
  const Json& command = settings.Command();
  const Json* query = settings.Own("query");
  const std::string& kind = settings.task().kind;
  if (TextOf(command).empty()) {
    if (query == nullptr)
      throw Error(ErrorKind::kUsage, fmt::format("{} has no SQL", kind), "name a file, or add `query:`");
    return TextOf(*query);
  }
  if (query != nullptr)
    settings.Refuse("query", fmt::format("there is SQL both after {} and in query", kind), "remove one");
  if (command.contains("data")) return TextOf(command["data"]);
  std::string text;
  try {
    text = ReadTextFile(settings.Path(command));
  } catch (const Error& error) {
    if (TextOf(command).find_first_of(" \n") == std::string::npos) throw;
    throw error.WithHint(
        fmt::format("{} takes the name of a file; SQL itself goes into `query:` below it", kind));
  }
  return settings.variables().Render(text, settings.ShownPath(command));
}

// Where the rows of the first statement go. All is empty if they go nowhere.
struct RowsTarget {
  std::string_view key;
  std::string table;
  std::string prefix;
};

RowsTarget ReadRowsTarget(Settings& settings) {
  RowsTarget target;
  for (const Prefix& prefix : kPrefixes) {
    const Json* table = settings.Own(prefix.key);
    if (table == nullptr || table->is_null()) continue;
    if (!target.key.empty())
      settings.Refuse(prefix.key, fmt::format("there is both {} and {}", target.key, prefix.key),
                      "give one of them");
    std::string name = TextOf(*table);
    if (!HasUnknown(name))
      name = SqlFragment(name, prefix.key, {.backtick_names = true, .slash_comments = true});
    target = {prefix.key, name, fmt::format("{} {}{} ", prefix.before, name, prefix.after)};
  }
  return target;
}

// Before anything runs there is no dialect yet, so this looks only at SQL that all of them split alike.
void CheckWithoutDialect(const std::string& sql, bool may_have_several) {
  const std::string lower = Lower(sql);
  for (const std::string_view special : {"\\", "`", "//", "begin", "declare", "delimiter", "end ", "#"}) {
    if (lower.find(special) != std::string::npos) return;
  }
  std::vector<std::string> statements;
  try {
    statements = SplitSql(sql, ';', {.dollar_quotes = true, .nested_comments = true});
  } catch (const Error&) {
    return;  // The warehouse will say what is wrong.
  }
  CheckStatementCount(statements.size(), may_have_several);
}

std::string ReadVariableName(Settings& settings) {
  static constexpr const char* kKey = "session_unixtime_sql_variable_name";
  const Json* given = settings.Find(kKey);
  std::string name = given == nullptr ? "" : Known(*given);
  if (!name.empty() && !IsName(name)) {
    settings.Refuse(kKey, fmt::format("{} cannot be the name of a SQL variable", Excerpt(name)));
  }
  return name;
}

}  // namespace

Action PrepareSqlTask(Settings& settings, const SqlTarget& target) {
  const std::string body = ReadSql(settings);
  const RowsTarget rows = ReadRowsTarget(settings);
  const std::string sql = rows.prefix + body;
  SqlScript script{.location = target.location,
                   .text = WithoutMarks(sql),
                   .may_have_several = settings.Flag("multi_queries", settings.Find("multi_queries")),
                   .keeps_row = settings.Flag("store_last_results", settings.Own("store_last_results")),
                   .variable = ReadVariableName(settings),
                   .variable_value = TextOf(*settings.variables().Inherited("session_unixtime"))};
  CommandOptions options = ReadCommandOptions(settings, Command::kSql);
  const Options parsed = ParseOptions(Command::kSql, std::move(options.values));
  script.session = parsed.session;
  script.may_write = parsed.write;
  if (!HasUnknown(body)) CheckWithoutDialect(body, script.may_have_several);

  const std::string space = settings.Namespace();
  Action action{.description = fmt::format("on {}\n{}", target.shown, Trim(sql))};
  action.stores[space + ".last_query.query"] = HasUnknown(sql) ? sql : script.text;
  action.stores[space + ".last_query.ids"] = Unknown(space + ".last_query.ids");
  if (script.keeps_row) action.stores[space + ".last_results"] = Unknown(space + ".last_results");
  if (target.location.empty()) return action;

  const Connectors& connectors = settings.connectors();
  const Location location = connectors.Locate(target.location);
  connectors.ScriptEngineAt(location);
  if (!rows.key.empty() && connectors.IsOperational(location)) {
    if (!script.may_write && options.is_complete)
      settings.Refuse(std::string(rows.key),
                      fmt::format("this database is only read, and {} writes", rows.key), WriteHint());
    if (rows.key == kReplacingKey) {
      script.replaced_table = WithoutMarks(rows.table);
      script.text = WithoutMarks(body);
    }
  }
  action.written_file = script.file = WarehouseFile(target.location, connectors);
  action.takes_kept = true;
  action.run = [script = std::move(script), &connectors, space](const ActionContext& job) {
    const SqlResult result = RunSqlScript(script, connectors, job);
    if (result.rows) job.recorder.SetRows(job.task, *result.rows);
    if (!result.warning.empty()) job.recorder.Note(job.task, LogLevel::kWarning, result.warning);
    Stored stored = {{space + ".last_query.ids", result.query_ids}};
    if (script.keeps_row) stored[space + ".last_results"] = result.first_row;
    return stored;
  };
  return action;
}

Action PrepareSql(Settings& settings) {
  const Json& connection = settings.Required("connection");
  const bool runs = settings.runs() && !HasUnknown(TextOf(connection));
  return PrepareSqlTask(settings, {ShownLocation(connection), runs ? settings.LocationText(connection) : ""});
}

}  // namespace headrace::pipeline
