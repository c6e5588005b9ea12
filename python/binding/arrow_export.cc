#include "binding/arrow_export.h"

#include <arrow/array/data.h>
#include <arrow/buffer.h>
#include <arrow/c/abi.h>
#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>

#include "values/arrow_status.h"
#include "values/decimal.h"

namespace headrace::python {
namespace {

TypePtr Portable(const TypePtr& type);

arrow::FieldVector Portable(arrow::FieldVector fields) {
  for (auto& field : fields) field = field->WithType(Portable(field->type()));
  return fields;
}

TypePtr Portable(const TypePtr& type) {
  switch (type->id()) {
    case arrow::Type::DECIMAL64:
      return arrow::decimal128(AsDecimal(*type)->precision(), AsDecimal(*type)->scale());
    case arrow::Type::LIST: return arrow::list(Portable(type->fields())[0]);
    case arrow::Type::MAP: return std::make_shared<arrow::MapType>(Portable(type->fields())[0]);
    case arrow::Type::STRUCT: return arrow::struct_(Portable(type->fields()));
    default: return type;
  }
}

ArrayDataPtr Portable(const arrow::ArrayData& array, const TypePtr& type) {
  ArrayDataPtr wide = array.Copy();
  wide->type = type;
  for (int i = 0; ArrayDataPtr& child : wide->child_data) child = Portable(*child, type->field(i++)->type());
  if (array.type->id() == arrow::Type::DECIMAL64) {
    const int64_t slots = array.offset + array.length;
    wide->buffers[1] = Unwrap(arrow::AllocateBuffer(slots * int64_t{sizeof(Int128)}));
    std::copy_n(array.GetValues<int64_t>(1, 0), slots, wide->buffers[1]->mutable_data_as<Int128>());
  }
  return wide;
}

}  // namespace

SchemaPtr Portable(const arrow::Schema& schema) { return arrow::schema(Portable(schema.fields())); }

BatchPtr Portable(const arrow::RecordBatch& batch, const SchemaPtr& portable) {
  arrow::ArrayDataVector arrays;
  for (int i = 0; i < batch.num_columns(); ++i) {
    arrays.push_back(Portable(*batch.column_data(i), portable->field(i)->type()));
  }
  return arrow::RecordBatch::Make(portable, batch.num_rows(), std::move(arrays));
}

nanobind::capsule ExportStream(std::shared_ptr<arrow::RecordBatchReader> reader) {
  auto stream = std::make_unique<ArrowArrayStream>();
  Check(arrow::ExportRecordBatchReader(std::move(reader), stream.get()));
  return {stream.release(), "arrow_array_stream", [](void* pointer) noexcept {
            const std::unique_ptr<ArrowArrayStream> owned(static_cast<ArrowArrayStream*>(pointer));
            if (owned->release != nullptr) owned->release(owned.get());
          }};
}

ArrowArrayStream* StreamIn(nanobind::handle capsule) {
  void* stream = PyCapsule_GetPointer(capsule.ptr(), "arrow_array_stream");
  if (stream == nullptr) throw nanobind::python_error();
  return static_cast<ArrowArrayStream*>(stream);
}

}  // namespace headrace::python
