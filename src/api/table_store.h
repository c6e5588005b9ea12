#pragma once

#include <any>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "api/commit.h"
#include "api/destination.h"
#include "sql/names.h"
#include "values/types.h"

namespace headrace {

class WarehouseConnection;

// Rows in a warehouse, which its SQL can read.
struct WarehouseRows {
  std::string from;  // SQL to follow FROM: a table's quoted name, or a query in brackets.
  SchemaPtr schema;
  // The name in `from`, if that is a table beside the target which may be renamed rather than copied.
  std::optional<TableName> adoptable;
  std::string comment;  // The comment of a table that is made of these rows.
  std::any native;      // What the warehouse's loader tells its store.
};

// The arguments of one `TableStore::Commit`.
struct RowsToCommit {
  TableName table;
  WarehouseRows rows;
  CommitRequest request;
};

// How one warehouse commits rows to its tables, and where it keeps their states. Copies, models and
// `save_as_table` all write through it. The caller holds the lock of each table that it names. Thread-safe.
class TableStore {
 public:
  virtual ~TableStore() = default;

  // Lists the tables that may have a state, with their schemas, as the catalog spells them.
  virtual std::vector<TableName> ListCandidates(WarehouseConnection& connection) = 0;
  // Forgets what is remembered of a table. Call it after taking the table's lock.
  virtual void Refresh(const TableName& table) = 0;
  // The state of the table's last commit. Empty if it has none, or if there is no table.
  virtual std::string State(const TableName& table) = 0;

  // What `Target::ExistingSchema` gives, from a store that knows more of the columns than the dialect does.
  virtual std::optional<SchemaPtr> DeclaredSchema(const TableName& /*table*/) { return std::nullopt; }

  // These do what the methods of `Target` describe. `existing` is null if the table is missing.
  virtual std::optional<ServerTable> OnServer(const TableName& /*table*/) { return std::nullopt; }
  virtual bool IsLinked(const TableName& /*table*/) { return false; }
  virtual bool HasFixedColumns(const TableName& /*table*/) { return false; }
  virtual void CheckRights(const TableName& /*table*/, const SchemaPtr& /*existing*/,
                           const SchemaPtr& /*schema*/, const CommitRequest& /*request*/) {}
  // Applies the request and stores its state. After a failure, `connection` is rolled back and the table is
  // as it was, unless the error says otherwise. A failure is kConnection only if nothing can have changed.
  virtual CommitResult Commit(WarehouseConnection& connection, const TableName& table,
                              const WarehouseRows& rows, const CommitRequest& request) = 0;
  // See `Destination::CommitLinked`.
  virtual std::vector<CommitOutcome> CommitLinked(std::span<const RowsToCommit> commits);
  // Stores the states of tables that exist, under the contract of `Destination::CommitStates`.
  virtual void CommitStates(const std::map<TableName, std::string>& states) = 0;

  // Reads and writes the notes that `Destination::ReadNote` describes.
  virtual std::string ReadNote(const std::string& key) = 0;
  virtual void WriteNote(const std::string& key, const std::string& text) = 0;
};

}  // namespace headrace
