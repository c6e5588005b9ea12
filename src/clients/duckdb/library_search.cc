#include "clients/duckdb/library_search.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cstring>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "base/os/environment.h"
#include "base/os/per_process.h"
#include "base/os/shell_word.h"
#include "base/strings.h"
#include "clients/common/python_packages.h"
#include "clients/duckdb/python_module.h"

namespace headrace::duckdb {
namespace {

namespace fs = std::filesystem;

constexpr const char* kVariable = "HEADRACE_DUCKDB_LIBRARY";

bool Exists(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

// The folder for a user who has no Python environment to install into. Empty without a home.
fs::path OwnPackageFolder() {
  for (const fs::path& data : FoldersIn("XDG_DATA_HOME")) return data / "headrace/packages";
  for (const fs::path& home : FoldersIn("HOME")) return home / ".local/share/headrace/packages";
  return {};
}

// The native modules of the package `duckdb` in a folder, if its record says that it is new enough.
std::vector<fs::path> ModulesIn(const fs::path& folder, c::Version needed) {
  constexpr std::string_view kRecord = "duckdb-";
  std::vector<fs::path> modules;
  bool is_new = false;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    const std::string name = entry.path().filename();
    if (name.starts_with("_duckdb.") && name.ends_with(".so")) modules.push_back(entry.path());
    is_new |= name.starts_with(kRecord) && c::Version::Of(name.substr(kRecord.size())) >= needed;
  }
  std::ranges::sort(modules);
  return is_new ? modules : std::vector<fs::path>();
}

std::vector<fs::path> Candidates(c::Version needed) {
  std::vector<fs::path> packages = PackageFolders();
  packages.push_back(OwnPackageFolder());
  std::vector<fs::path> found;
  for (const fs::path& folder : packages)
    std::ranges::copy(ModulesIn(folder, needed), std::back_inserter(found));

  std::vector<fs::path> folders = FoldersIn("LD_LIBRARY_PATH");
  for (const fs::path& root : EnvironmentRoots()) folders.push_back(root / "lib");
  folders.insert(folders.end(), {"/usr/local/lib", "/usr/lib", "/usr/lib64", "/usr/lib/x86_64-linux-gnu"});
  for (const fs::path& folder : folders) {
    if (Exists(folder / "libduckdb.so")) found.push_back(folder / "libduckdb.so");
  }
  return found;
}

// Throws, with the reason, unless the file is a DuckDB that is new enough.
const c::Library& Load(const fs::path& path, c::Version needed) {
  // The shipped library is asked for by its name, which the loader would take for this one's.
  if (!path.filename().string().starts_with("_duckdb.")) c::Library::Shipped();
  void* const handle = LoadPythonModule(path);
  const std::string version = c::VersionIn(handle);
  if (version.empty()) throw Error(ErrorKind::kUsage, path.string() + " is not DuckDB's library");
  if (c::Version::Of(version) < needed)
    throw Error(ErrorKind::kUsage, fmt::format("{} is DuckDB {}", path.string(), version)).WithCode("old");
  return c::Library::Of(handle);
}

std::string Word(const std::string& path) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::strchr("/._-", c) != nullptr;
  };
  return std::ranges::all_of(path, is_plain) ? path : ShellWord(path);
}

// A command after which `Candidates` has a new enough library. The system's Python refuses packages, and the
// pip on PATH may belong to any Python, so only an environment's own pip is trusted to choose the folder.
std::string InstallCommand(c::Version needed) {
  const std::string install = fmt::format("install --upgrade 'duckdb>={}'", needed.Text());
  for (const fs::path& root : ActiveEnvironments()) {
    if (Exists(root / "bin/pip") && ::access((root / "lib").c_str(), W_OK) == 0)
      return fmt::format("{} {}", Word(root / "bin/pip"), install);
  }
  const fs::path own = OwnPackageFolder();
  return own.empty() ? "pip " + install : fmt::format("pip {} --target {}", install, Word(own));
}

const c::Library& Search(const std::string& need, c::Version needed, ErrorKind kind) {
  if (const std::string chosen = EnvironmentValue(kVariable); !chosen.empty()) {
    try {
      return Load(fs::absolute(chosen), needed);
    } catch (const Error& error) {
      throw Error(kind, fmt::format("{}, and {} names none: {}", need, kVariable, error.what()),
                  "set it to the path of a newer libduckdb.so, or unset it");
    }
  }
  std::string problem;
  for (const fs::path& path : Candidates(needed)) {
    try {
      return Load(path, needed);
    } catch (const Error& error) {
      if (problem.empty() && error.code() != "old") problem = error.what();
    }
  }
  if (c::Library::Shipped().version() >= needed) return c::Library::Shipped();  // The user has replaced it.
  throw Error(kind,
              problem.empty() ? need + ", which is not installed"
                              : fmt::format("{}, which cannot be loaded: {}", need, problem),
              fmt::format("install it with `{}`, or set {} to the path of its libduckdb.so",
                          InstallCommand(needed), kVariable));
}

struct Found {
  std::mutex mutex;
  std::map<c::Version, const c::Library*> by_need;
};

}  // namespace

const c::Library& LibraryFor(const fs::path& file, const FileFormat& format, ErrorKind kind) {
  if (format.needs == c::Version()) return c::Library::Shipped();
  auto& [mutex, by_need] = PerProcess<Found>();
  const std::scoped_lock lock(mutex);
  const c::Library*& library = by_need[format.needs];
  if (library == nullptr) {
    library = &Search(fmt::format("{} was made by DuckDB {} and needs DuckDB {} or later", file.string(),
                                  format.made_by, format.needs.Text()),
                      format.needs, kind);
  }
  return *library;
}

}  // namespace headrace::duckdb
