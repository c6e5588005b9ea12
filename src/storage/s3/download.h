#pragma once

#include <memory>
#include <string>

#include "storage/s3/bucket.h"
#include "storage/streams.h"

namespace headrace::files {

// Opens an object, or throws. Each read is one request, unless `WillNeed` has announced it, and gives its
// failure as a status. `ReadAt` is thread-safe.
InputPtr OpenDownload(std::shared_ptr<const Bucket> bucket, std::string key);

}  // namespace headrace::files
