#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "values/types.h"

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
  std::string notice;  // What the summary says about a whole column. May be empty.
};

// Finds the meaning of each field of the manifest, from its logical type and from what Arrow, Spark and
// pandas record in the footer.
std::vector<ColumnMeaning> MeaningsOf(const parquet::arrow::SchemaManifest& manifest,
                                      const parquet::FileMetaData& footer);

// A column that pandas keeps in the footer alone: an index with a name, whose values are evenly spaced.
struct RangeIndex {
  std::string name;
  int64_t start = 0;
  int64_t step = 1;
};

// Finds a file's range index. Nothing if it has none, or if the index's length is not the file's, as after
// another program has filtered the rows.
std::optional<RangeIndex> RangeIndexOf(const parquet::FileMetaData& footer);

}  // namespace headrace::files
