#include "copy/copy.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <functional>
#include <numeric>

#include "base/option_names.h"
#include "base/os/clocks.h"
#include "base/threads/backoff.h"
#include "base/threads/cancel.h"
#include "copy/new_files/file_survey.h"
#include "copy/plan/small_tables.h"
#include "copy/plan/user_split.h"
#include "copy/run/roster.h"
#include "copy/run/table_load.h"
#include "copy/state/job_memory.h"
#include "copy/state/resume.h"
#include "copy/table_report.h"
#include "copy/unload.h"
#include "source/fault_search.h"

namespace headrace {
namespace {

constexpr Backoff::Policy kRestarts{
    .first = std::chrono::milliseconds(500), .longest = std::chrono::seconds(1), .retries = 2};

// Whether running the command again costs a published table little, and adds no row twice.
bool ContinuesByItself(const Options& options) {
  return options.mode == Mode::kSync ||
         (!options.full_refresh && (!options.cursor.empty() || options.new_files));
}

// One try at the whole copy, in one snapshot.
class CopyAttempt {
 public:
  CopyAttempt(const Endpoints& endpoints, const Options& options, Progress& progress,
              std::unique_ptr<Destination> destination)
      : options_(options),
        destination_(std::move(destination)),
        journal_(*destination_, options, endpoints.source_address),
        memory_(*destination_, options, endpoints.source_address),
        reading_(endpoints, options) {
    run_.source = &reading_.source();
    run_.destination = destination_.get();
    run_.progress = &progress;
    run_.source_address = endpoints.source_address;
    run_.source_name = endpoints.source_name;
    run_.started_micros = WallTime().count();
    run_.run = journal_.run();
    run_.before_commit = [this] { journal_.BeforeCommit(); };
    progress.rows = progress.expected_rows = progress.tables_done = 0;
  }

  Summary Run() {
    Acquire();
    Plan();
    if (options_.dry_run) loads_.ForEachActive([](TableLoad& load) { load.Explain(); });
    active_ = loads_.Active();
    PoolReport report;
    if (!options_.dry_run && !active_.empty()) {
      report = Read();
      CommitLinked();
      CommitUnchanged();
    }
    Summary summary = Summarize(report);
    if (!summary.error && !options_.dry_run) journal_.AfterAllCommitted();
    if (!options_.dry_run) memory_.Save(summary.notices);
    return summary;
  }

  // Whether the snapshot was lost before any table was committed, so that starting over mixes no snapshots.
  bool CanStartOver() const {
    const auto lost = [](const TableLoad* load) {
      const std::optional<Error>& error = load->summary().error;
      return error && error->kind() == ErrorKind::kConnection;
    };
    return destination_->capabilities().restartable &&
           std::ranges::all_of(active_, &TableLoad::failed_reading) && std::ranges::any_of(active_, lost);
  }

 private:
  void Acquire() {
    const Capabilities& capabilities = destination_->capabilities();
    std::vector<TableChoice> choices =
        ChooseTables(reading_.source(), options_, capabilities, memory_, notices_);
    // A mode or a kind of file that the destination lacks is a fault of the command, as is a source without
    // files.
    for (const TableChoice& choice : choices) {
      try {
        if (choice.options.new_files) RequireFileCatalog(reading_.source());
        if (choice.fails_alone && !choice.refusal)
          CheckMode(choice, destination_->WithFiles(choice.options.files).capabilities(), /*exists=*/false);
      } catch (const Error& error) {
        throw error.At(choice.Place());
      }
    }
    if (AreManyAndSmall(choices, reading_.source())) destination_->ExpectManySmallTables();
    loads_ = Roster<TableLoad>(std::move(choices));
    loads_.Acquire(*destination_,
                   [&](const TableChoice& choice) { return std::make_unique<TableLoad>(choice, run_); });
    if (const std::optional<UnfinishedRun>& resumed = journal_.resumed())
      loads_.KeepActiveIf([&](TableLoad& load) { return !load.SkipIfCommittedBy(*resumed); });
  }

  void Plan() {
    Source& source = reading_.source();
    std::vector<Selection> selections;
    loads_.ForEachActive([&](TableLoad& load) { selections.push_back(load.Prepare()); });
    const bool has_cursor = std::ranges::any_of(
        loads_.Active(), [](TableLoad* load) { return !load->choice().options.cursor.empty(); });
    if (has_cursor) run_.activity.before = ActivityBeforeSnapshot(source, options_.session.stop);
    std::vector<Relation> relations = loads_.Begin(source, std::move(selections));
    if (relations.empty()) return;
    if (has_cursor) run_.activity.after = source.CurrentActivity();
    auto relation = relations.begin();
    loads_.ForEachActive([&](TableLoad& load) { load.Plan(std::move(*relation++)); });
  }

