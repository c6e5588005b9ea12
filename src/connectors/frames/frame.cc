#include "connectors/frames/frame.h"

#include <arrow/array/data.h>
#include <arrow/buffer.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>
#include <filesystem>

#include "base/threads/cancel.h"
#include "clients/common/arrow_rows.h"
#include "sql/unique_names.h"
#include "storage/local/posix.h"
#include "values/arrow_status.h"
#include "values/convert.h"

namespace headrace::frames {
namespace {

// Arrow would write all of a dictionary, and all that any view points into, again with each slice.
bool SharesValues(const arrow::DataType& type) {
  return type.id() == arrow::Type::DICTIONARY || type.id() == arrow::Type::STRING_VIEW ||
         type.id() == arrow::Type::BINARY_VIEW ||
         std::ranges::any_of(type.fields(), [](const auto& field) { return SharesValues(*field->type()); });
}

BatchPtr WithOwnValues(const arrow::RecordBatch& slice) {
  arrow::FieldVector fields;
  arrow::ArrayDataVector arrays = slice.column_data();
  for (ArrayDataPtr& array : arrays) {
    if (SharesValues(*array->type)) {
      Unfit unfit;
      ArrayDataPtr converted = Convert(array, NearestType(*array->type), unfit);
      if (unfit.count == 0) array = std::move(converted);
    }
    fields.push_back(arrow::field("", array->type));
  }
  return arrow::RecordBatch::Make(arrow::schema(std::move(fields)), slice.num_rows(), std::move(arrays));
}

}  // namespace

int64_t Frame::Part::end() const { return first + batch->num_rows(); }

Frame::Frame(arrow::RecordBatchReader& stream, int64_t most_bytes, const std::stop_token& stop)
    : schema_(Unwrap(stream.schema()->WithNames(UniqueNames(stream.schema()->field_names())))) {
  while (true) {
    const arrow::Result<BatchPtr> next = stream.Next();
    ThrowIfStopped(stop);
    if (!next.ok()) throw Error(ErrorKind::kSource, "the Arrow stream failed: " + next.status().message());
    const BatchPtr& batch = *next;
    if (!batch) return;
    Check(batch->Validate(), ErrorKind::kSource);
    if (batch->num_rows() == 0) continue;
    bytes_ += BytesOfRows(*batch, 0, batch->num_rows());
    if (bytes_ > most_bytes) {
      ForEachSlice(*batch, {}, [this](const arrow::RecordBatch& slice) { Spool(slice); });
    } else {
      parts_.push_back({.first = rows_, .batch = batch});
      rows_ += batch->num_rows();
    }
  }
}

// Each part in the file is an Arrow stream of its own.
void Frame::Spool(const arrow::RecordBatch& slice) {
  if (file_size_ == 0) file_ = files::NewNamelessFile(std::filesystem::temp_directory_path());
  const BatchPtr rows = WithOwnValues(slice);
  const auto out = Unwrap(arrow::io::BufferOutputStream::Create(BytesOfRows(*rows, 0, rows->num_rows())));
  const auto writer = Unwrap(arrow::ipc::MakeStreamWriter(out, rows->schema()));
  Check(writer->WriteRecordBatch(*rows));
  Check(writer->Close());
  const std::shared_ptr<arrow::Buffer> bytes = Unwrap(out->Finish());
  parts_.push_back({.first = rows_, .offset = file_size_, .size = bytes->size()});
  file_size_ += files::WriteScratch(file_, bytes->data(), bytes->size(), file_size_);
  rows_ += rows->num_rows();
}

Frame::Part Frame::PartWith(int64_t row) const {
  const StoredPart& part = *std::prev(std::ranges::upper_bound(parts_, row, {}, &StoredPart::first));
  if (part.batch) return {part.batch, part.first};
  const std::shared_ptr<arrow::Buffer> bytes = Unwrap(arrow::AllocateBuffer(part.size));
  files::ReadScratch(file_, bytes->mutable_data(), part.size, part.offset);
  const auto stream = Unwrap(arrow::ipc::RecordBatchStreamReader::Open(
      std::make_shared<arrow::io::BufferReader>(bytes), {.use_threads = false}));
  return {Unwrap(stream->Next()), part.first};
}

}  // namespace headrace::frames
