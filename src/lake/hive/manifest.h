#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "lake/data_file.h"

namespace headrace::files {

// A table has a manifest if it has this file. Its text is in one of two places:
//
// 1. In the names of the empty files in `kManifestFolder`, as text_in_names.h describes, so that no reader
//    takes it for rows. The file is then empty too, which Headrace 0.1.0 refuses.
// 2. In the file itself, as 0.1.0 wrote it. That is now only for a text that needs too many names.
inline constexpr std::string_view kManifestName = ".headrace-table";
inline constexpr std::string_view kManifestFolder = ".headrace-record";

// What a table's files do not say about it. It lies among them, and so is committed with them.
struct Manifest {
  TableLayout layout;
  std::string state;
  std::vector<std::string> adopted;  // Other programs' files that are part of the table, within its folder.
  std::map<std::string, int64_t> rows;  // The rows of text files, which have no count of their own, by name.
  std::string last_stage;  // The highest `StageOf` among the files. Empty in the manifests of 0.1.0.

  // Whether the table needs a manifest. Plain Parquet files say it all, and their folder holds nothing else.
  bool IsNeeded() const;

  std::string ToText() const;
};

// The start of a data file's name that all files of its stage share. Later stages compare higher. Empty for
// another program's file.
std::string_view StageOf(std::string_view path);

// Reads the manifest in a table's folder, if there is one. One that cannot be understood is an error of
// `kind`.
std::optional<Manifest> ReadManifest(Store& store, const std::string& folder, ErrorKind kind);

}  // namespace headrace::files
