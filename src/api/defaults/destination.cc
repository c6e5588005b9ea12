#include "api/destination.h"

#include <arrow/array/array_binary.h>
#include <arrow/record_batch.h>
#include <fmt/format.h>

#include <utility>

#include "api/key_comparison.h"
#include "api/table_store.h"
#include "base/error.h"
#include "base/option_names.h"
#include "base/strings.h"
#include "values/arrow_status.h"

namespace headrace {
namespace {

[[noreturn]] void RefuseMerge() { throw Error(ErrorKind::kInternal, "this destination takes no merge"); }

[[noreturn]] void RefuseLinks() {
  throw Error(ErrorKind::kInternal, "this destination has no linked tables");
}

}  // namespace

Operation OperationFor(Mode mode, std::string scope) {
  switch (mode) {
    case Mode::kCreate: break;
    case Mode::kReplace: return op::Replace{};
    case Mode::kAppend: return op::Append{};
    case Mode::kMerge: return op::Upsert{};
    case Mode::kSync: return op::Sync{};
    case Mode::kReplacePartitions: return op::ReplacePartitions{std::move(scope)};
  }
  return op::Create{};
}

void DeleteLimit::Check(int64_t deleted, int64_t rows) const {
  const auto lost = static_cast<double>(deleted);
  if (is_percentage ? lost * 100 <= amount * static_cast<double>(rows) : lost <= amount) return;
  throw Error(
      ErrorKind::kValue,
      fmt::format("the table would lose {} of its {}, which is more than {} allows",
                  fmt::group_digits(deleted), Counted(rows, "row"),
                  OptionSetting("max_deletes", fmt::format("{}{}", amount, is_percentage ? "%" : ""))),
      fmt::format("check the source; if those rows are really gone, run once with {}",
                  OptionSetting("max_deletes", "100%")));
}

BatchPtr RowsWhere(const BatchPtr& batch, const std::function<bool(int64_t row)>& is_in) {
  arrow::RecordBatchVector runs{batch->Slice(0, 0)};
  for (int64_t row = 0; row < batch->num_rows(); ++row) {
    const int64_t first = row;
    while (row < batch->num_rows() && is_in(row)) ++row;
    if (row > first) runs.push_back(batch->Slice(first, row - first));
  }
  return runs.size() <= 2 ? runs.back() : Unwrap(arrow::ConcatenateRecordBatches(runs));
}

BatchPtr RowsInScope(const BatchPtr& batch, const RowScope& scope) {
  const auto column = [&](const std::string& name) {
    return name.empty() ? nullptr : batch->GetColumnByName(name);
  };
  const auto shards = std::static_pointer_cast<arrow::StringArray>(column(scope.shard_column));
  const auto ends = column(scope.ended_column);
  if (!shards && !ends) return batch;
  const auto is_in = [&](int64_t row) {
    return (!ends || ends->IsNull(row)) &&
           (!shards || (shards->IsValid(row) && shards->GetView(row) == scope.shard));
  };
  return RowsWhere(batch, is_in);
}

int64_t Target::CountRows(const RowScope& scope) {
  int64_t rows = 0;
  Scan([&](const BatchPtr& batch) { rows += RowsInScope(batch, scope)->num_rows(); });
  return rows;
}

std::vector<LoadedTable> Destination::ListLoaded(const TableFilter& /*wanted*/) {
  throw Error(ErrorKind::kUsage, "this destination keeps no record of its loads",
              "name a warehouse, or a folder of tables with a closing slash");
}

void Destination::CommitStates(std::span<const StateChange> /*changes*/) { RefuseMerge(); }

std::vector<CommitOutcome> Destination::CommitLinked(std::span<const StagedCommit> /*commits*/) {
  RefuseLinks();
}

std::vector<CommitOutcome> TableStore::CommitLinked(std::span<const RowsToCommit> /*commits*/) {
  RefuseLinks();
}

StageReference Stage::Reference() { RefuseMerge(); }

std::unique_ptr<KeyComparison> Stage::CompareKeys(const std::vector<std::string>& /*key*/,
                                                  const RowScope& /*scope*/,
                                                  const std::optional<StageReference>& /*source_keys*/) {
  RefuseMerge();
}

}  // namespace headrace
