#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "database/system.h"

namespace headrace::database {

// The parts of a table's definition that loads have made, and so may change. All else is the user's.
struct OwnDefinition {
  std::map<std::string, std::string> columns;  // Their types, by their names.
  std::set<std::string> not_null;
  std::vector<std::string> key;  // The primary key's columns.
  // The `VersionOf` each column that the last load wrote. If one has changed, its values may have, so the
  // state is only inherited. Empty after an append, which never mends rows.
  std::map<std::string, std::string> layout;

  static std::string VersionOf(const TableColumn& column);

  // A column whose type the user has changed is the user's.
  bool Has(const TableColumn& column) const;
  bool HasKeyOf(const LiveTable& table) const { return !key.empty() && key == table.primary_key; }
};

// A state whose positions no longer hold.
std::string AsInherited(const std::string& state);

struct LedgerEntry {
  std::string state;
  OwnDefinition own;
  std::string receipt;  // That of the commit which wrote the entry.
};

// Where an operational database keeps the states of its tables, and notes. `Catalog::FindLedger` says which
// table that is.
//
// A row is bound to a table's name and identity, so the table itself bears no mark of it. A table that finds
// only rows of another identity inherits their state (api/inherited_state.h), and is all the user's. Where
// DDL commits by itself, the row for a table that is about to be published is written ahead, beside the old
// one. The rename then decides which holds.
//
// Thread-safe. Names of tables are canonical, and the caller holds the lock of each that it writes.
class Ledger {
 public:
  explicit Ledger(System& system) : system_(system) {}

  // The ledger for a schema, which is made if it is missing. `Write` needs that, and no transaction may be
  // open.
  TableName Ensure(Connection& connection, const std::string& schema);

  LedgerEntry Read(Connection& connection, const LiveTable& table);
  // Writes a table's row, within the caller's transaction. Unless `ahead`, its other rows go.
  void Write(WarehouseConnection& connection, const TableName& table, const std::string& identity,
             const LedgerEntry& entry, bool ahead = false);
  // Removes a table's rows, but for that of `kept_identity`.
  void Remove(WarehouseConnection& connection, const TableName& table, const std::string& kept_identity = "");

  // The tables that have rows, some of which may be gone.
  std::vector<TableName> ListNamed(Connection& connection);

  std::string ReadNote(Connection& connection, const std::string& key);
  // A new note goes into the ledger of `schema`.
  void WriteNote(WarehouseConnection& connection, const std::string& key, const std::string& text,
                 const std::string& schema);

 private:
  // Nothing if the schema has no ledger yet.
  std::optional<TableName> Find(Connection& connection, const std::string& schema);
  std::string NameLiteral(const std::string& name) const;
  void Insert(WarehouseConnection& connection, const TableName& ledger, const std::string& name,
              const std::string& table_name, const std::string& identity, const LedgerEntry& entry) const;

  System& system_;
  std::mutex mutex_;
  std::map<std::string, TableName> writable_;  // By the schema that each serves.
};

}  // namespace headrace::database
