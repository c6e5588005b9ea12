#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "lake/data_file.h"

namespace headrace::files {

// The exact names of the columns that `typed` means. Throws kUsage unless folders can be made of them.
std::vector<std::string> ResolvePartitionColumns(const arrow::Schema& schema,
                                                 std::span<const std::string> typed);

// The folders of one row, from these columns.
std::string PartitionPathOf(const arrow::RecordBatch& batch, std::span<const int> columns, int64_t row);

// The path that the same values have when Headrace writes them in the types of `to`.
std::string RespellPartition(const std::string& path, const arrow::Schema& from, const arrow::Schema& to);

// A text that two paths share if readers that guess types see the same values in them, as in k=01 and k=1.
std::string GuessedValuesOf(const std::string& path);

// Returns the summary's notices of where readers disagree about a value that these files have.
std::vector<std::string> PartitionNotices(std::span<const DataFile> files, const arrow::Schema& schema);

// Returns a notice for each partition column that is NULL in all of a table's files, which pandas refuses.
std::vector<std::string> NullPartitionNotices(std::span<const DataFile> files, const TableLayout& layout);

// A hint on how to partition by a column that holds empty text, and keep that text.
std::string EmptyTextHint(const std::string& column);

}  // namespace headrace::files
