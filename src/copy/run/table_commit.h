#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "api/destination.h"
#include "copy/run/transfer.h"
#include "copy/summary.h"

namespace headrace {

// One commit to a target: it stages rows and keys, has the destination count them, and commits them. It does
// not know how they were chosen, so a target can take any number of commits in turn. Destroying it discards
// whatever was not committed.
class TableCommit {
 public:
  // `lookup_columns` is passed to `Target::NewStage`. The target outlives this.
  TableCommit(Target& target, CommitRequest request, std::vector<std::string> lookup_columns);

  // `StageRows` and `StageSourceKeys` return the transfer that fills a new stage, in place of any earlier
  // one. They set `setup.new_sink`.
  Transfer& StageRows(Transfer::Setup setup);
  // The source's keys are staged for `CompareKeys`. With `deletes_missing`, the commit also deletes the rows
  // that have other keys.
  Transfer& StageSourceKeys(Transfer::Setup setup, bool deletes_missing);
  // Stages the keys that `scan` gives as the operation's `deleted_keys`, and returns their number. Those of
  // an upsert are respelled.
  int64_t StageDeletedKeys(SchemaPtr schema, const std::function<void(const ScanSink&)>& scan);
  // Forgets the source's keys and the deleted ones.
  void DiscardKeys();

  // The request, which may be amended until the commit.
  CommitRequest& request() { return request_; }
  // Each transfer is null until it is staged.
  Transfer* rows() const { return rows_.transfer.get(); }
  Transfer* source_keys() const { return source_keys_.transfer.get(); }

  // The functions below are called once the transfers have ended.
  std::unique_ptr<KeyComparison> CompareKeys() const;
  // Throws unless the destination's account of each stage agrees with what was written. `read_back` also
  // compares the rows with their checksum.
  void Verify(const Capabilities& destination, bool read_back) const;
  void VerifySourceKeys() const;
  // Commits, and reports that in the summary.
  void Commit(TableSummary& summary);
  // The steps before and after a commit that is made together with those of other tables.
  StagedCommit Complete();
  void Report(CommitResult result, TableSummary& summary);

 private:
  struct Staged {
    std::unique_ptr<Transfer> transfer;
    Stage* stage = nullptr;  // The transfer's sink.
  };

  Transfer& Start(Staged& staged, Transfer::Setup setup);
  std::unique_ptr<Stage> NewStage(SchemaPtr schema);

  Target& target_;
  CommitRequest request_;
  std::vector<std::string> lookup_columns_;
  std::mutex target_mutex_;
  Staged rows_;
  Staged source_keys_;
  bool deletes_missing_ = false;
  std::unique_ptr<Stage> deleted_keys_;
};

}  // namespace headrace
