#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/files/file_kind.h"
#include "connectors/files/hive_path.h"

// What the names of files and folders say.
namespace headrace::file_source {

using files::IsHiddenPath;

struct FileName {
  std::string stem;  // Without the extensions.
  std::optional<FileFormat> format;
  Compression compression = Compression::kNone;
  bool tabs = false;
};

FileName ParseFileName(std::string_view path);

// The values of those folders in a path that are called name=value.
std::vector<files::PartitionValue> PartitionsIn(std::string_view folder);
// The folder without the name=value folders at its end.
std::string_view AbovePartitions(std::string_view folder);

inline constexpr std::string_view kWildcards = "*?[";

enum class Match { kNo, kMaybeBelow, kYes };

// Compares a relative path with a shell pattern, in which ** stands for any number of folders. Everything in
// a folder that matches does too, as it does for the empty pattern.
Match MatchPath(std::string_view pattern, std::string_view path);

}  // namespace headrace::file_source
