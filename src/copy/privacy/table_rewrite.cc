#include "copy/privacy/table_rewrite.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <fmt/format.h>

#include <optional>
#include <unordered_map>
#include <utility>

#include "api/column_types.h"
#include "base/error.h"
#include "base/strings.h"
#include "base/threads/cancel.h"
#include "copy/privacy/hashed_text.h"
#include "values/array_view.h"
#include "values/row_hash.h"

namespace headrace {
namespace {

constexpr int64_t kSampledRows = 100'000;

// What it would mean to find a text in the table, by the text's fingerprint.
using Sample = std::unordered_map<uint64_t, Lookalikes>;

template <typename Visit>
void ForEachLookalike(const arrow::ArrayData& texts, Visit visit) {
  std::vector<Hash128> prints;
  for (int64_t row = 0; row < texts.length; ++row) {
    if (IsNull(texts, row) || !ColumnHasher::LooksHashed(BytesAt(texts, row))) continue;
    if (prints.empty()) prints = HashValues(texts);
    visit(static_cast<uint64_t>(prints[row]));
  }
}

Sample SampleSource(const ColumnHasher& hasher, Relation relation, const ColumnRead& read, Source& source) {
  Sample sample;
  relation.selection.limit = kSampledRows;
  source.MainReader().Read(relation, {}, {&read, 1}, {}, [&](const BatchPtr& batch, std::span<const Unfit>) {
    const ArrayDataPtr values = batch->column_data(0);
    ForEachLookalike(*hasher.Hash(values), [&](uint64_t print) { sample[print] = Lookalikes::kHashes; });
    if (HoldsBytes(*values->type))
      ForEachLookalike(*values, [&](uint64_t print) { sample[print] = Lookalikes::kClear; });
  });
  return sample;
}

// A declared type that a load chose gives way to plain text. One of the user's must take the hashes.
std::shared_ptr<arrow::Field> FieldOfHashes(const std::shared_ptr<arrow::Field>& field) {
  Declaration declared = Declaration::Of(*field);
  if (declared.sql.empty() || declared.is_users) return field->WithType(arrow::utf8());
  declared.sql.clear();
  return declared.Field(field->name(), arrow::utf8());
}

}  // namespace

SchemaPtr RewrittenSchema(const arrow::Schema& existing, const std::vector<RewrittenColumn>& columns) {
  arrow::FieldVector fields;
  for (const RewrittenColumn& column : columns) {
    const auto& field = existing.field(column.place);
    fields.push_back(column.hasher ? FieldOfHashes(field) : field);
  }
  return arrow::schema(std::move(fields));
}

CommitResult RewriteTable(Target& target, const arrow::Schema& existing,
                          const std::vector<RewrittenColumn>& columns, const std::vector<std::string>& key,
                          const CommitRequest& request, const std::stop_token& stop) {
  const SchemaPtr schema = RewrittenSchema(existing, columns);
  const std::unique_ptr<Stage> stage = target.NewStage(schema, key);
  std::unique_ptr<Writer> writer;
  int64_t rows = 0;
  target.Scan([&](const BatchPtr& batch) {
    ThrowIfStopped(stop);
    if (batch->num_rows() == 0) return;
    arrow::ArrayDataVector arrays;
    for (const RewrittenColumn& column : columns) {
      const ArrayDataPtr values = batch->column_data(column.place);
      arrays.push_back(column.hasher ? column.hasher->Hash(values, column.keep_hashes) : values);
    }
    if (!writer) writer = stage->NewWriter();
    writer->Write(arrow::RecordBatch::Make(schema, batch->num_rows(), std::move(arrays)));
    rows += batch->num_rows();
  });
  if (writer) writer->Finish();
  writer.reset();
  if (const int64_t counted = stage->CountRows(); counted != rows) {
    throw Error(ErrorKind::kDestination, fmt::format("{} were rewritten, but the destination counts {}",
                                                     Counted(rows, "row"), counted));
  }
  ThrowIfStopped(stop);
  return stage->Commit(request);
}

Lookalikes JudgeLookalikes(Target& target, int place, const ColumnHasher& hasher, const Relation& relation,
                           const ColumnRead* read, Source& source) {
  std::optional<Sample> sample;
  bool has_clear = false;
  bool has_hashes = false;
  target.Scan([&](const BatchPtr& batch) {
    ForEachLookalike(*batch->column_data(place), [&](uint64_t print) {
      if (!sample) sample = read != nullptr ? SampleSource(hasher, relation, *read, source) : Sample();
      if (const auto found = sample->find(print); found != sample->end())
        (found->second == Lookalikes::kClear ? has_clear : has_hashes) = true;
    });
  });
  if (!sample) return Lookalikes::kNone;
  return has_clear == has_hashes ? Lookalikes::kUnknown
         : has_clear             ? Lookalikes::kClear
                                 : Lookalikes::kHashes;
}

}  // namespace headrace
