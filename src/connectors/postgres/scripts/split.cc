#include "connectors/postgres/scripts/split.h"

#include <utility>

#include "sql/statement_kind.h"

namespace headrace::postgres {
namespace {

bool OpensBody(const std::string& piece, const SqlSyntax& syntax) {
  if (!SqlStatement(piece, syntax).OpensWith({"create"})) return false;
  const std::vector<std::string_view> tokens = TopLevelTokens(piece, syntax);
  for (size_t i = 1; i < tokens.size(); ++i) {
    if (IsAnyWord(tokens[i - 1], {"begin"}) && IsAnyWord(tokens[i], {"atomic"}))
      return i + 1 == tokens.size() || !IsAnyWord(tokens[i + 1], {"end"});
  }
  return false;
}

}  // namespace

// Each statement of a body ends with a semicolon, and none starts with END.
std::vector<std::string> SplitStatements(std::string_view script, const SqlSyntax& syntax) {
  std::vector<std::string> statements;
  bool is_in_body = false;
  for (std::string& piece : SplitSql(script, ';', syntax)) {
    if (is_in_body) {
      is_in_body = !SqlStatement(piece, syntax).OpensWith({"end"});
      statements.back() += "\n;" + piece;
    } else {
      is_in_body = OpensBody(piece, syntax);
      statements.push_back(std::move(piece));
    }
  }
  return statements;
}

}  // namespace headrace::postgres
