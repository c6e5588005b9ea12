#include "pipeline/operators/replace_table.h"

#include <fmt/format.h>

#include <functional>
#include <vector>

#include "base/strings.h"
#include "copy/copy.h"
#include "database/scripts/session_source.h"
#include "warehouse/destination.h"

namespace headrace::pipeline {
namespace {

// The parts of a name in SQL, each in the quotes that make it exact to a copy.
std::vector<std::string> ExactParts(const std::string& table, const SqlText& dialect) {
  const bool folds = !dialect.Matches({.text = "A"}, "A");
  std::vector<std::string> parts;
  for (const NamePart& typed : ParseName(Trim(table))) {
    const NamePart part = Unquoted(typed, '`', '`');
    if (!part.quoted && TokenizeSql(part.text, dialect.syntax()).size() != 1)
      throw Error(ErrorKind::kUsage, fmt::format("{} is not the name of a table", Excerpt(table)),
                  "give NAME or SCHEMA.NAME, and name the columns in the query");
    parts.push_back(Enclose(folds && !part.quoted ? Lower(part.text) : part.text, '"'));
  }
  return parts;
}

}  // namespace

TableSummary ReplaceTable(const ScriptEngine& engine, WarehouseConnection& session, const std::string& table,
                          const std::string& query, const SessionOptions& options) {
  std::vector<std::string> parts = ExactParts(table, engine.dialect());
  if (parts.size() == 1 && !options.init_statements.empty()) {
    if (const std::string schema = engine.ChosenSchema(session, options); !schema.empty())
      parts.insert(parts.begin(), Enclose(schema, '"'));
  }
  Options copying =
      ParseValues(Command::kCopy, {{"query", {query}}, {"into", {Join(parts, ".")}}, {"mode", {"replace"}}});
  copying.session = options;
  const Endpoints endpoints{.open_source = database::SourceInSession(
                                dynamic_cast<database::ScriptSession&>(session), engine.dialect()),
                            .open_destination = std::bind_front(WarehouseDestination, engine.warehouse()),
                            .source_address = "a SQL task",
                            .source_name = "a SQL task"};
  Progress progress;
  const Summary summary = RunCopy(endpoints, copying, progress);
  if (summary.error) throw Error(*summary.error);
  return summary.tables.at(0);
}

}  // namespace headrace::pipeline
