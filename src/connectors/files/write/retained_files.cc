#include "connectors/files/write/retained_files.h"

#include <arrow/type.h>
#include <fmt/format.h>

#include <map>
#include <set>

#include "base/error.h"
#include "base/option_names.h"
#include "formats/parquet/read/parquet_reader.h"
#include "lake/compatibility.h"
#include "lake/partition/partition_columns.h"
#include "lake/partition/partition_scope.h"
#include "values/columns.h"

namespace headrace::files {
namespace {

// `existing` and the result are partition paths.
std::set<std::string> ReplacedPartitions(const PendingFiles& pending, std::span<const DataFile> staged,
                                         std::set<std::string> existing, const std::string& condition) {
  std::set<std::string> written;
  for (const DataFile& file : staged) written.insert(file.partition);
  if (condition.empty()) return written;

  existing.erase("");
  existing.insert(written.begin(), written.end());
  std::set<std::string> scope =
      PartitionsWhere(condition, existing, pending.layout(), pending.options().stop);
  for (const std::string& partition : written) {
    if (scope.contains(partition)) continue;
    throw Error(
        ErrorKind::kValue,
        fmt::format("the rows of {} are outside {}", partition, OptionName("replace_where")),
        fmt::format("leave them out with {}, or widen the condition, which replaces those partitions too",
                    OptionName("where")));
  }
  return scope;
}

// The partition columns of another program's table are text, so 01 and 1 are two partitions. They may well
// be one value, whose old rows would then stay beside the new ones.
void RefuseOtherSpellings(std::span<const DataFile> kept, std::span<const DataFile> staged) {
  std::map<std::string, std::string> written;
  for (const DataFile& file : staged) written.emplace(GuessedValuesOf(file.partition), file.partition);
  for (const DataFile& file : kept) {
    const auto twin = file.foreign ? written.find(GuessedValuesOf(file.partition)) : written.end();
    if (twin == written.end()) continue;
    throw Error(ErrorKind::kValue,
                fmt::format("rows for {} would not replace those in {}, which readers take for the same "
                            "partition",
                            twin->second, file.partition),
                fmt::format("rename the table's folders to the first spelling, or select the column as text "
                            "in the second with {}",
                            OptionName("select")));
  }
}

// Another program's files need not agree with each other, so each is looked at before it is adopted.
bool ForeignFileDiffers(Store& store, const DataFile& file, const TableLayout& layout) {
  const ParquetReader reader(store.Open(file.path));
  for (const auto& field : reader.schema()->fields()) {
    if (layout.schema->GetFieldIndex(field->name()) >= 0) continue;
    throw Error(ErrorKind::kDestination,
                fmt::format("{} has the column {}, which the table's first file lacks",
                            store.Display(file.path), field->name()),
                "unite the files first, by copying their folder into another one");
  }
  return !reader.has_native_types() || !SameColumns(*reader.schema(), *layout.StoredSchema());
}

}  // namespace

RetainedFiles FindRetainedFiles(const TableSnapshot& old, const PendingFiles& pending,
                                std::span<const DataFile> staged, const CommitRequest& request) {
  if (!request.keeps_rows() || request.As<op::Sync>() != nullptr) return {};
  const TableLayout& layout = pending.layout();
  const SchemaPtr old_schema = old.exists() ? old.layout.schema : layout.schema;
  const bool changed = !SameColumns(*old_schema, *layout.schema);

  // One value may have two spellings: another program's, or that of a column's earlier type.
  std::vector<std::string> partitions;
  for (const DataFile& file : old.files) {
    partitions.push_back(file.foreign || changed
                             ? RespellPartition(file.partition, *old_schema, *layout.schema)
                             : file.partition);
  }
  std::set<std::string> replaced;
  if (const auto* replace = request.As<op::ReplacePartitions>()) {
    replaced = ReplacedPartitions(pending, staged, {partitions.begin(), partitions.end()}, replace->scope);
  }
  // The file that stands for an empty table is in no partition, and readers refuse it beside those that are.
  if (!layout.partition_by.empty() && !staged.empty()) replaced.insert("");

  RetainedFiles retained;
  const bool needs_footers = NeedsNewFooters(*old_schema, layout);
  for (size_t i = 0; i < old.files.size(); ++i) {
    const DataFile& file = old.files[i];
    if (replaced.contains(partitions[i])) continue;
    const bool outdated =
        file.foreign && !old.layout_is_recorded ? ForeignFileDiffers(pending.store(), file, layout) : changed;
    (outdated || needs_footers ? retained.outdated : retained.kept).push_back(file);
  }
  if (request.As<op::ReplacePartitions>() != nullptr) {
    RefuseOtherSpellings(retained.kept, staged);
    RefuseOtherSpellings(retained.outdated, staged);
  }
  return retained;
}

}  // namespace headrace::files
