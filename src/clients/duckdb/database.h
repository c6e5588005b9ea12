#pragma once

#include <atomic>
#include <condition_variable>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "clients/duckdb/file_lock.h"
#include "clients/duckdb/session.h"

namespace headrace::duckdb {

// An open database, which all its users in this process share. The last one closes it. Thread-safe.
class Database : public SessionHost, public std::enable_shared_from_this<Database> {
 public:
  using Handle = c::Owned<c::Database, &c::Api::close>;

  // The database as one library has it open.
  struct Instance {
    const c::Library* library;
    std::unique_ptr<FileLock> lock;  // Null for a database in memory.
    Handle handle;
    bool created = false;  // Opening it made the file.
  };
  using Opener = std::function<Instance(const c::Library&, const SessionOptions&)>;

  // A database in memory has no path. Without `reopen`, it stays in its library.
  Database(Instance instance, Opener reopen, std::filesystem::path path, bool writable, int64_t memory_limit);
  // Removes whatever Headrace made and left empty, the file included.
  ~Database() override;

  // These two may change, unless the database has several sessions.
  c::Database handle() const;
  const c::Library& library() const { return *library_; }
  bool writable() const { return writable_; }
  bool created() const { return created_; }
  // The database's own name in SQL.
  const std::string& catalog() const { return catalog_; }
  int64_t memory_limit() const { return memory_limit_; }
  // Whether the file's format is that of DuckDB 1.3 or later.
  bool has_dict_fsst() const { return has_dict_fsst_; }
  // Whether it is that of DuckDB 1.5 or later, or there is no file.
  bool keeps_geometry() const { return keeps_geometry_; }

  std::unique_ptr<DuckDbSession> Connect(const SessionOptions& options, ErrorKind kind);
  // Locks a table, whose name must be canonical.
  std::unique_ptr<TableLock> Lock(const TableName& table, const SessionOptions& options);
  void EnsureSchema(const std::string& schema);
  // A new name for a table that is never written to the file.
  std::string ScratchTable();

  // DuckDB cannot spill the columns that it is writing. This raises its limit, if those that are
  // reserved at once would not fit otherwise. The result must be destroyed before the database.
  std::shared_ptr<void> Reserve(const arrow::Schema& columns);

  // Moves what was committed from the log into the file, which frees its memory, once there is enough of it.
  // A commit never does that by itself, since a failure there would make a durable commit look failed.
  void CheckpointIfDue(int columns_written) noexcept;
  // From now on, nothing gathers rows by the thousand: checkpoints leave small row groups apart, and new
  // sessions do not read ahead.
  void ExpectWideRows();
  // Says that rows were written to the file and then abandoned, so that closing gives their space back.
  void NoteAbandonedRows() { abandoned_rows_ = true; }

  void RequireFile() const override;
  void LockAttachedFiles(DuckDbSession& session) override;
  c::Database Reopen(const c::Library& library, const SessionOptions& options,
                     const std::function<void()>& disconnect) override;

 private:
  class HeldTable;

  void Adopt(Instance instance);
  DuckDbSession& Own();
  std::string Schema(std::string_view name) const;
  void ReviewTables();
  void Tidy();

  // The locks outlive the handle.
  std::unique_ptr<FileLock> lock_;
  std::map<std::string, std::unique_ptr<FileLock>> attached_;  // By path, under `mutex_`.
  const c::Library* library_ = nullptr;
  std::optional<Handle> handle_;
  Opener reopen_;
  std::filesystem::path path_;
  bool writable_;
  bool created_;
  int64_t memory_limit_;
  std::atomic<bool> abandoned_rows_ = false;
  std::atomic<bool> wide_rows_ = false;
  bool has_dict_fsst_ = false;
  bool keeps_geometry_ = false;

  std::mutex reopening_;  // Keeps new sessions out of `Reopen`.
  std::mutex mutex_;
  std::unique_ptr<DuckDbSession> session_;  // Null once `Reopen` has failed.
  std::atomic<int> sessions_ = 0;           // Those that `Connect` has made.
  std::string catalog_;
  int64_t unsaved_columns_ = 0;
  int64_t block_bytes_ = 0;
  int64_t reserved_ = 0;
  int64_t raised_limit_ = 0;
  std::vector<std::string> made_schemas_;
  std::set<TableName> held_tables_;
  std::condition_variable_any table_released_;
};

// What each of DuckDB's threads keeps in memory for each column that it appends to.
inline constexpr int64_t kBytesPerOpenColumn = 512 << 10;

Error FileWasMoved(const std::filesystem::path& path);

// The mark in the comment of a table whose rows are so wide that its row groups must stay small.
inline constexpr std::string_view kWideRowsMark = "[headrace wide rows]";

}  // namespace headrace::duckdb
