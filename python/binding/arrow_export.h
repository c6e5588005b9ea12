#pragma once

#include <nanobind/nanobind.h>

#include <memory>

#include "values/types.h"

struct ArrowArrayStream;

// Hands rows to other libraries, few of which know decimal64.
namespace headrace::python {

// The schema with decimal128 for every decimal.
SchemaPtr Portable(const arrow::Schema& schema);
BatchPtr Portable(const arrow::RecordBatch& batch, const SchemaPtr& portable);

// What `__arrow_c_stream__` returns.
nanobind::capsule ExportStream(std::shared_ptr<arrow::RecordBatchReader> reader);
// The stream that such a capsule holds.
ArrowArrayStream* StreamIn(nanobind::handle capsule);

}  // namespace headrace::python
