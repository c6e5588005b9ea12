#pragma once

#include <string>
#include <vector>

#include "formats/json_lines/json_input.h"

namespace headrace::files {

enum class RowKind {
  kObject,  // Each key is a column.
  kArray,   // Each place is a column.
  kValue,   // There is one column.
};

// Where a JSON file has its rows. The file is a series of documents, most often of one. Each is a row, or has
// an array of rows.
struct JsonLayout {
  bool in_array = false;
  std::vector<std::string> path;  // The keys that lead to that array.
  RowKind kind = RowKind::kObject;
  std::string notice;  // What has been recognised. Empty for plain JSON Lines.
};

// Finds the layout from the first document and the options, and leaves `input` where it was. Throws if a
// document may be a row as well as a table.
JsonLayout FindLayout(const FileAccess& access, JsonInput& input);

// The setting of --source-json-rows that names these keys, or each document if there are none.
std::string RowsSetting(const std::vector<std::string>& path);

}  // namespace headrace::files
