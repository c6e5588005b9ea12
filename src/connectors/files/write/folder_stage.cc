#include "connectors/files/write/folder_stage.h"

#include <arrow/record_batch.h>
#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <set>

#include "base/error.h"
#include "base/option_names.h"
#include "base/strings.h"
#include "base/threads/parallel.h"
#include "lake/compatibility.h"
#include "lake/ddl.h"
#include "lake/engine_limits.h"
#include "lake/overlap.h"
#include "lake/partition/partition_columns.h"
#include "lake/row_changes.h"
#include "values/columns.h"

namespace headrace::files {
namespace {

class PlainWriter final : public Writer {
 public:
  PlainWriter(PendingFiles& pending, FileSink deliver)
      : series_(pending, EncoderMemory(pending.options())), deliver_(std::move(deliver)) {}

  void Write(const BatchPtr& batch) override { series_.Write("", *batch, 0, batch->num_rows()); }
  void Finish() override { deliver_(series_.Take()); }

 private:
  FileSeries series_;
  FileSink deliver_;
};

void AddPartitions(const std::vector<DataFile>& files, std::set<std::string>& partitions) {
  for (const DataFile& file : files) {
    if (!file.partition.empty()) partitions.insert(file.partition);
  }
}

std::vector<DataFile> FilesNotIn(std::vector<DataFile> files, const std::vector<DataFile>& others) {
  std::set<std::string_view> paths;
  for (const DataFile& file : others) paths.insert(file.path);
  std::erase_if(files, [&](const DataFile& file) { return paths.contains(file.path); });
  return files;
}

// The options that give a layout.
std::string OptionsOf(const TableLayout& layout) {
  std::string text = OptionSetting("format", FormatName(layout.format));
  if (!layout.partition_by.empty())
    text += " " + OptionSetting("partition_by", Join(layout.partition_by, ","));
  if (layout.format != FileFormat::kCsv || layout.csv == CsvOptions{}) return text;
  return text + fmt::format(" {} {} {}{}", OptionSetting("delimiter", Excerpt({&layout.csv.delimiter, 1})),
                            OptionSetting("quote", Excerpt({&layout.csv.quote, 1})),
                            OptionSetting("null", Excerpt(layout.csv.null)),
                            layout.csv.header ? "" : fmt::format(" {}", OptionName("no_header")));
}

}  // namespace

void CheckCanCommit(TableLog& log, const TableLayout& layout, Mode mode) {
  const TableSnapshot& table = log.Load();
  if (!table.exists() || mode == Mode::kReplace || mode == Mode::kSync) return;
  const std::string folder = log.store().Display(log.folder());
  if (mode == Mode::kCreate) {
    throw Error(
        ErrorKind::kDestination, fmt::format("{} already exists", folder),
        fmt::format("{} adds to its rows, {} discards those of some partitions, and {} discards them all",
                    OptionSetting("mode", "append"), OptionSetting("mode", "replace-partitions"),
                    OptionSetting("mode", "replace")));
  }
  table.CheckReadable();
  const TableLayout& existing = table.layout;
  if (existing.format == layout.format && existing.partition_by == layout.partition_by &&
      existing.csv == layout.csv) {
    return;
  }
  throw Error(ErrorKind::kDestination,
              fmt::format("{} was written with {}, and this copy has {}", folder, OptionsOf(existing),
                          OptionsOf(layout)),
              fmt::format("give the same options, or copy into another table with {}", OptionName("into")));
}

std::string DescribeUntrackedFiles(const std::vector<std::string>& untracked) {
  return fmt::format("{} that Headrace did not write, such as {}", Counted(std::ssize(untracked), "file"),
                     untracked.front());
}

FolderStage::FolderStage(TableLog& log, std::string name, Mode mode, TableLayout layout,
                         const std::vector<std::string>& key, const DestinationOptions& options)
    : log_(log),
      name_(std::move(name)),
      mode_(mode),
      pending_(log.store(), std::bind_front(&TableLog::NewFilePath, &log), std::move(layout), key, options) {
  if (!pending_.layout().partition_by.empty())
    partitioner_.emplace(pending_, std::bind_front(&FolderStage::Add, this));
}

std::unique_ptr<Writer> FolderStage::NewWriter() {
  if (partitioner_) return partitioner_->NewWriter();
  return std::make_unique<PlainWriter>(pending_, std::bind_front(&FolderStage::Add, this));
}

void FolderStage::Add(std::vector<DataFile> files) {
  const std::scoped_lock guard(mutex_);
  std::ranges::move(files, std::back_inserter(files_));
}

void FolderStage::FinishWriting() {
  if (partitioner_) partitioner_->WriteWaitingRows();
}

int64_t FolderStage::CountRows() {
  FinishWriting();
  std::atomic<int64_t> rows = 0;
  ForEachInParallel(files_.size(), pending_.store().concurrency(),
                    [&](size_t i) { rows += pending_.CountRows(files_[i]); });
  return rows;
}

void FolderStage::Scan(const ScanSink& sink) {
  FinishWriting();
  for (const DataFile& file : files_) pending_.scanner().Scan(file, pending_.layout().schema, sink);
}

CommitResult FolderStage::Commit(const CommitRequest& request) {
  FinishWriting();
  CheckCanCommit(log_, pending_.layout(), mode_);
  const TableSnapshot& old = log_.Load();
  CommitResult result;
  if (const auto* append = request.As<op::Append>(); append != nullptr && append->overlap) {
    result.rows_repeated = DropRepeatedRows(*append->overlap);
  }
  if (request.As<op::Sync>() != nullptr && old.exists()) {
    const auto open_old = [&] {
      old.CheckReadable();
      return RowsOf(TableScanner(), old.files);
    };
    result = CountChanges(open_old, RowsOf(pending_.scanner(), files_), request, pending_);
  }
  std::ranges::move(SparkNotices(pending_.layout()), std::back_inserter(result.notices));
  if (IsMarkedCompatible(*pending_.layout().schema))
    CheckPartitions(*pending_.layout().schema, files_,
                    pending_.options().files.ddl.value_or(DdlDialect::kSpark));
  std::ranges::move(PartitionNotices(files_, *pending_.layout().schema), std::back_inserter(result.notices));
  const std::vector<std::string> untracked = log_.FindUntrackedFiles(pending_.layout().format);
  if (!untracked.empty()) {
    result.notices.push_back(fmt::format("kept {}; readers may take them for part of the table",
                                         DescribeUntrackedFiles(untracked)));
  }

  RetainedFiles retained = FindRetainedFiles(old, pending_, files_, request);
  if (request.outdated) result.rows_deleted = DropOutdatedRows(request, retained);
  const auto& [kept, outdated] = retained;
  if (!outdated.empty()) {
    Rewrite(outdated);
    result.notices.push_back(
        fmt::format("rewrote {} so that all have the same columns", Counted(std::ssize(outdated), "file")));
  }
  if (files_.empty() && kept.empty()) files_.push_back(WriteEmptyFile(pending_));
  std::vector<DataFile> all = kept;
  all.insert(all.end(), files_.begin(), files_.end());
  std::ranges::move(NullPartitionNotices(all, pending_.layout()), std::back_inserter(result.notices));
  if (pending_.options().files.ddl) AddDdl(all, result);

  const TableChange change{files_, FilesNotIn(old.files, kept), request.state};
  if (!change.add.empty() || !change.remove.empty() || change.state != old.state) {
    std::ranges::move(log_.Commit(change, pending_), std::back_inserter(result.notices));
  }
  return result;
}

int64_t FolderStage::DropRepeatedRows(const Overlap& overlap) {
  const auto find = [&](const Overlap& by) {
    return FindRepeatedRows(pending_, files_, TableScanner(), log_.Load().files, by);
  };
  if (overlap.approve) overlap.approve([&](const Overlap& by) { return std::ranges::count(find(by), true); });
  const std::vector<bool> repeated = find(overlap);
  const SchemaPtr stored = pending_.layout().StoredSchema();
  FileSeries series(pending_, EncoderMemory(pending_.options()));
  auto next = repeated.begin();
  for (DataFile& file : std::exchange(files_, {})) {
    const int64_t repeats = std::count(next, next + file.rows, true);
    if (repeats == 0 || repeats == file.rows) {
      next += file.rows;
      if (repeats == 0) files_.push_back(std::move(file));
      continue;
    }
    pending_.scanner().Scan(file, stored, [&](const BatchPtr& batch) {
      const auto start = std::exchange(next, next + batch->num_rows());
      for (auto first = std::find(start, next, false); first != next;) {
        const auto end = std::find(first, next, true);
        series.Write(file.partition, *batch, first - start, end - first);
        first = std::find(end, next, false);
      }
    });
  }
  Add(series.Take());
  return std::ranges::count(repeated, true);
}

int64_t FolderStage::DropOutdatedRows(const CommitRequest& request, RetainedFiles& retained) {
  const FileScanner table = TableScanner();
  const OutdatedFilter filter(table, request.outdated.value(), request.scope);
  int64_t rows = 0;
  std::vector<DataFile> changed;
  for (std::vector<DataFile>* files : {&retained.kept, &retained.outdated}) {
    for (DataFile& file : std::exchange(*files, {})) {
      const int64_t found = filter.Count(file);
      rows += found;
      (found > 0 ? changed : *files).push_back(std::move(file));
    }
  }
  Rewrite(changed, &filter);
  return rows;
}

void FolderStage::Rewrite(const std::vector<DataFile>& files, const OutdatedFilter* filter) {
  const FileScanner old = TableScanner();
  const SchemaPtr stored = pending_.layout().StoredSchema();
  FileSeries series(pending_, EncoderMemory(pending_.options()));
  for (const DataFile& file : files) {
    const std::string partition =
        RespellPartition(file.partition, *old.layout.schema, *pending_.layout().schema);
    const ScanSink write = [&](const BatchPtr& batch) {
      series.Write(partition, *batch, 0, batch->num_rows());
    };
    if (filter != nullptr) {
      filter->ScanOthers(file, stored, write);
    } else {
      old.Scan(file, stored, write);
    }
  }
  Add(series.Take());
}

void FolderStage::AddDdl(const std::vector<DataFile>& all, CommitResult& result) const {
  const DdlDialect engine = *pending_.options().files.ddl;
  std::ranges::move(CheckForEngine(pending_.layout(), all, engine), std::back_inserter(result.notices));
  const TableLayout& before = log_.Load().layout;
  const TableLayout& now = pending_.layout();
  if (before.schema && (!SameColumns(*before.schema, *now.schema) || before.format != now.format ||
                        before.partition_by != now.partition_by || before.csv != now.csv)) {
    result.notices.emplace_back(
        "the table's columns or layout changed, and the statements do not alter a table that is registered: "
        "drop it from the catalog first, which leaves its files");
  }

  CatalogEntry table{name_, pending_.store().Absolute(log_.folder()), pending_.layout()};
  AddPartitions(all, table.partitions);
  if (before.partition_by == now.partition_by) {
    AddPartitions(log_.Load().files, table.dropped);
    std::erase_if(table.dropped, [&](const std::string& path) { return table.partitions.contains(path); });
  }
  result.ddl = DdlFor(engine, table);
}

}  // namespace headrace::files
