#include "connectors/duckdb/duckdb.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <functional>
#include <utility>

#include "base/error.h"
#include "base/strings.h"
#include "clients/duckdb/file.h"
#include "clients/duckdb/geometry.h"
#include "clients/duckdb/open.h"
#include "connectors/duckdb/constraints.h"
#include "connectors/duckdb/deletion.h"
#include "connectors/duckdb/diagnostics.h"
#include "connectors/duckdb/dialect.h"
#include "connectors/duckdb/loader.h"
#include "connectors/duckdb/models.h"
#include "connectors/duckdb/schemas.h"
#include "connectors/duckdb/scripts.h"
#include "source/sql_source.h"
#include "warehouse/destination.h"
#include "warehouse/scratch_space.h"
#include "warehouse/transactional_store.h"

namespace headrace {
namespace {

using duckdb::Access;
using duckdb::Database;

constexpr std::string_view kInMemory = ":memory:";

class DuckDbWarehouse final : public Warehouse {
 public:
  using Opener = std::function<std::shared_ptr<Database>()>;

  // `with_small_blocks` opens the same file, and makes it with small blocks if it is missing.
  explicit DuckDbWarehouse(std::shared_ptr<Database> database, Opener with_small_blocks = {})
      : database_(std::move(database)),
        with_small_blocks_(std::move(with_small_blocks)),
        dialect_(duckdb::NewDialect(database_->catalog(), !database_->writable())) {}

  const WarehouseDialect& dialect() const override { return *dialect_; }

  const Capabilities& capabilities() const override {
    static const Capabilities capabilities{.name = "DuckDB",
                                           .infinite_times = true,
                                           .end_of_day = true,
                                           .zoned_nanoseconds = false,
                                           .schemas = true,
                                           .embedded = true,
                                           .modes = {Mode::kCreate, Mode::kReplace, Mode::kAppend,
                                                     Mode::kMerge, Mode::kReplacePartitions, Mode::kSync},
                                           .stored_type = duckdb::StoredWithGeometry};
    static const Capabilities of_older_format = [] {
      Capabilities older = capabilities;
      older.stored_type = WithoutGeometry;
      return older;
    }();
    return database_->keeps_geometry() ? capabilities : of_older_format;
  }

  std::unique_ptr<TableStore> OpenTableStore(const SessionOptions& options) override {
    const auto new_deletion = [this](WarehouseConnection& transaction, const TableName& table) {
      return duckdb::NewDeletion(*database_, *dialect_, transaction, table);
    };
    const auto reserve = [this](const arrow::Schema& columns) { return database_->Reserve(columns); };
    const auto has_fixed_types = [this](WarehouseConnection& transaction, const TableName& table) {
      return duckdb::HasFixedTypes(transaction, database_->catalog(), table);
    };
    return NewTransactionalStore(*this, *dialect_, options,
                                 {new_deletion, reserve, has_fixed_types, duckdb::WithConstraintHint});
  }

  std::unique_ptr<WarehouseConnection> Connect(const SessionOptions& options) override {
    return database_->Connect(options, ErrorKind::kDestination);
  }

  std::unique_ptr<TableLock> Lock(const TableName& table, const SessionOptions& options) override {
    if (table.schema.find('.') != std::string::npos)
      duckdb::RequireTopSchema(*Connect(options), database_->catalog(), table.schema);
    return database_->Lock(dialect_->Canonical(table), options);
  }

  // Closing a file that was just made removes it.
  void ExpectManySmallTables() override {
    if (!with_small_blocks_ || !database_->created() || database_.use_count() > 1) return;
    database_.reset();
    database_ = with_small_blocks_();
  }

  void EnsureSchema(const std::string& schema) override { database_->EnsureSchema(schema); }

  std::unique_ptr<BulkLoader> NewBulkLoader(const TableName& target, SchemaPtr schema, LoadPurpose use,
                                            const DestinationOptions& options) override {
    return duckdb::NewBulkLoader(database_, *dialect_, target, std::move(schema), use, options);
  }

