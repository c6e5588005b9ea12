#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "api/connection.h"
#include "api/destination.h"
#include "api/table_store.h"
#include "api/warehouse_dialect.h"
#include "base/table_lock.h"

namespace headrace {

// A session that can also change tables. One thread at a time, though not always the same one.
class WarehouseConnection : public Connection {
 public:
  // Runs one statement. If it has a result set, the sink gets at least one batch, which may be empty.
  virtual void Run(const std::string& statement, const ScanSink& sink) = 0;
  // Runs an INSERT, UPDATE or DELETE and returns the number of rows that it changed.
  virtual int64_t Change(const std::string& statement) = 0;

  // Starts a transaction, unless one is open.
  virtual void Begin() = 0;
  // Commits the transaction, and is not cancelled once it has started. After kConnection the commit may or
  // may not have happened.
  virtual void Commit() = 0;
  virtual void Rollback() noexcept = 0;

  // Lets a session that was stopped go on under a new token, where a new session would lack its temporary
  // tables. False if it must be replaced.
  virtual bool ResumeWith(const std::stop_token& /*stop*/) { return false; }

  // Bytes that name this session for `EndSession`, where its statement may outlive its client. They are of no
  // use to anyone without its login, so they may be stored.
  virtual std::string SessionTicket() const { return {}; }
  // Ends another session of the same login and cancels its statement, unless it is gone already.
  virtual void EndSession(const std::string& /*ticket*/) {}
};

// Turns batches into rows that SQL can read and that the warehouse's users do not see. Destroying it removes
// them, unless they were adopted.
class BulkLoader : public RowSink {
 public:
  // The loaded rows. Called once every writer is gone. The first call completes the load.
  virtual WarehouseRows Rows() = 0;
  // The number of those rows, as the warehouse counts them.
  virtual int64_t CountRows() {
    const std::string from = Rows().from;
    return RowCount(connection(), from);
  }
  // Readies the rows for joins on these columns.
  virtual void PrepareLookups(std::span<const std::string> /*key*/) {}
  // The session that reads and commits the rows. No other session can see adoptable rows.
  virtual WarehouseConnection& connection() = 0;
};

// What staged rows are for.
enum class LoadPurpose {
  kWholeTable,  // The rows will probably be the whole target, and are worth storing as it will store them.
  kChanges,     // The rows will be read a few times and dropped.
};

using TableLocks = std::map<TableName, std::unique_ptr<TableLock>>;

// A database that tables are loaded into. Running users' SQL is another role: see `ScriptEngine`.
// Thread-safe. It outlives all that it returns.
class Warehouse {
 public:
  virtual ~Warehouse() = default;

  virtual const WarehouseDialect& dialect() const = 0;
  virtual const Capabilities& capabilities() const = 0;
  // A store for one run, or for one commit. It reads states and notes on a session of its own.
  virtual std::unique_ptr<TableStore> OpenTableStore(const SessionOptions& options) = 0;

  // A new session. Its errors are kDestination.
  virtual std::unique_ptr<WarehouseConnection> Connect(const SessionOptions& options) = 0;

  // Locks a table, waiting up to the lock timeout, and then removes what killed runs left behind for it.
  virtual std::unique_ptr<TableLock> Lock(const TableName& table, const SessionOptions& options) = 0;
  // Locks each table as `Lock` does, where that is cheaper in one step. Elsewhere it locks and returns none.
  virtual TableLocks LockTogether(const std::vector<TableName>& /*tables*/,
                                  const SessionOptions& /*options*/) {
    return {};
  }
  // See `Destination::ExpectManySmallTables`. Nothing else may be using the warehouse.
  virtual void ExpectManySmallTables() {}
  // Makes the schema if it is missing. A schema that this made and that stays empty is removed again.
  virtual void EnsureSchema(const std::string& schema) = 0;
  // A new name for a table that users do not see, and that a later run removes if this one is killed. It is
  // beside `target`, whose lock the caller holds. With an empty target it is the process's own.
  virtual TableName ScratchName(const TableName& target) { return StagingName(target); }
  virtual std::unique_ptr<BulkLoader> NewBulkLoader(const TableName& target, SchemaPtr schema,
                                                    LoadPurpose use, const DestinationOptions& options) = 0;
};

}  // namespace headrace
