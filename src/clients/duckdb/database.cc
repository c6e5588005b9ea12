#include "clients/duckdb/database.h"

#include <arrow/type.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/option_names.h"
#include "base/strings.h"
#include "base/threads/cancel.h"
#include "clients/duckdb/feed_function.h"

namespace headrace::duckdb {
namespace {

// A join or an aggregate that spills fails with less memory than this for each thread.
constexpr int64_t kBytesPerThread = 40 << 20;
constexpr const char* kLeaveRowGroupsApart = "SET max_vacuum_tasks = 0";

// Each part of a nested type is stored as a column of its own.
int64_t StoredColumns(const arrow::FieldVector& fields) {
  int64_t columns = 0;
  for (const auto& field : fields) columns += 1 + StoredColumns(field->type()->fields());
  return columns;
}

}  // namespace

class Database::HeldTable final : public TableLock {
 public:
  HeldTable(Database& database, TableName table) : database_(database), table_(std::move(table)) {}
  ~HeldTable() override {
    const std::scoped_lock lock(database_.mutex_);
    database_.held_tables_.erase(table_);
    database_.table_released_.notify_all();
  }

 private:
  Database& database_;
  TableName table_;
};

Error FileWasMoved(const std::filesystem::path& path) {
  return {ErrorKind::kDestination,
          fmt::format("{} was removed, renamed or replaced while it was open", path.string()),
          "close every session on it, and open it again"};
}

Database::Database(Instance instance, Opener reopen, std::filesystem::path path, bool writable,
                   int64_t memory_limit)
    : reopen_(std::move(reopen)),
      path_(std::move(path)),
      writable_(writable),
      created_(instance.created),
      memory_limit_(memory_limit) {
  Adopt(std::move(instance));
  catalog_ = Own().Execute("SELECT current_database()").at(0).at(0).value_or("");
  if (!created_ && !path_.empty()) ReviewTables();
  const auto has_format = [&](int minor) {
    return Own()
        .Execute(fmt::format("SELECT 1 FROM duckdb_databases() WHERE database_name = current_database()"
                             " AND regexp_matches(tags['storage_version'], '^v(0|1\\.[0-{}])\\.')",
                             minor - 1))
        .empty();
  };
  keeps_geometry_ = has_format(5);
  if (!writable_) return;
  block_bytes_ =
      IntegerOrZero(Own().Execute("SELECT max(block_size) FROM pragma_database_size()").at(0).at(0));
  has_dict_fsst_ = has_format(3);
}

void Database::Adopt(Instance instance) {
  library_ = instance.library;
  lock_ = std::move(instance.lock);
  handle_.emplace(std::move(instance.handle));
  session_ = std::make_unique<DuckDbSession>(*library_, handle(), nullptr, SessionOptions(),
                                             writable_ ? ErrorKind::kDestination : ErrorKind::kSource);
  const int64_t threads = std::max<int64_t>(memory_limit_ / kBytesPerThread, 2);
  if (IntegerOrZero(Own().Execute("SELECT current_setting('threads')").at(0).at(0)) > threads)
    Own().Change(fmt::format("SET threads = {}", threads));
  if (wide_rows_) Own().Change(kLeaveRowGroupsApart);
  if (!writable_) return;
  // See signed_zeros.h. DuckDB forgets this setting if it is given at the opening.
  Own().Change("SET disabled_compression_methods = 'rle'");
  const c::Using library(library_);
  RegisterFeedFunction(Own().handle());
}

c::Database Database::Reopen(const c::Library& library, const SessionOptions& options,
                             const std::function<void()>& disconnect) {
  const std::scoped_lock lock(reopening_, mutex_);
  if (!reopen_) {
    throw Error(ErrorKind::kSource, "SQL on files cannot use that version",
                "give the DuckDB file as the location, and read the other files from there");
  }
  if (sessions_ > 1) {
    throw Error(ErrorKind::kDestination,
                "the session cannot change to that version, since its database has other users",
                "ATTACH the file before anything else uses the database; in a dbt project, list it under "
                "attach in the profile");
  }
  RequireFile();
  disconnect();
  session_.reset();
  handle_.reset();
  attached_.clear();
  lock_.reset();
  raised_limit_ = 0;
  Adopt(reopen_(library, options));
  return handle();
}

c::Database Database::handle() const {
  if (!handle_) throw DatabaseWasClosed();
  return **handle_;
}

DuckDbSession& Database::Own() {
  if (!session_) throw DatabaseWasClosed();
  return *session_;
}

Database::~Database() {
  if (!writable_ || !lock_ || !session_) return;
  if (!lock_->HasItsName()) {
    // A checkpoint would remove the log by its name, which may be another database's by now.
    session_->Try("PRAGMA disable_checkpoint_on_shutdown");
    return;
  }
  try {
    Tidy();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): what is left over does no harm.
  }
}

