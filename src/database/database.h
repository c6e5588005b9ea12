#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "database/ledger.h"
#include "database/named_locks.h"
#include "database/system.h"

namespace headrace::database {

// A table with its entry in the ledger.
struct KnownTable {
  LiveTable live;
  LedgerEntry entry;
};

// How far a load may change a column's type, and what forbids more.
Declaration DeclarationOf(const KnownTable& table, const TableColumn& column, const Definitions& definitions);

// What the loaders and the stores of one operational database share. Thread-safe.
class Database {
 public:
  Database(std::unique_ptr<System> system, SessionOptions options);
  ~Database();

  System& system() const { return *system_; }
  const DatabaseDialect& dialect() const { return system_->dialect(); }
  const Catalog& catalog() const { return system_->catalog(); }
  const Definitions& definitions() const { return system_->definitions(); }
  Ledger& ledger() { return ledger_; }
  NamedLocks& locks() { return locks_; }

  std::unique_ptr<PooledConnection> Connect(const SessionOptions& options) const;
  // A connection for clearing up, which works after a stop too.
  std::unique_ptr<PooledConnection> ConnectToCleanUp(const SessionOptions& options) const;

  // The table as it is now, or null if there is none. Names are canonical.
  std::shared_ptr<const KnownTable> Describe(Connection& connection, const TableName& table);
  // The same, but as it was last described since `Forget`.
  std::shared_ptr<const KnownTable> Recall(const SessionOptions& options, const TableName& table);
  void Forget(const TableName& table);

  // See `Warehouse::EnsureSchema`.
  void EnsureSchema(Connection& connection, const std::string& schema);

 private:
  bool MayCreateIn(Connection& connection, const std::string& schema);

  std::unique_ptr<System> system_;
  SessionOptions options_;
  Ledger ledger_;
  NamedLocks locks_;

  std::mutex mutex_;
  std::map<TableName, std::shared_ptr<const KnownTable>> known_;
  std::map<std::string, bool> may_create_;
  std::mutex schemas_mutex_;
  std::set<std::string> made_schemas_;
};

}  // namespace headrace::database
