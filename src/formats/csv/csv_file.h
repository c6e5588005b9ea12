#pragma once

#include <map>
#include <memory>
#include <string>

#include "formats/input_file.h"

namespace headrace::files {

using ColumnSpellings = std::map<std::string, ColumnSpelling>;

// `spellings` outlives the file. It follows from the guesses of all the table's files, so it is filled after
// `Inspect` and before `Read`.
std::unique_ptr<InputFile> NewCsvFile(const FileAccess& access, const ColumnSpellings& spellings);

}  // namespace headrace::files
