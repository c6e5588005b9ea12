#include "lake/hive/load_record.h"

#include <algorithm>

#include "base/digest.h"
#include "formats/parquet/footer.h"
#include "lake/hive/folder_contents.h"
#include "lake/hive_path.h"

namespace headrace::files {
namespace {

std::string NotePath(const std::string& folder) { return JoinPath(kWorkFolder, "load-" + HexDigest(folder)); }

std::string NoteStart(std::span<const DataFile> files) {
  return std::string(NameOf(NewestFile(files).path)) + "\n";
}

bool HasOwnFiles(Store& store, const std::string& folder) {
  const auto is_partition = [](std::string_view path) { return ParsePartitionPath(path).has_value(); };
  return std::ranges::any_of(store.List(folder, is_partition), [&](const FileInfo& file) {
    return IsOwnDataFile(file.path) ? is_partition(FolderOf(file.path))
                                    : IsLogFile(file.path) && FolderOf(file.path).empty();
  });
}

}  // namespace

void NoteRecord(Store& store, const std::string& folder, std::span<const DataFile> files,
                const std::string& record) {
  store.WriteText(NotePath(folder), NoteStart(files) + record);
}

void RemoveRecordNote(Store& store, const std::string& folder) {
  const std::string path = NotePath(folder);
  store.Discard({&path, 1});
}

std::optional<std::string> ReadStateOrRecord(Store& store, const std::string& folder) {
  if (!HasOwnFiles(store, folder)) return std::nullopt;
  const TableSnapshot table = ReadFolderContents(store, folder, FileFormat::kParquet).table;
  if (table.files.empty()) return std::nullopt;
  table.CheckReadable();
  if (table.layout_is_recorded) return table.state;
  const std::string note = store.ReadText(NotePath(folder)).value_or("");
  if (const std::string start = NoteStart(table.files); note.starts_with(start))
    return note.substr(start.size());
  return ReadFooterRecord(store.Open(NewestFile(table.files).path));
}

}  // namespace headrace::files
