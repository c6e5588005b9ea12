#include "lake/hive/folder_contents.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <arrow/type.h>
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/option_names.h"
#include "formats/parquet/read/parquet_reader.h"
#include "lake/compatibility.h"
#include "lake/hive/manifest.h"
#include "lake/hive_path.h"
#include "values/arrow_status.h"
#include "values/columns.h"

namespace headrace::files {
namespace {

constexpr std::string_view kParquetMagic = "PAR1";

std::string ElsewhereHint() {
  return fmt::format("choose another folder, or another name with {}", OptionName("into"));
}

// Formats such as Delta Lake list a table's files in a log, which a write would make untrue.
void RefuseTableFormats(std::string_view path, const std::string& display) {
  const std::string_view kind = ForeignTableFormatOf(path);
  if (kind.empty()) return;
  throw Error(ErrorKind::kDestination,
              fmt::format("{} belongs to {}, which keeps its own list of files", display, kind),
              ElsewhereHint());
}

std::vector<std::string> PartitionColumns(const DataFile& file) {
  const std::vector<PartitionValue> values = *ParsePartitionPath(file.partition);
  std::vector<std::string> columns;
  for (const PartitionValue& value : values) columns.push_back(value.column);
  return columns;
}

// Folders do not say what type their values have, so partition columns are text unless a footer has
// their types.
TableLayout LayoutOfFiles(Store& store, const std::vector<DataFile>& files) {
  TableLayout layout{.partition_by = PartitionColumns(files.front())};
  for (const DataFile& file : files) {
    if (file.kind.format != FileFormat::kParquet) {
      throw Error(ErrorKind::kDestination, fmt::format("the {} that gave its types is gone", kManifestName));
    }
    if (PartitionColumns(file) != layout.partition_by) {
      throw Error(ErrorKind::kDestination, "its files are not all partitioned alike");
    }
  }
  const InputPtr first = store.Open(files.front().path);
  const ParquetReader reader(first);
  arrow::FieldVector fields = WithoutColumns(*reader.schema(), layout.partition_by)->fields();
  const DataFile& newest = NewestFile(files);
  const InputPtr last = &newest == &files.front() ? first : store.Open(newest.path);
  const SchemaPtr typed = layout.partition_by.empty() ? nullptr : PartitionsInFooter(last);
  for (const std::string& column : layout.partition_by) {
    const auto field = typed->GetFieldByName(column);
    fields.push_back(field ? field : arrow::field(column, arrow::utf8()));
  }
  layout.schema = WithMarkOf(last, arrow::schema(std::move(fields)));
  return layout;
}

// Any text can pass for rows. A file that is not Parquet only makes a reader of Parquet fail.
bool HasRows(Store& store, const std::string& path, FileFormat format) {
  try {
    if (store.Size(path).value_or(0) == 0) return false;
    return format != FileFormat::kParquet ||
           std::string_view(*Unwrap(store.Open(path)->Read(kParquetMagic.size()))) == kParquetMagic;
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kCancelled) throw;
    return true;  // A link, which readers follow, or a file that another user may be able to read.
  }
}

}  // namespace

// The names of Headrace's files start with the time of their stage.
const DataFile& NewestFile(std::span<const DataFile> files) {
  return *std::ranges::max_element(files, {}, [](const DataFile& file) { return NameOf(file.path); });
}

FolderContents ReadFolderContents(Store& store, const std::string& folder, FileFormat format) {
  FolderContents contents;
  TableSnapshot& table = contents.table;
  std::vector<std::string> paths;
  for (FileInfo& file : store.List(folder, {})) {
    if (FolderOf(file.path) != kManifestFolder) {
      paths.push_back(std::move(file.path));
    } else if (!NameOf(file.path).empty()) {
      contents.manifest_names.emplace_back(NameOf(file.path));
    }
  }
  std::optional<Manifest> manifest;
  if (std::ranges::find(paths, kManifestName) != paths.end())
    manifest = ReadManifest(store, folder, ErrorKind::kDestination);
  table.layout_is_recorded = manifest.has_value();

  std::set<std::string> adopted;
  if (manifest) adopted.insert(manifest->adopted.begin(), manifest->adopted.end());
  const std::string display = store.Display(folder);
  std::vector<DataFile> foreign_files;
  for (const std::string& path : paths) {
    RefuseTableFormats(path, display);
    const std::optional<FileKind> kind = KindOfName(path);
    if (!kind || IsHidden(NameOf(path)) || !ParsePartitionPath(FolderOf(path))) continue;
    const DataFile file{JoinPath(folder, path), std::string(FolderOf(path)), *kind, !IsOwnDataFile(path)};
    if (!file.foreign || adopted.contains(path)) {
      table.files.push_back(file);
    } else if (kind->format == format) {
      foreign_files.push_back(file);
    }
  }

  if (table.files.empty() && !manifest && !foreign_files.empty()) {
    if (format != FileFormat::kParquet) {
      throw Error(ErrorKind::kDestination,
                  fmt::format("Headrace did not write {}, and cannot tell whether it is part of the table",
                              store.Display(foreign_files.front().path)),
                  fmt::format("move such files away, or {}", ElsewhereHint()));
    }
    std::swap(table.files, foreign_files);
  }
  std::set<std::string_view> own{kManifestName};
  for (const DataFile& file : table.files) own.insert(std::string_view(file.path).substr(folder.size() + 1));
  std::ranges::copy_if(paths, std::back_inserter(contents.others), [&](const std::string& path) {
    // In S3, a key that ends with a slash stands for a folder.
    return !own.contains(path) && !NameOf(path).empty();
  });

  // A position in the source means nothing once every file has been taken away.
  if (table.files.empty()) return contents;
  if (manifest) {
    table.layout = std::move(manifest->layout);
    contents.lacks_last_load = std::ranges::all_of(
        table.files, [&](const DataFile& file) { return StageOf(file.path) < manifest->last_stage; });
    if (!contents.lacks_last_load) table.state = std::move(manifest->state);
    for (DataFile& file : table.files) file.rows = manifest->rows[std::string(NameOf(file.path))];
    return contents;
  }
  try {
    table.layout = LayoutOfFiles(store, table.files);
  } catch (const std::exception& error) {
    table.layout.schema = arrow::schema(arrow::FieldVector{});
    table.problem = fmt::format("cannot read the table in {}: {}", display, error.what());
  }
  return contents;
}

std::vector<std::string> UntrackedFilesOf(Store& store, const std::string& folder,
                                          const FolderContents& contents, FileFormat format) {
  std::vector<std::string> untracked;
  for (const std::string& other : contents.others) {
    const std::string path = JoinPath(folder, other);
    const std::optional<FileKind> kind = KindOfName(other);
    if ((kind && kind->format == format) || (!IsHiddenPath(other) && HasRows(store, path, format)))
      untracked.push_back(store.Display(path));
  }
  return untracked;
}

}  // namespace headrace::files
