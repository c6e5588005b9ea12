#pragma once

#include <cstdint>
#include <limits>
#include <stop_token>
#include <vector>

#include "base/os/descriptor.h"
#include "values/types.h"

namespace headrace::frames {

// The rows of an Arrow stream, kept so that they can be read in any order and more than once, as a copy may
// need to. Batches stay where their maker put them. Once it is made, a frame is thread-safe.
class Frame {
 public:
  // Some consecutive rows. Their columns have the schema's types, or the nearest ones.
  struct Part {
    BatchPtr batch;
    int64_t first = 0;

    int64_t end() const;
  };

  // Reads the stream to its end. Batches beyond `most_bytes` go to a temporary file. Throws kSource if the
  // stream fails.
  explicit Frame(arrow::RecordBatchReader& stream, int64_t most_bytes = std::numeric_limits<int64_t>::max(),
                 const std::stop_token& stop = {});

  // The stream's schema, with names that are unique.
  const arrow::Schema& schema() const { return *schema_; }
  int64_t rows() const { return rows_; }
  int64_t bytes() const { return bytes_; }

  Part PartWith(int64_t row) const;

 private:
  struct StoredPart {
    int64_t first = 0;
    BatchPtr batch;  // Null for a part in the file.
    int64_t offset = 0;
    int64_t size = 0;
  };

  void Spool(const arrow::RecordBatch& slice);

  SchemaPtr schema_;
  std::vector<StoredPart> parts_;
  int64_t rows_ = 0;
  int64_t bytes_ = 0;
  Descriptor file_;
  int64_t file_size_ = 0;
};

}  // namespace headrace::frames
