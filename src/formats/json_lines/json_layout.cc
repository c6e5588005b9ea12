#include "formats/json_lines/json_layout.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <span>

#include "base/option_names.h"
#include "base/strings.h"
#include "formats/json_lines/json_outline.h"
#include "formats/json_lines/row_cursor.h"

namespace headrace::files {
namespace {

using Outline = std::vector<OutlineMember>;

constexpr std::string_view kEachDocument = ".";
constexpr size_t kMostNamed = 4;

// The keys under which APIs and libraries put rows, and those that they put beside them.
constexpr auto kRowKeys = std::to_array<std::string_view>({"data", "features", "records", "results", "rows"});
constexpr auto kEnvelopeKeys = std::to_array<std::string_view>(
    {"columns",  "count",         "cursor",       "errors",       "hasmore",       "kind",
     "limit",    "links",         "meta",         "metadata",     "next",          "nextcursor",
     "nextpage", "nextpagetoken", "odatacontext", "odatacount",   "odatanextlink", "offset",
     "ok",       "page",          "pages",        "pagesize",     "pagination",    "paging",
     "perpage",  "previous",      "schema",       "skip",         "status",        "success",
     "total",    "totalcount",    "totalpages",   "totalresults", "version"});

// Whether a key is one of these words, in any case and with any punctuation.
bool IsAmong(const std::string& key, std::span<const std::string_view> words) {
  std::string letters = Lower(key);
  std::erase_if(letters, [](unsigned char c) { return std::ispunct(c) != 0; });
  return std::ranges::find(words, letters) != words.end();
}

// Whether a key names one thing, such as an order, or holds a column that the rows lack, as pandas' index
// does.
bool IsIdentifier(const std::string& key) {
  const std::string lower = Lower(key);
  return lower == "id" || lower == "index" || lower.ends_with("_id") || key.ends_with("Id");
}

bool HasExtension(const FileAccess& access, std::string_view extension) {
  return Lower(NameOf(access.entry.path).substr(access.name.stem.size())).starts_with(extension);
}

bool HasRows(const OutlineMember& member) {
  return member.first_element == '{' || member.first_element == '[';
}

// The arrays that may hold rows, and are nearest to the top. An empty one counts under a usual key, or if it
// has no rival.
Outline Tables(const Outline& outline) {
  const bool some_have_rows = std::ranges::any_of(outline, HasRows);
  Outline tables = outline;
  std::erase_if(tables, [&](const OutlineMember& member) {
    if (member.opening != '[' || member.parts > 0) return !HasRows(member);
    const std::string& key = member.path.back();
    return !IsAmong(key, kRowKeys) && (some_have_rows || IsAmong(key, kEnvelopeKeys));
  });
  if (tables.empty()) return tables;
  const size_t depth =
      std::ranges::min(tables, {}, [](const auto& table) { return table.path.size(); }).path.size();
  std::erase_if(tables, [&](const OutlineMember& table) { return table.path.size() > depth; });
  return tables;
}

// Whether all else in the document only describes this array. An order with its items is no such wrapper.
bool IsWrapper(const Outline& outline, const std::vector<std::string>& path) {
  const bool is_usual = std::ranges::all_of(path, [](const auto& key) { return IsAmong(key, kRowKeys); });
  return std::ranges::all_of(outline, [&](const OutlineMember& member) {
    const size_t depth = member.path.size() - 1;
    const std::string& key = member.path.back();
    const bool is_beside =
        depth < path.size() && key != path[depth] &&
        std::ranges::equal(std::span(member.path).first(depth), std::span(path).first(depth));
    return !is_beside || (is_usual ? !IsIdentifier(key) : IsAmong(key, kEnvelopeKeys));
  });
}

// Whether the members are objects or arrays of one size, as in a table that is written by columns or by keys.
bool IsGrid(const Outline& outline) {
  Outline top = outline;
  std::erase_if(top, [](const OutlineMember& member) { return member.path.size() > 1; });
  return top.size() > 1 && std::ranges::all_of(top, [&](const OutlineMember& member) {
           return member.parts > 0 && member.parts == top[0].parts && member.opening == top[0].opening;
         });
}

std::string TablesHint(const Outline& tables) {
  std::vector<std::string> settings;
  for (const OutlineMember& table : tables) {
    if (settings.size() < kMostNamed) settings.push_back(RowsSetting(table.path));
  }
  return fmt::format("{} reads the elements of that array as rows", Alternatives(settings));
}

JsonLayout NamedLayout(const Outline& outline, const std::string& wanted) {
  if (!outline.empty() && outline.back().opening == '[' && Join(outline.back().path, ".") == wanted)
    return {.in_array = true, .path = outline.back().path};
  const Outline tables = Tables(outline);
  throw Error(
      ErrorKind::kSource, fmt::format("the document has no array called {}", Excerpt(wanted)),
      tables.empty() ? fmt::format("leave {} out", OptionName("source_json_rows")) : TablesHint(tables));
}

// The layout of a file that is one object. On one line that is JSON Lines, whose meaning must not depend on
// how many lines there are.
JsonLayout LoneLayout(const FileAccess& access, const Outline& outline, bool is_one_line, int64_t size) {
  static constexpr std::string_view kGridHint =
      "for a table, write an array of objects, as pandas does with reset_index() and orient='records'";
  Outline tables = Tables(outline);
  const bool is_json_lines =
      is_one_line && (access.options.files.format.has_value() || !HasExtension(access, ".geojson"));
  if (!is_json_lines && tables.size() == 1 && IsWrapper(outline, tables[0].path)) {
    return {
        true, tables[0].path, {}, fmt::format("the rows are the elements of {}", Join(tables[0].path, "."))};
  }
  const bool has_rows = std::ranges::any_of(tables, HasRows);
  if (!has_rows && !IsGrid(outline)) return {.notice = is_one_line ? "" : "the document is read as one row"};
  const std::string hint = has_rows ? TablesHint(tables) : std::string(kGridHint);
  if (!is_json_lines) {
    throw Error(ErrorKind::kSource, "the document may be one row, or may hold the rows",
                fmt::format("{}; {} reads the document as one row", hint, RowsSetting({})));
  }
  if (size > LongestRow(access))
    throw Error(ErrorKind::kSource, "the file's one line is too long for a row", hint);
  return {.notice = fmt::format("the file's one line is read as one row; {}", hint)};
}

JsonLayout ObjectLayout(const FileAccess& access, JsonInput& input) {
  const std::optional<std::string>& wanted = access.options.files.json_rows;
  const int64_t begin = input.position();
  input.WatchLine();
  const Outline outline = OutlineObject(input, wanted);
  if (wanted) return NamedLayout(outline, *wanted);
  const int64_t end = input.position();
  const bool is_one_line = input.line_end() >= end;
  if (input.Peek() == JsonInput::kEnd) return LoneLayout(access, outline, is_one_line, end - begin);
  return {.notice = is_one_line ? "" : "the rows are objects of several lines each"};
}

RowKind KindOfFirstRow(JsonInput& input, const JsonLayout& layout) {
  for (RowCursor cursor(input, layout, /*at_row=*/false); cursor.Next(); input.SkipValue()) {
    const int first = input.Peek();
    if (first == '[') return RowKind::kArray;
    if (first == '{' || !layout.in_array) break;
    if (first != 'n') return RowKind::kValue;
  }
  return RowKind::kObject;
}

// An array is a row if it is one of a series, as in JSON Lines, unless it has objects.
JsonLayout ArrayLayout(const FileAccess& access, JsonInput& input) {
  if (const std::optional<std::string>& wanted = access.options.files.json_rows) {
    throw Error(ErrorKind::kSource,
                fmt::format("the document is an array, so it has no key {}", Excerpt(*wanted)),
                fmt::format("leave {} out", OptionName("source_json_rows")));
  }
  const int64_t begin = input.position();
  JsonLayout elements{.in_array = true, .notice = "the rows are the elements of an array"};
  if (KindOfFirstRow(input, elements) == RowKind::kObject) return elements;
  if (HasExtension(access, ".jsonl") || HasExtension(access, ".ndjson")) return {};
  input.Seek(begin);
  input.SkipValue();
  return input.Peek() == JsonInput::kEnd ? elements : JsonLayout();
}

}  // namespace

JsonLayout FindLayout(const FileAccess& access, JsonInput& input) {
  const int64_t begin = input.position();
  JsonLayout layout;
  if (access.options.files.json_rows != kEachDocument) {
    const int first = input.Peek();
    if (first == '{') layout = ObjectLayout(access, input);
    if (first == '[') layout = ArrayLayout(access, input);
  }
  input.Seek(begin);
  layout.kind = KindOfFirstRow(input, layout);
  input.Seek(begin);
  return layout;
}

std::string RowsSetting(const std::vector<std::string>& path) {
  const std::string name = path.empty() ? std::string(kEachDocument) : Join(path, ".");
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '.'; };
  if (std::islower(static_cast<unsigned char>(name[0])) != 0 && std::ranges::all_of(name, is_plain))
    return OptionSetting("source_json_rows", name);
  std::string quoted = "'";
  for (const char c : name) quoted += c == '\'' ? std::string(R"('"'"')") : std::string(1, c);
  return OptionSetting("source_json_rows", quoted + "'");
}

}  // namespace headrace::files
