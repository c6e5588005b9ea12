#include "connectors/mysql/scripts/split.h"

#include <fmt/format.h>

#include <utility>

#include "base/error.h"
#include "base/strings.h"

namespace headrace::mysql {
namespace {

constexpr std::string_view kSpace = " \t\r\n\f\v";
constexpr size_t kNone = std::string_view::npos;

bool IsExecutable(std::string_view token) { return token.starts_with("/*!") || token.starts_with("/*M!"); }

// `SqlTokenizer` with MySQL's comments: -- starts one only before a space, and one that is run is a token.
class Tokens {
 public:
  Tokens(std::string_view sql, const SqlSyntax& syntax) : rest_(sql), syntax_(syntax) {}

  std::string_view Next() {
    while (SkipComment()) {
    }
    if (rest_.starts_with("--")) return Take(1);
    if (rest_.starts_with("/*")) return Take(CommentLength());
    return Take(SqlTokenizer(rest_, syntax_).Next().size());
  }
  std::string_view Peek() const { return Tokens(*this).Next(); }
  void MoveTo(const char* place) { rest_ = {place, rest_.end()}; }

 private:
  std::string_view Take(size_t size) {
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  size_t CommentLength() const {
    if (const size_t end = rest_.find("*/", 2); end != kNone) return end + 2;
    throw Error(ErrorKind::kUsage, fmt::format("a comment is never closed at {}", Excerpt(rest_)),
                "end it with */");
  }

  bool SkipComment() {
    Take(rest_.find_first_not_of(kSpace));
    const bool has_dashes = rest_.starts_with("--") && (rest_.size() == 2 || kSpace.find(rest_[2]) != kNone);
    if (has_dashes || rest_.starts_with('#')) return !Take(rest_.find('\n')).empty();
    return rest_.starts_with("/*") && !IsExecutable(rest_) && !Take(CommentLength()).empty();
  }

  std::string_view rest_;
  SqlSyntax syntax_;
};

// Whether the tokens after an IF make it a statement, and neither the function nor IF EXISTS before a name.
bool IsIfStatement(Tokens after) {
  std::string_view token = after.Next();
  if (IsAnyWord(token, {"not"}) && IsAnyWord(after.Peek(), {"exists"})) token = after.Next();
  if (IsAnyWord(token, {"exists"})) return after.Next() == "(";
  if (token != "(") return true;
  for (int depth = 1; depth > 0 && !token.empty();) {
    token = after.Next();
    if (token == "," && depth == 1) return false;
    depth += static_cast<int>(token == "(") - static_cast<int>(token == ")");
  }
  return true;
}

// Follows the blocks of one statement, token by token. BEGIN and END are not reserved, so they may be names.
class Nesting {
 public:
  bool open() const { return !levels_.empty(); }

  void Add(std::string_view token, const Tokens& after) {
    const std::string_view previous = std::exchange(previous_, token);
    if (previous.empty()) Start(token, after);
    if (is_definition_) FollowHeading(token);
    if (!has_blocks_ || IsAnyWord(previous, {".", "@"})) return;
    if (IsAnyWord(token, {"end"})) {
      const bool closes =
          open() && (levels_.back() == Level::kCase || IsAnyWord(previous, {";", "begin", "atomic"}) ||
                     IsAnyWord(after.Peek(), {"repeat"}));
      if (closes) levels_.pop_back();
    } else if (!IsAnyWord(previous, {"end"}) && Opens(previous, token, after)) {
      levels_.push_back(IsAnyWord(token, {"case"}) ? Level::kCase : Level::kBlock);
    }
  }

 private:
  enum class Level { kBlock, kCase };

  void Start(std::string_view token, const Tokens& after) {
    is_definition_ = IsAnyWord(token, {"create", "alter"});
    has_blocks_ = IsAnyWord(token, {"if", "case", "loop", "while", "repeat", "for"}) ||
                  (IsAnyWord(token, {"begin"}) && IsAnyWord(after.Peek(), {"not"})) || after.Peek() == ":";
  }

