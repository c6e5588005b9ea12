#include "connectors/files/read/file_table.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/option_names.h"
#include "base/strings.h"
#include "base/threads/cancel.h"
#include "base/threads/parallel.h"
#include "connectors/files/read/conform.h"
#include "connectors/files/read/earlier_columns.h"
#include "connectors/files/read/file_digest.h"
#include "connectors/files/read/recorded_file.h"
#include "values/columns.h"
#include "values/widening.h"

namespace headrace::files {
namespace {

constexpr size_t kMostInspectors = 4;
constexpr size_t kSummariesAtOnce = 256;
constexpr size_t kMostFileNotices = 10;
constexpr int64_t kLeastShareBytes = 4 << 20;
constexpr int64_t kBytesLikeOpening = 64 << 10;
constexpr int kSharesPerWorker = 8;

// An option that cannot apply is refused, unless Headrace's own record of the files overrules it.
void CheckOptions(const SourceFileOptions& options, FileSet& set) {
  const bool for_csv = options.csv != SourceCsvOptions{} || options.skip_last_rows > 0;
  const bool for_text = options.skip_rows > 0 || !options.encoding.empty();
  if ((for_csv && set.format != FileFormat::kCsv) || (for_text && set.format == FileFormat::kParquet)) {
    throw Error(ErrorKind::kUsage,
                fmt::format("the files are {}, and some --source options are only for {}",
                            FormatName(set.format), for_csv ? "CSV" : "text"),
                "leave those out");
  }
  if (options.json_rows && set.format != FileFormat::kJsonLines) {
    throw Error(ErrorKind::kUsage, fmt::format("{} is only for JSON", OptionName("source_json_rows")),
                "leave it out");
  }
  if (set.layout && (for_csv || for_text || options.json_rows)) {
    set.notices.emplace_back("the files are read as Headrace wrote them, whatever the --source options say");
  }
}

void RequireUnchanged(Store& store, const SourceFile& file) {
  if (store.Find(file.entry.path) == file.entry) return;
  throw Error(ErrorKind::kSource,
              fmt::format("{} was changed or removed during the run", store.Display(file.entry.path)),
              "run again once it has been written");
}

// The exception being handled, as an error of that file.
Error FailureOf(Store& store, const SourceFile& file) {
  Error error = Error::Current();
  if (error.kind() == ErrorKind::kCancelled || error.kind() == ErrorKind::kUsage) return error;
  RequireUnchanged(store, file);
  // The store and the libraries do not know that the file is a source.
  if (error.kind() == ErrorKind::kDestination || error.kind() == ErrorKind::kInternal) {
    const bool is_unexplained = error.kind() == ErrorKind::kInternal && error.hint().empty();
    error = Error(ErrorKind::kSource, error.what(),
                  is_unexplained ? "check that the file is whole, and is what its name says" : error.hint());
  }
  return error.At(store.Display(file.entry.path));
}

// pandas writes doubles for integers with gaps, and for a column of nothing but gaps. So where one side has
// doubles and neither type holds the other, a column takes the destination's type if its values allow.
void FollowKeptTypes(const ColumnUses& uses, const TrialRead& read, std::vector<TableColumn>& columns,
                     std::vector<std::string>& notices) {
  for (TableColumn& column : columns) {
    const ColumnUse use = column.guessed || column.hidden ? ColumnUse() : uses(column.name);
    if (!use.type || use.named || arrow::is_base_binary_like(use.type->id())) continue;
    const bool has_doubles =
        column.type->id() == arrow::Type::DOUBLE || use.type->id() == arrow::Type::DOUBLE;
    if (!has_doubles || CommonType(use.type, column.type) ||
        !Holds({arrow::field(column.name, use.type)}, read))
      continue;
    notices.push_back(
        fmt::format("column {} is turned from {} into the destination's {}, which holds all its values",
                    column.name, TypeName(*column.type), TypeName(*use.type)));
    column.type = use.type;
  }
}

size_t InspectorsFor(const Store& store) {
  return std::max<size_t>(std::min<size_t>(std::thread::hardware_concurrency(), kMostInspectors),
                          store.concurrency());
}

}  // namespace

FileTable::FileTable(Store& store, FileSet set, const SourceOptions& options,
                     std::vector<TableColumn> earlier)
    : store_(store), options_(options), set_(std::move(set)) {
  if (!set_.files.empty() || set_.layout) CheckOptions(options.files, set_);
  for (const SourceFile& file : set_.files) inputs_.push_back(NewInput(file));
  Inspect(std::move(earlier));
}

void FileTable::Settle(const ColumnUses& uses) {
  if (unsettled_) return;
  std::pair settled(columns_, set_.notices);
  guessed_.Settle(uses, settled.first, settled.second);
  if (uses && !set_.layout) FollowKeptTypes(uses, Trial(), settled.first, settled.second);
  unsettled_.emplace(std::exchange(columns_, std::move(settled.first)),
                     std::exchange(set_.notices, std::move(settled.second)));
}

void FileTable::Unsettle() {
  if (unsettled_) std::tie(columns_, set_.notices) = std::move(*unsettled_);
  unsettled_.reset();
}

bool FileTable::HasOwnColumn(std::string_view name) const {
  return std::ranges::any_of(columns_, [&](const TableColumn& column) {
    return !column.hidden && EqualIgnoringCase(column.name, name);
  });
}

TypePtr FileTable::Reveal(std::string_view name) {
  if (HasOwnColumn(name)) return nullptr;
  const bool is_name = name == kFileColumn;
  const TableColumn column{
      .name = std::string(name), .type = is_name ? arrow::utf8() : arrow::int64(), .hidden = true};
  if (std::ranges::count(columns_, name, &TableColumn::name) > 0) return column.type;
  columns_.push_back(column);
  for (SourceFile& file : set_.files)
    file.partition.push_back({column.name, is_name ? file.relative : std::to_string(file.order)});
  return column.type;
}

std::vector<std::pair<const SourceFile*, SplitRange>> FileTable::Files() const {
  std::vector<std::pair<const SourceFile*, SplitRange>> files;
  for (size_t i = 0; i < splits_.size(); ++i) {
    if (i == 0 || splits_[i].file != splits_[i - 1].file)
      files.emplace_back(&set_.files[splits_[i].file], SplitRange{.first = i});
    files.back().second.end = i + 1;
  }
  return files;
}

std::vector<SplitRange> FileTable::Split(int workers) const {
  const int64_t total = bytes_ + kBytesLikeOpening * std::ssize(splits_);
  const int64_t target = std::max(kLeastShareBytes, total / workers / kSharesPerWorker);
  std::vector<SplitRange> split_ranges;
  int64_t filled = target;
  for (size_t i = 0; i < splits_.size(); ++i) {
    if (filled >= target) {
      split_ranges.push_back({.first = i});
      filled = 0;
    }
    split_ranges.back().end = i + 1;
    filled += splits_[i].split.bytes + kBytesLikeOpening;
  }
  return split_ranges;
}

void FileTable::Read(SplitRange split_range, const arrow::FieldVector& fields, const ScanSink& sink) const {
  const size_t end = std::min(split_range.end, splits_.size());
  for (size_t i = split_range.first; i < end;) {
    TableSplit joined = splits_[i];
    for (++i; i < end && splits_[i].file == joined.file; ++i) joined.split.end = splits_[i].split.end;
    ReadSplit(joined, fields, sink);
  }
}

std::unique_ptr<InputFile> FileTable::NewInput(const SourceFile& file) const {
  const FileAccess access{store_, file.entry, file.name, options_};
  if (set_.format == FileFormat::kParquet) return NewParquetFile(access);
  if (set_.layout) return NewRecordedFile(access, *set_.layout);
  return set_.format == FileFormat::kCsv ? NewCsvFile(access, guessed_.spellings())
                                         : NewJsonLinesFile(access);
}

TrialRead FileTable::Trial() const {
  return [this](const arrow::FieldVector& fields) { Read(whole(), fields, [](auto&) {}); };
}

void FileTable::AddSummary(size_t index, FileSummary& summary, ColumnUnion& united) {
  const SourceFile& file = set_.files[index];
  const std::string display = store_.Display(file.entry.path);
  try {
    if (!set_.layout) united.Add(summary.columns, file.partition);
  } catch (const Error& error) {
    // A document on one line is one row, so it has other columns than the same document on several.
    const bool may_be_wrapped = set_.format == FileFormat::kJsonLines && !options_.files.json_rows &&
                                (summary.rows == 1 || rows_ == std::ssize(splits_)) && !error.hint().empty();
    if (!may_be_wrapped) throw error.At(display);
    throw error.At(display).WithHint(
        fmt::format("if each file wraps its rows, name their key with {}; otherwise {}",
                    OptionName("source_json_rows"), error.hint()));
  }
  if (summary.columns.empty() && summary.rows == 0) summary.notices.emplace_back("the file is empty");
  for (const std::string& notice : summary.notices) {
    if (const auto same = std::ranges::find(file_notices_, notice, &FileNotice::text);
        same != file_notices_.end()) {
      ++same->others;
    } else if (file_notices_.size() < kMostFileNotices) {
      file_notices_.push_back({notice, display});
    }
  }
  for (FileSplit split : summary.splits) {
    if (file.from > split.begin) split = {file.from, split.end, split.end - file.from};
    if (file.from == 0 || split.bytes > 0) splits_.push_back({index, split});
  }
  if (file.from > 0) summary.rows.reset();
  rows_ = rows_ && summary.rows ? std::optional(*rows_ + *summary.rows) : std::nullopt;
  bytes_ += file.entry.size;
}

void FileTable::Inspect(std::vector<TableColumn> earlier) {
  const size_t threads = InspectorsFor(store_);
  ColumnUnion united(options_.files.unite, earlier);
  for (size_t first = 0; first < inputs_.size(); first += kSummariesAtOnce) {
    std::vector<FileSummary> summaries(std::min(kSummariesAtOnce, inputs_.size() - first));
    const auto threads_each = static_cast<int>(std::max<size_t>(threads / summaries.size(), 1));
    ForEachInParallel(summaries.size(), threads, [&](size_t i) {
      ThrowIfStopped(options_.session.stop);
      try {
        summaries[i] = inputs_[first + i]->Inspect(threads_each);
      } catch (...) {
        throw FailureOf(store_, set_.files[first + i]);
      }
    });
    for (size_t i = 0; i < summaries.size(); ++i) AddSummary(first + i, summaries[i], united);
  }
  columns_ = united.Finish(set_.notices, Trial());
  if (set_.layout) {
    for (const auto& field : set_.layout->schema->fields())
      columns_.push_back({field->name(), field->type()});
  }
  for (const auto& [text, first_file, others] : file_notices_) {
    set_.notices.push_back(
        fmt::format("{}{}: {}", first_file, others > 0 ? " and " + Counted(others, "other file") : "", text));
  }
  guessed_.Take(columns_, earlier);
  has_earlier_columns_ = FollowEarlier(std::move(earlier), columns_);
  if (!columns_.empty()) return;
  throw Error(ErrorKind::kSource,
              fmt::format("{} is empty: it names no columns", store_.Display(set_.files.at(0).entry.path)),
              "check the program that wrote it");
}

void FileTable::ReadSplit(const TableSplit& part, const arrow::FieldVector& fields,
                          const ScanSink& sink) const {
  const SourceFile& file = set_.files[part.file];
  const SchemaPtr schema = arrow::schema(fields);
  bool in_sink = false;
  const auto complete = [&](std::vector<ArrayDataPtr> arrays, int64_t rows) {
    for (size_t i = 0; i < fields.size(); ++i) {
      const auto folder = std::ranges::find(file.partition, fields[i]->name(), &PartitionValue::column);
      arrays[i] = arrays[i] ? (set_.layout ? ConvertExactly : Conform)(arrays[i], *fields[i])
                            : ConstantColumn(folder == file.partition.end() ? std::nullopt : folder->value,
                                             *fields[i], rows);
    }
    in_sink = true;
    ThrowIfStopped(options_.session.stop);
    sink(arrow::RecordBatch::Make(schema, rows, std::move(arrays)));
    in_sink = false;
  };
  try {
    inputs_[part.file]->Read(part.split, fields, complete);
  } catch (...) {
    if (in_sink) throw;
    throw FailureOf(store_, file);
  }
  RequireUnchanged(store_, file);
}

const TablePlace& FileTables::PlaceOf(const std::string& name) const {
  const TablePlace* place = listing_.Find({name, /*quoted=*/true});
  if (place == nullptr) throw Error(ErrorKind::kSource, fmt::format("there is no table called {}", name));
  return *place;
}

const SourceOptions& FileTables::OptionsOf(const std::string& name) {
  if (!options_.files_of_table) return options_;
  if (const auto found = own_options_.find(name); found != own_options_.end()) return found->second;
  return own_options_[name] = {.session = options_.session, .files = options_.files_of_table(name)};
}

FileTable& FileTables::Open(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  if (!open_.contains(name)) {
    Store& store = listing_.store();
    const SourceOptions& options = OptionsOf(name);
    open_.try_emplace(name, store, FindFiles(store, PlaceOf(name), options.files.format, FolderUse::kTable),
                      options);
  }
  FileTable& table = open_.at(name);
  table.Settle(uses_[uses_.contains(name) ? name : ""]);
  return table;
}

void FileTables::Expect(const std::string& name, ColumnUses uses) {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(uses_[name], std::move(uses))) return;
  // A table may have been opened for a look at its columns.
  for (auto& [open_name, table] : open_) {
    if (name.empty() ? !uses_.contains(open_name) : open_name == name) table.Unsettle();
  }
}

