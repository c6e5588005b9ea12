#pragma once

#include <memory>
#include <string>
#include <vector>

#include "lake/pending_files.h"

namespace headrace::files {

inline constexpr std::string_view kPlanSuffix = "-plan";

// The file in a store that exists for as long as the table called `name` is only partly committed.
std::string PlanPathOf(std::string_view name);

// What one commit does to a table's folder.
struct FolderCommit : FolderChange {
  std::vector<std::string> create;  // Empty files, under paths that were never used. They are added first.
};

// A table's folder or a single file that this run has locked, with the files that the run prepares for it.
// The steps are those of hive_folder_log.h.
class LockedTable {
 public:
  // Takes the lock and clears up after a killed run (step 1), unless the run is read-only.
  LockedTable(std::shared_ptr<Store> store, std::string name, const DestinationOptions& options);
  ~LockedTable();

  // The store and the name are those that a symbolic link leads to.
  Store& store() const { return *store_; }
  const std::string& name() const { return name_; }
  // Returns the path of a file that is being prepared. They all share a prefix, since a folder for them would
  // cost more than a small table's rows do.
  std::string WorkPath(std::string_view id) const { return (work_ + '-').append(id); }

  // Changes the table's folder (steps 4 to 6). Returns whether it was one step.
  bool Apply(const FolderCommit& change, PendingFiles& pending);

 private:
  bool Swap(const FolderCommit& change, PendingFiles& pending);
  void Complete(const FolderCommit& change);

  std::shared_ptr<Store> store_;
  std::string name_;
  std::string work_;
  std::string plan_;
  std::unique_ptr<TableLock> lock_;
  bool plan_pending_ = false;
};

}  // namespace headrace::files