std::unique_ptr<DuckDbSession> Database::Connect(const SessionOptions& options, ErrorKind kind) {
  const std::scoped_lock lock(reopening_);
  ++sessions_;
  std::shared_ptr<SessionHost> host(this, [self = shared_from_this()](SessionHost*) { --self->sessions_; });
  auto session = std::make_unique<DuckDbSession>(*library_, handle(), std::move(host), options, kind);
  if (wide_rows_) {
    session->Change("SET streaming_buffer_size = '1KB'");
  } else if (library_->version() >= c::kVersion2) {
    session->Change(
        "SET streaming_buffer_size = '1MB'");  // As before 2.0, which reads ten times as far ahead.
  }
  return session;
}

void Database::RequireFile() const {
  if (writable_ && lock_ && !lock_->HasItsName()) throw FileWasMoved(path_);
}

void Database::LockAttachedFiles(DuckDbSession& session) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(attached_, [](const auto& entry) { return DescriptorsOf(entry.second->id()).size() < 2; });
  for (const TextRow& row :
       session.Execute(fmt::format("SELECT path, readonly::INT, database_name FROM duckdb_databases()"
                                   " WHERE type = 'duckdb' AND path IS NOT NULL AND database_name <> {}",
                                   Enclose(catalog_, '\'')))) {
    const std::string& path = *row[0];
    if (attached_.contains(path) || !std::filesystem::is_regular_file(path)) continue;
    if (std::unique_ptr<FileLock> taken = FileLock::TakeOver(path, row[1] == "0")) {
      attached_.emplace(path, std::move(taken));
      continue;
    }
    session.Try(fmt::format("PRAGMA disable_checkpoint_on_shutdown; DETACH {}", Enclose(*row[2], '"')));
    Own().Try("PRAGMA enable_checkpoint_on_shutdown");
    throw Error(ErrorKind::kDestination, fmt::format("{} is already open in this process", path),
                "close that connection first: DuckDB's lock only keeps other processes out");
  }
}

// Other processes are kept out by the lock on the whole file.
std::unique_ptr<TableLock> Database::Lock(const TableName& table, const SessionOptions& options) {
  std::unique_lock lock(mutex_);
  if (!table_released_.wait_for(lock, options.stop, options.lock_timeout,
                                [&] { return !held_tables_.contains(table); })) {
    ThrowIfStopped(options.stop);
    throw Error(ErrorKind::kTimeout, fmt::format("another run is writing {}", table.Display()),
                fmt::format("wait for it to end, or raise {}", OptionName("lock_timeout")));
  }
  held_tables_.insert(table);
  return std::make_unique<HeldTable>(*this, table);
}

void Database::EnsureSchema(const std::string& schema) {
  if (schema.empty()) return;
  const std::scoped_lock lock(mutex_);
  try {
    Own().Change("CREATE SCHEMA " + Schema(schema));
    made_schemas_.push_back(schema);
  } catch (const Error& error) {
    if (error.code() != kCatalogError) throw;
  }
}

std::string Database::ScratchTable() {
  const std::scoped_lock lock(mutex_);
  Own().Change("ATTACH IF NOT EXISTS ':memory:' AS _headrace_scratch");
  return fmt::format("_headrace_scratch.main.{}{}", kStagingPrefix, RandomId());
}

