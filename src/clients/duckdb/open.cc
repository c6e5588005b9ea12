#include "clients/duckdb/open.h"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <map>
#include <optional>

#include "base/option_names.h"
#include "base/os/per_process.h"
#include "base/strings.h"
#include "base/threads/backoff.h"
#include "clients/duckdb/file.h"
#include "clients/duckdb/library_search.h"
#include "clients/duckdb/signed_zeros.h"

namespace headrace::duckdb {
namespace {

namespace fs = std::filesystem;
using c::api;

// DuckDB does not count all that it allocates, batches wait outside it, and a copy may read one database
// while it writes a file, which it opens first.
int64_t EngineMemory(Access use, const SessionOptions& options, bool beside_writer) {
  const int eighths = use == Access::kWrite ? 5 : beside_writer ? 2 : 3;
  return std::max<int64_t>(options.memory_limit / 8 * eighths, 32 << 20);
}

// What a database is opened with.
struct Setup {
  Access access;
  int64_t memory;
  Blocks blocks = Blocks::kUsual;
  const c::Library* library = nullptr;  // By default, the one that the file needs.
};

fs::path SpillFolder(const fs::path& path, Access access) {
  if (access == Access::kWrite && !path.empty()) return path.string() + ".tmp";
  std::error_code none;
  const fs::path folder = fs::temp_directory_path(none);
  return (none ? "/tmp" : folder) / ("headrace-" + RandomId());
}

// Opens the database in the current library. Nothing if another process holds the file.
std::optional<Database::Handle> OpenHandle(const fs::path& path, const Setup& setup) {
  const Access access = setup.access;
  std::map<std::string, std::string> settings = {
      {"access_mode", access == Access::kRead ? "READ_ONLY" : "READ_WRITE"},
      {"autoinstall_known_extensions", "false"},
      // DuckDB 1.5.1 rewrites `row_number() OVER (PARTITION BY a, b ...) = 1` over a join so that a and b can
      // change places, which gives wrong rows in merges and in users' models.
      {"disabled_optimizers", "top_n_window_elimination"},
      {"checkpoint_threshold", path.empty() ? "16MB" : "1000TB"},  // See Database::CheckpointIfDue.
      {"memory_limit", fmt::format("{}B", setup.memory)},
      {"temp_directory", SpillFolder(path, access)},
      {"write_buffer_row_group_count", "1"},
  };
  if (access == Access::kWrite) KeepSignedZeros();
  const bool is_version_2 = c::Library::Current().version() >= c::kVersion2;
  // The oldest format that stores text with one pass of hashing. It is for new files only, also attached
  // ones, which from DuckDB 2.0 on would otherwise get the latest.
  if (!fs::exists(path) || is_version_2) settings["storage_compatibility_version"] = "v1.3.0";
  // As before 2.0, a transaction survives the question whether a table exists.
  if (is_version_2)
    settings["default_transaction_invalidation_policy"] = "SYNTACTIC_ERRORS_DO_NOT_INVALIDATE";
  if (setup.blocks == Blocks::kSmall) settings["default_block_size"] = "16384";
  c::Owned<c::Config, &c::Api::destroy_config> config;
  api().create_config(config.address());
  for (const auto& [name, value] : settings) {
    if (api().set_config(*config, name.c_str(), value.c_str()) != c::State::kSuccess) {
      throw Error(ErrorKind::kInternal, fmt::format("DuckDB refuses the setting {} = {}", name, value));
    }
  }
  Database::Handle handle;
  char* problem = nullptr;
  if (api().open_ext(path.c_str(), handle.address(), *config, &problem) == c::State::kSuccess) return handle;
  const std::string message = c::TakeText(problem);
  if (message.find("Conflicting lock") != std::string::npos ||
      message.find("Resource temporarily unavailable") != std::string::npos) {
    return std::nullopt;
  }
  throw ErrorFrom(message, access == Access::kRead ? ErrorKind::kSource : ErrorKind::kDestination)
      .At(path.string());
}

// Opens and locks the file. Nothing if another process holds it.
std::optional<Database::Instance> TryOpen(const fs::path& path, const Setup& setup) {
  const Access access = setup.access;
  const ErrorKind kind = access == Access::kRead ? ErrorKind::kSource : ErrorKind::kDestination;
  if (const std::optional<FileId> id = FileId::Of(path); id && !DescriptorsOf(*id).empty()) {
    throw Error(kind, fmt::format("{} is already open in this process, outside Headrace", path.string()),
                "close that connection first: DuckDB's lock only keeps other processes out");
  }
  std::optional<CreationLock> creation;
  if (access == Access::kWrite && ContentOf(path) == FileContent::kNone &&
      !creation.emplace(path).granted()) {
    return std::nullopt;
  }
  const FileContent content = ContentOf(path);
  const bool creating = content == FileContent::kNone && creation;
  if (creating) {
    fs::remove(path);
  } else if (!fs::exists(path)) {
    if (access == Access::kWrite) return std::nullopt;
    errno = ENOENT;
    throw SystemError(kind, fmt::format("open {}", path.string())).WithCode("ENOENT");
  } else if (content != FileContent::kDatabase) {
    throw Error(kind, fmt::format("{} is not a DuckDB database", path.string()), "check the path");
  }
  const c::Library* library =
      setup.library != nullptr ? setup.library : &LibraryFor(path, FormatOf(path), kind);
  const c::Using current(library);
  std::optional<Database::Handle> handle;
  try {
    if (auto opened = OpenHandle(path, setup)) handle.emplace(std::move(*opened));
  } catch (const Error&) {
    if (creating) fs::remove(path);
    throw;
  }
  if (!handle) return std::nullopt;
  std::unique_ptr<FileLock> lock = FileLock::TakeOver(path, access == Access::kWrite);
  if (!lock) {
    DuckDbSession(*library, **handle, nullptr, {}, kind).Try("PRAGMA disable_checkpoint_on_shutdown");
    return std::nullopt;
  }
  if (access == Access::kWrite) RemoveSpill(SpillFolder(path, access));
  return Database::Instance{library, std::move(lock), std::move(*handle), creating};
}

// Repeats `attempt` until it has a result, for up to the lock timeout.
template <typename Attempt>
auto WaitForFile(const std::string& path, const SessionOptions& options, const Attempt& attempt) {
  Backoff backoff({.first = std::chrono::milliseconds(50), .timeout = options.lock_timeout});
  while (true) {
    if (auto result = attempt()) return result;
    if (!backoff.Wait(options.stop)) {
      throw Error(ErrorKind::kTimeout, fmt::format("{} is locked by another program or run", path),
                  fmt::format("close it there, or raise {}", OptionName("lock_timeout")));
    }
  }
}

Database::Opener FileOpener(const fs::path& path, FileId id, const Setup& setup) {
  return [=](const c::Library& library, const SessionOptions& options) {
    return WaitForFile(path, options,
                       [&] {
                         if (FileId::Of(path) != id) throw FileWasMoved(path);
                         return TryOpen(
                             path, {.access = setup.access, .memory = setup.memory, .library = &library});
                       })
        .value();
  };
}

// The files that are open. An entry stays until its file is closed.
class Instances {
 public:
  // The file's shared instance, or null if the file is held in a way that excludes `access`.
  std::shared_ptr<Database> TryShare(const fs::path& path, const Setup& setup) {
    std::shared_ptr<Database> database;  // Outlives the lock, which closing it takes.
    const std::scoped_lock lock(mutex_);
    const std::optional<FileId> id = FileId::Of(path);
    for (const auto& [name, entry] : open_) {
      if (name != path && entry.id != id) continue;
      database = entry.database.lock();
      // A new file of that name would share the old one's log.
      if (database && entry.id != id) throw FileWasMoved(path);
      return database && (database->writable() || setup.access == Access::kRead) ? database : nullptr;
    }
    std::optional<Database::Instance> instance = TryOpen(path, setup);
    if (!instance) return nullptr;
    const FileId opened_id = instance->lock->id();
    auto opened = std::make_unique<Database>(std::move(*instance), FileOpener(path, opened_id, setup), path,
                                             setup.access == Access::kWrite, setup.memory);
    database.reset(opened.release(), [this, path](Database* unused) {
      delete unused;
      const std::scoped_lock closing(mutex_);
      open_.erase(path);
    });
    open_.emplace(path, Entry{opened_id, database->writable(), database});
    return database;
  }