FileListing FileTables::List(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  Store& store = listing_.store();
  const SourceOptions& options = OptionsOf(name);
  const TablePlace& place = PlaceOf(name);
  const FileSet& set = listed_[name] = FindFiles(store, place, options.files.format, FolderUse::kLanding);
  FileListing listing{.folder = store.Display(store.Resolve(place.folder))};
  for (const SourceFile& file : set.files) {
    const FileInfo& entry = file.entry;
    listing.files.push_back({file.relative, entry.size,
                             fmt::format("{} {}", entry.version, entry.touched_nanos), entry.modified_nanos});
  }
  return listing;
}

std::vector<FileDigest> FileTables::Digest(const std::string& name, std::span<const DigestRequest> requests) {
  const std::scoped_lock lock(mutex_);
  Store& store = listing_.store();
  const SourceOptions& options = OptionsOf(name);
  const FileSet& set = listed_.at(name);
  // Lines that were left out as the last ones are no longer that once the file has grown.
  const bool has_lines = set.format != FileFormat::kParquet && !set.layout &&
                         options.files.encoding.empty() && options.files.skip_last_rows.value_or(0) == 0;
  std::vector<FileDigest> digests(requests.size());
  ForEachInParallel(requests.size(), InspectorsFor(store), [&](size_t i) {
    const SourceFile& file = set.files.at(requests[i].file);
    const bool can_go_on = has_lines && file.name.compression == Compression::kNone;
    try {
      digests[i] =
          DigestFile({store, file.entry, file.name, options}, can_go_on ? requests[i].earlier_size : 0);
    } catch (...) {
      throw FailureOf(store, file);
    }
    RequireUnchanged(store, file);
  });
  return digests;
}

