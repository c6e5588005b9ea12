#include "connectors/files/files_connector.h"

#include <filesystem>

#include "api/diagnostics.h"
#include "connectors/files/diagnostics.h"
#include "connectors/files/read/source.h"
#include "connectors/files/read/table_listing.h"
#include "connectors/files/write/files_destination.h"
#include "connectors/files/write/scratch_space.h"
#include "formats/file_kind.h"
#include "storage/local/local_store.h"
#include "storage/s3/s3_store.h"

namespace headrace {
namespace {

files::Store::Place PlaceInBucket(const Location& location, const std::stop_token& stop) {
  files::S3Path root = files::ParseS3Location(location);
  std::string name;
  if (!location.text.ends_with('/') && files::KindOfName(root.key)) {
    name = files::NameOf(root.key);
    root.key = files::FolderOf(root.key);
  }
  return {files::OpenS3Store(root, stop), name};
}

files::Store::Place PlaceOf(const Location& location, const std::stop_token& stop) {
  if (!location.scheme.empty()) return PlaceInBucket(location, stop);
  const std::string& path = location.text;
  if (path == "-") return {};
  std::error_code ignored;
  if (path.ends_with('/') || std::filesystem::is_directory(path, ignored))
    return {files::OpenLocalStore(path)};
  return {files::OpenLocalStore(std::string(files::FolderOf(path))), std::string(files::NameOf(path))};
}

std::unique_ptr<Destination> OpenDestination(const Location& location, const DestinationOptions& options) {
  return files::NewFilesDestination(PlaceOf(location, options.stop), options);
}

std::unique_ptr<ScratchSpace> OpenScratch(const Location& location, const ScratchOptions& options) {
  return files::NewScratchSpace(PlaceOf(location, options.destination.stop),
                                /*is_bucket=*/!location.scheme.empty(), options.destination);
}

std::vector<std::string> DestinationSuffixes() {
  std::vector<std::string> suffixes = files::KnownExtensions();
  suffixes.insert(suffixes.end(), {"/", "-"});
  return suffixes;
}

}  // namespace

Connector FilesConnector() {
  Connector connector{.name = "files",
                      .schemes = {"s3", "s3a"},
                      .suffixes = {"/", ".parquet", ".csv", ".tsv", ".jsonl", ".ndjson", ".json", ".geojson",
                                   ".txt", ".gz", ".zst", "*"},
                      .open_source = files::OpenSource,
                      .open_destination = OpenDestination,
                      .diagnose = files::Diagnose,
                      .open_scratch = OpenScratch,
                      .is_one_table = [](const Location& location) {
                        return files::TableListing(location, {.may_be_empty = true}).is_one_table();
                      }};
  connector.destination_suffixes = DestinationSuffixes();
  return connector;
}

}  // namespace headrace
