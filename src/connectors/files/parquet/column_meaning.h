#pragma once

#include <functional>
#include <vector>

#include "core/types.h"

namespace parquet {
class FileMetaData;
namespace arrow {
struct SchemaManifest;
}
}  // namespace parquet

namespace headrace::files {

// What a column stands for, where libparquet gives only what stores it.
struct ColumnMeaning {
  TypePtr type;  // Any Arrow type.
  // Turns libparquet's array into one of `type`. Null if it is one already. It throws kValue for what cannot
  // be read exactly, so that such a column harms only the runs that want it.
  std::function<ArrayDataPtr(const ArrayDataPtr&)> decode;
};

// For each field of the manifest, from its logical type and from what Arrow, Spark and pandas record in the
// footer.
std::vector<ColumnMeaning> MeaningsOf(const parquet::arrow::SchemaManifest& manifest,
                                      const parquet::FileMetaData& footer);

}  // namespace headrace::files
