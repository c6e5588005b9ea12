#include "connectors/files/read/file_set.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/option_names.h"
#include "base/strings.h"
#include "lake/table_log.h"
#include "source/unless_refused.h"

namespace headrace::files {
namespace {

// A table whose log records its layout and its files.
struct RecordedTable {
  std::string folder;
  TableLayout layout;
  std::unique_ptr<TableLogReader> log;
};

class FileFinder {
 public:
  FileFinder(Store& store, const TablePlace& place, FolderUse use)
      : store_(store), place_(place), use_(use) {}

  // Two equal listings with no unfinished commit between them show one whole version.
  FileSet Find(std::optional<FileFormat> format) {
    const auto [entries, hidden] = List();
    for (const std::string& folder : TableFolders(entries)) {
      if (!RefuseUnfinished(store_, folder) && std::ranges::any_of(entries, IsOwnDataFile, &FileInfo::path)) {
        set_.notices.push_back(fmt::format(
            "this login may not read {}/ beside {}, so a publication that is unfinished would go unnoticed",
            kWorkFolder, Display(folder)));
      }
      LoadLog(folder);
    }
    // Files of no known format, such as an upload that has not ended, do not keep a folder from being empty.
    const auto is_data = [&](const FileInfo& entry) { return format || ParseFileName(entry.path).format; };
    if (use_ == FolderUse::kLanding && std::ranges::none_of(entries, is_data)) {
      for (const FileInfo& entry : entries) left_out_.push_back(entry.path);
      NoteLeftOut();
      return std::move(set_);
    }
    const bool may_change =
        use_ == FolderUse::kLanding && std::ranges::none_of(entries, IsOwnDataFile, &FileInfo::path);
    if (!may_change && entries != List().entries) {
      throw Error(ErrorKind::kSource, fmt::format("{} is being changed", Display()),
                  "run again once it has been written");
    }
    if (recorded_.size() == 1 && folders_ == 1) {
      TakeRecorded(entries, format);
    } else {
      TakeByName(entries, format);
      NoteForeignFiles();
    }
    NoteLeftOut();
    NoteHidden(hidden);
    return std::move(set_);
  }

 private:
  std::string Display(const std::string& path) const { return store_.Display(path); }
  std::string Display() const { return Display(JoinPath(place_.folder, place_.pattern + place_.file)); }

  // The result of one listing, with whole paths.
  struct Listing {
    std::vector<FileInfo> entries;
    std::vector<FileInfo> hidden;  // Files, and folders with a closing slash.
  };

  Listing List() const {
    if (!place_.file.empty()) {
      const std::optional<FileInfo> entry = store_.Find(JoinPath(place_.folder, place_.file));
      return entry ? Listing{{*entry}} : Listing();
    }
    std::vector<FileInfo> entries = store_.List(place_.folder, [&](std::string_view path) {
      return !IsHiddenPath(path) && MatchPath(place_.pattern, path) != Match::kNo;
    });
    RefuseTableFormats(store_, place_.folder, entries);
    Listing listing;
    for (FileInfo& entry : entries) {
      if (MatchPath(place_.pattern, entry.path) != Match::kYes) continue;
      std::vector<FileInfo>& kind = IsHiddenPath(entry.path) ? listing.hidden : listing.entries;
      entry.path = JoinPath(place_.folder, entry.path);
      kind.push_back(std::move(entry));
    }
    return listing;
  }

  void NoteLeftOut() {
    if (left_out_.empty()) return;
    set_.notices.push_back(fmt::format("{} of another kind left out, such as {}",
                                       Counted(std::ssize(left_out_), "file"), Display(left_out_.front())));
  }

  // Adds a notice about hidden data files, which DuckDB's patterns would count.
  void NoteHidden(const std::vector<FileInfo>& hidden) {
    std::vector<std::string> paths;
    const auto add = [&](const std::string& path) {
      // macOS keeps a file's attributes in ._NAME.
      if (ParseFileName(path).format == set_.format && !NameOf(path).starts_with("._")) paths.push_back(path);
    };
    for (const FileInfo& entry : hidden) {
      if (!entry.path.ends_with('/')) {
        add(entry.path);
        continue;
      }
      // A hidden folder, such as another user's .Trash, may be unreadable.
      const auto below = UnlessRefused([&] { return store_.List(entry.path, {}); });
      for (const FileInfo& file : below.value_or(std::vector<FileInfo>())) add(entry.path + file.path);
    }
    if (paths.empty()) return;
    set_.notices.push_back(fmt::format("{} left out for a name that starts with _ or a dot, such as {}",
                                       Counted(std::ssize(paths), "file"), Display(paths.front())));
  }

  // A table of plain Parquet files has no record of which they are, so all are read, as by other readers.
  void NoteForeignFiles() {
    const auto is_own = [&](const SourceFile& file) {
      return IsOwnDataFile(file.entry.path) &&
             AbovePartitions(FolderOf(file.entry.path)) == AbovePartitions(place_.folder);
    };
    const auto own = std::ranges::count_if(set_.files, is_own);
    if (own == 0 || own == std::ssize(set_.files)) return;
    set_.notices.push_back(
        fmt::format("the rows include those of {} that Headrace did not write into this table, such as {}",
                    Counted(std::ssize(set_.files) - own, "file"),
                    Display(std::ranges::find_if_not(set_.files, is_own)->entry.path)));
  }

