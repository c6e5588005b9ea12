#pragma once

#include <span>
#include <string>
#include <vector>

#include "api/commit.h"
#include "api/connection.h"
#include "database/live_table.h"

namespace headrace::database {

// What a staging table is for.
enum class StagingUse {
  kTable,  // It will probably be published under the target's name.
  kRows,   // It is read a few times and dropped. It need not survive a crash, and no other role may read it.
};

// Changes to the definition of a table.
struct TableChange {
  std::vector<ColumnSpec> added;    // They allow NULL.
  std::vector<ColumnSpec> retyped;  // In `Alter`, each new type `Holds` the old.
  std::vector<std::string> dropped;
  std::vector<std::string> nullable;  // Columns that lose NOT NULL.
  bool drops_key = false;             // The primary key goes.

  bool empty() const {
    return added.empty() && retyped.empty() && dropped.empty() && nullable.empty() && !drops_key;
  }
};

// The DDL of an operational database. Unless a method says otherwise, it is called outside a transaction and
// commits by itself.
//
// A statement that waits for an exclusive lock makes all readers queue behind it. So on a table of the
// user's, each waits for a fraction of a second only, and then throws kTimeout without having changed
// anything. The caller tries again. Thread-safe.
class Definitions {
 public:
  virtual ~Definitions() = default;

  // Whether DDL is part of a transaction. Elsewhere it commits the open one.
  virtual bool is_transactional() const = 0;
  // Whether rows are replaced by exchanging their table for another. That takes `Catalog::OpenSnapshots`,
  // since a reader with an older snapshot would find the new table empty or half filled.
  virtual bool replaces_by_exchange() const = 0;

  // Makes the ledger and its schema, unless another run has just done so. Its columns are:
  //   name, identity   The primary key: a digest of 16 characters, and a `LiveTable::identity`.
  //   format           An integer.
  //   table_name, receipt, definition, state   Texts of any length, compared by their bytes.
  virtual void CreateLedger(Connection& connection, const TableName& ledger) const = 0;
  // SQL for the text of the ledger's `identity`. That column takes such a text as a literal, and '0'.
  virtual std::string LedgerIdentity() const { return "identity"; }

  // Makes a table without constraints, for `Session::StartUpload`. `Catalog::Describe` gives it an identity
  // that it keeps when it is published.
  virtual void CreateStaging(Connection& connection, const TableName& staging,
                             std::span<const ColumnSpec> columns, StagingUse use) const = 0;
  // Gives each column its declared type, where the upload needed another. Called once all uploads have ended.
  virtual void CompleteStaging(Connection& connection, const TableName& staging,
                               std::span<const ColumnSpec> columns, StagingUse use) const = 0;
  // Readies a staging table for joins on these columns, which may be none: with statistics, or an index.
  virtual void PrepareLookups(Connection& connection, const TableName& staging,
                              std::span<const ColumnSpec> key) const = 0;
  // Makes an empty table for `StagingUse::kRows` that has these columns and then `headrace_hash`, for a
  // `RowHash`, and the integers of `counters`. It is quick to join on the hash.
  virtual void CreateWorkTable(Connection& connection, const TableName& table,
                               std::span<const ColumnSpec> columns,
                               std::span<const std::string> counters) const = 0;
  // Tells the planner of the rows that a work table has got, within the open transaction.
  virtual void Analyze(Connection& transaction, const TableName& table) const = 0;

  // Gives a table NOT NULL and its key, while readers go on. `published` is the name that it has or will
  // have. Returns what keeps the server from making the key primary, as in "its values are too long", or else
  // nothing; the key then only gets an index, if it can. A repeated key is an error that `IsDuplicate`, after
  // which the table is as it was.
  virtual std::string Constrain(Connection& connection, const TableName& table, const TableName& published,
                                const Constraints& constraints) const = 0;
  // Changes a table of the user's in one step. Defaults, comments and indexes stay with their columns. If DDL
  // is transactional, it is called within a transaction.
  virtual void Alter(Connection& connection, const LiveTable& table, const TableChange& change) const = 0;
  // Gives a table of the user's a stable identity, if it has none.
  virtual void Mark(Connection& /*connection*/, const LiveTable& /*table*/) const {}
  // Gives a staging table its name, which must be free, and makes it durable. If DDL is transactional, it is
  // called within a transaction.
  virtual void Publish(Connection& connection, const TableName& staging, const TableName& table) const = 0;

  // A table without an `obstacle` is exchanged in these steps. Its shadow is a staging table in its schema.
  //
  // 1. `KeepWritersOut`, if the table's rows are copied. It is called within a transaction, which goes on to
  //    step 4, and only if `can_keep_writers_out`. The other steps use another connection.
  // 2. `CreateShadow` makes an empty table with the table's columns after the change, and their defaults. The
  //    change's retyped columns allow NULL. Where `replaces_by_exchange`, a staging table with just those
  //    columns may take its place.
  // 3. Once it has its rows, `CompleteShadow` gives it all else that the table has and the change leaves: NOT
  //    NULL, constraints, indexes, comments, grants and the owner.
  // 4. `Exchange` drops the table and gives the shadow its name, and its indexes theirs. It throws
  // kDestination
  //    if the table's definition is no longer that of `table`. If DDL is transactional, it is called within a
  //    transaction, which kTimeout leaves as it was.
  virtual bool can_keep_writers_out() const = 0;
  virtual void KeepWritersOut(Connection& transaction, const TableName& table) const = 0;
  virtual void CreateShadow(Connection& connection, const LiveTable& table, const TableChange& change,
                            const TableName& shadow) const = 0;
  virtual void CompleteShadow(Connection& connection, const LiveTable& table, const TableChange& change,
                              const TableName& shadow) const = 0;
  virtual void Exchange(Connection& connection, const LiveTable& table, const TableName& shadow) const = 0;

  // These enclose the statements that write a table's rows in place, within their transaction. `written` are
  // the columns that get staged values.
  //
  // `BeforeRows` defers the constraints that can be. With `without_triggers`, which needs
  // `can_suspend_triggers` and `may_alter`, no trigger fires until `AfterRows`. That also runs what was
  // deferred, and moves the sequences of written columns past their greatest values.
  virtual bool can_suspend_triggers() const = 0;
  virtual void BeforeRows(Connection& transaction, const LiveTable& table,
                          std::span<const std::string> written, bool without_triggers) const = 0;
  virtual void AfterRows(Connection& transaction, const LiveTable& table,
                         std::span<const std::string> written, bool without_triggers) const = 0;
};

}  // namespace headrace::database
