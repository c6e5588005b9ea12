#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/postgres/protocol/encoders.h"

namespace headrace::postgres {

struct EncodedColumn {
  std::string name;
  TypePtr type;
  WireFormat format;
};

// Turns batches into the rows of a binary COPY, without its header and trailer.
class CopyEncoder {
 public:
  // Takes whole rows, which are valid only during the call.
  using Sink = std::function<void(std::string_view)>;

  CopyEncoder(std::vector<EncodedColumn> columns, Sink sink);

  // Encodes a batch that has the columns' types. Its last rows may be held back until `Flush`.
  void Add(const arrow::RecordBatch& batch);
  void Flush();

 private:
  void EncodeBlock(const arrow::ArrayDataVector& arrays, int64_t first, int64_t rows);

  std::vector<EncodedColumn> columns_;
  std::vector<std::unique_ptr<Encoder>> encoders_;
  Sink sink_;
  ByteSink out_;
};

}  // namespace headrace::postgres
