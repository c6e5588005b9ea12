#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "api/batch.h"
#include "connectors/postgres/protocol/message_buffer.h"
#include "connectors/postgres/protocol/wire.h"

namespace headrace::postgres {

// Turns a binary COPY into batches. It takes rows where they lie, in blocks that fit the processor's cache,
// and decodes a block a column at a time: one tight loop each, in which no row waits for the one before it.
class CopyDecoder {
 public:
  CopyDecoder(std::span<const ColumnRead> columns, BatchLimits limits, const BatchSink& sink);

  // Takes the next messages of the stream. A server sends one for each row.
  void Add(Messages messages);
  // Sends the last rows, provided that the stream was whole and had as many as the server says it sent.
  void Finish(int64_t rows_sent);

 private:
  enum class Stage { kHeader, kRows, kEnded };

  void AddFraming(std::string_view message);
  // Decodes the leading messages that hold rows, and returns how many it took.
  size_t DecodeBlock(Messages messages);

  BatchBuilder batch_;
  std::vector<Decoder> decoders_;
  Stage stage_ = Stage::kHeader;
  int64_t rows_ = 0;
};

}  // namespace headrace::postgres
