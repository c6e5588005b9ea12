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

Database::Database(Handle handle, std::unique_ptr<FileLock> lock, std::filesystem::path path, bool writable,
                   bool created, int64_t memory_limit)
    : lock_(std::move(lock)),
      handle_(std::move(handle)),
      path_(std::move(path)),
      writable_(writable),
      created_(created),
      memory_limit_(memory_limit),
      session_(*handle_, nullptr, {}, writable ? ErrorKind::kDestination : ErrorKind::kSource),
      catalog_(*session_.Execute("SELECT current_database()").at(0).at(0)) {
  // See signed_zeros.h. DuckDB forgets this setting if it is given at the opening.
  if (writable_) session_.Change("SET disabled_compression_methods = 'rle'");
  const int64_t threads = std::max<int64_t>(memory_limit_ / kBytesPerThread, 2);
  if (IntegerOrZero(session_.Execute("SELECT current_setting('threads')").at(0).at(0)) > threads)
    session_.Change(fmt::format("SET threads = {}", threads));
  if (!created_ && !path_.empty()) ReviewTables();
  const auto has_format = [&](int minor) {
    return session_
        .Execute(fmt::format("SELECT 1 FROM duckdb_databases() WHERE database_name = current_database()"
                             " AND regexp_matches(tags['storage_version'], '^v(0|1\\.[0-{}])\\.')",
                             minor - 1))
        .empty();
  };
  keeps_geometry_ = has_format(5);
  if (!writable_) return;
  block_bytes_ =
      IntegerOrZero(session_.Execute("SELECT max(block_size) FROM pragma_database_size()").at(0).at(0));
  RegisterFeedFunction(session_.handle());
  has_dict_fsst_ = has_format(3);
}

Database::~Database() {
  if (!writable_ || !lock_) return;
  if (!lock_->HasItsName()) {
    // A checkpoint would remove the log by its name, which may be another database's by now.
    session_.Try("PRAGMA disable_checkpoint_on_shutdown");
    return;
  }
  try {
    Tidy();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): what is left over does no harm.
  }
}

std::unique_ptr<DuckDbSession> Database::Connect(const SessionOptions& options, ErrorKind kind) {
  auto session = std::make_unique<DuckDbSession>(*handle_, shared_from_this(), options, kind);
  if (wide_rows_) session->Change("SET streaming_buffer_size = '1KB'");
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
    session_.Try("PRAGMA enable_checkpoint_on_shutdown");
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
    session_.Change("CREATE SCHEMA " + Schema(schema));
    made_schemas_.push_back(schema);
  } catch (const Error& error) {
    if (error.code() != kCatalogError) throw;
  }
}

std::string Database::ScratchTable() {
  const std::scoped_lock lock(mutex_);
  session_.Change("ATTACH IF NOT EXISTS ':memory:' AS _headrace_scratch");
  return fmt::format("_headrace_scratch.main.{}{}", kStagingPrefix, RandomId());
}

std::shared_ptr<void> Database::Reserve(const arrow::Schema& columns) {
  const int64_t bytes = StoredColumns(columns.fields()) * kBytesPerOpenColumn;
  const std::scoped_lock lock(mutex_);
  const int64_t needed = reserved_ + bytes + memory_limit_ / 4;
  if (needed > std::max(memory_limit_, raised_limit_)) {
    session_.Change(fmt::format("SET memory_limit = '{}B'", needed));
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
  if (due && session_.Try("CHECKPOINT")) unsaved_columns_ = 0;
}

void Database::ExpectWideRows() {
  const std::scoped_lock lock(mutex_);
  if (!wide_rows_.exchange(true)) session_.Change("SET max_vacuum_tasks = 0");
}

std::string Database::Schema(std::string_view name) const {
  return fmt::format("{}.{}", Enclose(catalog_, '"'), Enclose(name, '"'));
}

// Nobody else is writing to the file, so every staging table in it is left from a killed run.
void Database::ReviewTables() {
  const TextRows tables =
      session_.Execute(fmt::format("SELECT schema_name, table_name FROM duckdb_tables()"
                                   " WHERE starts_with(table_name, '{}') OR contains(comment, '{}')",
                                   kStagingPrefix, kWideRowsMark));
  for (const TextRow& table : tables) {
    if (!table[1]->starts_with(kStagingPrefix)) {
      ExpectWideRows();
    } else if (writable_) {
      session_.Change(fmt::format("DROP TABLE {}.{}", Schema(*table[0]), Enclose(*table[1], '"')));
    }
  }
}

void Database::Tidy() {
  const auto any = [&](const std::string& rows) { return !session_.Execute(rows + " LIMIT 1").empty(); };
  const std::string own_schema = Schema(kOwnSchema);
  if (any(fmt::format("FROM duckdb_schemas() SELECT 1 WHERE schema_name = '{}'", kOwnSchema))) {
    const std::string ledger = fmt::format("{}.{}", own_schema, kLedgerTable);
    if (session_.Try("DESCRIBE " + ledger) && !any("FROM " + ledger)) session_.Try("DROP TABLE " + ledger);
    session_.Try("DROP SCHEMA " + own_schema);
  }
  for (const std::string& schema : made_schemas_) session_.Try("DROP SCHEMA " + Schema(schema));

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
    session_.Try("PRAGMA disable_checkpoint_on_shutdown");
    std::filesystem::remove(path_.string() + ".wal");
    std::filesystem::remove(path_);
  } else if (abandoned_rows_) {
    session_.Try("PRAGMA force_checkpoint; CHECKPOINT");
  }
}

}  // namespace headrace::duckdb
