#include "connectors/duckdb/diagnostics.h"

#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>
#include <memory>

#include "clients/duckdb/file.h"
#include "clients/duckdb/open.h"

namespace headrace::duckdb {
namespace {

namespace fs = std::filesystem;

Right RightToWrite(const fs::path& path, int access, std::string cost) {
  return {.name = fmt::format("write to {}", path.string()),
          .need = Right::Need::kToWrite,
          .state = ::access(path.c_str(), access) == 0 ? Right::State::kHeld : Right::State::kMissing,
          .cost = std::move(cost),
          .remedy = fs::exists(path) ? "Let this user write there, or run as its owner."
                                     : "Make the folder, or check the path."};
}

}  // namespace

Diagnostics Diagnose(const std::string& path, const SessionOptions& options) {
  const fs::path file = path.empty() ? fs::path() : RealPath(path);
  const bool exists = !file.empty() && fs::exists(file);
  const bool is_database = exists && fs::file_size(file) > 0;
  const std::shared_ptr<Database> database =
      is_database ? OpenFile(path, Access::kRead, options) : OpenInMemory(options);
  const TextRow row = database->Connect(options, ErrorKind::kSource)
                          ->Execute(
                              "SELECT version(), tags['storage_version'] FROM duckdb_databases()"
                              " WHERE database_name = current_database()")
                          .at(0);
  Diagnostics found{.versions = {{"DuckDB", row.at(0).value_or("")}}};
  if (file.empty()) return found;
  if (is_database) found.versions.push_back({"file format", row.at(1).value_or("unknown")});
  if (is_database && FormatOf(file).needs != c::Version()) {
    found.notices.push_back(fmt::format("The file needs a newer DuckDB than Headrace's own, so {} is used.",
                                        database->library().path().lexically_normal().string()));
  }
  if (exists) found.rights.push_back(RightToWrite(file, W_OK, "No table can be loaded."));
  found.rights.push_back(RightToWrite(file.parent_path(), W_OK | X_OK,
                                      "No table can be loaded, since DuckDB keeps its log beside the file."));
  if (!is_database) found.notices.push_back(fmt::format("The first copy into {} makes the database.", path));
  return found;
}

}  // namespace headrace::duckdb