ChosenColumns FileTables::Choose(const std::string& name, std::span<const ChosenFile> files,
                                 const std::string& earlier_record) {
  const std::scoped_lock lock(mutex_);
  Store& store = listing_.store();
  const SourceOptions& options = OptionsOf(name);
  const FileSet& listed = listed_.at(name);
  if (files.empty() && earlier_record.empty() && !listed.layout) throw NoFilesAt(store, PlaceOf(name));
  FileSet set{.format = listed.format,
              .layout = listed.layout,
              .notices = listed.notices,
              .folder_columns = listed.folder_columns};
  for (const ChosenFile& chosen : files) {
    SourceFile& file = set.files.emplace_back(listed.files.at(chosen.file));
    file.from = chosen.from;
    file.order = chosen.order;
  }
  open_.erase(name);
  const FileTable& table =
      open_.try_emplace(name, store, std::move(set), options, ColumnsInRecord(earlier_record)).first->second;
  return {RecordOf(table.columns()), table.has_earlier_columns(), table.HasOwnColumn(kFileColumn)};
}

std::vector<std::string> FileTables::Notices() {
  const std::scoped_lock lock(mutex_);
  std::vector<std::string> notices;
  for (const auto& [name, table] : open_) {
    for (const std::string& notice : table.notices()) notices.push_back(fmt::format("{}: {}", name, notice));
  }
  return notices;
}

}  // namespace headrace::files
