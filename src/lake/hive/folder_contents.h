#pragma once

#include <span>
#include <string>
#include <vector>

#include "lake/table_log.h"

namespace headrace::files {

// What a table's folder holds.
//
// The table's files are those that Headrace named or adopted. In a folder that has none of them, they are the
// Parquet files that a reader would find. Anything else is never changed.
struct FolderContents {
  TableSnapshot table;
  std::vector<std::string> manifest_names;  // The files in `kManifestFolder`, relative to that.
  std::vector<std::string> others;          // All else in the folder, relative to it.
  // The files that were added last are gone, as when older ones were restored beside the hidden record. The
  // saved position would pass over their rows, so the table has no state.
  bool lacks_last_load = false;
};

// The file that was written last, of at least one.
const DataFile& NewestFile(std::span<const DataFile> files);

// Lists a table's folder. Throws if writing files of `format` there would damage what another program keeps
// in it.
FolderContents ReadFolderContents(Store& store, const std::string& folder, FileFormat format);

// Implements `TableLog::FindUntrackedFiles`. Patterns go by the extension, and enter any folder. Spark,
// Athena and pyarrow pass over hidden names, and read all else whatever it is called.
std::vector<std::string> UntrackedFilesOf(Store& store, const std::string& folder,
                                          const FolderContents& contents, FileFormat format);

}  // namespace headrace::files