  // The folders of those of Headrace's tables that the files may be part of.
  std::set<std::string> TableFolders(const std::vector<FileInfo>& entries) {
    std::set<std::string> folders;
    for (const FileInfo& entry : entries) {
      if (IsOwnDataFile(entry.path)) folders.emplace(AbovePartitions(FolderOf(entry.path)));
    }
    if (folders.empty() && place_.file.empty()) folders.emplace(AbovePartitions(place_.folder));
    folders_ = folders.size();
    return folders;
  }

  void LoadLog(const std::string& folder) {
    std::unique_ptr<TableLogReader> log = OpenTableLogReader(store_, folder);
    if (std::optional<TableLayout> layout = log->Load())
      recorded_.push_back({folder, std::move(*layout), std::move(log)});
  }

  void TakeRecorded(const std::vector<FileInfo>& entries, std::optional<FileFormat> format) {
    const auto& [folder, layout, log] = recorded_.front();
    set_.layout = layout;
    set_.format = layout.format;
    if (format.value_or(set_.format) != set_.format) {
      throw Error(ErrorKind::kUsage, fmt::format("{} was written as {}", Display(), FormatName(set_.format)),
                  fmt::format("leave {} out", OptionName("source_format")));
    }
    for (const FileInfo& entry : entries) {
      if (ParseFileName(entry.path).format != set_.format) {
        left_out_.push_back(entry.path);
      } else if (log->Contains(entry.path)) {
        Take(entry, folder);
      } else {
        throw Error(
            ErrorKind::kSource,
            fmt::format("Headrace wrote the table in {}, but not {}", Display(folder), Display(entry.path)),
            "move that file away, or leave it out with a pattern");
      }
    }
    if (!place_.pattern.empty()) RequireFiles();
  }

  void TakeByName(const std::vector<FileInfo>& entries, std::optional<FileFormat> format) {
    set_.format = format ? *format : FormatOf(entries);
    if (!recorded_.empty() && set_.format != FileFormat::kParquet) {
      throw Error(ErrorKind::kSource,
                  fmt::format("{} covers several tables, each with types of its own", Display()),
                  "read them one by one");
    }
    // The format option chooses among files of several formats, and overrules the names only if none
    // has that format.
    const bool named = std::ranges::any_of(
        entries, [&](const FileInfo& entry) { return ParseFileName(entry.path).format == set_.format; });
    for (const FileInfo& entry : entries) {
      if (named && ParseFileName(entry.path).format != set_.format) {
        left_out_.push_back(entry.path);
      } else {
        Take(entry, place_.folder);
      }
    }
    RequireFiles();
  }

  FileFormat FormatOf(const std::vector<FileInfo>& entries) const {
    std::set<FileFormat> formats;
    for (const FileInfo& entry : entries) {
      if (const std::optional<FileFormat> format = ParseFileName(entry.path).format) formats.insert(*format);
    }
    if (entries.empty()) RequireFiles();
    if (formats.size() == 1) return *formats.begin();
    // GeoJSON is data only where nothing else is: it often lies beside the files that it describes.
    const auto is_geojson = [](const FileInfo& entry) {
      return Lower(NameOf(entry.path).substr(ParseFileName(entry.path).stem.size())).starts_with(".geojson");
    };
    if (std::ranges::all_of(entries, is_geojson)) return FileFormat::kJsonLines;
    throw Error(ErrorKind::kSource,
                formats.empty()
                    ? fmt::format("the name {} does not tell its format", Display(entries[0].path))
                    : fmt::format("{} holds both {} and {} files", Display(), FormatName(*formats.begin()),
                                  FormatName(*formats.rbegin())),
                fmt::format("give {}, csv or jsonl", OptionSetting("source_format", "parquet")));
  }

  void Take(const FileInfo& entry, const std::string& top) {
    if (entry.version.empty()) {
      throw Error(ErrorKind::kSource, fmt::format("{} is not a regular file", Display(entry.path)),
                  "a pipe must be saved first, and a link must lead to a file");
    }
    const std::string_view folder = FolderOf(entry.path);
    set_.files.push_back({entry, ParseFileName(entry.path),
                          PartitionsIn(folder.starts_with(top) ? folder.substr(top.size()) : folder),
                          entry.path.substr(entry.path.find_first_not_of('/', place_.folder.size()))});
    for (const PartitionValue& part : PartitionsIn(FolderOf(set_.files.back().relative)))
      set_.folder_columns.insert(part.column);
  }

  void RequireFiles() const {
    if (set_.files.empty()) throw NoFilesAt(store_, place_);
  }

  Store& store_;
  const TablePlace& place_;
  FolderUse use_;
  size_t folders_ = 0;
  std::vector<RecordedTable> recorded_;
  std::vector<std::string> left_out_;
  FileSet set_;
};

}  // namespace

FileSet FindFiles(Store& store, const TablePlace& place, std::optional<FileFormat> format, FolderUse use) {
  return FileFinder(store, place, use).Find(format);
}

Error NoFilesAt(const Store& store, const TablePlace& place) {
  return {ErrorKind::kSource,
          fmt::format("no data file matches {}",
                      store.Display(JoinPath(place.folder, place.pattern + place.file))),
          "check the path; names that start with _ or . are not data"};
}

}  // namespace headrace::files
