#include "connectors/files/read/paths.h"

#include <fnmatch.h>

#include <algorithm>

#include "base/strings.h"
#include "location/location.h"
#include "storage/store.h"

namespace headrace::files {
namespace {

std::string_view TakePart(std::string_view& path) {
  const std::string_view part = path.substr(0, path.find('/'));
  path.remove_prefix(std::min(part.size() + 1, path.size()));
  return part;
}

}  // namespace

FileName ParseFileName(std::string_view path) {
  FileName name{.stem = std::string(NameOf(path))};
  const auto take = [&](std::string_view extension) {
    const bool found = name.stem.size() > extension.size() && Lower(name.stem).ends_with(extension);
    if (found) name.stem.resize(name.stem.size() - extension.size());
    return found;
  };
  name.compression = take(".gz")    ? Compression::kGzip
                     : take(".zst") ? Compression::kZstd
                                    : Compression::kNone;
  name.tabs = take(".tsv");
  if (name.tabs || take(".csv")) {
    name.format = FileFormat::kCsv;
  } else if (take(".jsonl") || take(".ndjson") || take(".json")) {
    name.format = FileFormat::kJsonLines;
  } else if (take(".parquet")) {
    name.format = FileFormat::kParquet;
  } else if (!take(".geojson")) {
    take(".txt");
  }
  return name;
}

std::vector<PartitionValue> PartitionsIn(std::string_view folder) {
  std::vector<PartitionValue> values;
  while (!folder.empty()) {
    const std::string_view part = TakePart(folder);
    if (!IsPartition(part)) continue;
    const std::string_view value = part.substr(part.find('=') + 1);
    values.push_back({PercentDecode(part.substr(0, part.find('=')))});
    if (value != kNullPartition) values.back().value = PercentDecode(value);
  }
  return values;
}

std::string_view AbovePartitions(std::string_view folder) {
  while (IsPartition(NameOf(folder))) folder = FolderOf(folder);
  return folder;
}

Match MatchPath(std::string_view pattern, std::string_view path) {
  if (pattern.empty()) return Match::kYes;
  if (path.empty()) return Match::kMaybeBelow;
  std::string_view pattern_rest = pattern;
  std::string_view path_rest = path;
  const std::string wanted(TakePart(pattern_rest));
  const std::string part(TakePart(path_rest));
  if (wanted == "**") return std::max(MatchPath(pattern_rest, path), MatchPath(pattern, path_rest));
  const bool same = wanted == part || fnmatch(wanted.c_str(), part.c_str(), FNM_NOESCAPE) == 0;
  return same ? MatchPath(pattern_rest, path_rest) : Match::kNo;
}

}  // namespace headrace::files
