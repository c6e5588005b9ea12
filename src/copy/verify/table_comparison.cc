#include "copy/verify/table_comparison.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <fmt/format.h>

#include <algorithm>
#include <future>
#include <mutex>

#include "base/option_names.h"
#include "base/strings.h"
#include "base/threads/cancel.h"
#include "copy/new_files/file_column.h"
#include "copy/plan/column_uses.h"
#include "copy/state/load_state.h"
#include "copy/verify/compared_rows.h"
#include "copy/verify/reprinted_json.h"
#include "source/column_protection.h"
#include "source/sql_relation.h"
#include "values/arrow_status.h"

namespace headrace {
namespace {

constexpr size_t kRowsToName = 5;
constexpr int64_t kMostSampledRows = 1 << 20;

// A sink that keeps nothing but a digest.
class DigestSink final : public RowSink {
 public:
  DigestSink(TableDigest& digest, const Capabilities& destination, const std::optional<ComparedFiles>& files)
      : digest_(digest), destination_(destination), files_(files) {}

  std::unique_ptr<Writer> NewWriter() override { return std::make_unique<DigestWriter>(*this); }

 private:
  class DigestWriter final : public Writer {
   public:
    explicit DigestWriter(DigestSink& sink)
        : sink_(sink),
          own_{.key = sink.digest_.key, .hashed = sink.digest_.hashed, .sample = sink.digest_.sample} {}

    void Write(const BatchPtr& batch) override {
      BatchPtr rows = Comparable(batch, sink_.destination_);
      if (sink_.files_) rows = sink_.files_->WithoutSuperseded(rows);
      if (rows->num_rows() > 0) own_.Add(*rows);
    }
    void Finish() override {
      const std::scoped_lock lock(sink_.mutex_);
      sink_.digest_.Merge(own_);
    }

   private:
    DigestSink& sink_;
    TableDigest own_;
  };

