#include "database/commit/trigger_writes.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/option_names.h"
#include "base/strings.h"
#include "sql/tokenizer.h"

namespace headrace::database {
namespace {

// The names and dots of a body, without quotes. It may be in any language, and may hold its SQL in strings.
std::vector<std::string> WordsOf(const std::string& body) {
  std::vector<std::string> words(1);
  for (const char c : body) {
    const auto byte = static_cast<unsigned char>(c);
    if (std::isalnum(byte) != 0 || byte >= 0x80 || c == '_' || c == '.') {
      words.back() += c;
    } else if (c != '"' && c != '`' && !words.back().empty()) {
      words.emplace_back();
    }
  }
  std::erase_if(words, [](const std::string& word) { return IsAnyWord(word, {"only", "ignore", "table"}); });
  return words;
}

bool Writes(const std::vector<std::string>& words, const TableName& table) {
  for (size_t i = 1; i < words.size(); ++i) {
    if (!IsAnyWord(words[i], {table.name, table.schema + "." + table.name})) continue;
    const bool has_verb = i > 1 && IsAnyWord(words[i - 2], {"insert", "replace", "merge", "delete"});
    if (IsAnyWord(words[i - 1], {"update", "truncate"}) ||
        (has_verb && IsAnyWord(words[i - 1], {"into", "from"})))
      return true;
  }
  return false;
}

}  // namespace

void RefuseTriggersThatWrite(const LiveTable& table, const std::set<TableName>& loaded) {
  for (const TriggerText& trigger : table.trigger_texts) {
    const std::vector<std::string> words = WordsOf(trigger.body);
    const auto written = std::ranges::find_if(
        loaded, [&](const TableName& other) { return other != table.name && Writes(words, other); });
    if (written == loaded.end()) continue;
    throw Error(
        ErrorKind::kDestination,
        fmt::format(
            "trigger {} writes {}, which this run also loads, and which would then differ from its source",
            trigger.name, written->Display()),
        fmt::format("disable or drop the trigger at the destination, or leave {} to it with {}",
                    written->Display(), OptionName("exclude")));
  }
}

}  // namespace headrace::database
