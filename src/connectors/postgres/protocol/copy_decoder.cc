#include "connectors/postgres/protocol/copy_decoder.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "connectors/postgres/protocol/decoders.h"

namespace headrace::postgres {
namespace {

constexpr BatchLimits kBlock{.rows = 128, .bytes = 128 << 10};

}  // namespace

CopyDecoder::CopyDecoder(std::span<const ColumnRead> columns, BatchLimits limits, const BatchSink& sink)
    : batch_(columns, limits, sink) {
  for (const ColumnRead& column : columns) decoders_.push_back(DecoderFor(column));
}

void CopyDecoder::Add(Messages messages) {
  while (!messages.empty()) {
    const size_t rows = stage_ == Stage::kRows ? DecodeBlock(messages) : 0;
    if (rows == 0) AddFraming(messages.front());
    messages = messages.subspan(std::max<size_t>(rows, 1));
  }
}

void CopyDecoder::AddFraming(std::string_view message) {
  if (stage_ == Stage::kHeader) {
    if (!message.starts_with(kCopyHeader)) ThrowDamaged("the header is not that of a binary COPY");
    stage_ = Stage::kRows;
    message.remove_prefix(kCopyHeader.size());
    if (!message.empty()) Add({&message, 1});
  } else if (stage_ == Stage::kRows && message == kCopyTrailer) {
    stage_ = Stage::kEnded;
  } else {
    ThrowDamaged("a row has the wrong number of values");
  }
}

size_t CopyDecoder::DecodeBlock(Messages messages) {
  const auto most_rows =
      static_cast<size_t>(std::min({kBlock.rows, batch_.rows_left(), std::ssize(messages)}));
  const int64_t most_bytes = std::min(kBlock.bytes, batch_.bytes_left());
  const int64_t columns = std::ssize(decoders_);
  std::array<const char*, kBlock.rows> cursors;
  size_t rows = 0;
  int64_t bytes = 0;
  for (; rows < most_rows && bytes < most_bytes; ++rows) {
    const std::string_view message = messages[rows];
    if (message.size() < 2 || LoadBigEndian<int16_t>(&message.front()) != columns) break;
    cursors[rows] = message.data() + 2;
    bytes += std::ssize(message) - 2;
  }
  if (rows == 0) return 0;

  const char* end = std::to_address(messages[rows - 1].end());
  std::array<Cell, kBlock.rows> cells;
  for (int64_t column = 0; column < columns; ++column) {
#pragma GCC unroll 4
    for (size_t row = 0; row < rows; ++row) cells[row] = TakeCell(cursors[row], end);
    decoders_[column]({cells.data(), rows}, batch_.column(column));
  }
  for (size_t row = 0; row < rows; ++row) {
    if (cursors[row] != std::to_address(messages[row].end()))
      ThrowDamaged("a row does not end with its last value");
  }
  rows_ += static_cast<int64_t>(rows);
  batch_.EndRows(static_cast<int64_t>(rows), bytes);
  return rows;
}

void CopyDecoder::Finish(int64_t rows_sent) {
  if (stage_ != Stage::kEnded) ThrowDamaged("the end is missing");
  if (rows_ != rows_sent) ThrowDamaged(fmt::format("{} of {} arrived", rows_, rows_sent));
  batch_.Flush();
}

}  // namespace headrace::postgres