  PoolReport Read() {
    std::ranges::stable_sort(active_, std::greater(), &TableLoad::estimated_bytes);
    Background publisher(active_.size() > 1 ? destination_->capabilities().background_commits : 0);
    std::vector<PoolTask> tasks;
    for (TableLoad* load : active_) std::ranges::move(load->Tasks(publisher), std::back_inserter(tasks));
    run_.progress->tables = static_cast<int>(active_.size());
    return reading_.Run(std::move(tasks), std::ranges::all_of(active_, [](TableLoad* load) {
                          return SplitsByHand(load->choice().options);
                        }));
  }

  void CommitLinked() {
    std::vector<TableLoad*> loads;
    std::vector<StagedCommit> commits;
    for (TableLoad* load : active_) {
      const std::optional<StagedCommit> commit = load->AwaitsLinked() ? load->BeginLinked() : std::nullopt;
      if (!commit) continue;
      loads.push_back(load);
      commits.push_back(*commit);
    }
    if (loads.empty()) return;
    std::vector<CommitOutcome> outcomes = destination_->CommitLinked(commits);
    for (size_t i = 0; i < loads.size(); ++i) loads[i]->EndLinked(std::move(outcomes.at(i)));
  }

  void CommitUnchanged() {
    std::vector<TableLoad*> unchanged = active_;
    std::erase_if(unchanged, std::not_fn(&TableLoad::IsUnchanged));
    if (unchanged.empty()) return;
    std::vector<size_t> all(unchanged.size());
    std::iota(all.begin(), all.end(), 0);
    Faults faults;
    try {
      ThrowIfStopped(options_.session.stop);
      journal_.BeforeCommit();
      faults = FindFaults(all, [&](Group group) {
        std::vector<StateChange> states;
        for (const size_t index : group) states.push_back(unchanged[index]->NewState());
        destination_->CommitStates(states);
      });
    } catch (...) {
      for (const size_t index : all) faults.emplace(index, Error::Current());
    }
    for (const size_t index : all)
      unchanged[index]->EndUnchanged(faults.contains(index) ? std::optional(faults.at(index)) : std::nullopt);
  }

  Summary Summarize(const PoolReport& report) {
    Summary summary{.notices = notices_, .readers = report.readers, .retries = report.retries};
    bool needs_resume = journal_.resumed().has_value();
    loads_.ForEachOutcome([&](const TableChoice& choice, TableSummary outcome, const TableLoad*) {
      TableSummary& table = summary.tables.emplace_back(std::move(outcome));
      memory_.Record(choice, table.outcome);
      if (table.outcome != Outcome::kPublished) return;
      needs_resume = needs_resume || !ContinuesByItself(choice.options);
      if (report.workers > 1 && !reading_.source().SharesSnapshot()) {
        table.notices.emplace_back(
            "the ranges gave no single instant, since this source's connections cannot share a snapshot");
      }
      if (options_.resume && !journal_.resumed())
        table.notices.emplace_back("there was no failed run to resume");
      if (!report.refusal.empty())
        table.notices.push_back("a worker had no connection, so fewer read: " + report.refusal);
    });
    ReportReading(summary, reading_.source());
    summary.remedy = needs_resume
                         ? fmt::format("run the same command with {} for the rest", OptionName("resume"))
                         : "run the same command again for the rest";
    summary.error = CauseOfFailure(summary.tables);
    return summary;
  }

  const Options& options_;
  std::unique_ptr<Destination> destination_;
  RunJournal journal_;
  JobMemory memory_;
  Reading reading_;
  RunContext run_;
  std::vector<std::string> notices_;
  Roster<TableLoad> loads_;
  std::vector<TableLoad*> active_;  // The tables that are read.
};

}  // namespace

Summary RunCopy(const Endpoints& endpoints, const Options& options, Progress& progress) {
  RequireSomethingToRead(endpoints, options);
  const auto started = std::chrono::steady_clock::now();
  Summary summary;
  for (Backoff restarts(kRestarts);;) {
    const int earlier_retries = summary.retries + (restarts.retries() > 0 ? 1 : 0);
    bool can_start_over = false;
    try {
      std::unique_ptr<Destination> destination = endpoints.open_destination(DestinationOptionsOf(options));
      if (Unloader* unloader = destination->unloader()) {
        summary = RunUnload(endpoints, *destination, *unloader, options);
        break;
      }
      CopyAttempt attempt(endpoints, options, progress, std::move(destination));
      summary = attempt.Run();
      summary.retries += earlier_retries;
      can_start_over = attempt.CanStartOver();
    } catch (const Error& error) {
      // A server that has gone away may still come back. If not, the first loss is what explains the failure.
      if (restarts.retries() == 0 || error.kind() != ErrorKind::kConnection) throw;
      can_start_over = true;
    }
    if (!can_start_over || !restarts.Wait(options.session.stop)) break;
  }
  summary.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - started).count();
  return summary;
}

}  // namespace headrace
