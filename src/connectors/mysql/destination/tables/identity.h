#pragma once

#include <string>
#include <string_view>

// What tells a table from an earlier one of its name. A table that Headrace makes has a mark in its comment.
// Any other is known by the second in which it was made or last rebuilt, so its comment stays as it is, until
// an increment is appended to it.
namespace headrace::mysql {

// The identity in a comment's mark. Empty if it has none.
std::string MarkedIdentity(std::string_view comment);

// The comment with a new mark, in place of any that it has.
std::string WithNewMark(std::string comment);

}  // namespace headrace::mysql
