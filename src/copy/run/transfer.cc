#include "copy/run/transfer.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/util/byte_size.h>

#include <algorithm>
#include <utility>

#include "base/hidden_values.h"
#include "copy/plan/fit.h"
#include "copy/plan/nearest_double.h"
#include "copy/plan/unfit_rule.h"
#include "copy/privacy/column_hasher.h"
#include "copy/verify/reprinted_json.h"
#include "values/arrow_status.h"
#include "values/convert.h"

namespace headrace {
namespace {

bool HasOpenScale(const ColumnPlan& column) { return column.open_scale; }

ArrayDataPtr Filled(const ColumnPlan& column, int64_t rows) {
  return Unwrap(column.constant ? arrow::MakeArrayFromScalar(*column.constant, rows)
                                : arrow::MakeArrayOfNull(column.type, rows))
      ->data();
}

ArrayDataPtr Hashed(const ColumnPlan& column, ArrayDataPtr values, Unfit& unfit) {
  if (column.named) values = Convert(values, column.hasher->type(), unfit);
  unfit.value = kHiddenValue;
  return column.hasher->Hash(values);
}

}  // namespace

Transfer::Part::Part(Transfer& transfer)
    : transfer_(transfer), tally_{.nulled = std::vector<Unfit>(transfer.plan().size())} {}

Transfer::Part::~Part() {
  if (transfer_.setup_.progress != nullptr) transfer_.setup_.progress->rows -= tally_.rows;
}

void Transfer::Part::Accept(const BatchPtr& batch, std::span<const Unfit> unfit) {
  if (batch->num_rows() == 0) return;
  const Setup& setup = transfer_.setup_;
  arrow::ArrayDataVector arrays(setup.plan.size());
  std::vector<ColumnStats> stats(setup.plan.size());
  for (int i = 0; i < batch->num_columns(); ++i) {
    const size_t index = transfer_.read_columns_[i];
    const ColumnPlan& column = setup.plan[index];
    ArrayDataPtr& array = arrays[index] = batch->column_data(i);
    if (!unfit.empty()) stats[index].unfit = unfit[i];
    if (column.hasher) {
      array = Hashed(column, array, stats[index].unfit);
    } else if (HasOpenScale(column)) {
      stats[index].Measure(*array);
    } else {
      array = RemoveUnfit(ConvertAsPlanned(array, column, stats[index].unfit), setup.destination,
                          stats[index].unfit);
    }
    if (const std::optional<DeclaredColumn>& declared = column.declared)
      array = declared->type->Fit(array, declared->arrival, stats[index].unfit);
  }

  const SchemaPtr schema = transfer_.Admit(stats);
  if (!schema) {
    writer_.reset();
    return;
  }
  for (size_t i = 0; i < arrays.size(); ++i) {
    const TypePtr& type = schema->field(static_cast<int>(i))->type();
    arrays[i] =
        arrays[i] ? Convert(arrays[i], type, stats[i].unfit) : Filled(setup.plan[i], batch->num_rows());
    tally_.nulled[i].Merge(stats[i].unfit);
    if (setup.plan[i].not_null && arrays[i]->GetNullCount() > 0) throw NullNotAllowed(setup.plan[i]);
  }
  const BatchPtr rows = arrow::RecordBatch::Make(schema, batch->num_rows(), std::move(arrays));
  if (!writer_) writer_ = transfer_.sink_->NewWriter();
  writer_->Write(rows);
  if (setup.checksum) tally_.checksum.Add(*Comparable(rows, setup.destination));
  bytes_ += arrow::util::TotalBufferSize(*rows);
  tally_.rows += rows->num_rows();
  if (setup.progress != nullptr) setup.progress->rows += rows->num_rows();
}

void Transfer::Part::Finish() {
  std::unique_lock lock(transfer_.mutex_);
  if (writer_ && transfer_.IsWriting()) {
    lock.unlock();
    writer_->Finish();
    lock.lock();
  }
  Tally& total = transfer_.tally_;
  total.rows += std::exchange(tally_.rows, 0);
  total.checksum.Merge(tally_.checksum);
  for (size_t i = 0; i < total.nulled.size(); ++i) total.nulled[i].Merge(tally_.nulled[i]);
}

Transfer::Transfer(Setup setup) : setup_(std::move(setup)) {
  // A source may find nothing to split, and it is the end of its last range that ends a transfer.
  if (setup_.ranges.empty()) setup_.ranges.emplace_back();
  const bool measures = !setup_.destination.restartable && std::ranges::any_of(setup_.plan, HasOpenScale);
  StartReading(measures ? Phase::kMeasuring : Phase::kWriting);
}

void Transfer::StartReading(Phase phase) {
  phase_ = phase;
  reads_.clear();
  read_columns_.clear();
  for (size_t i = 0; i < setup_.plan.size(); ++i) {
    const ColumnPlan& column = setup_.plan[i];
    if (!column.read || (phase == Phase::kMeasuring && !HasOpenScale(column))) continue;
    reads_.push_back(*column.read);
    read_columns_.push_back(i);
  }
  stats_.assign(setup_.plan.size(), {});
  sink_.reset();
  if (setup_.progress != nullptr) setup_.progress->rows -= tally_.rows;
  tally_ = {.nulled = std::vector<Unfit>(setup_.plan.size())};
}

std::string_view Transfer::WhyPlanIsFinal() const {
  if (sink_ && !setup_.destination.restartable) return "the stream's schema is already out";
  return phase_ == Phase::kRewriting ? "the source changed between two readings" : "";
}

SchemaPtr Transfer::Admit(const std::vector<ColumnStats>& stats) {
  const std::scoped_lock lock(mutex_);
  for (size_t i = 0; i < stats.size(); ++i) {
    ColumnPlan& column = setup_.plan[i];
    stats_[i].Merge(stats[i]);
    const UnfitAction action = DecideUnfit(column, stats[i].unfit, setup_.on_unfit, WhyPlanIsFinal());
    if (phase_ != Phase::kWriting) continue;
    if (HasOpenScale(column) && !sink_ && action != UnfitAction::kUseText) ChooseScale(column, stats_[i]);
    if (action == UnfitAction::kUseText || (HasOpenScale(column) && !HoldsDigits(column, stats_[i])))
      phase_ = Phase::kSurveying;
  }
  if (!IsWriting()) return nullptr;
  OpenSink();
  return schema_;
}

void Transfer::OpenSink() {
  if (sink_) return;
  schema_ = SchemaOf(setup_.plan);
  sink_ = setup_.new_sink(schema_);
}

bool Transfer::EndReading() {
  if (IsWriting()) {
    OpenSink();
    return false;
  }
  for (size_t i = 0; i < setup_.plan.size(); ++i) {
    ColumnPlan& column = setup_.plan[i];
    const Unfit unfit = CloseScale(column, stats_[i]);
    // Values that become NULL are counted by the reading that writes them.
    if (DecideUnfit(column, unfit, setup_.on_unfit) == UnfitAction::kUseText)
      SettleUnfit(column, unfit, setup_.on_unfit, notices_);
  }
  StartReading(phase_ == Phase::kMeasuring ? Phase::kWriting : Phase::kRewriting);
  return true;
}

std::vector<std::string> Transfer::Notices() const {
  std::vector<std::string> notices = notices_;
  for (size_t i = 0; i < setup_.plan.size(); ++i) {
    const Unfit& nulled = tally_.nulled[i];
    if (nulled.count > 0) notices.push_back(NulledNotice(setup_.plan[i], nulled));
  }
  return notices;
}

}  // namespace headrace
