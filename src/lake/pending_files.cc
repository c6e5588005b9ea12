#include "lake/pending_files.h"

#include <arrow/type.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "formats/csv/csv_printer.h"
#include "formats/json_lines/json_lines_printer.h"
#include "formats/parquet/read/parquet_reader.h"
#include "formats/parquet/write/parquet_format.h"
#include "formats/text/text_format.h"
#include "lake/compatibility.h"
#include "lake/engine_limits.h"
#include "lake/partition/partition_columns.h"

namespace headrace::files {

TableLayout LayoutFor(SchemaPtr schema, const FileOptions& files) {
  std::vector<std::string> partition_by = ResolvePartitionColumns(*schema, files.partition_by);
  return {std::move(schema), *files.format, std::move(partition_by), files.csv};
}

std::unique_ptr<Format> FormatFor(const TableLayout& layout, std::span<const std::string> key,
                                  const DestinationOptions& options) {
  const Compression compression = *options.files.compression;
  if (layout.format == FileFormat::kParquet)
    return NewParquetFormat(SchemaForFooter(layout), key, compression, options.rows_per_write, layout.record);
  const SchemaPtr stored = layout.StoredSchema();
  std::unique_ptr<RowPrinter> printer =
      layout.format == FileFormat::kCsv ? NewCsvPrinter(*stored, layout.csv) : NewJsonLinesPrinter(*stored);
  if (options.files.ddl) printer = CheckedForEngine(std::move(printer), layout, *options.files.ddl);
  return NewTextFormat(std::move(printer), compression);
}

int64_t EncoderMemory(const DestinationOptions& options) {
  return std::clamp<int64_t>(options.memory_limit / options.writers / 4, 1 << 20, 20 << 20);
}

int64_t ComparisonMemory(const DestinationOptions& options) {
  return std::clamp<int64_t>(options.memory_limit / options.writers / 2, 1 << 20, 64 << 20);
}

PendingFiles::PendingFiles(Store& store, FileNamer namer, TableLayout layout,
                           std::span<const std::string> key, const DestinationOptions& options)
    : store_(store),
      options_(options),
      layout_(std::move(layout)),
      format_(FormatFor(layout_, key, options)),
      id_(NewStageId()),
      namer_(std::move(namer)) {}

PendingFiles::~PendingFiles() {
  if (!keep_ && !paths_.empty()) TryToCleanUp([&] { store_.Discard(paths_); });
}

DataFile PendingFiles::NextFile(std::string partition) {
  DataFile file{.partition = std::move(partition), .kind = {layout_.format, *options_.files.compression}};
  const std::scoped_lock guard(mutex_);
  file.path = paths_.emplace_back(namer_(fmt::format("{}-{:05}", id_, paths_.size()), file));
  return file;
}

int64_t PendingFiles::CountRows(const DataFile& file) const {
  if (file.kind.format == FileFormat::kParquet) return CountParquetRows(store_.Open(file.path));
  // Text has no count of its own, so its size stands for it.
  if (store_.Size(file.path) != file.size) {
    throw Error(ErrorKind::kDestination,
                fmt::format("{} does not hold the bytes that were written to it", store_.Display(file.path)));
  }
  return file.rows;
}

}  // namespace headrace::files
