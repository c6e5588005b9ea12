#pragma once

#include <functional>
#include <span>
#include <vector>

#include "api/batch.h"
#include "api/connection.h"

// Helpers for connections whose client yields Arrow, in any of its types.
namespace headrace {

// The columns of a schema. `type_name` is Arrow's, and `arrow_type` the nearest one of values/types.h.
std::vector<ResultColumn> ResultColumnsOf(const arrow::Schema& schema);

// The batch's values in the nearest types of values/types.h. Throws kValue for one that its type cannot hold.
BatchPtr InNearestTypes(const arrow::RecordBatch& batch);

// Appends each row, with the text that `FormatValue` gives.
void AppendTextRows(const arrow::RecordBatch& batch, TextRows& rows);

// About the bytes that rows of a batch take in their nearest types.
int64_t BytesOfRows(const arrow::RecordBatch& batch, int64_t first, int64_t count);

// Cuts a batch into slices within the limits.
void ForEachSlice(const arrow::RecordBatch& batch, BatchLimits limits,
                  const std::function<void(const arrow::RecordBatch&)>& take);

// Passes the batches of one read on to its sink, in the types of its columns and within its limits.
class ArrowDelivery {
 public:
  ArrowDelivery(std::span<const ColumnRead> columns, BatchLimits limits, BatchSink sink);

  void Add(const arrow::RecordBatch& batch) const;

 private:
  SchemaPtr schema_;
  BatchLimits limits_;
  BatchSink sink_;
};

}  // namespace headrace
