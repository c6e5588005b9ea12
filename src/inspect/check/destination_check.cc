#include "inspect/check/destination_check.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <optional>
#include <utility>

#include "base/strings.h"
#include "base/threads/cancel.h"
#include "base/threads/parallel.h"
#include "copy/copy.h"
#include "inspect/check/sample.h"
#include "inspect/check/scratch_slot.h"
#include "inspect/check/trials.h"

namespace headrace {
namespace {

constexpr const char* kSampleName = "sample";
// The series wait for one another where they share a lock, as on a ledger that is being made.
constexpr std::chrono::milliseconds kLeastLockTimeout{30'000};

Remedy WritingRemedy() { return {.if_denied = "let the login make, change and drop tables there"}; }

class DestinationCheck {
 public:
  DestinationCheck(const SourceOpener& writer, RowsOpener from_memory, const Options& options)
      : writer_(writer), from_memory_(from_memory), options_(options) {}

  bool Run(const ScratchOpener& open, CheckReport& report) {
    if (!report.Add(CheckStep::Run("lock", WritingRemedy(), [&] { return Prepare(open); }))) return false;
    // The time goes in waiting for a server, so the series run at once.
    std::vector<std::vector<CheckStep>> steps(series_.size());
    ForEachInParallel(series_.size(), space_->capabilities().embedded ? 1 : series_.size(),
                      [&](size_t i) { steps[i] = RunSeries(series_[i]); });
    bool passed = true;
    for (std::vector<CheckStep>& series : steps) {
      for (CheckStep& step : series) passed = report.Add(std::move(step)) && passed;
    }
    if (space_->uploads_in_parts())
      passed =
          report.Add(CheckStep::Run("multipart upload", WritingRemedy(), [&] { return Upload(); })) && passed;
    const std::string by_hand = fmt::format("drop {}, or run the check again", InSchema(slot_->NameOf("*")));
    return report.Add(CheckStep::Run("drop", {.if_denied = by_hand, .otherwise = by_hand}, [&] {
      return Drop();
    })) && passed;
  }

 private:
  // A stop ends this step, but must not keep the last from dropping the tables.
  std::string Prepare(const ScratchOpener& open) {
    const std::stop_token& stop = options_.session.stop;
    ThrowIfStopped(stop);
    std::stop_source preparing;
    const std::stop_callback follow(stop, [&] { preparing.request_stop(); });
    DestinationOptions destination = DestinationOptionsOf(options_);
    destination.stop = preparing.get_token();
    space_ = open(destination);
    sample_ = std::make_unique<Sample>(*space_);
    series_ = TrialsFor(space_->capabilities(), /*takes_cursor=*/!writer_);
    std::vector<std::string> tables;
    for (const TrialSeries& series : series_) tables.push_back(series.table);
    slot_ = std::make_unique<ScratchSlot>(*space_, std::move(tables), destination.lock_timeout, stop);
    ThrowIfStopped(stop);
    return fmt::format("the scratch tables are {}", InSchema(slot_->NameOf("*")));
  }

  std::string InSchema(const std::string& table) const {
    return TableName{space_->schema(), table}.Display();
  }

  std::string Upload() {
    ThrowIfStopped(options_.session.stop);
    space_->UploadInParts(slot_->NameOf(series_.front().table));
    return {};
  }

  std::string Drop() {
    slot_->DropTables();
    return {};
  }

  std::vector<CheckStep> RunSeries(const TrialSeries& series) const {
    std::vector<CheckStep> steps;
    std::string failed;
    for (const Trial& trial : series.trials) {
      if (!failed.empty()) {
        steps.push_back(CheckStep::Skipped(trial.name, fmt::format("it follows \"{}\"", failed)));
        continue;
      }
      const auto attempt = [&] { return Try(trial, slot_->NameOf(series.table)); };
      if (!steps.emplace_back(CheckStep::Run(trial.name, WritingRemedy(), attempt)).passed())
        failed = trial.name;
    }
    return steps;
  }

  std::string Try(const Trial& trial, const std::string& table) const {
    ThrowIfStopped(options_.session.stop);
    const BatchPtr rows = sample_->BatchOf(trial.source);
    const Options options = OptionsFor(trial, table, *rows);
    Progress progress;
    const Summary summary = RunCopy(EndpointsFor(table, rows), options, progress);
    if (summary.error) throw summary.tables.at(0).error.value_or(*summary.error);
    const TableSummary& copied = summary.tables.at(0);
    if (trial.most_read && copied.rows_read > *trial.most_read) {
      throw Error(ErrorKind::kDestination,
                  fmt::format("the stored position was not used: {}", Join(copied.notices, "; ")),
                  "let the login read what it has written, the table's comment and properties included");
    }
    std::vector<BatchPtr> found;
    space_->Scan(table, *sample_->schema(), DestinationOptionsOf(options),
                 [&](const BatchPtr& batch) { found.push_back(batch); });
    sample_->Compare(trial.expected, found);
    return fmt::format("{} of {} came back equal", Counted(std::ssize(trial.expected), "row"),
                       Counted(rows->num_columns(), "column"));
  }

  // A server that writes the files itself turns some timestamps into text, as it does for any copy.
  Options OptionsFor(const Trial& trial, const std::string& table, const arrow::RecordBatch& rows) const {
    OptionValues values = trial.options;
    values.insert(options_.given.begin(), options_.given.end());
    values.erase("select");
    values["into"] = {InSchema(table)};
    values["max_workers"] = {"1"};
    if (writer_) {
      values["query"] = {space_->QueryFor(rows)};
    } else {
      values["table"] = {kSampleName};
      values["on_unfit"] = {"error"};
    }
    Options options = ParseValues(Command::kCopy, std::move(values));
    options.session.stop = options_.session.stop;
    options.session.lock_timeout = std::max(options.session.lock_timeout, kLeastLockTimeout);
    return options;
  }

  Endpoints EndpointsFor(const std::string& table, const BatchPtr& rows) const {
    return {.open_source = writer_ ? writer_ : from_memory_(kSampleName, rows, Sample::kKey),
            .open_destination = std::bind_front(&ScratchSpace::OpenDestination, space_.get(), table),
            .source_address = "headrace check",
            .source_name = "headrace check"};
  }

  const SourceOpener& writer_;
  const RowsOpener from_memory_;
  const Options& options_;
  std::unique_ptr<ScratchSpace> space_;
  std::unique_ptr<Sample> sample_;
  std::vector<TrialSeries> series_;
  std::unique_ptr<ScratchSlot> slot_;
};

}  // namespace

bool CheckDestination(const ScratchOpener& open, const SourceOpener& writer, RowsOpener from_memory,
                      const Options& options, CheckReport& report) {
  return DestinationCheck(writer, from_memory, options).Run(open, report);
}

}  // namespace headrace
