#include "formats/json_lines/row_cursor.h"

#include <fmt/format.h>

#include <utility>

#include "base/strings.h"

namespace headrace::files {
namespace {

constexpr size_t kMostKeys = 6;

void AddUpTo(size_t most, std::set<std::string>& texts, std::string text) {
  if (texts.size() < most) texts.insert(std::move(text));
}

}  // namespace

void Surroundings::Merge(const Surroundings& other) {
  for (const std::string& key : other.keys) AddUpTo(kMostKeys, keys, key);
  for (const std::string& names : other.columns) AddUpTo(2, columns, names);
}

bool RowCursor::NextArray() {
  const State state = std::exchange(state_, State::kAfterRow);
  if (state == State::kAtRow) return true;
  if (state == State::kAfterRow) CloseDocument();
  while (input_.Peek() != JsonInput::kEnd) {
    OpenDocument();
    if (input_.Peek() != ']') return true;
    CloseDocument();
  }
  return false;
}

void RowCursor::OpenDocument() {
  const int64_t begin = input_.position();
  const auto lacks_rows = [&] {
    if (layout_.path.empty()) {
      input_.SkipValue();
      return input_.ErrorAt(begin, "this is no array, and follows one",
                            "remove it, or move it into the array");
    }
    return input_.ErrorAt(
        begin, fmt::format("this document has no array called {}", Excerpt(Join(layout_.path, "."))),
        fmt::format("{} reads each document as one row", RowsSetting({})));
  };
  for (size_t depth = 0; depth < layout_.path.size(); ++depth) {
    if (!input_.Accept('{') || input_.Peek() == '}') throw lacks_rows();
    for (std::string key; (key = input_.TakeKey()) != layout_.path[depth]; input_.Expect(',')) {
      PassMember(key, depth);
      if (input_.Peek() == '}') throw lacks_rows();
    }
  }
  if (!input_.Accept('[')) throw lacks_rows();
}

void RowCursor::CloseDocument() {
  input_.Expect(']');
  for (size_t depth = layout_.path.size(); depth-- > 0; input_.Expect('}')) {
    while (input_.Accept(',')) {
      const std::string key = input_.TakeKey();
      if (key == layout_.path[depth]) {
        throw input_.ErrorAt(input_.position(), fmt::format("the key {} occurs twice", Excerpt(key)),
                             fmt::format("{} reads the document as one row, with both", RowsSetting({})));
      }
      PassMember(key, depth);
    }
  }
}

void RowCursor::PassMember(const std::string& key, size_t depth) {
  if (layout_.kind == RowKind::kArray && key == "columns" && depth + 1 == layout_.path.size()) {
    input_.Peek();
    AddUpTo(2, surroundings_.columns,
            std::string(input_.Take([](JsonScanner& scanner) { return scanner.Value(); })));
  } else {
    AddUpTo(kMostKeys, surroundings_.keys, key);
    input_.SkipValue();
  }
}

}  // namespace headrace::files
