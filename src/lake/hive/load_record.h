#pragma once

#include <optional>
#include <span>
#include <string>

#include "lake/data_file.h"

// Where a table of plain Parquet files keeps a state that only records its last load. Its folder holds
// nothing else, since patterns such as orders/* take every file, hidden or not. So:
//
// 1. Each file has the record of its load in its footer, and that of the newest file is the table's.
// 2. A load that adds no file leaves a note in the work folder, which counts only while the same file is the
//    newest.
namespace headrace::files {

// Writes the note for a table that has these files.
void NoteRecord(Store& store, const std::string& folder, std::span<const DataFile> files,
                const std::string& record);
void RemoveRecordNote(Store& store, const std::string& folder);

// The state of the table in a folder, from its manifest or else its record. It is empty if there is neither,
// and nothing if Headrace has written no table there.
std::optional<std::string> ReadStateOrRecord(Store& store, const std::string& folder);

}  // namespace headrace::files
