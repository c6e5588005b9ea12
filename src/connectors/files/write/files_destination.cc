#include "connectors/files/write/files_destination.h"

#include <fmt/format.h>

#include <algorithm>
#include <list>

#include "base/error.h"
#include "base/option_names.h"
#include "base/refuse.h"
#include "base/strings.h"
#include "connectors/files/write/file_target.h"
#include "connectors/files/write/folder_target.h"
#include "connectors/files/write/loaded_tables.h"
#include "connectors/files/write/stream_target.h"
#include "lake/engine_limits.h"
#include "lake/hive_path.h"
#include "lake/table_log.h"
#include "values/geometry/geometry.h"

namespace headrace::files {
namespace {

void CheckFolderName(const std::string& name) {
  Refuse(name.empty() || name == "." || name == ".." || name == kWorkFolder || name.size() > kMaxNameSize ||
             name.find_first_of(std::string_view("/\0", 2)) != std::string::npos,
         fmt::format("{} cannot be the name of a table's folder", Excerpt(name)),
         fmt::format("give the table another name with {}", OptionName("into")));
  Refuse(name.find('=') != std::string::npos,
         fmt::format("a folder called {} would be read as a partition, and not as a table", Excerpt(name)),
         fmt::format("give the table a name without = with {}", OptionName("into")));
}

void CheckCsvOptions(const CsvOptions& csv) {
  Refuse(csv.delimiter == csv.quote,
         fmt::format("{} and {} are the same character", OptionName("delimiter"), OptionName("quote")),
         "change one of them");
  Refuse(csv.null.find_first_of({csv.delimiter, csv.quote, '\n', '\r'}) != std::string::npos,
         fmt::format("{} holds the delimiter, the quote or a line break", OptionName("null")),
         "choose another text for NULL");
}

// Sets the format and the compression, from the file's name if there is one.
void SettleOptions(const Store::Place& place, FileOptions& files) {
  if (!place.name.empty()) {
    const FileKind named = *KindOfName(place.name);
    const bool is_text = named.format != FileFormat::kParquet;
    Refuse(files.format.value_or(named.format) != named.format ||
               (is_text && files.compression.value_or(named.compression) != named.compression),
           fmt::format("the name {} does not go with that {} or {}", place.name, OptionName("format"),
                       OptionName("compression")),
           "the extension alone is enough, as in .parquet, .csv.gz or .jsonl.zst");
    files.format = named.format;
    if (is_text) files.compression = named.compression;
  }
  files.format = files.format.value_or(place.store ? FileFormat::kParquet : FileFormat::kCsv);
  const bool is_parquet = files.format == FileFormat::kParquet;
  files.compression = files.compression.value_or(is_parquet ? Compression::kSnappy : Compression::kNone);
  Refuse(!is_parquet && files.compression == Compression::kSnappy,
         fmt::format("{} is only for Parquet", OptionSetting("compression", "snappy")),
         "choose gzip or zstd");
  Refuse(files.format != FileFormat::kCsv && files.csv != CsvOptions{},
         fmt::format("{}, {}, {} and {} are only for CSV", OptionName("delimiter"), OptionName("quote"),
                     OptionName("null"), OptionName("no_header")),
         fmt::format("add {}", OptionSetting("format", "csv")));
  Refuse(!is_parquet && files.compatible, fmt::format("{} is only for Parquet", OptionName("compatible")),
         "leave it out: CSV and JSON Lines have no types that a reader could lack");
  CheckCsvOptions(files.csv);
  const bool is_folder = place.store && place.name.empty();
  Refuse(!is_folder && (!files.partition_by.empty() || files.max_file_size || files.ddl),
         fmt::format("{}, {} and {} need a folder", OptionName("partition_by"), OptionName("max_file_size"),
                     OptionName("ddl")),
         "end the destination with a slash");
}

// Not every table has a log file. A whole lake is too much to list, so files are looked for only where the
// folder has the name of one of the tables.
bool IsTableFolder(Store& store, const std::vector<TableName>& tables) {
  if (HasLogFile(store)) return true;
  std::string folder = store.Absolute("");
  if (folder.ends_with('/')) folder.pop_back();
  if (std::ranges::count(tables, NameOf(folder), &TableName::name) == 0) return false;
  return std::ranges::any_of(store.List("", {}), [](const FileInfo& file) {
    return IsOwnDataFile(file.path) && ParsePartitionPath(FolderOf(file.path));
  });
}

// Syncs that wait together share one commit of the file system's journal.
constexpr int kBackgroundCommits = 16;

class FilesDestination final : public Destination {
 public:
  FilesDestination(Store::Place place, DestinationOptions options)
      : place_(std::move(place)), options_(std::move(options)), given_(options_.files) {
    SettleOptions(place_, options_.files);
    const FileFormat format = *options_.files.format;
    const bool is_text = format != FileFormat::kParquet;
    capabilities_ = {.name = !is_text                     ? "Parquet"
                             : format == FileFormat::kCsv ? "CSV"
                                                          : "JSON Lines",
                     .infinite_times = is_text,
                     .end_of_day = is_text,
                     .names_ignore_case = false,
                     .single_table = !place_.store || !place_.name.empty(),
                     .restartable = place_.store != nullptr,
                     .modes = {Mode::kCreate, Mode::kReplace},
                     .background_commits = kBackgroundCommits};
    if (is_text) capabilities_.stored_type = WithoutGeometry;
    LimitToEngine(options_.files, capabilities_);
    if (place_.store) capabilities_.modes.push_back(Mode::kSync);
    if (!capabilities_.single_table) {
      capabilities_.modes.insert(capabilities_.modes.end(), {Mode::kAppend, Mode::kReplacePartitions});
    }
  }

