#include "sql/statement_kind.h"

#include <algorithm>
#include <span>
#include <vector>

#include "base/error.h"
#include "base/strings.h"

namespace headrace {
namespace {

using enum StatementKind;

// The tokens of a statement from its first word on, which end early at a quote that is left open.
class Words {
 public:
  Words(std::string_view statement, const SqlSyntax& syntax) : tokenizer_(statement, syntax) {
    do {
      Advance();
    } while (current_ == "(");
  }

  // The current token, which is empty at the end.
  std::string_view current() const { return current_; }
  void Advance() {
    try {
      current_ = tokenizer_.Next();
    } catch (const Error&) {
      current_ = {};
    }
  }

  bool SkipTo(std::string_view word) {
    while (!current_.empty() && !EqualIgnoringCase(current_, word)) Advance();
    return !current_.empty();
  }

  std::vector<std::string_view> Rest() {
    std::vector<std::string_view> rest;
    for (; !current_.empty(); Advance()) rest.push_back(current_);
    return rest;
  }

 private:
  SqlTokenizer tokenizer_;
  std::string_view current_;
};

bool IsQueryVerb(std::string_view word) { return IsAnyWord(word, {"select", "values", "table", "from"}); }
bool IsWriteVerb(std::string_view word) { return IsAnyWord(word, {"insert", "update", "delete", "merge"}); }

// The kind of the statement that follows the named queries of a WITH, with which `words` start. It ends at
// any bracket that closes around it.
StatementKind KindAfterWith(std::span<const std::string_view> words) {
  int depth = 0;
  for (size_t i = 1; i < words.size() && depth >= 0; ++i) {
    depth += static_cast<int>(words[i] == "(") - static_cast<int>(words[i] == ")");
    if (depth != 0 || IsAnyWord(words[i - 1], {"with", "recursive", ","})) continue;
    if (IsQueryVerb(words[i])) break;
    if (IsWriteVerb(words[i])) return kWrite;
    if (IsAnyWord(words[i], {"procedure"})) return kOther;
  }
  return kQuery;
}

// The kind of a statement that starts as `opening` would. The verbs of writes are not reserved everywhere, so
// they count only where a statement can start.
StatementKind KindOfReading(StatementKind opening, const std::vector<std::string_view>& words) {
  if (IsAnyWord(words[0], {"with"})) {
    if (const StatementKind kind = KindAfterWith(words); kind != kQuery) return kind;
  }
  for (size_t i = 2; i + 1 < words.size(); ++i) {
    const bool opens_with = words[i - 1] == "(" && IsAnyWord(words[i], {"with"});
    if (opens_with && KindAfterWith(std::span(words).subspan(i)) == kWrite) return kOther;
    if (!IsWriteVerb(words[i]) || words[i + 1] == "(") continue;
    const bool is_named = words[i - 1] == "(" && IsAnyWord(words[i - 2], {"as", "materialized"});
    const bool is_piped = words[i - 1] == ">" && words[i - 2] == ">";  // After ->>.
    if (is_named || is_piped) return kOther;
    if (opening == kQuery && IsAnyWord(words[i + 1], {"into", "overwrite"})) return kWrite;
  }
  return opening;
}

StatementKind KindOf(Words words) {
  const std::string_view verb = words.current();
  if (IsQueryVerb(verb) || IsAnyWord(verb, {"with"})) return KindOfReading(kQuery, words.Rest());
  if (IsAnyWord(verb, {"show", "describe", "desc", "list"})) return KindOfReading(kInspection, words.Rest());
  if (IsWriteVerb(verb) || IsAnyWord(verb, {"truncate"})) return kWrite;
  if (IsAnyWord(verb, {"copy"})) return kCopy;
  if (IsAnyWord(verb, {"replace"})) {
    words.Advance();
    return IsAnyWord(words.current(), {"into", "low_priority", "delayed"}) ? kWrite : kDefinition;
  }
  if (IsAnyWord(verb, {"create", "alter", "drop", "undrop", "comment", "grant", "revoke"}))
    return kDefinition;
  if (IsAnyWord(verb, {"set", "unset", "reset", "use"})) return kSetting;
  if (IsAnyWord(verb, {"checkpoint", "attach", "detach", "load", "vacuum", "analyze"})) return kMaintenance;
  // A BEGIN with an END is a block of a script, and a ROLLBACK with a TO goes back to a savepoint.
  if (IsAnyWord(verb, {"begin"})) return words.SkipTo("end") ? kOther : kBegin;
  if (IsAnyWord(verb, {"start", "prepare"})) {
    words.Advance();
    if (!IsAnyWord(words.current(), {"transaction"})) return kOther;
    return IsAnyWord(verb, {"start"}) ? kBegin : kEnd;
  }
  if (IsAnyWord(verb, {"commit", "rollback", "end", "abort"})) return words.SkipTo("to") ? kOther : kEnd;
  return kOther;
}

}  // namespace

SqlStatement::SqlStatement(std::string_view text, const SqlSyntax& syntax)
    : text_(text), syntax_(syntax), kind_(KindOf(Words(text, syntax))) {}

bool SqlStatement::ReturnsRows() const {
  return OnlyReads() || kind_ == kOther || (kind_ == kWrite && Has("returning"));
}

bool SqlStatement::WritesRows() const {
  if (kind_ == kDefinition) {
    // What follows a bracket may be the body of a routine.
    Words words(text_, syntax_);
    while (!IsAnyWord(words.current(), {"", "(", "table"})) words.Advance();
    return OpensWith({"create"}) && IsAnyWord(words.current(), {"table"}) && Has("as");
  }
  return kind_ == kCopy || (kind_ == kWrite && !OpensWith({"truncate"}));
}

bool SqlStatement::OpensWith(std::initializer_list<std::string_view> phrases) const {
  const Words start(text_, syntax_);
  return std::ranges::any_of(phrases, [&](std::string_view phrase) {
    Words words = start;
    for (Words wanted(phrase, {}); !wanted.current().empty(); wanted.Advance(), words.Advance()) {
      if (!EqualIgnoringCase(words.current(), wanted.current())) return false;
    }
    return true;
  });
}

bool SqlStatement::Has(std::string_view word) const { return Words(text_, syntax_).SkipTo(word); }

bool HoldsSubquery(std::string_view fragment, const SqlSyntax& syntax) {
  return std::ranges::any_of(TokenizeSql(fragment, syntax),
                             [](std::string_view token) { return IsAnyWord(token, {"select", "table"}); });
}

// Neither a subquery nor a call goes without a bracket. A bracket in a comment counts too, since some servers
// run what a comment holds.
bool MayReadTables(std::string_view fragment) { return fragment.find('(') != std::string_view::npos; }

}  // namespace headrace
