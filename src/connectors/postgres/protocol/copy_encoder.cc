#include "connectors/postgres/protocol/copy_encoder.h"

#include <arrow/record_batch.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/error.h"

namespace headrace::postgres {
namespace {

// Enough to make a system call worth its while, and still in the processor's cache when the kernel copies it.
constexpr int64_t kSendSize = 256 << 10;

}  // namespace

CopyEncoder::CopyEncoder(std::vector<EncodedColumn> columns, Sink sink)
    : columns_(std::move(columns)), sink_(std::move(sink)) {
  for (const EncodedColumn& column : columns_) encoders_.push_back(EncoderFor(*column.type, column.format));
}

void CopyEncoder::Add(const arrow::RecordBatch& batch) {
  const arrow::ArrayDataVector& arrays = batch.column_data();
  const auto has_type = [](const ArrayDataPtr& array, const EncodedColumn& column) {
    return SameType(*array->type, *column.type);
  };
  if (!std::ranges::equal(arrays, columns_, has_type))
    throw Error(ErrorKind::kInternal, "a batch does not have the types that its COPY was begun for");
  for (int64_t first = 0; first < batch.num_rows(); first += kBlockRows) {
    EncodeBlock(arrays, first, std::min(kBlockRows, batch.num_rows() - first));
    if (out_.size() >= kSendSize) Flush();
  }
}

void CopyEncoder::EncodeBlock(const arrow::ArrayDataVector& arrays, int64_t first, int64_t rows) {
  std::array<int64_t, kBlockRows> all_sizes{};
  std::array<char*, kBlockRows> all_cursors;
  const std::span sizes(all_sizes.data(), rows);
  const std::span cursors(all_cursors.data(), rows);
  int64_t each = sizeof(int16_t);
  for (size_t i = 0; i < arrays.size(); ++i) {
    try {
      each += encoders_[i]->Measure(*arrays[i], first, sizes);
    } catch (const Error& error) {
      throw error.At("column " + columns_[i].name);
    }
  }
  LayOut(sizes, each, out_, cursors);
  const auto count = static_cast<int16_t>(arrays.size());
  for (char*& cursor : cursors) cursor = StoreBigEndian(count, cursor);
  for (size_t i = 0; i < arrays.size(); ++i) encoders_[i]->Write(*arrays[i], first, cursors);
}

void CopyEncoder::Flush() {
  if (out_.size() > 0) sink_(out_.view());
  out_.Clear();
}

}  // namespace headrace::postgres
