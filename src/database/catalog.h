#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/connection.h"
#include "database/live_table.h"

namespace headrace::database {

// What a load does to the rows of a table, besides reading them.
struct RowRights {
  std::vector<std::string> inserted;  // The columns that it writes.
  std::vector<std::string> updated;
  bool deletes = false;
};

// Where the ledger is, or is to be made.
struct LedgerPlace {
  TableName name;
  bool exists = false;
};

// What an operational database says of its tables and of the login's rights, and its locks by name. Names of
// tables have their schemas. Each `Require` changes nothing, and throws kDestination with the statements that
// grant what is missing. Thread-safe.
class Catalog {
 public:
  virtual ~Catalog() = default;

  // Nothing if there is no table, view or the like of that name.
  virtual std::optional<LiveTable> Describe(Connection& connection, const TableName& table) const = 0;
  // The tables that the login may drop and whose names start with `prefix`: in one schema, and in Headrace's
  // own.
  virtual std::vector<TableName> ListStartingWith(Connection& connection, const std::string& schema,
                                                  std::string_view prefix) const = 0;
  virtual bool HasSchema(Connection& connection, const std::string& schema) const = 0;

  // Why the server would refuse or shorten this name of a schema, table or column, as in "is longer than 63
  // bytes". Empty if it takes it.
  virtual std::string FaultOfName(const std::string& name) const = 0;
  // The right to make a table in a schema, and the schema itself if that is missing.
  virtual void RequireCreate(Connection& connection, const std::string& schema) const = 0;
  virtual void RequireRows(Connection& connection, const LiveTable& table, const RowRights& rights) const = 0;

  // Throws kDestination, with the statement that makes an index, if matching rows by this key would read the
  // whole table once for each of them.
  virtual void RequireLookups(Connection& /*connection*/, const LiveTable& /*table*/,
                              const std::vector<std::string>& /*key*/) const {}

  // Names what may use a column besides its `dependent`, where that is too costly to ask of every table.
  // Empty if nothing does.
  virtual std::string FindUser(Connection& /*connection*/, const LiveTable& /*table*/,
                               const std::string& /*column*/) const {
    return {};
  }

  // The ledger for the tables of a schema. The login may make and drop tables beside it. Unless `writes`, the
  // login need only read it, and nothing is thrown if there is none.
  virtual LedgerPlace FindLedger(Connection& connection, const std::string& schema, bool writes) const = 0;
  // The ledgers that the login may read, among those that serve the location.
  virtual std::vector<TableName> ListLedgers(Connection& connection) const = 0;

  // Takes a lock by name without waiting, within an open transaction. It lasts until the transaction has
  // ended and `Unlock` was called, or until the session ends. A source `SeesMark` if it finds such a lock
  // taken.
  virtual bool TryLock(Connection& transaction, const std::string& name) const = 0;
  virtual void Unlock(Connection& connection, const std::string& name) const = 0;

  // Names the other clients' open transactions that may have a snapshot now. Each name is gone from the list
  // once its transaction has ended. Empty where `Definitions::replaces_by_exchange` is false.
  virtual std::vector<std::string> OpenSnapshots(Connection& connection) const = 0;

  // Whether an error is the refusal of a repeated key in a unique index.
  virtual bool IsDuplicate(const Error& error) const = 0;
};

}  // namespace headrace::database
