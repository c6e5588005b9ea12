#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/threads/background.h"
#include "copy/new_files/new_files.h"
#include "copy/plan/table_plan.h"
#include "copy/run/table_commit.h"
#include "copy/run/table_reads.h"
#include "copy/run/worker_pool.h"
#include "copy/sync/sync_run.h"

namespace headrace {

// What the tables of one copy have in common.
struct RunContext {
  Source* source = nullptr;
  Destination* destination = nullptr;
  Progress* progress = nullptr;
  std::string source_address;
  std::string source_name;
  ActivityAround activity;
  int64_t started_micros = 0;  // The start of the run, in UTC.
  std::string run;             // Recorded with each table, if the run can be resumed.
  std::function<void()> before_commit;
};

// One table of a copy. It holds the table at the destination, makes a `TablePlan`, and gives the worker pool
// the reads that end in its `TableCommit`. `Prepare` comes before the source's snapshot, and `Plan` within
// it.
class TableLoad {
 public:
  // Takes hold of the table at the destination.
  TableLoad(TableChoice choice, const RunContext& run);

  const TableChoice& choice() const { return choice_; }
  const TableSummary& summary() const { return summary_; }
  // The table as `Prepare` found it, or `SkipIfCommittedBy` if it has protected columns.
  const ExistingTable& existing() const { return existing_; }
  int64_t estimated_bytes() const { return estimated_bytes_; }
  // Whether the load failed while reading, so that nothing of it can have been committed.
  bool failed_reading() const { return failed_reading_; }

  // Returns true if `run` has already committed the table, which then takes no further part.
  bool SkipIfCommittedBy(const UnfinishedRun& run);
  // Checks that the mode allows the load, and says what to read.
  Selection Prepare();
  void Plan(Relation relation);
  // Ends a dry run by describing the plan in the summary.
  void Explain();
  // The pool's tasks for a run that is not dry. The end of the last one commits the table.
  std::vector<PoolTask> Tasks(Background& committer);

  // Whether the reads have shown that no row changes. Such a table is still held, so that the `NewState` of
  // all can be stored in one step, which `EndUnchanged` then reports.
  bool IsUnchanged() const;
  StateChange NewState() const;
  void EndUnchanged(const std::optional<Error>& error);

  // Whether the table has its rows staged, and waits for `Destination::CommitLinked`. `BeginLinked` gives its
  // part in that, or nothing if it has failed.
  bool AwaitsLinked() const;
  std::optional<StagedCommit> BeginLinked();
  void EndLinked(CommitOutcome outcome);

 private:
  void RefuseOwnSource();
  // Counts the table's rows, where `ExistingTable::rows` needs that.
  void CountExistingRows();
  // Adds to the state what `headrace status` shows of this load, and to the summary its position.
  void PlanRecord();
  // Stages the keys of the whole table for a merge.
  Transfer& StageSourceKeys();
  // Serves as the `PoolTask::next` of a merge that reviews its keys.
  Transfer* ReviewKeys(const WithSource& with_source);
  // Records the end of a transfer, and returns whether it was the last.
  bool EndTransfer(std::optional<Error> error);
  void Conclude();
  // Verifies the stage, and completes the request.
  void PrepareCommit();
  std::string StateText() const;
  void End(const std::optional<Error>& error);
  void Release();

  TableChoice choice_;
  const RunContext& run_;
  TableSummary summary_;
  int64_t estimated_bytes_ = 0;
  bool failed_reading_ = false;
  bool is_linked_ = false;

  Destination& destination_;  // The run's, with this table's options for files.
  std::unique_ptr<Target> target_;
  Capabilities capabilities_;  // Of this table, from `Prepare` on.
  ExistingTable existing_;
  std::optional<NewFiles> files_;
  std::optional<TablePlan> plan_;
  std::optional<TableCommit> commit_;
  std::optional<TableReads> reads_;
  std::optional<SyncRun> sync_;
  Transfer* first_ = nullptr;  // The transfer that the load starts with.

  std::mutex mutex_;  // Guards the fields below as transfers end.
  int readings_left_ = 0;
  int transfers_left_ = 0;
  std::optional<Error> first_error_;
};

}  // namespace headrace