  // The first kind of object that a definition names is the one that it defines.
  void FollowHeading(std::string_view token) {
    has_blocks_ = IsAnyWord(token, {"procedure", "function", "trigger", "event"});
    if (has_blocks_ || IsAnyWord(token, {"table", "view", "index", "database", "schema", "user", "role"}))
      is_definition_ = false;
  }

  static bool Opens(std::string_view previous, std::string_view token, Tokens after) {
    if (IsAnyWord(token, {"case", "loop", "while"})) return true;
    if (IsAnyWord(token, {"if"})) return IsIfStatement(after);
    if (IsAnyWord(token, {"repeat"})) return after.Next() != "(";
    if (IsAnyWord(token, {"for"})) return !after.Next().empty() && IsAnyWord(after.Next(), {"in"});
    return IsAnyWord(token, {"begin"}) &&
           !IsAnyWord(previous, {",", "(", "=", "<", ">", "select", "set", "declare", "in", "out", "inout",
                                 "where", "and", "or", "by", "as", "into"}) &&
           !IsAnyWord(after.Next(), {",", ")", "=", "<", ">", ".", ";", "from"});
  }

  std::vector<Level> levels_;
  std::string_view previous_;
  bool is_definition_ = false;  // It may yet turn out to define something with a body.
  bool has_blocks_ = false;
};

// Where in a token the delimiter starts, as it does in END$$. `rest` is the script from the token on.
size_t FindDelimiter(std::string_view token, std::string_view rest, std::string_view delimiter) {
  if (token.find_first_of("'\"`") == 0 || IsExecutable(token)) return kNone;
  return rest.substr(0, token.size() + delimiter.size() - 1).find(delimiter);
}

// The word after DELIMITER. `rest` is the script from there on.
std::string_view DelimiterIn(std::string_view rest) {
  const std::string_view line = Trim(rest.substr(0, rest.find('\n')));
  if (line.empty()) throw Error(ErrorKind::kUsage, "DELIMITER names no delimiter", "write DELIMITER //");
  return line.substr(0, line.find_first_of(kSpace));
}

}  // namespace

std::vector<std::string> SplitStatements(std::string_view script, const SqlSyntax& syntax) {
  std::vector<std::string> statements;
  Tokens tokens(script, syntax);
  std::string_view delimiter = ";";
  const char* start = nullptr;  // Null until the statement has a token.
  Nesting nesting;
  for (std::string_view token = tokens.Next(); !token.empty(); token = tokens.Next()) {
    if (start == nullptr && IsAnyWord(token, {"delimiter"})) {
      delimiter = DelimiterIn({token.end(), script.end()});
      tokens.MoveTo(delimiter.end());
      continue;
    }
    if (start == nullptr) start = token.begin();
    const size_t at = nesting.open() ? kNone : FindDelimiter(token, {token.begin(), script.end()}, delimiter);
    if (at == kNone) {
      if (delimiter == ";") nesting.Add(token, tokens);
      continue;
    }
    const char* end = token.begin() + at;
    if (end != start) statements.emplace_back(Trim({start, end}));
    tokens.MoveTo(end + delimiter.size());
    start = nullptr;
    nesting = {};
  }
  if (nesting.open()) {
    throw Error(ErrorKind::kUsage, fmt::format("a block has no END at {}", Excerpt({start, script.end()})),
                "close each block, or put the statement between the lines DELIMITER // and DELIMITER ; "
                "and end it with //");
  }
  if (start != nullptr) statements.emplace_back(Trim({start, script.end()}));
  return statements;
}

bool HasExecutableComment(std::string_view statement, const SqlSyntax& syntax) {
  Tokens tokens(statement, syntax);
  std::string_view token = tokens.Next();
  while (!token.empty() && !IsExecutable(token)) token = tokens.Next();
  return !token.empty();
}

}  // namespace headrace::mysql
