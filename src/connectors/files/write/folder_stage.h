#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "connectors/files/write/outdated_rows.h"
#include "connectors/files/write/retained_files.h"
#include "lake/partition/partitioner.h"
#include "lake/table_log.h"

namespace headrace::files {

// Throws unless files of this layout can be committed to the table in this mode.
void CheckCanCommit(TableLog& log, const TableLayout& layout, Mode mode);

// Returns "1 file that Headrace did not write, such as PATH".
std::string DescribeUntrackedFiles(const std::vector<std::string>& untracked);

// The next files of a table. Each writer makes its own. The stage decides which files the table gains and
// loses, and the log commits that.
class FolderStage final : public Stage {
 public:
  // The log and the options outlive the stage. `name` is the table's, for --ddl.
  FolderStage(TableLog& log, std::string name, Mode mode, TableLayout layout,
              const std::vector<std::string>& key, const DestinationOptions& options);

  std::unique_ptr<Writer> NewWriter() override;
  int64_t CountRows() override;
  void Scan(const ScanSink& sink) override;
  CommitResult Commit(const CommitRequest& request) override;

 private:
  void Add(std::vector<DataFile> files);
  void FinishWriting();
  int64_t DropRepeatedRows(const Overlap& overlap);
  // Writes the files' rows anew, without those that `filter` finds, if it is given.
  void Rewrite(const std::vector<DataFile>& files, const OutdatedFilter* filter = nullptr);
  // Takes the files that have outdated rows out of `retained`, rewrites them, and counts those rows.
  int64_t DropOutdatedRows(const CommitRequest& request, RetainedFiles& retained);
  // `all` are the files that the table will have.
  void AddDdl(const std::vector<DataFile>& all, CommitResult& result) const;
  FileScanner TableScanner() const { return {log_.store(), log_.Load().layout, pending_.options().stop}; }

  TableLog& log_;
  std::string name_;
  Mode mode_;
  PendingFiles pending_;
  std::optional<Partitioner> partitioner_;
  std::mutex mutex_;
  std::vector<DataFile> files_;
};

}  // namespace headrace::files
