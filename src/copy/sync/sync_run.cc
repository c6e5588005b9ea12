#include "copy/sync/sync_run.h"

#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <ranges>
#include <set>
#include <utility>

#include "copy/increment/outdated_rows.h"
#include "source/sql_relation.h"
#include "values/decimal.h"

namespace headrace {
namespace {

// Counting in buckets costs the source a scan, so it pays only where most of them will agree.
constexpr int64_t kBuckets = 4096;
constexpr int64_t kMostGoneForBuckets = kBuckets / 4;
constexpr int64_t kLeastRowsForBuckets = 16 * kBuckets;
constexpr size_t kBucketsInRange = 64;

constexpr const char* kCountsDiffer =
    "the source has rows that are neither new nor in the table, or the key is not unique";

// A condition for the values in a bucket, which an index can answer.
std::string InBucket(const std::string& value, int64_t bucket, int64_t width) {
  const Int128 reach = width - 1;
  const auto bound = [](Int128 wanted) {
    using Limits = std::numeric_limits<int64_t>;
    return static_cast<int64_t>(std::clamp<Int128>(wanted, Limits::min(), Limits::max()));
  };
  return fmt::format("{} BETWEEN {} AND {}", value, bucket > 0 ? bucket : bound(bucket - reach),
                     bucket < 0 ? bucket : bound(bucket + reach));
}

}  // namespace

SyncRun::SyncRun(const TablePlan& plan, const TableReads& reads, TableCommit& commit, TableSummary& summary,
                 const SqlText& dialect)
    : plan_(plan),
      sync_(plan.sync.value()),
      reads_(reads),
      commit_(commit),
      summary_(summary),
      dialect_(dialect),
      key_(ColumnsCalled(plan.columns, plan.lookup_columns)) {}

Transfer& SyncRun::Start() {
  summary_.method = sync_.method;
  if (!by_versions()) {
    if (sync_.method == Method::kCursor) step_ = Step::kChangedRows;
    return reads_.StageRows(sync_.changed);
  }
  step_ = Step::kSurvey;
  surveyed_ = VersionedRanges();
  std::vector<std::string> queries;
  for (const Range& range : surveyed_) {
    const std::vector<std::string> counts{
        fmt::format("{} AS place", queries.size()), "COUNT(*) AS total",
        fmt::format("COUNT(CASE WHEN {} THEN 1 END) AS changed", sync_.changed)};
    queries.push_back(RangeQuery(plan_.relation, range, counts, dialect_));
  }
  summary_.ranges = std::ssize(surveyed_);
  return Count(queries, {"place", "total", "changed"});
}

Transfer* SyncRun::Next(const WithSource& with_source) {
  switch (step_) {
    case Step::kSurvey: return AfterSurvey(with_source);
    case Step::kChangedRows: return AfterChangedRows(with_source);
    case Step::kBuckets: return AfterBuckets(with_source);
    case Step::kKeys: return AfterKeys(with_source);
    case Step::kAllRows: break;
  }
  return AfterAllRows();
}

Transfer* SyncRun::AfterSurvey(const WithSource& with_source) {
  int64_t changed = 0;
  std::set<int64_t> places;
  for (const IntegerQuery::Row& range : counts_->rows()) {
    source_rows_ += range.at(1);
    changed += range.at(2);
    if (range.at(2) > 0) places.insert(range.at(0));
  }
  if (changed == 0 && source_rows_ == sync_.table_rows && !sync_.is_filtered) return nullptr;
  if (changed == source_rows_) return ReadAllRows(with_source, "");
  std::vector<Range> ranges;
  for (const int64_t place : places) ranges.push_back(surveyed_.at(place));
  return ReadNewVersions(with_source, std::move(ranges));
}

Transfer* SyncRun::AfterChangedRows(const WithSource& with_source) {
  if (const std::optional<std::string> name = RetypedColumn())
    return ReadAllRows(with_source, fmt::format("column {} needs another type", *name));
  operation().complete = false;
  if (!by_versions() || !plan_.has_primary_key || sync_.is_filtered) return ReadKeys(with_source, {});

  std::unique_ptr<KeyComparison> keys = commit_.CompareKeys();
  const int64_t gone = sync_.table_rows + keys->CountNew() - source_rows_;
  if (gone == 0) return nullptr;
  const auto is_signed = [](const TypePtr& type) { return arrow::is_signed_integer(type->id()); };
  const bool buckets_pay = gone > 0 && gone <= kMostGoneForBuckets && source_rows_ >= kLeastRowsForBuckets &&
                           is_signed(key_[0].type) && is_signed(key_[0].read->column.type);
  if (buckets_pay) return CountBuckets(with_source, keys->CountInBuckets(kBuckets));
  keys.reset();
  return gone > 0 ? ReadKeys(with_source, {}) : ReadAllRows(with_source, kCountsDiffer);
}

Transfer* SyncRun::AfterBuckets(const WithSource& with_source) {
  KeyBuckets& buckets = buckets_.value();
  for (const IntegerQuery::Row& row : counts_->rows()) buckets.counts[row.at(0)] -= row.at(1);
  std::erase_if(buckets.counts, [](const auto& bucket) { return bucket.second == 0; });
  const auto lacks_keys = [](const auto& bucket) { return bucket.second < 0; };
  if (buckets.counts.empty() || std::ranges::any_of(buckets.counts, lacks_keys))
    return ReadAllRows(with_source, kCountsDiffer);

  std::vector<Range> ranges;
  size_t listed = 0;
  for (const int64_t bucket : std::views::keys(buckets.counts)) {
    const std::string condition = InBucket(key_[0].read->column.expression, bucket, buckets.width);
    if (listed++ % kBucketsInRange == 0) {
      ranges.push_back({.condition = condition});
    } else {
      ranges.back().condition += " OR " + condition;
    }
  }
  return ReadKeys(with_source, std::move(ranges));
}

Transfer* SyncRun::AfterKeys(const WithSource& with_source) {
  commit_.VerifySourceKeys();
  std::unique_ptr<KeyComparison> keys = commit_.CompareKeys();
  if (!by_versions() && !std::exchange(looked_behind_, true)) {
    if (keys->SourceHasBadKey()) {
      keys.reset();
      return ReadAllRows(with_source, "the key is NULL or repeated");
    }
    source_rows_ = commit_.source_keys()->tally().rows;
    const Cursor& cursor = plan_.cursor.value();
    if (const std::optional<std::string> condition =
            ConditionForOutdated(*keys, cursor, CursorInputs(cursor, plan_.columns), summary_.notices)) {
      keys.reset();
      return condition->empty() ? ReadAllRows(with_source, "") : ReadChangedRows(with_source, *condition);
    }
  }
  const int64_t gone = commit_.StageDeletedKeys(
      SchemaOf(ColumnsCalled(commit_.rows()->plan(), plan_.lookup_columns)), [&](const ScanSink& sink) {
        if (buckets_) {
          keys->ScanLostIn(*buckets_, sink);
        } else {
          keys->ScanLost(sink);
        }
      });
  if (sync_.table_rows + keys->CountNew() - gone == source_rows_) return nullptr;
  keys.reset();
  return ReadAllRows(with_source, kCountsDiffer);
}

Transfer* SyncRun::AfterAllRows() {
  source_rows_ = commit_.rows()->tally().rows;
  if (RetypedColumn() && !std::exchange(operation().redefines, true))
    summary_.notices.emplace_back("a column has another type now, so the table was defined anew");
  return nullptr;
}

Transfer* SyncRun::ReadChangedRows(const WithSource& with_source, const std::string& condition) {
  step_ = Step::kChangedRows;
  with_source([&](Source&) { reads_.StageRows(condition); });
  return commit_.rows();
}

Transfer* SyncRun::ReadNewVersions(const WithSource& with_source, std::vector<Range> ranges) {
  step_ = Step::kChangedRows;
  Relation relation = plan_.relation;
  Narrow(relation.selection, ranges.empty() ? "1 = 0" : sync_.changed);
  if (ranges.empty()) ranges.emplace_back();
  with_source([&](Source&) { reads_.StageRows(std::move(relation), std::move(ranges)); });
  return commit_.rows();
}

Transfer* SyncRun::CountBuckets(const WithSource& with_source, KeyBuckets held) {
  step_ = Step::kBuckets;
  const std::string bucket = buckets_.emplace(std::move(held)).Of(key_[0].read->column.expression);
  const std::vector<std::string> selected{bucket + " AS bucket", "COUNT(*) AS total"};
  std::vector<std::string> queries;
  with_source([&](Source&) {
    for (const Range& range : reads_.SourceRanges(plan_.relation))
      queries.push_back(RangeQuery(plan_.relation, range, selected, dialect_) + " GROUP BY 1");
  });
  return &Count(queries, {"bucket", "total"});
}

Transfer& SyncRun::Count(const std::vector<std::string>& queries, const std::vector<std::string>& names) {
  std::vector<Range> ranges;
  for (const std::string& query : queries) ranges.push_back({.from = fmt::format("({}) AS counted", query)});
  std::vector<Column> columns;
  for (const std::string& name : names) columns.push_back(sync_.versions->IntegerColumn(name));
  Relation counted = plan_.relation;
  counted.selection = {.table = plan_.relation.selection.table};
  counts_ = std::make_unique<IntegerQuery>(std::move(counted), std::move(ranges), columns);
  return counts_->transfer();
}

Transfer* SyncRun::ReadKeys(const WithSource& with_source, std::vector<Range> ranges) {
  step_ = Step::kKeys;
  if (commit_.source_keys() != nullptr) return AfterKeys(with_source);
  with_source([&](Source&) {
    if (ranges.empty()) ranges = reads_.Ranges(plan_.relation, /*is_increment=*/false);
    reads_.StageSourceKeys(
        plan_.relation, std::move(ranges),
        by_versions() ? key_ : WithCursorInputs(key_, CursorInputs(plan_.cursor.value(), plan_.columns)));
  });
  return commit_.source_keys();
}

Transfer* SyncRun::ReadAllRows(const WithSource& with_source, const std::string& reason) {
  step_ = Step::kAllRows;
  operation().complete = true;
  commit_.DiscardKeys();
  if (!reason.empty()) {
    summary_.method = Method::kFull;
    summary_.notices.push_back(reason + ", so every row was read");
  }
  with_source([&](Source&) { reads_.StageRows(""); });
  return commit_.rows();
}

std::vector<Range> SyncRun::VersionedRanges() const {
  std::vector<Range> ranges = reads_.SourceRanges(plan_.relation);
  if (ranges.size() <= 1) return {sync_.versioned_rows};
  return ranges;
}

// An unfit value turns its whole column into text or bytes. Any other change is a decimal's, which can be
// widened.
std::optional<std::string> SyncRun::RetypedColumn() const {
  const std::vector<ColumnPlan>& staged = commit_.rows()->plan();
  for (size_t i = 0; i < staged.size(); ++i) {
    const ColumnPlan& planned = plan_.columns[i];
    const bool differs = planned.declared ? staged[i].Describe().type != planned.Describe().type
                                          : staged[i].type->id() != planned.type->id();
    if (staged[i].replaceable && differs) return staged[i].name;
  }
  return std::nullopt;
}

}  // namespace headrace