  TableDigest& digest_;
  const Capabilities& destination_;
  const std::optional<ComparedFiles>& files_;
  std::mutex mutex_;
};

std::vector<int> KeyIndices(const Relation& relation, const std::vector<ColumnPlan>& plan,
                            const Options& options, const SqlText& dialect) {
  std::vector<std::string> key = options.key.empty() ? relation.primary_key : std::vector<std::string>();
  for (const std::string& typed : options.key)
    key.push_back(RequireColumn(relation.columns, typed, OptionName("key"), dialect).name);
  std::vector<int> indices;
  for (const std::string& name : key) {
    const auto found =
        std::ranges::find(plan, name, [](const ColumnPlan& column) { return column.read->column.name; });
    if (found == plan.end()) return {};
    indices.push_back(static_cast<int>(found - plan.begin()));
  }
  return indices;
}

}  // namespace

TableComparison::TableComparison(TableChoice choice, Destination& destination)
    : choice_(std::move(choice)),
      capabilities_(destination.capabilities()),
      target_(destination.Acquire(choice_.destination, Mode::kCreate)),
      existing_(target_->ExistingSchema()),
      summary_{.name = choice_.destination.Display(),
               .source = choice_.selection.table ? choice_.selection.table->Display() : "",
               .outcome = Outcome::kEqual,
               .notices = choice_.notices},
      state_(existing_ ? TableState::Parse(target_->State()) : TableState()),
      hint_(existing_ ? HintForDifference(choice_.options, state_)
                      : fmt::format("copy the table, or check {}", OptionName("into"))) {
  capabilities_ = target_->CapabilitiesAsWritten(capabilities_);
}

Selection TableComparison::Prepare(Source& source) {
  const Options& options = choice_.options;
  Selection selection = choice_.selection;
  SelectFileIfNeeded(selection, options, source.dialect());
  AnnounceColumnUses(selection, options, existing_, source.dialect());
  if (!options.new_files) return selection;
  const TableState state = state_.OfShard(ShardOf(options, state_));
  std::vector<std::string> repeated;
  files_.emplace(selection, state.files, source, WantsSecondLook() ? repeated : summary_.notices);
  return selection;
}

std::optional<PoolTask> TableComparison::Look(Relation relation, Source& source, Progress& progress) {
  const Options& options = choice_.options;
  const bool is_one_range =
      (files_ && files_->Narrow(relation, source.dialect())) || options.max_workers == 1;
  std::vector<ColumnPlan> plan;
  if (existing_) {
    scope_ = ComparedRows(options, state_, *existing_, OwnColumns(capabilities_));
    plan = PlanColumns(relation, existing_, Existing::kCompared, options, source.dialect(), capabilities_,
                       summary_.notices);
    RequireSameHashes(plan, state_.protection);
  }
  if (!WantsSecondLook()) NoteColumnsOnOneSide(relation, plan);
  if (plan.empty()) return std::nullopt;

  names_ = SchemaOf(plan)->field_names();
  FindKeysOfGoneFiles(plan);
  source_digest_ = {.key = KeyIndices(relation, plan, options, source.dialect()), .sample = sample_};
  for (int i = 0; i < std::ssize(plan); ++i) {
    if (plan[i].hasher) source_digest_.hashed.insert(i);
  }
  progress.expected_rows += relation.estimated_rows.value_or(0);
  std::vector<Range> ranges =
      is_one_range ? std::vector<Range>(1) : source.Split(relation, options.max_workers);
  transfer_ = std::make_unique<Transfer>(Transfer::Setup{.relation = std::move(relation),
                                                         .plan = std::move(plan),
                                                         .ranges = std::move(ranges),
                                                         .destination = capabilities_,
                                                         .on_unfit = OnUnfit::kNull,
                                                         .new_sink =
                                                             [this](const SchemaPtr&) {
                                                               RestartSourceDigest();
                                                               return std::make_unique<DigestSink>(
                                                                   source_digest_, capabilities_, files_);
                                                             },
                                                         .progress = &progress});
  summary_.ranges = std::ssize(transfer_->ranges());
  return PoolTask{transfer_.get(), [this](std::optional<Error> error) {
                    try {
                      if (!error) Conclude();
                    } catch (...) {
                      error = Error::Current();
                    }
                    if (error) {
                      summary_.outcome = Outcome::kFailed;
                      summary_.error = error->At(choice_.Place());
                    }
                    transfer_.reset();
                    source_digest_ = {};
                  }};
}

void TableComparison::NoteColumnsOnOneSide(const Relation& relation, const std::vector<ColumnPlan>& plan) {
  std::vector<std::string>& notices = summary_.notices;
  notices.insert(notices.end(), relation.notices.begin(), relation.notices.end());
  if (!existing_) {
    summary_.outcome = Outcome::kDifferent;
    notices.emplace_back("the table is not at the destination");
    return;
  }
  for (const Column& column : relation.columns) {
    if (std::ranges::any_of(
            plan, [&](const ColumnPlan& planned) { return planned.read->column.name == column.name; }))
      continue;
    summary_.outcome = Outcome::kDifferent;
    notices.push_back(fmt::format(
        "column {} is not at the destination, or has another type there than {} or the source gives it",
        column.name, OptionName("custom_schema")));
  }
  const OwnColumns own(capabilities_);
  const std::shared_ptr<const ColumnProtection>& protection = relation.selection.protection;
  for (const std::string& name : existing_->field_names()) {
    if (own.Has(name) || std::ranges::find(plan, name, &ColumnPlan::name) != plan.end()) continue;
    const bool is_users = Declaration::Of(*existing_->GetFieldByName(name)).is_users;
    if (protection && protection->ExposureOf(name) == Exposure::kExcluded && !is_users) {
      summary_.outcome = Outcome::kDifferent;
      notices.push_back(fmt::format("column {} is excluded, but the destination has it", name));
      hint_ = fmt::format("run the copy with the same {}, or drop the column at the destination",
                          OptionName("exclude_column"));
    } else {
      notices.push_back(fmt::format("column {} of the destination is not compared", name));
    }
  }
}

void TableComparison::FindKeysOfGoneFiles(const std::vector<ColumnPlan>& plan) {
  if (!files_ || !files_->NeedsKeysOfGone(plan)) return;
  target_->ScanAs(*ScannedSchema(plan), [&](const BatchPtr& batch) {
    ThrowIfStopped(choice_.options.session.stop);
    if (const BatchPtr rows = RowsInScope(batch, scope_); rows->num_rows() > 0)
      files_->AddKeysOfGone(*ComparedColumns(rows));
  });
}

void TableComparison::RestartSourceDigest() {
  source_digest_ = {.key = source_digest_.key, .hashed = source_digest_.hashed, .sample = sample_};
}

// A column that is not compared may hold what no carrier does, so it is not read.
SchemaPtr TableComparison::ScannedSchema(const std::vector<ColumnPlan>& plan) const {
  if (capabilities_.column_types == nullptr) return existing_;
  const OwnColumns own(capabilities_);
  const SchemaPtr compared = SchemaOf(plan);
  arrow::FieldVector fields;
  for (const auto& field : existing_->fields()) {
    const std::shared_ptr<arrow::Field> planned = compared->GetFieldByName(field->name());
    const bool is_needed = own.Has(field->name()) || files_.has_value();
    fields.push_back(planned     ? planned
                     : is_needed ? field
                                 : Declaration{.is_unwritten = true}.Field(field->name(), field->type()));
  }
  return arrow::schema(std::move(fields));
}

BatchPtr TableComparison::ComparedColumns(const BatchPtr& rows) const {
  std::vector<int> compared;
  for (const std::string& name : names_) compared.push_back(existing_->GetFieldIndex(name));
  return Comparable(Unwrap(rows->SelectColumns(compared)), capabilities_);
}

TableDigest TableComparison::DigestCopy() {
  TableDigest digest{.key = source_digest_.key, .hashed = source_digest_.hashed, .sample = sample_};
  std::future<void> adding;  // One batch is hashed while the next is read.
  target_->ScanAs(*ScannedSchema(transfer_->plan()), [&](const BatchPtr& batch) {
    ThrowIfStopped(choice_.options.session.stop);
    if (adding.valid()) adding.get();
    adding = std::async(std::launch::async, [&, batch] {
      const BatchPtr rows = RowsInScope(files_ ? files_->WithoutGone(batch) : batch, scope_);
      if (rows->num_rows() > 0) digest.Add(*ComparedColumns(rows));
    });
  });
  if (adding.valid()) adding.get();
  return digest;
}

void TableComparison::Conclude() {
  TableDigest copy;
  try {
    copy = DigestCopy();
  } catch (const Error& error) {
    // The destination holds something that is no row of this table.
    if (error.kind() != ErrorKind::kValue) throw;
    summary_.outcome = Outcome::kDifferent;
    summary_.notices.emplace_back(error.what());
    if (!error.hint().empty()) hint_ = error.hint();
    return;
  }
  if (WantsSecondLook()) {
    std::ranges::move(DifferingRows(source_digest_, copy, names_, kRowsToName),
                      std::back_inserter(summary_.notices));
    return;
  }
  summary_.rows = summary_.rows_read = source_digest_.whole.rows;
  for (size_t i = 0; i < names_.size() && choice_.options.on_unfit != OnUnfit::kNull; ++i) {
    const Unfit& unfit = transfer_->tally().nulled[i];
    if (unfit.count == 0) continue;
    summary_.outcome = Outcome::kDifferent;
    summary_.notices.push_back(
        fmt::format("column {} has {} at the source that the copy lacks, such as {}, which {}", names_[i],
                    Counted(unfit.count, "value"), unfit.value, unfit.reason));
  }
  if (copy.whole != source_digest_.whole) DescribeDifference(copy);
}

void TableComparison::DescribeDifference(const TableDigest& copy) {
  const TableDigest& source = source_digest_;
  summary_.outcome = Outcome::kDifferent;
  if (source.whole.rows != copy.whole.rows) {
    summary_.notices.push_back(fmt::format("the source has {}, and the destination {}",
                                           Counted(source.whole.rows, "row"),
                                           fmt::group_digits(copy.whole.rows)));
  } else {
    std::vector<std::string> differing;
    for (size_t i = 0; i < names_.size(); ++i) {
      if (source.columns[i] != copy.columns[i]) differing.push_back(names_[i]);
    }
    summary_.notices.push_back(differing.empty() ? "each column has the same values, but in other rows"
                                                 : "these columns differ: " + Join(differing, ", "));
  }
  if (source.key.empty()) {
    summary_.notices.emplace_back(
        fmt::format("give {} to see some of the rows that differ", OptionName("key")));
    return;
  }
  const auto sum = [](const TableDigest& digest, size_t bucket) {
    return digest.buckets.empty() ? 0 : digest.buckets[bucket];
  };
  for (size_t bucket = 0; bucket < TableDigest::kBuckets && sample_.buckets.size() < kRowsToName; ++bucket) {
    if (sum(source, bucket) != sum(copy, bucket)) sample_.buckets.insert(bucket);
  }
  const int64_t expected =
      std::max(source.whole.rows, copy.whole.rows) / TableDigest::kBuckets * kRowsToName * std::ssize(names_);
  while (expected >> sample_.thinning > kMostSampledRows) ++sample_.thinning;
}

}  // namespace headrace
