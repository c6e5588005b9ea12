#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "formats/format.h"

namespace headrace::files {

// The schema's metadata goes into each footer.
// Pages are encoded here, straight from Arrow's buffers; each has a checksum. libparquet makes the footer.
// Numbers, dates and times get minimum and maximum statistics, and so do the columns in `key`.
std::unique_ptr<Format> NewParquetFormat(SchemaPtr schema, std::span<const std::string> key,
                                         Compression compression, std::optional<int64_t> rows_per_group,
                                         const std::string& record = {});

}  // namespace headrace::files
