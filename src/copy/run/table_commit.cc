#include "copy/run/table_commit.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <optional>
#include <utility>

#include "api/key_comparison.h"
#include "base/strings.h"
#include "base/try_to_clean_up.h"
#include "copy/table_report.h"
#include "copy/verify/reprinted_json.h"

namespace headrace {
namespace {

void CheckCount(Stage& stage, int64_t written) {
  if (const int64_t counted = stage.CountRows(); counted != written) {
    throw Error(ErrorKind::kDestination,
                fmt::format("{} were read, but the destination counts {}", Counted(written, "row"), counted));
  }
}

// A table with an index may keep a type that holds the values, so it is asked once more.
void AddWidenings(const std::vector<ColumnPlan>& plan, Target& target, std::vector<std::string>& notices) {
  SchemaPtr committed;
  for (const ColumnPlan& column : plan) {
    if (!column.existing || column.declared || SameType(*column.existing, *column.type)) continue;
    if (!committed) TryToCleanUp([&] { committed = target.ExistingSchema(); });
    const auto field = committed ? committed->GetFieldByName(column.name) : nullptr;
    if (field && SameType(*field->type(), *column.existing)) continue;
    notices.push_back(fmt::format("column {} is widened from {} to {}", column.name,
                                  TypeName(*column.existing), TypeName(*column.type)));
  }
}

}  // namespace

TableCommit::TableCommit(Target& target, CommitRequest request, std::vector<std::string> lookup_columns)
    : target_(target), request_(std::move(request)), lookup_columns_(std::move(lookup_columns)) {}

Transfer& TableCommit::StageRows(Transfer::Setup setup) { return Start(rows_, std::move(setup)); }

Transfer& TableCommit::StageSourceKeys(Transfer::Setup setup, bool deletes_missing) {
  deletes_missing_ = deletes_missing;
  return Start(source_keys_, std::move(setup));
}

int64_t TableCommit::StageDeletedKeys(SchemaPtr schema, const std::function<void(const ScanSink&)>& scan) {
  std::unique_ptr<Writer> writer;
  int64_t written = 0;
  scan([&](const BatchPtr& batch) {
    if (batch->num_rows() == 0) return;
    if (!writer) {
      deleted_keys_ = NewStage(std::move(schema));
      writer = deleted_keys_->NewWriter();
    }
    writer->Write(batch);
    written += batch->num_rows();
  });
  if (!writer) return 0;
  writer->Finish();
  writer.reset();
  CheckCount(*deleted_keys_, written);
  return written;
}

void TableCommit::DiscardKeys() {
  source_keys_ = {};
  deleted_keys_.reset();
}

std::unique_ptr<KeyComparison> TableCommit::CompareKeys() const {
  return rows_.stage->CompareKeys(
      request_.key, request_.scope,
      source_keys_.transfer ? std::optional(source_keys_.stage->Reference()) : std::nullopt);
}

void TableCommit::Verify(const Capabilities& destination, bool read_back) const {
  const Transfer::Tally& written = rows_.transfer->tally();
  CheckCount(*rows_.stage, written.rows);
  if (deletes_missing_) VerifySourceKeys();
  if (!read_back) return;
  Checksum stored;
  rows_.stage->Scan([&](const BatchPtr& batch) { stored.Add(*Comparable(batch, destination)); });
  if (stored != written.checksum) {
    throw Error(ErrorKind::kDestination, "the rows that were read back differ from those that were written",
                "check the destination's storage; the table is as it was");
  }
}

void TableCommit::VerifySourceKeys() const {
  CheckCount(*source_keys_.stage, source_keys_.transfer->tally().rows);
}

void TableCommit::Commit(TableSummary& summary) {
  const StagedCommit staged = Complete();
  Report(staged.stage->Commit(*staged.request), summary);
}

StagedCommit TableCommit::Complete() {
  if (auto* upsert = std::get_if<op::Upsert>(&request_.operation)) {
    if (deletes_missing_) upsert->source_keys = source_keys_.stage->Reference();
    if (deleted_keys_) upsert->deleted_keys = deleted_keys_->Reference();
    upsert->respelled = deleted_keys_ != nullptr;
  }
  auto* sync = std::get_if<op::Sync>(&request_.operation);
  if (sync != nullptr && deleted_keys_) sync->deleted_keys = deleted_keys_->Reference();
  return {rows_.stage, &request_};
}

void TableCommit::Report(CommitResult result, TableSummary& summary) {
  const auto* sync = request_.As<op::Sync>();
  const Transfer& rows = *rows_.transfer;
  // A row whose key was only respelled has not left the source.
  if (!deletes_missing_ && sync == nullptr && !request_.outdated) result.rows_deleted = 0;
  if (request_.As<op::Replace>() == nullptr && (sync == nullptr || !sync->redefines))
    AddWidenings(rows.plan(), target_, summary.notices);
  std::ranges::move(rows.Notices(), std::back_inserter(summary.notices));
  ReportCommitted(summary, rows.tally().rows, std::move(result));
}

Transfer& TableCommit::Start(Staged& staged, Transfer::Setup setup) {
  setup.new_sink = [this, &staged](SchemaPtr schema) {
    std::unique_ptr<Stage> stage = NewStage(std::move(schema));
    staged.stage = stage.get();
    return stage;
  };
  staged = {.transfer = std::make_unique<Transfer>(std::move(setup))};
  return *staged.transfer;
}

std::unique_ptr<Stage> TableCommit::NewStage(SchemaPtr schema) {
  const std::scoped_lock lock(target_mutex_);
  return target_.NewStage(std::move(schema), lookup_columns_);
}

}  // namespace headrace
