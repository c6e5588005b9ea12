#include "connectors/mysql/destination/tables/column_clauses.h"

#include <fmt/format.h>

#include <array>

#include "base/error.h"
#include "base/strings.h"
#include "connectors/mysql/dialect/session.h"

namespace headrace::mysql {
namespace {

using Tokens = std::vector<std::string_view>;

// A clause, and its tokens outside brackets. Comments for certain versions, such as INVISIBLE's, lie between
// the tokens, and so stay.
class Clause {
 public:
  explicit Clause(std::string text) : text_(std::move(text)) {}

  const std::string& text() const { return text_; }
  Tokens tokens() const { return TopLevelTokens(text_, kPrintedSyntax); }

  // Replaces the text from the start of one token to the end of another.
  void Replace(std::string_view first, std::string_view last, const std::string& with) {
    text_.replace(first.data() - text_.data(), last.data() + last.size() - first.data(), with);
  }

  // The place of the first token that is this word, after the name.
  std::optional<size_t> Find(std::string_view word) const {
    const Tokens all = tokens();
    const auto found = std::find(all.begin() + 1, all.end(), word);
    return found == all.end() ? std::nullopt : std::optional<size_t>(found - all.begin());
  }

  // The place of the type's last token.
  size_t TypeEnd() const {
    const Tokens all = tokens();
    size_t last = 1;
    while (last + 1 < all.size()) {
      const std::string_view next = all[last + 1];
      const size_t length = IsAnyWord(next, {"(", ")", "unsigned", "zerofill"}) ? 1
                            : next == "COLLATE"                                 ? 2
                            : next == "CHARACTER"                               ? 3
                                                                                : 0;
      if (length == 0) break;
      last += length;
    }
    return last;
  }

  void AddAttribute(const std::string& attribute) {
    const std::string_view last = tokens().at(TypeEnd());
    Replace(last, last, fmt::format("{} {}", last, attribute));
  }

  // Removes the first of these two words that follow each other.
  void Remove(std::string_view first, std::string_view second) {
    const Tokens all = tokens();
    const auto found = std::ranges::search(all, std::array{first, second});
    if (!found.empty()) Replace(found.front(), found.back(), "");
  }

 private:
  std::string text_;
};

void SetNotNull(Clause& clause, bool not_null) {
  clause.Remove("NOT", "NULL");
  clause.Remove("DEFAULT", "NULL");
  if (const std::optional<size_t> null = clause.Find("NULL"))
    clause.Replace(clause.tokens()[*null], clause.tokens()[*null], "");
  clause.AddAttribute(not_null ? "NOT NULL" : "NULL");
}

// CURRENT_TIMESTAMP must have the digits of its column.
void SetClockDigits(Clause& clause, int64_t digits) {
  for (size_t place = clause.tokens().size() - 1; place > 1; --place) {
    const Tokens all = clause.tokens();
    if (!IsAnyWord(all[place], {"current_timestamp"})) continue;
    const bool has_digits = place + 2 < all.size() && all[place + 1] == "(";
    clause.Replace(all[place], all[place + (has_digits ? 2 : 0)],
                   fmt::format("CURRENT_TIMESTAMP({})", digits));
  }
}

void SetType(Clause& clause, const TypeSpec& held, const TypeSpec& type, bool mariadb) {
  if (held.srid) {
    std::string text = clause.text();
    const std::string attribute = fmt::format("/*!80003 SRID {} */", *held.srid);
    if (const size_t at = text.find(attribute); at != std::string::npos)
      clause = Clause(text.erase(at, attribute.size()));
  }
  if (!held.mark.empty()) clause.Remove("COMMENT", EscapedText(held.mark));
  if (!type.mark.empty() && !clause.Find("COMMENT")) clause.AddAttribute("COMMENT " + EscapedText(type.mark));
  // MySQL takes the default of a long type only as an expression.
  const std::optional<size_t> keyword = clause.Find("DEFAULT");
  if (keyword && !mariadb && type.Is({Kind::kText, Kind::kBlob})) {
    const std::string_view value = clause.tokens().at(*keyword + 1);
    const bool is_hex_text = value.starts_with("0x") && held.has_characters();
    const std::string introducer = is_hex_text ? fmt::format("_{} ", held.character_set()) : "";
    if (value != "NULL" && value != "(")
      clause.Replace(value, value, fmt::format("({}{})", introducer, value));
  }
  if (type.Is({Kind::kDateTime, Kind::kTimestamp})) SetClockDigits(clause, type.size);
  const Tokens tokens = clause.tokens();
  clause.Replace(tokens.at(1), tokens.at(clause.TypeEnd()), type.Unmarked());
}

}  // namespace

ColumnClauses::ColumnClauses(const std::string& create_table, bool mariadb) : mariadb_(mariadb) {
  const Tokens tokens = TopLevelTokens(create_table, kPrintedSyntax);
  const auto opening = std::ranges::find(tokens, "(");
  if (tokens.end() - opening < 2) return;
  const std::string_view list(opening[0].data() + 1, opening[1].data() - opening[0].data() - 1);
  for (std::string& clause : SplitSql(list, ',', kPrintedSyntax)) {
    std::string name(SqlTokenizer(clause, kPrintedSyntax).Next());
    clauses_.emplace(std::move(name), std::move(clause));
  }
}

std::string ColumnClauses::Modify(const std::string& column, const TypeSpec& held,
                                  const ColumnChange& change) const {
  const auto found = clauses_.find(QuoteName(column));
  if (found == clauses_.end())
    throw Error(ErrorKind::kDestination, fmt::format("column {} has gone during the run", column),
                "run again");
  Clause clause(found->second);
  if (const std::optional<size_t> keyword = clause.Find("DEFAULT"); keyword && change.true_default) {
    const std::string_view value = clause.tokens().at(*keyword + 1);
    if (value.starts_with('\'')) clause.Replace(value, value, EscapedText(*change.true_default));
  }
  if (change.not_null) SetNotNull(clause, *change.not_null);
  if (change.type != nullptr) SetType(clause, held, *change.type, mariadb_);
  return "MODIFY " + clause.text();
}

}  // namespace headrace::mysql
