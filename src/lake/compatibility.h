#pragma once

#include <string>
#include <vector>

#include "lake/data_file.h"

// What makes a table of Parquet open in other programs. A table that is compatible, as
// api/compatible_parquet.h defines it, has a mark: in its schema's metadata, and in each file's footer.
namespace headrace::files {

// Whether a load writes compatible Parquet. `existing` is the table's schema, or null if there is no table.
// The format of `files` is set.
bool WritesCompatible(const FileOptions& files, const SchemaPtr& existing);

SchemaPtr MarkedCompatible(const arrow::Schema& schema);
bool IsMarkedCompatible(const arrow::Schema& schema);
// Returns `schema`, with the mark if this Parquet file has it.
SchemaPtr WithMarkOf(const InputPtr& file, SchemaPtr schema);

// Throws kValue if a table cannot become compatible while it keeps its rows.
void RequireCompatibleTypes(const arrow::Schema& table);

// The columns of a table's Parquet files, with the metadata for their footers.
SchemaPtr SchemaForFooter(const TableLayout& layout);
// The partition columns that such a footer names. Other footers name none.
SchemaPtr PartitionsInFooter(const InputPtr& file);
// Whether the files of a table with the schema `old` lack what this layout tells pandas, which reads only the
// footer of the first file that it finds.
bool NeedsNewFooters(const arrow::Schema& old, const TableLayout& layout);

// Returns the summary's notice of the columns that keep Spark from reading the files, if there are any.
std::vector<std::string> SparkNotices(const TableLayout& layout);

}  // namespace headrace::files
