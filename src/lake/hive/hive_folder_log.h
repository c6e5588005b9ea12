#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "lake/hive/folder_contents.h"
#include "lake/hive/locked_table.h"
#include "lake/hive/manifest.h"
#include "lake/table_log.h"

// A plain folder of files, perhaps in name=value folders, is its own log: its readers take whatever lies
// there. So a commit must move files in and out. For lake/orders/, with KEY the digest of "orders", the
// protocol is:
//
// 1. The run locks KEY. If it finds the plan lake/.headrace/KEY-plan, it does step 6. It then deletes
//    whatever else starts with lake/.headrace/KEY.
// 2. Rows go to files called lake/.headrace/KEY-ID. They have no extension, so no pattern for data
//    matches them.
// 3. The commit prepares the next manifest too, if the table needs one.
// 4. If the store can, it swaps the folder for one with the next version, in one step, and the commit
//    is done.
// 5. Otherwise the run syncs the new files, and writes the plan: what to create, remove and move.
//    The plan is the commit: from here on a kill is mended by going forward.
// 6. The run creates the manifest's empty files, removes the old files, moves the new ones to
//    lake/orders/part-ID.parquet, and removes the plan. Each of those can be repeated. Readers may find rows
//    missing meanwhile, but never a row twice.
//
// No ID is used twice. So a reader has one whole version if it lists the folder, finds no plan, and gets the
// same listing again.
namespace headrace::files {

class HiveFolderLog final : public TableLog {
 public:
  HiveFolderLog(std::shared_ptr<Store> store, std::string name, const DestinationOptions& options)
      : options_(options), table_(std::move(store), std::move(name), options) {}

  Store& store() const override { return table_.store(); }
  const std::string& folder() const override { return table_.name(); }

  const TableSnapshot& Load() override { return Contents().table; }
  std::vector<std::string> FindUntrackedFiles(FileFormat format) override;

  std::string NewFilePath(std::string_view id, const DataFile& /*file*/) const override {
    return table_.WorkPath(id);
  }
  std::vector<std::string> Commit(const TableChange& change, PendingFiles& pending) override;

 private:
  const FolderContents& Contents();
  Manifest NextManifest(const TableChange& change, const TableLayout& layout, const FolderChange& moves);
  // Adds what puts `manifest` in the place of the table's earlier one. Returns notices for the summary.
  std::vector<std::string> StageManifest(const Manifest& manifest, PendingFiles& pending,
                                         FolderCommit& moves);

  const DestinationOptions& options_;
  LockedTable table_;
  std::optional<FolderContents> contents_;
};

class HiveFolderLogReader final : public TableLogReader {
 public:
  HiveFolderLogReader(Store& store, std::string folder) : store_(store), folder_(std::move(folder)) {}

  Status ReadStatus() override;
  std::optional<TableLayout> Load() override;
  bool Contains(const std::string& path) const override {
    return IsOwnDataFile(path) || adopted_.contains(path);
  }

 private:
  Store& store_;
  std::string folder_;
  std::set<std::string> adopted_;
};

}  // namespace headrace::files
