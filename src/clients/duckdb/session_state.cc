#include "clients/duckdb/session_state.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/os/environment.h"
#include "base/strings.h"
#include "clients/duckdb/sql_text.h"
#include "sql/tokenizer.h"

namespace headrace::duckdb {
namespace {

std::filesystem::path PathIn(std::string_view literal) {
  std::string path;
  for (size_t i = 1; i + 1 < literal.size(); i += literal[i] == literal[0] ? 2 : 1) path += literal[i];
  if (constexpr std::string_view kType = "duckdb:"; path.starts_with(kType)) path.erase(0, kType.size());
  return path.starts_with("~/") ? EnvironmentValue("HOME") + path.substr(1) : path;
}

}  // namespace

std::vector<std::filesystem::path> DatabaseFilesIn(std::string_view sql) {
  const std::string lower = Lower(sql);
  const auto has = [&](std::string_view text) { return lower.find(text) != std::string::npos; };
  if (!has("attach") && !has("read_duckdb") && !has("db'")) return {};
  std::vector<std::filesystem::path> files;
  try {
    std::string_view opener;  // The last word after which a path may stand.
    for (const std::string_view token : TokenizeSql(sql, DuckDbSql().syntax())) {
      const bool in_call = EqualIgnoringCase(opener, "read_duckdb");
      if (token.starts_with('\'') && !opener.empty()) {
        files.push_back(PathIn(token));
      } else if (IsAnyWord(token, {"ATTACH", "read_duckdb", "FROM", "JOIN"})) {
        opener = token;
      } else if (in_call ? !IsAnyWord(token, {"(", "[", ","})
                         : !IsAnyWord(token, {"OR", "REPLACE", "DATABASE", "IF", "NOT", "EXISTS"})) {
        opener = {};
      }
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): DuckDB says what is wrong with the SQL.
  }
  return files;
}

void SessionState::Note(std::string_view sql) {
  try {
    if (sql.find(';') == std::string_view::npos) return NoteStatement(sql);
    for (const std::string& statement : SplitSql(sql, ';', DuckDbSql().syntax())) NoteStatement(statement);
  } catch (const Error&) {
    obstacle_ = "other statements have run";
  }
}

void SessionState::NoteStatement(std::string_view statement) {
  SqlTokenizer tokens(statement, DuckDbSql().syntax());
  const std::string_view verb = tokens.Next();
  std::string_view word = tokens.Next();
  while (IsAnyWord(word, {"OR", "REPLACE", "TEMP", "TEMPORARY"})) word = tokens.Next();
  if (IsAnyWord(verb, {"PREPARE"})) {
    obstacle_ = "a statement is prepared";
  } else if (IsAnyWord(verb, {"CREATE"}) && IsAnyWord(word, {"SECRET"})) {
    obstacle_ = "a temporary secret was made";
  } else if (IsAnyWord(verb, {"SET"}) && IsAnyWord(word, {"VARIABLE"})) {
    // Only a literal surely has the same value again.
    const std::vector<std::string_view> all = TokenizeSql(statement, DuckDbSql().syntax());
    if (all.size() != 5 || !(all[4].starts_with('\'') || ToInteger(all[4])))
      obstacle_ = "a variable was computed";
    statements_.emplace_back(statement);
  } else if (IsAnyWord(verb, {"SET", "RESET", "USE", "LOAD", "ATTACH", "DETACH"}) ||
             (IsAnyWord(verb, {"PRAGMA"}) && tokens.Next() != "(")) {
    statements_.emplace_back(statement);
  }
}

std::string SessionState::Obstacle(Connection& session) const {
  if (!obstacle_.empty()) return obstacle_;
  if (HasOpenTransaction(session)) return "a transaction is open";
  std::vector<std::string> objects{"SELECT database_name FROM duckdb_sequences()"};
  for (const char* kind : {"tables", "views", "types", "schemas", "functions"})
    objects.push_back(fmt::format("SELECT database_name FROM duckdb_{}() WHERE NOT internal", kind));
  const TextRows in_memory =
      session.Execute(fmt::format("SELECT 1 FROM ({}) JOIN duckdb_databases() USING (database_name)"
                                  " WHERE path IS NULL AND database_name <> 'system' LIMIT 1",
                                  Join(objects, " UNION ALL ")));
  return in_memory.empty() ? "" : "tables or other objects are held in memory";
}

bool HasOpenTransaction(Connection& session) {
  const TextRows first = session.Execute("SELECT txid_current()");
  return session.Execute("SELECT txid_current()") == first;
}

}  // namespace headrace::duckdb
