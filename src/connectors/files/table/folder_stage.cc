#include "connectors/files/table/folder_stage.h"

#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>
#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <set>

#include "connectors/files/parallel.h"
#include "connectors/files/partition/partition_columns.h"
#include "connectors/files/table/ddl.h"
#include "connectors/files/table/overlap.h"
#include "connectors/files/table/survivors.h"
#include "core/arrow_status.h"
#include "core/cancel.h"
#include "core/strings.h"

namespace headrace::files {
namespace {

class PlainWriter final : public Writer {
 public:
  PlainWriter(Staging& staging, FileSink deliver)
      : series_(staging, EncoderMemory(staging.options())), deliver_(std::move(deliver)) {}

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

}  // namespace

FolderStage::FolderStage(FolderTarget& target, TableLayout layout, const std::vector<std::string>& key,
                         const DestinationOptions& options)
    : target_(target),
      staging_(target.claim().store(), target.claim().work(), std::move(layout), key, options) {
  if (!staging_.layout().partition_by.empty())
    partitioner_.emplace(staging_, std::bind_front(&FolderStage::Add, this));
}

std::unique_ptr<Writer> FolderStage::NewWriter() {
  if (partitioner_) return partitioner_->NewWriter();
  return std::make_unique<PlainWriter>(staging_, std::bind_front(&FolderStage::Add, this));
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
  ForEachInParallel(files_.size(), staging_.store().concurrency(),
                    [&](size_t i) { rows += staging_.CountRows(files_[i]); });
  return rows;
}

void FolderStage::Scan(const ScanSink& sink) {
  FinishWriting();
  for (const DataFile& file : files_) staging_.scanner().Scan(file, staging_.layout().schema, sink);
}

Published FolderStage::Publish(const Publication& publication) {
  FinishWriting();
  target_.CheckCanPublish(staging_.layout(), publication.mode);
  const TableContents& old = target_.contents();
  Published published;
  if (publication.overlap && KeepsRows(publication.mode)) {
    published.rows_repeated = DropRepeatedRows(*publication.overlap);
    if (publication.overlap->approve) publication.overlap->approve(published.rows_repeated);
  }
  published.notices = PartitionNotices(files_);
  if (!old.strangers.empty()) {
    published.notices.push_back(fmt::format(
        "kept {} that Headrace did not write, such as {}; readers may take them for part of the table",
        Counted(std::ssize(old.strangers), "file"), old.strangers.front()));
  }

  const auto [kept, outdated] = FindSurvivors(target_, staging_.layout(), files_, publication);
  if (!outdated.empty()) {
    Rewrite(outdated);
    published.notices.push_back(
        fmt::format("rewrote {} so that all have the same columns", Counted(std::ssize(outdated), "file")));
  }
  if (files_.empty() && kept.empty()) files_.push_back(WriteEmptyFile(staging_));
  if (staging_.options().files.ddl) published.ddl = Ddl(kept);

  if (!files_.empty() || kept.size() < old.files.size() || publication.state != old.manifest.state) {
    const Change change = ChangeFor(kept, publication.state);
    ThrowIfStopped(staging_.options().stop);
    target_.Publish(change, staging_);
  }
  return published;
}

int64_t FolderStage::DropRepeatedRows(const Overlap& overlap) {
  const std::vector<bool> repeated =
      FindRepeatedRows(staging_, files_, target_.scanner(), target_.contents().files, overlap);
  const SchemaPtr stored = staging_.layout().StoredSchema();
  FileSeries series(staging_, EncoderMemory(staging_.options()));
  auto next = repeated.begin();
  for (DataFile& file : std::exchange(files_, {})) {
    const int64_t repeats = std::count(next, next + file.rows, true);
    if (repeats == 0 || repeats == file.rows) {
      next += file.rows;
      if (repeats == 0) files_.push_back(std::move(file));
      continue;
    }
    staging_.scanner().Scan(file, stored, [&](const BatchPtr& batch) {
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

void FolderStage::Rewrite(const std::vector<DataFile>& files) {
  const FileScanner old = target_.scanner();
  const SchemaPtr stored = staging_.layout().StoredSchema();
  FileSeries series(staging_, EncoderMemory(staging_.options()));
  for (const DataFile& file : files) {
    const std::string partition =
        RespellPartition(file.partition, *old.layout.schema, *staging_.layout().schema);
    old.Scan(file, stored,
             [&](const BatchPtr& batch) { series.Write(partition, *batch, 0, batch->num_rows()); });
  }
  Add(series.Take());
}

std::string FolderStage::Ddl(const std::vector<DataFile>& kept) const {
  Registration table{target_.name(), staging_.store().Absolute(target_.claim().name()), staging_.layout()};
  AddPartitions(kept, table.partitions);
  AddPartitions(files_, table.partitions);
  if (target_.contents().manifest.layout.partition_by == table.layout.partition_by) {
    AddPartitions(target_.contents().files, table.dropped);
    std::erase_if(table.dropped, [&](const std::string& path) { return table.partitions.contains(path); });
  }
  return DdlFor(*staging_.options().files.ddl, table);
}

Change FolderStage::ChangeFor(const std::vector<DataFile>& kept, const std::string& state) {
  const std::string& folder = target_.claim().name();
  Manifest manifest{staging_.layout(), state};
  std::set<std::string_view> staying;
  for (const DataFile& file : kept) {
    staying.insert(file.path);
    if (file.foreign) manifest.adopted.push_back(file.path.substr(folder.size() + 1));
  }

  Change change;
  for (const DataFile& file : target_.contents().files) {
    if (!staying.contains(file.path)) change.remove.push_back(file.path);
  }
  for (const DataFile& file : files_) {
    change.add.push_back({file.path, JoinPath(JoinPath(folder, file.partition), staging_.PublicName(file))});
  }
  if (manifest.IsNeeded()) {
    const std::string path = staging_.NextFile("").path;
    const OutputPtr output = staging_.store().Create(path);
    Check(output->Write(manifest.ToText()), ErrorKind::kDestination);
    Check(output->Close(), ErrorKind::kDestination);
    change.add.push_back({path, JoinPath(folder, kManifestName)});
  } else if (target_.contents().has_manifest) {
    change.remove.push_back(JoinPath(folder, kManifestName));
  }
  return change;
}

}  // namespace headrace::files
