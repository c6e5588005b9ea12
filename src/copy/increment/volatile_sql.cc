#include "copy/increment/volatile_sql.h"

#include <algorithm>

#include "base/strings.h"
#include "source/named_tables.h"

namespace headrace {
namespace {

constexpr std::string_view kVolatileWords =
    " 'now' 'today' 'tomorrow' 'yesterday' current_date current_time current_timestamp localtime "
    "localtimestamp"
    " sysdate systimestamp utc_date utc_timestamp ";
constexpr std::string_view kVolatileFunctions =
    " clock_timestamp curdate curtime gen_random_uuid get_current_timestamp getdate getutcdate newid now rand"
    " random statement_timestamp sys_guid sysdatetime sysdatetimeoffset sysutcdatetime timeofday today"
    " transaction_timestamp uuid uuid_generate_v4 uuid_string uuidv4 uuidv7 ";
constexpr std::string_view kAcrossRows =
    " current_role current_user distinct except fetch group intersect join limit minus qualify rownum "
    "session_user top ";

bool IsIn(std::string_view list, const std::string& word) {
  return word.find(' ') == std::string::npos && list.find(' ' + word + ' ') != std::string_view::npos;
}

std::vector<std::string> LowerTokens(std::string_view sql, const SqlSyntax& syntax) {
  std::vector<std::string> tokens;
  for (const std::string_view token : TokenizeSql(sql, syntax)) tokens.push_back(Lower(token));
  return tokens;
}

}  // namespace

bool IsVolatile(std::span<const std::string> tokens) {
  for (size_t i = 0; i < tokens.size(); ++i) {
    const bool is_call = i + 1 < tokens.size() && tokens[i + 1] == "(";
    if (IsIn(kVolatileWords, tokens[i]) || (is_call && IsIn(kVolatileFunctions, tokens[i]))) return true;
  }
  return false;
}

std::vector<std::string> VolatileAliases(std::string_view sql, const SqlSyntax& syntax) {
  constexpr size_t kNoItem = SIZE_MAX;
  const std::vector<std::string_view> written = TokenizeSql(sql, syntax);
  const std::vector<std::string> tokens = LowerTokens(sql, syntax);
  std::vector<std::string> aliases;
  std::vector<size_t> item_starts{kNoItem};  // For each open bracket.
  for (size_t i = 0; i <= tokens.size(); ++i) {
    const std::string token = i < tokens.size() ? tokens[i] : ")";
    size_t& start = item_starts.back();
    if (start != kNoItem && (token == "," || token == "from" || token == ")")) {
      if (IsVolatile(std::span(tokens).subspan(start, i - start))) aliases.emplace_back(written[i - 1]);
      start = token == "," ? i + 1 : kNoItem;
    }
    if (token == "select") start = i + 1;
    if (token == "(") item_starts.push_back(kNoItem);
    if (token == ")" && item_starts.size() > 1) item_starts.pop_back();
  }
  return aliases;
}

bool DependsOnMoreThanTheRow(std::string_view sql, const SqlSyntax& syntax) {
  const std::vector<std::string> tokens = LowerTokens(sql, syntax);
  const bool is_query = !tokens.empty() && IsIn(" select with create ", tokens[0]);
  return IsVolatile(tokens) || !FunctionsCalled(sql, syntax).empty() ||
         std::ranges::count(tokens, "select") > (is_query ? 1 : 0) ||
         std::ranges::any_of(tokens, [](const std::string& token) { return IsIn(kAcrossRows, token); });
}

}  // namespace headrace
