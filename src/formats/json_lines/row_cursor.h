#pragma once

#include <set>
#include <string>

#include "formats/json_lines/json_layout.h"

namespace headrace::files {

// What documents have beside their rows.
struct Surroundings {
  std::set<std::string> keys;     // The first few that are passed over.
  std::set<std::string> columns;  // The values of `columns` beside rows that are arrays. Two at most.

  void Merge(const Surroundings& other);
};

// Goes from row to row of a JSON file, and checks all that lies between them.
class RowCursor {
 public:
  // `input` is before a document, or else `at_row`. It and `layout` outlive this.
  RowCursor(JsonInput& input, const JsonLayout& layout, bool at_row)
      : input_(input), layout_(layout), state_(at_row && layout.in_array ? State::kAtRow : State::kOutside) {}

  // Moves the input to where the next row must start, which the caller then takes. False at the file's end.
  bool Next() {
    if (!layout_.in_array) return input_.Peek() != JsonInput::kEnd;
    const bool found = (state_ == State::kAfterRow && input_.Accept(',')) || NextArray();
    input_.Peek();
    return found;
  }

  const Surroundings& surroundings() const { return surroundings_; }

 private:
  enum class State { kOutside, kAtRow, kAfterRow };

  bool NextArray();
  void OpenDocument();
  void CloseDocument();
  void PassMember(const std::string& key, size_t depth);

  JsonInput& input_;
  const JsonLayout& layout_;
  State state_;
  Surroundings surroundings_;
};

}  // namespace headrace::files
