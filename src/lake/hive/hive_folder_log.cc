#include "lake/hive/hive_folder_log.h"

#include <arrow/io/interfaces.h>
#include <fmt/format.h>

#include "base/error.h"
#include "base/threads/cancel.h"
#include "lake/hive/load_record.h"
#include "lake/hive/text_in_names.h"
#include "values/arrow_status.h"

namespace headrace::files {
namespace {

// Each name costs requests to a bucket in each commit. These hold about 300 kB, compressed.
constexpr size_t kMostManifestNames = 2000;

}  // namespace

const FolderContents& HiveFolderLog::Contents() {
  if (!contents_) contents_ = ReadFolderContents(store(), folder(), *options_.files.format);
  return *contents_;
}

std::vector<std::string> HiveFolderLog::FindUntrackedFiles(FileFormat format) {
  return UntrackedFilesOf(store(), folder(), Contents(), format);
}

std::vector<std::string> HiveFolderLog::Commit(const TableChange& change, PendingFiles& pending) {
  FolderCommit moves;
  for (const DataFile& file : change.remove) moves.remove.push_back(file.path);
  const size_t id_start = table_.WorkPath("").size();
  for (const DataFile& file : change.add) {
    const std::string name = DataFileName(file.path.substr(id_start), file.kind);
    moves.add.push_back({file.path, JoinPath(JoinPath(folder(), file.partition), name)});
  }
  std::vector<std::string> notices =
      StageManifest(NextManifest(change, pending.layout(), moves), pending, moves);
  if (Contents().lacks_last_load)
    notices.emplace_back(
        "the files of the table's last load are gone, so its record of that load was not used");
  ThrowIfStopped(options_.stop);
  const bool records = !pending.layout().record.empty();
  if (records && moves.add.empty()) NoteRecord(store(), folder(), Load().files, change.state);
  if (moves.add.empty() && moves.remove.empty()) return {};
  const bool outdates_note = records && !moves.add.empty() && moves.remove.empty() && Load().exists();

  contents_.reset();
  const bool was_one_step = table_.Apply(moves, pending);
  if (outdates_note) TryToCleanUp([&] { RemoveRecordNote(store(), folder()); });
  const bool shows_parts = change.add.size() > 1 || !change.remove.empty();
  if (was_one_step || !shows_parts || !store().usually_swaps_folders()) return notices;
  notices.push_back(fmt::format(
      "it was published file by file, so readers may have found rows missing meanwhile; one step needs a "
      "file system that can exchange folders, and the right to write beside {} on the same mount",
      store().Absolute("")));
  return notices;
}

Manifest HiveFolderLog::NextManifest(const TableChange& change, const TableLayout& layout,
                                     const FolderChange& moves) {
  const TableSnapshot& old = Load();
  const std::set<std::string_view> removed(moves.remove.begin(), moves.remove.end());
  Manifest manifest{layout, change.state};
  const auto note_stage = [&](std::string_view path) {
    if (StageOf(path) > manifest.last_stage) manifest.last_stage = StageOf(path);
  };
  for (const Move& move : moves.add) note_stage(move.to);
  for (const DataFile& file : old.files) {
    if (removed.contains(file.path)) continue;
    note_stage(file.path);
    if (file.foreign) manifest.adopted.push_back(file.path.substr(folder().size() + 1));
    if (file.rows > 0) manifest.rows.emplace(NameOf(file.path), file.rows);
  }
  for (size_t i = 0; i < change.add.size() && manifest.layout.format != FileFormat::kParquet; ++i)
    manifest.rows.emplace(NameOf(moves.add[i].to), change.add[i].rows);
  return manifest;
}

std::vector<std::string> HiveFolderLog::StageManifest(const Manifest& manifest, PendingFiles& pending,
                                                      FolderCommit& moves) {
  const std::string file = JoinPath(folder(), kManifestName);
  const std::string names_folder = JoinPath(folder(), kManifestFolder);
  const std::vector<std::string>& earlier = Contents().manifest_names;
  for (const std::string& name : earlier) moves.remove.push_back(JoinPath(names_folder, name));
  if (!manifest.IsNeeded()) {
    if (Load().layout_is_recorded) moves.remove.push_back(file);
    return {};
  }

  const std::string text = manifest.ToText();
  const std::vector<std::string> names = NamesForText(text, earlier);
  const bool fits_names = names.size() <= kMostManifestNames;
  moves.add.push_back({pending.NextFile("").path, file});
  const OutputPtr output = store().Create(moves.add.back().from);
  if (!fits_names) Check(output->Write(text), ErrorKind::kDestination);
  Check(output->Close(), ErrorKind::kDestination);
  if (!fits_names) {
    return {
        fmt::format("the table's record is so large that it is kept in {}, which Polars takes for data; "
                    "give Polars the pattern **/part-* below the table's folder",
                    store().Display(file))};
  }
  for (const std::string& name : names) moves.create.push_back(JoinPath(names_folder, name));
  return {};
}

TableLogReader::Status HiveFolderLogReader::ReadStatus() {
  const std::string table = store_.Resolve(folder_);
  try {
    const bool has_plan = !table.empty() && store_.Find(JoinPath(FolderOf(table), PlanPathOf(NameOf(table))));
    return has_plan ? Status::kPartlyCommitted : Status::kWhole;
  } catch (const Error& error) {
    // The plan lies beside the table's folder, and a login may be good for that folder alone.
    if (error.code() != kAccessDenied) throw;
    return Status::kUnknown;
  }
}

std::optional<TableLayout> HiveFolderLogReader::Load() {
  std::optional<Manifest> manifest = ReadManifest(store_, folder_, ErrorKind::kSource);
  if (!manifest) return std::nullopt;
  for (const std::string& path : manifest->adopted) adopted_.insert(JoinPath(folder_, path));
  return std::move(manifest->layout);
}

}  // namespace headrace::files
