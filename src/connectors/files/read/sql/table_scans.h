#pragma once

#include <string>

#include "clients/duckdb/scan/scanned_tables.h"
#include "connectors/files/read/file_table.h"

// How SQL reads tables of files. A scan's part is counted in splits, and its extra columns are the guessed
// ones a second time, as they are written.
namespace headrace::files {

// The tables outlive the result.
duckdb::ScannedTables ScannedTablesOf(FileTables& tables);

// The name of a guessed column's extra one.
std::string WrittenName(const std::string& column);

// The range that reads some splits of a table, with or without SQL.
Range RangeOf(const std::string& table, SplitRange split_range);
// The splits that a range reads: all of the table, unless the range came from `RangeOf`.
SplitRange SplitRangeOf(const Range& range);

}  // namespace headrace::files