  const Capabilities& capabilities() const override { return capabilities_; }

  Destination& WithFiles(const FileOptions& files) override {
    if (files == given_) return *this;
    const auto found = std::ranges::find(variants_, files, &FilesDestination::given_);
    if (found != variants_.end()) return *found;
    DestinationOptions options = options_;
    options.files = files;
    return variants_.emplace_back(place_, std::move(options));
  }

  std::vector<LoadedTable> ListLoaded(const TableFilter& wanted) override {
    return capabilities_.single_table ? Destination::ListLoaded(wanted)
                                      : ListLoadedTables(place_.store, wanted);
  }

  // Readers would take the rows of a table inside another for that table's own.
  void Expect(const std::vector<TableName>& tables) override {
    if (capabilities_.single_table || !IsTableFolder(*place_.store, tables)) return;
    throw Error(ErrorKind::kUsage,
                fmt::format("{} is itself the folder of a table", place_.store->Display("")),
                "name the folder above it, since each table gets a folder of its own");
  }

  std::unique_ptr<Target> Acquire(const TableName& table, Mode mode) override {
    if (!place_.store) return NewStreamTarget(options_);
    if (!place_.name.empty()) return NewFileTarget(place_.store, place_.name, options_);
    CheckFolderName(table.name);
    return NewFolderTarget(OpenTableLog(place_.store, table.name, options_), table.name, mode, options_);
  }

  void StopWaitingForLocks() override {
    options_.lock_timeout = {};
    for (FilesDestination& variant : variants_) variant.StopWaitingForLocks();
  }

  std::string ReadNote(const std::string& key) override {
    return place_.store ? place_.store->ReadText(NotePath(key)).value_or("") : "";
  }

  void WriteNote(const std::string& key, const std::string& text) override {
    if (!place_.store) return;
    const std::string path = NotePath(key);
    if (text.empty()) {
      place_.store->Remove({&path, 1});
    } else {
      place_.store->WriteText(path, text);
    }
  }

 private:
  static std::string NotePath(const std::string& key) { return JoinPath(kWorkFolder, "note-" + key); }

  Store::Place place_;
  DestinationOptions options_;
  FileOptions given_;  // Before they were settled.
  Capabilities capabilities_;
  std::list<FilesDestination> variants_;
};

}  // namespace

std::unique_ptr<Destination> NewFilesDestination(Store::Place place, DestinationOptions options) {
  return std::make_unique<FilesDestination>(std::move(place), std::move(options));
}

}  // namespace headrace::files