  bool AnyIsWritten() {
    const std::scoped_lock lock(mutex_);
    return std::ranges::any_of(open_, [](const auto& entry) { return entry.second.writable; });
  }

 private:
  struct Entry {
    FileId id;  // Finds the entry by a hard link too.
    bool writable;
    std::weak_ptr<Database> database;
  };

  std::mutex mutex_;
  std::map<fs::path, Entry> open_;
};

std::shared_ptr<Database> Share(const std::string& path, Setup setup, const SessionOptions& options) {
  const fs::path canonical = RealPath(path);
  setup.memory = EngineMemory(setup.access, options, PerProcess<Instances>().AnyIsWritten());
  return WaitForFile(path, options, [&] { return PerProcess<Instances>().TryShare(canonical, setup); });
}

std::shared_ptr<Database> NewInMemory(const SessionOptions& options, Access use, bool may_move) {
  const bool beside_writer = PerProcess<Instances>().AnyIsWritten();
  const Setup setup{Access::kWrite,
                    EngineMemory(beside_writer ? use : Access::kWrite, options, beside_writer)};
  const Database::Opener open = [setup](const c::Library& library, const SessionOptions&) {
    const c::Using current(&library);
    return Database::Instance{&library, nullptr, OpenHandle({}, setup).value()};
  };
  return std::make_shared<Database>(open(c::Library::Shipped(), options), may_move ? open : nullptr,
                                    fs::path(),
                                    /*writable=*/true, setup.memory);
}

}  // namespace

std::shared_ptr<Database> OpenFile(const std::string& path, Access access, const SessionOptions& options,
                                   Blocks blocks) {
  return Share(path, {.access = access, .blocks = blocks}, options);
}

std::shared_ptr<Database> OpenFileLike(const std::string& path, const std::string& model,
                                       const SessionOptions& options) {
  const c::Library* library = &LibraryFor(model, FormatOf(model), ErrorKind::kDestination);
  return Share(path, {.access = Access::kWrite, .library = library}, options);
}

std::shared_ptr<Database> OpenInMemory(const SessionOptions& options, Access use) {
  return NewInMemory(options, use, /*may_move=*/false);
}

std::shared_ptr<Database> OpenInMemoryForUser(const SessionOptions& options, Access use) {
  return NewInMemory(options, use, /*may_move=*/true);
}

}  // namespace headrace::duckdb
