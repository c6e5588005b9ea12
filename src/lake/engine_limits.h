#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "formats/text/row_printer.h"
#include "lake/data_file.h"

// What the engine that --ddl names would misread. It is stored in another way where there is one, and
// refused otherwise.
namespace headrace::files {

// Adapts what a destination holds to the engine of `files`, whose format is set.
void LimitToEngine(const FileOptions& files, Capabilities& capabilities);

// Refuses, as kValue, the rows that the engine would not get back from the text of this layout.
std::unique_ptr<RowPrinter> CheckedForEngine(std::unique_ptr<RowPrinter> printer, const TableLayout& layout,
                                             DdlDialect engine);

// Throws kValue if the engine cannot have the partition of one of these files.
void CheckPartitions(const arrow::Schema& schema, std::span<const DataFile> files, DdlDialect engine);

// Throws kValue if the engine would misread a column or one of these partitions. Returns notices of what it
// cannot show, however the files are written.
std::vector<std::string> CheckForEngine(const TableLayout& layout, std::span<const DataFile> files,
                                        DdlDialect engine);

}  // namespace headrace::files
