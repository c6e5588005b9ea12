#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// Keeps a text in the names of empty files. Polars reads every file below a folder as data, whatever it is
// called, unless it is empty. So names are the only place in a table's folder that all readers pass over.
//
// The text is compressed with gzip, which adds a checksum, spelled in the Base64 of URLs, and cut into
// pieces. Each name is v1-GENERATION-INDEX-COUNT-PIECE. A later text has a higher generation, so it can be
// written before the earlier one is removed.
namespace headrace::files {

// The names for a text that takes the place of any in `earlier`.
std::vector<std::string> NamesForText(std::string_view text, std::span<const std::string> earlier);

// The latest text that has all its names among these, if any. Names of other kinds are passed over. Throws
// kDestination if that text is damaged, or a name is of a later version.
std::optional<std::string> TextInNames(std::span<const std::string> names);

}  // namespace headrace::files
