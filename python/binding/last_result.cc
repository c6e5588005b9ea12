#include "binding/last_result.h"

#include <arrow/array/data.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <utility>

#include "values/convert.h"
#include "warehouse/script.h"

namespace headrace::python {
namespace {

class Collector final : public ScriptSink {
 public:
  void Add(const BatchPtr& batch) override { batches.Add(batch); }

  Batches batches;
};

}  // namespace

void LastResult::Add(const BatchPtr& batch) {
  if (std::exchange(has_ended_, false)) batches_.clear();
  batches_.push_back(batch);
}

// A scale that the values decide only grows, so the last batch has the greatest.
Batches LastResult::Take() {
  Collector collector;
  const BatchSink add = RefusingUnfit(collector);
  const SchemaPtr schema = batches_.empty() ? nullptr : batches_.back()->schema();
  for (BatchPtr& batch : batches_) {
    arrow::ArrayDataVector arrays = batch->column_data();
    std::vector<Unfit> unfit(arrays.size());
    for (int i = 0; i < batch->num_columns(); ++i) {
      const TypePtr& type = schema->field(i)->type();
      if (!SameType(*arrays[i]->type, *type)) arrays[i] = Convert(arrays[i], type, unfit[i]);
    }
    add(arrow::RecordBatch::Make(schema, std::exchange(batch, nullptr)->num_rows(), std::move(arrays)),
        unfit);
  }
  return std::move(collector.batches);
}

}  // namespace headrace::python
