#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/json_lines/json_input.h"

namespace headrace::files {

// An object's member, without its contents.
struct OutlineMember {
  std::vector<std::string> path;
  int opening = 0;        // The first byte of the value.
  int first_element = 0;  // The first byte of an array's first element that is not null, or zero.
  int64_t parts = 0;      // The elements of an array, or the members of an object.
};

// Passes over the object at `input`, and lists its members and those of the objects within it, parents first.
// Of a very large object only the first are listed. It stops at the array whose keys, joined by dots, are
// `wanted`, which is then the last.
std::vector<OutlineMember> OutlineObject(JsonInput& input, const std::optional<std::string>& wanted);

}  // namespace headrace::files