 private:
  std::shared_ptr<Database> database_;
  Opener with_small_blocks_;
  std::unique_ptr<TransactionalDialect> dialect_;
};

// The database's path. A URL serves for a file with another suffix: as in SQLAlchemy, duckdb:///a.db is
// relative and duckdb:////a.db absolute.
std::string PathOf(const Location& location) {
  if (location.scheme.empty()) return location.text;
  return PercentDecode(location.Rest().substr(location.Rest().starts_with('/') ? 1 : 0));
}

std::shared_ptr<Database> Open(const Location& location, Access access, const SessionOptions& options) {
  const std::string path = PathOf(location);
  return path == kInMemory ? duckdb::OpenInMemoryForUser(options, access)
                           : duckdb::OpenFile(path, access, options);
}

std::unique_ptr<Source> OpenSource(const Location& location, const SourceOptions& options) {
  const std::shared_ptr<Database> database = Open(location, Access::kRead, options.session);
  return OpenSqlSource(
      duckdb::NewDialect(database->catalog(), !database->writable()),
      [database](const SessionOptions& session) { return database->Connect(session, ErrorKind::kSource); },
      options.session);
}

std::unique_ptr<Destination> OpenDestination(const Location& location, const DestinationOptions& options) {
  const SessionOptions session = SessionFor(options);
  const bool is_missing = options.read_only && !std::filesystem::exists(PathOf(location));
  if (is_missing && options.must_exist)
    throw Error(ErrorKind::kDestination, location.display + " does not exist", "check the path");
  // A file that is not there yet reads as an empty database.
  std::shared_ptr<Database> database =
      is_missing ? duckdb::OpenInMemory(session)
                 : Open(location, options.read_only ? Access::kRead : Access::kWrite, session);
  const auto with_small_blocks = [path = PathOf(location), session] {
    return duckdb::OpenFile(path, Access::kWrite, session, duckdb::Blocks::kSmall);
  };
  return WarehouseDestination(std::make_shared<DuckDbWarehouse>(std::move(database), with_small_blocks),
                              options);
}

std::unique_ptr<Warehouse> OpenWarehouse(const Location& location, const SessionOptions& options) {
  return std::make_unique<DuckDbWarehouse>(Open(location, Access::kWrite, options));
}

std::unique_ptr<ScriptEngine> OpenScripts(const Location& location, const SessionOptions& options) {
  const std::shared_ptr<Database> database = Open(location, Access::kWrite, options);
  return duckdb::NewScriptEngine(database, std::make_shared<DuckDbWarehouse>(database));
}

Diagnostics Diagnose(const Location& location, const SessionOptions& options) {
  return duckdb::Diagnose(PathOf(location) == kInMemory ? "" : PathOf(location), options);
}

// Whether a database holds anything but the tables of checks and their ledger.
bool HoldsMoreThanScratch(Database& database, const SessionOptions& options) {
  const auto session = database.Connect(options, ErrorKind::kDestination);
  const std::string here = "database_name = current_database()";
  const TextRows tables =
      session->Execute("SELECT schema_name, table_name FROM duckdb_tables() WHERE " + here);
  const auto is_own = [](const TextRow& row) {
    return (row.at(0) == "main" && IsScratchName(row.at(1).value_or(""))) ||
           (row.at(0) == kOwnSchema && row.at(1) == kLedgerTable);
  };
  std::vector<std::string> others{
      fmt::format("SELECT 1 FROM duckdb_sequences() WHERE {}", here),
      fmt::format("SELECT 1 FROM duckdb_schemas() WHERE {} AND schema_name NOT IN ('main', '{}')", here,
                  kOwnSchema)};
  for (const char* kind : {"views", "types", "functions"})
    others.push_back(fmt::format("SELECT 1 FROM duckdb_{}() WHERE {} AND NOT internal", kind, here));
  return !std::ranges::all_of(tables, is_own) || !session->Execute(Join(others, " UNION ALL ")).empty();
}

// A check writes a file of its own beside the user's, which therefore neither changes nor keeps its readers
// waiting. A file that was made anew goes when it is closed without tables.
std::shared_ptr<Database> OpenScratchFile(const std::string& beside, const SessionOptions& options) {
  const std::string path = duckdb::RealPath(beside).replace_filename(std::string(kScratchPrefix) + ".duckdb");
  while (true) {
    std::shared_ptr<Database> database = duckdb::OpenFileLike(path, beside, options);
    if (database->created() || HoldsMoreThanScratch(*database, options)) return database;
    std::filesystem::remove(path + ".wal");  // A killed check left the file.
    std::filesystem::remove(path);
  }
}

std::unique_ptr<ScratchSpace> OpenScratch(const Location& location, const ScratchOptions& options) {
  const SessionOptions session = SessionFor(options.destination);
  const std::string path = PathOf(location);
  return WarehouseScratchSpace(
      std::make_shared<DuckDbWarehouse>(path == kInMemory ? duckdb::OpenInMemory(session)
                                                          : OpenScratchFile(path, session)),
      {}, options.destination);
}

}  // namespace

Connector DuckDbConnector() {
  return {.name = "DuckDB",
          .schemes = {"duckdb"},
          .suffixes = {".duckdb", std::string(kInMemory)},
          .open_source = OpenSource,
          .open_destination = OpenDestination,
          .open_warehouse = OpenWarehouse,
          .open_scripts = OpenScripts,
          .diagnose = Diagnose,
          .open_scratch = OpenScratch,
          .model_adapter = &duckdb::DuckDbAdapter()};
}

}  // namespace headrace
