#include "connectors/mysql/dialect/query_rows.h"

#include <fmt/format.h>

#include "base/strings.h"

namespace headrace::mysql {
namespace {

// Whether the outermost query has ORDER BY but no LIMIT.
bool OnlyOrders(const std::string& query, const SqlSyntax& syntax) {
  bool orders = false;
  for (const std::string_view token : TopLevelTokens(query, syntax)) {
    if (IsAnyWord(token, {"order"})) orders = true;
    if (IsAnyWord(token, {"limit", "fetch", "offset"})) orders = false;
  }
  return orders;
}

}  // namespace

// The line break ends a # comment.
std::string DerivedTable(const ServerFacts& server, const std::string& query,
                         std::span<const std::string> names) {
  std::string kept = query + '\n';
  std::vector<std::string> quoted;
  for (const std::string& name : names) quoted.push_back(QuoteName(name));
  const std::string list = Join(quoted, ", ");
  if (!server.mariadb) {
    return server.major_version >= 8 ? fmt::format("({}) AS headrace_query({})", kept, list)
                                     : fmt::format("({}) AS headrace_query", kept);
  }
  // Without a limit, MariaDB drops the order of a derived table.
  if (OnlyOrders(query, server.syntax())) kept += fmt::format("LIMIT {}", UINT64_MAX);
  return fmt::format("(WITH headrace_named({}) AS ({}) SELECT * FROM headrace_named) AS headrace_query", list,
                     kept);
}

// The server shows and compares a TIMESTAMP in the session's zone, where an hour can occur twice. That zone
// also gives the user's SQL its meaning, so it stays, and Headrace's own uses of such a column go around it.
void ReadTimestampsInUtc(const ServerFacts& server, bool are_stored, std::vector<Column>& columns) {
  if (server.in_utc()) return;
  const bool is_fixed_offset = server.zone.starts_with('+') || server.zone.starts_with('-');
  for (Column& column : columns) {
    if (FamilyOf(column) != Family::kTimestamp) continue;
    column.expression =
        are_stored || is_fixed_offset ? InUtc(column.expression) : InUtcUnlessRepeated(column.expression);
  }
}

}  // namespace headrace::mysql
