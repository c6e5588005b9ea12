#include "copy/run/table_load.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <fmt/format.h>

#include <algorithm>

#include "api/key_comparison.h"
#include "base/option_names.h"
#include "base/secrets.h"
#include "base/strings.h"
#include "base/threads/cancel.h"
#include "copy/new_files/file_column.h"
#include "copy/plan/column_uses.h"
#include "copy/plan/own_columns.h"
#include "copy/privacy/table_protection.h"
#include "copy/table_report.h"
#include "values/decimal.h"

namespace headrace {
namespace {

// The columns that a table should have before any row is read. A new one of open scale gets room to spare.
SchemaPtr ExpectedSchema(std::vector<ColumnPlan> columns) {
  constexpr int kRoomyScale = 12;
  for (ColumnPlan& column : columns) {
    if (column.open_scale && !column.existing && AsDecimal(*column.type) != nullptr)
      column.type = DecimalOf(kMaxDecimalDigits, kRoomyScale);
  }
  return SchemaOf(columns);
}

}  // namespace

TableLoad::TableLoad(TableChoice choice, const RunContext& run)
    : choice_(std::move(choice)),
      run_(run),
      summary_(SummaryOf(choice_)),
      destination_(run.destination->WithFiles(choice_.options.files)),
      target_(destination_.Acquire(choice_.destination, EffectiveMode(choice_.options))) {}

bool TableLoad::SkipIfCommittedBy(const UnfinishedRun& run) {
  if (TableState::Parse(target_->State()).OfShard(choice_.options.shard).run != run.run) {
    summary_.notices.push_back(fmt::format(
        "resumed: it is read at a later instant than the tables that the run of {} published", run.started));
    return false;
  }
  if (const auto& protection = choice_.selection.protection) {
    existing_ = {.schema = target_->ExistingSchema(), .state = TableState::Parse(target_->State())};
    RequireProtected(*protection, existing_);
  }
  summary_.outcome = Outcome::kSkipped;
  summary_.notices = {fmt::format("already published by the run of {}", run.started)};
  Release();
  return true;
}

Selection TableLoad::Prepare() {
  const Options& options = choice_.options;
  existing_.schema = target_->ExistingSchema();
  CheckMode(choice_, destination_.capabilities(), existing_.schema != nullptr);
  capabilities_ = target_->CapabilitiesAsWritten(destination_.capabilities());
  if (existing_.schema && EffectiveMode(options) != Mode::kReplace)
    existing_.state = TableState::Parse(target_->State());
  else if (existing_.schema && choice_.selection.protection)
    existing_.state.protection = ProtectionIfReadable(*target_);
  if (existing_.schema) CountExistingRows();
  existing_.has_fixed_columns = existing_.schema && target_->HasFixedColumns();
  if (existing_.has_fixed_columns && EffectiveMode(options) != Mode::kReplace)
    OwnColumns(destination_.capabilities()).FindUnused(*target_, options, existing_);

  Selection selection = choice_.selection;
  SelectFileIfNeeded(selection, options, run_.source->dialect());
  if (!options.cursor.empty()) Cursor::Select(selection, options, run_.source->dialect());
  const bool keeps_columns = EffectiveMode(options) != Mode::kReplace || existing_.has_fixed_columns;
  AnnounceColumnUses(selection, options, keeps_columns ? existing_.schema : nullptr, run_.source->dialect());
  if (options.new_files) files_.emplace(choice_, existing_, *run_.source, summary_).Select(selection);
  return selection;
}

void TableLoad::CountExistingRows() {
  const Options& options = choice_.options;
  RowScope scope = OwnColumns(destination_.capabilities()).Scope(options.shard, options.keep);
  const auto is_missing = [&](const std::string& name) {
    return !name.empty() && existing_.schema->GetFieldIndex(name) < 0;
  };
  const TableState saved = existing_.state.OfShard(options.shard);
  const bool has_position =
      options.mode == Mode::kSync && saved.sync && (saved.sync->versions || saved.cursor || saved.files);
  const bool gets_filter = options.mode == Mode::kSync && !saved.sync && IsFiltered(options);
  if (!has_position && !gets_filter && !is_missing(scope.shard_column)) return;
  if (is_missing(scope.shard_column) || is_missing(scope.ended_column)) scope = {};
  existing_.rows = target_->CountRows(scope);
}

void TableLoad::RefuseOwnSource() {
  const std::optional<ServerTable> table = target_->OnServer();
  if (!table || !run_.source->SeesMark(table->mark)) return;
  if (std::ranges::count(run_.source->ProvenanceOf(choice_.selection).tables, table->name) == 0) return;
  throw Error(ErrorKind::kUsage,
              fmt::format("{} is both read and written, and a table cannot be copied onto itself",
                          table->name.Display()),
              fmt::format("check the destination, or name another table with {}", OptionName("into")));
}

void TableLoad::Plan(Relation relation) {
  const Options& options = choice_.options;
  RefuseOwnSource();
  is_linked_ = target_->IsLinked();
  if (files_) files_->Described(relation);
  const Capabilities& destination = capabilities_;
  const TablePlan::Inputs inputs{choice_,       destination,        existing_, run_.source_address,
                                 run_.activity, run_.started_micros};
  TableProtection protection(
      {choice_, destination, relation, existing_.schema, existing_.state, KeepsRows(inputs)}, *target_,
      *run_.source);
  protection.Apply(existing_);
  TablePlan& plan = plan_.emplace(inputs, std::move(relation), *run_.source, summary_);
  if (files_) {
    files_->Complete(plan);
  } else {
    NoteOtherLoad(plan.state, options.mode);
  }
  target_->CheckRights(ExpectedSchema(plan.columns), plan.request);
  protection.Rewrite(plan.lookup_columns, plan.request.partition_columns, summary_.notices);
  if (plan.condition.empty() || plan.sync) estimated_bytes_ = plan.relation.estimated_bytes;
  if (plan.condition.empty()) {
    const std::optional<int64_t>& rows = plan.relation.estimated_rows;
    if (rows && plan.relation.selection.where.empty())
      run_.progress->expected_rows += std::min(*rows, options.limit.value_or(*rows));
  }
  commit_.emplace(*target_, plan.request, plan.lookup_columns);
  PlanRecord();
  reads_.emplace(options, plan, *run_.source, destination, *run_.progress, *commit_, summary_);
  if (plan.sync) {
    first_ = &sync_.emplace(plan, *reads_, *commit_, summary_, run_.source->dialect()).Start();
    return;
  }
  if (!plan.condition.empty()) summary_.method = Method::kCursor;
  if (files_) summary_.method = Method::kNewFiles;
  if (plan.review && options.delete_missing) StageSourceKeys();
  first_ = &reads_->StageRows(plan.condition);
}

void TableLoad::PlanRecord() {
  const Options& options = choice_.options;
  TableState& state = plan_->state;
  summary_.is_sync = options.mode == Mode::kSync;
  // A load without a cursor leaves the position of earlier ones as it is.
  if (summary_.is_sync || plan_->cursor || files_) summary_.next = PositionOf(state);
  state.load = LoadRecord{.source = run_.source_name,
                          .table = summary_.source,
                          .mode = ModeName(options.mode),
                          .method = MethodName(MethodOf(summary_.next)),
                          .utc_micros = run_.started_micros};
  const std::string record = TableState{.load = state.load}.Text();
  if (StateText() != record) return;
  commit_->request().state_only_records = true;
  target_->ExpectRecord(record);
}

// The keys are those of the whole table, since a row outside the filter has not left the source.
Transfer& TableLoad::StageSourceKeys() {
  Relation relation = plan_->relation;
  relation.selection.where.clear();
  relation.selection.limit.reset();
  std::vector<Range> ranges = choice_.options.predicates.empty()
                                  ? reads_->Ranges(relation, /*is_increment=*/false)
                                  : std::vector<Range>(1);
  return reads_->StageSourceKeys(std::move(relation), std::move(ranges), plan_->review->KeyColumns());
}

Transfer* TableLoad::ReviewKeys(const WithSource& with_source) {
  {
    const std::scoped_lock lock(mutex_);
    if (--readings_left_ > 0) return nullptr;
    readings_left_ = 1;
  }
  KeyReview& review = *plan_->review;
  std::unique_ptr<KeyComparison> keys = commit_->CompareKeys();
  Transfer* next = nullptr;
  if (const std::optional<std::string> condition = review.FindOutdated(*keys, summary_.notices)) {
    keys.reset();
    with_source([&](Source&) { next = &reads_->StageRows(*condition); });
  } else if (commit_->source_keys() == nullptr && review.NeedsSourceKeys(*keys)) {
    with_source([&](Source&) { next = &StageSourceKeys(); });
  } else if (const auto respelled = review.Finish(*keys, commit_->rows()->relation(), with_source);
             !respelled.empty()) {
    const int64_t replaced = commit_->StageDeletedKeys(
        respelled[0]->schema(), [&](const ScanSink& sink) { std::ranges::for_each(respelled, sink); });
    summary_.notices.push_back(
        fmt::format("replaced {} whose key the source now spells differently", Counted(replaced, "row")));
  }
  return next;
}

void TableLoad::Explain() {
  std::vector<std::string> statements;
  for (const Transfer* transfer : {first_, commit_->source_keys()}) {
    if (transfer == nullptr) continue;
    for (const Range& range : transfer->ranges()) {
      statements.push_back(Redact(run_.source->Explain(transfer->relation(), range, transfer->reads())));
    }
  }
  ReportPlanned(summary_, plan_->columns, std::move(statements));
  Release();
}

std::vector<PoolTask> TableLoad::Tasks(Background& committer) {
  const auto done = [this, &committer](std::optional<Error> error) {
    if (!EndTransfer(std::move(error)) || IsUnchanged() || AwaitsLinked()) return;
    // Comparing kept rows and sorting partitions take memory, which is shared out among the workers.
    const CommitRequest& request = plan_->request;
    if ((existing_.schema && request.keeps_rows()) || !request.partition_columns.empty()) {
      Conclude();
    } else {
      committer.Run([this] { Conclude(); });
    }
  };
  std::function<Transfer*(const WithSource&)> next;
  if (plan_->review) next = [this](const WithSource& with_source) { return ReviewKeys(with_source); };
  if (sync_) next = [this](const WithSource& with_source) { return sync_->Next(with_source); };
  std::vector<PoolTask> tasks{{first_, done, next}};
  if (Transfer* keys = commit_->source_keys()) tasks.push_back({keys, done, next});
  readings_left_ = transfers_left_ = static_cast<int>(tasks.size());
  return tasks;
}

bool TableLoad::EndTransfer(std::optional<Error> error) {
  const std::scoped_lock lock(mutex_);
  if (!first_error_) first_error_ = std::move(error);
  return --transfers_left_ == 0;
}

void TableLoad::Conclude() {
  failed_reading_ = first_error_.has_value();
  try {
    if (!first_error_) {
      PrepareCommit();
      commit_->Commit(summary_);
    }
  } catch (...) {
    first_error_ = Error::Current();
  }
  End(first_error_);
}

bool TableLoad::IsUnchanged() const { return sync_ && sync_->unchanged() && !first_error_; }

StateChange TableLoad::NewState() const { return {target_.get(), StateText()}; }

void TableLoad::EndUnchanged(const std::optional<Error>& error) {
  ReportCommitted(summary_, 0, {});
  End(error);
}

std::string TableLoad::StateText() const {
  TableState state = plan_->state;
  state.run = run_.run;
  if (sync_) state.sync.value().rows = sync_->source_rows();
  if (!sync_ && choice_.options.mode == Mode::kSync && commit_->rows() != nullptr)
    state.sync.value().rows += commit_->rows()->tally().rows;  // It only adds the rows of new files.
  return existing_.state.With(std::move(state)).Text();
}

void TableLoad::End(const std::optional<Error>& error) {
  if (error) ReportFailed(summary_, choice_, *error);
  Release();
  ++run_.progress->tables_done;
}

bool TableLoad::AwaitsLinked() const { return is_linked_ && commit_ && !first_error_ && !IsUnchanged(); }

std::optional<StagedCommit> TableLoad::BeginLinked() {
  try {
    PrepareCommit();
    return commit_->Complete();
  } catch (...) {
    End(Error::Current());
    return std::nullopt;
  }
}

void TableLoad::EndLinked(CommitOutcome outcome) {
  if (const Error* error = std::get_if<Error>(&outcome)) return End(*error);
  commit_->Report(std::get<CommitResult>(std::move(outcome)), summary_);
  End(std::nullopt);
}

void TableLoad::PrepareCommit() {
  commit_->Verify(capabilities_, choice_.options.verify);
  ThrowIfStopped(choice_.options.session.stop);
  run_.before_commit();
  commit_->request().state = StateText();
}

void TableLoad::Release() {
  sync_.reset();
  reads_.reset();
  commit_.reset();
  target_.reset();
  plan_.reset();
  files_.reset();
}

}  // namespace headrace