std::shared_ptr<void> Database::Reserve(const arrow::Schema& columns) {
  const int64_t bytes = StoredColumns(columns.fields()) * kBytesPerOpenColumn;
  const std::scoped_lock lock(mutex_);
  const int64_t needed = reserved_ + bytes + memory_limit_ / 4;
  if (needed > std::max(memory_limit_, raised_limit_)) {
    Own().Change(fmt::format("SET memory_limit = '{}B'", needed));
    raised_limit_ = needed;
  }
  reserved_ += bytes;
  return {this, [bytes](Database* database) {
            const std::scoped_lock releasing(database->mutex_);
            database->reserved_ -= bytes;
          }};
}

void Database::CheckpointIfDue(int columns_written) noexcept {
  // Until a checkpoint, a column takes a block however few its rows.
  std::error_code missing;
  const auto logged = static_cast<int64_t>(std::filesystem::file_size(path_.string() + ".wal", missing));
  if (missing) return;
  const std::scoped_lock lock(mutex_);
  unsaved_columns_ += columns_written;
  const bool due = logged + unsaved_columns_ * block_bytes_ > memory_limit_ / 8;
  if (due && session_ && session_->Try("CHECKPOINT")) unsaved_columns_ = 0;
}

void Database::ExpectWideRows() {
  const std::scoped_lock lock(mutex_);
  if (!wide_rows_.exchange(true)) Own().Change(kLeaveRowGroupsApart);
}

std::string Database::Schema(std::string_view name) const {
  return fmt::format("{}.{}", Enclose(catalog_, '"'), Enclose(name, '"'));
}

// Nobody else is writing to the file, so every staging table in it is left from a killed run.
void Database::ReviewTables() {
  const TextRows tables =
      Own().Execute(fmt::format("SELECT schema_name, table_name FROM duckdb_tables()"
                                " WHERE starts_with(table_name, '{}') OR contains(comment, '{}')",
                                kStagingPrefix, kWideRowsMark));
  for (const TextRow& table : tables) {
    if (!table[1]->starts_with(kStagingPrefix)) {
      ExpectWideRows();
    } else if (writable_) {
      Own().Change(fmt::format("DROP TABLE {}.{}", Schema(*table[0]), Enclose(*table[1], '"')));
    }
  }
}

void Database::Tidy() {
  const auto any = [&](const std::string& rows) { return !Own().Execute(rows + " LIMIT 1").empty(); };
  // DuckDB 2.0 finds the catalog's name ambiguous here, if a schema has it too.
  const auto drop_schema = [&](std::string_view name) { Own().Try("DROP SCHEMA " + Enclose(name, '"')); };
  const std::string own_schema = Schema(kOwnSchema);
  if (any(fmt::format("FROM duckdb_schemas() SELECT 1 WHERE schema_name = '{}'", kOwnSchema))) {
    const std::string ledger = fmt::format("{}.{}", own_schema, kLedgerTable);
    if (Own().Try("DESCRIBE " + ledger) && !any("FROM " + ledger)) Own().Try("DROP TABLE " + ledger);
    drop_schema(kOwnSchema);
  }
  for (const std::string& schema : made_schemas_) drop_schema(schema);

  const auto holds = [&](std::string_view kind) {
    return any(fmt::format(
        "FROM duckdb_{}() SELECT 1 WHERE database_name = {} AND schema_name <> '{}' AND NOT internal", kind,
        Enclose(catalog_, '\''), kOwnSchema));
  };
  const auto holds_sequences = [&] { return any("FROM duckdb_sequences() SELECT 1"); };
  if (created_ && !holds("tables") && !holds("views") && !holds("schemas") && !holds("types") &&
      !holds_sequences() && !holds("functions")) {
    // The file is removed while it is still locked. Another process that has opened it by now notices,
    // and starts again.
    Own().Try("PRAGMA disable_checkpoint_on_shutdown");
    std::filesystem::remove(path_.string() + ".wal");
    std::filesystem::remove(path_);
  } else if (abandoned_rows_) {
    Own().Try("PRAGMA force_checkpoint; CHECKPOINT");
  }
}

}  // namespace headrace::duckdb
