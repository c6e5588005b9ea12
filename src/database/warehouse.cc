#include "database/warehouse.h"

#include <fmt/format.h>

#include <chrono>
#include <mutex>
#include <utility>

#include "base/digest.h"
#include "base/option_names.h"
#include "base/strings.h"
#include "base/threads/backoff.h"
#include "base/try_to_clean_up.h"
#include "database/staging.h"
#include "database/store.h"
#include "warehouse/destination.h"

namespace headrace::database {
namespace {

using namespace std::chrono_literals;

constexpr int kBackgroundCommits = 2;

// The tables of a process are named by this, the name of a lock that it holds, and a number.
std::string ProcessPrefix() { return std::string(kStagingPrefix) + "p"; }
std::string LockName(const std::string& digest) { return "headrace " + digest; }

class DatabaseWarehouse final : public Warehouse {
 public:
  DatabaseWarehouse(std::unique_ptr<System> system, SessionOptions options)
      : database_(std::move(system), options),
        options_(std::move(options)),
        capabilities_{.name = database_.system().name(),
                      .infinite_times = true,
                      .end_of_day = true,
                      .names_ignore_case = database_.system().names_ignore_case(),
                      .schemas = true,
                      .modes = {Mode::kCreate, Mode::kReplace, Mode::kAppend, Mode::kMerge,
                                Mode::kReplacePartitions, Mode::kSync},
                      .background_commits = kBackgroundCommits,
                      .column_types = &database_.dialect().types()},
        process_locks_(database_.system()) {}

  const WarehouseDialect& dialect() const override { return database_.dialect(); }
  const Capabilities& capabilities() const override { return capabilities_; }

  std::unique_ptr<TableStore> OpenTableStore(const SessionOptions& options) override {
    return NewStore(database_, options);
  }

  std::unique_ptr<WarehouseConnection> Connect(const SessionOptions& options) override {
    return database_.Connect(options);
  }

  std::unique_ptr<TableLock> Lock(const TableName& named, const SessionOptions& options) override {
    const TableName table = dialect().Canonical(named);
    Backoff backoff({.first = 5ms, .longest = 250ms, .timeout = options.lock_timeout});
    std::unique_ptr<TableLock> lock;
    while (!(lock = database_.locks().TryLock(LockName(HexDigest(table.Display()))))) {
      if (backoff.Wait(options.stop)) continue;
      throw Error(ErrorKind::kTimeout, fmt::format("another run is writing {}", table.Display()),
                  fmt::format("try again when it has ended, or raise {}", OptionName("lock_timeout")));
    }
    SessionOptions cleaning = options_;
    cleaning.stop = options.stop;
    const std::unique_ptr<PooledConnection> connection = database_.Connect(cleaning);
    for (const TableName& left :
         database_.catalog().ListStartingWith(*connection, table.schema, StagingPrefixOf(table)))
      TryToCleanUp([&] { connection->Execute("DROP TABLE IF EXISTS " + dialect().Quote(left)); });
    return lock;
  }

  void EnsureSchema(const std::string& schema) override {
    if (!schema.empty()) database_.EnsureSchema(*Connect(Unstoppable()), schema);
  }

  TableName ScratchName(const TableName& target) override {
    if (target.name.empty()) return ProcessTable();
    const TableName table = dialect().Canonical(target);
    return NewStagingName(table, table.schema);
  }

  std::unique_ptr<BulkLoader> NewBulkLoader(const TableName& target, SchemaPtr schema, LoadPurpose purpose,
                                            const DestinationOptions& options) override {
    const SessionOptions session = SessionFor(options);
    const TableName table = dialect().Canonical(target);
    if (table.name.starts_with(ProcessPrefix())) {
      const TableName staging{table.schema, table.name + "_" + RandomId().substr(0, 4)};
      return NewLoader(database_, session, staging, std::move(schema), StagingUse::kRows);
    }
    const std::shared_ptr<const KnownTable> known = database_.Recall(session, table);
    const std::unique_ptr<PooledConnection> connection = database_.Connect(session);
    const bool is_table = !known || (purpose == LoadPurpose::kWholeTable && known->live.obstacle.empty() &&
                                     database_.definitions().replaces_by_exchange());
    if (!known) database_.EnsureSchema(*connection, table.schema);
    const std::string place =
        is_table ? table.schema : database_.ledger().Ensure(*connection, table.schema).schema;
    return NewLoader(database_, session, NewStagingName(table, place), std::move(schema),
                     is_table ? StagingUse::kTable : StagingUse::kRows);
  }

  void Forget(std::span<const TableName> tables) {
    const std::unique_ptr<WarehouseConnection> connection = Connect(Unstoppable());
    for (const TableName& table : tables) database_.ledger().Remove(*connection, dialect().Canonical(table));
  }

 private:
  // The options of the warehouse itself, whose stop token may have been used since it was opened.
  SessionOptions Unstoppable() const {
    return {.query_timeout = 2min, .lock_timeout = options_.lock_timeout};
  }

  TableName ProcessTable() {
    const std::scoped_lock lock(mutex_);
    if (!process_lock_) {
      const std::unique_ptr<WarehouseConnection> connection = Connect(Unstoppable());
      process_schema_ = database_.ledger().Ensure(*connection, database_.system().default_schema()).schema;
      DropTablesOfEndedProcesses(*connection);
      process_lock_ = process_locks_.TryLock(LockName(process_id_));
    }
    return {process_schema_, fmt::format("{}{}_{}", ProcessPrefix(), process_id_, ++process_tables_)};
  }

  void DropTablesOfEndedProcesses(Connection& connection) {
    for (const TableName& left :
         database_.catalog().ListStartingWith(connection, process_schema_, ProcessPrefix())) {
      const std::string owner = left.name.substr(ProcessPrefix().size(), process_id_.size());
      if (process_locks_.TryLock(LockName(owner)))
        TryToCleanUp([&] { connection.Execute("DROP TABLE IF EXISTS " + dialect().Quote(left)); });
    }
  }

  Database database_;
  const SessionOptions options_;
  const Capabilities capabilities_;

  std::mutex mutex_;  // Guards what follows.
  NamedLocks process_locks_;
  std::unique_ptr<TableLock> process_lock_;
  const std::string process_id_ = RandomId();
  std::string process_schema_;
  int64_t process_tables_ = 0;
};

}  // namespace

std::unique_ptr<Warehouse> NewWarehouse(std::unique_ptr<System> system, const SessionOptions& options) {
  return std::make_unique<DatabaseWarehouse>(std::move(system), options);
}

void ForgetTables(Warehouse& warehouse, std::span<const TableName> tables) {
  dynamic_cast<DatabaseWarehouse&>(warehouse).Forget(tables);
}

}  // namespace headrace::database
