#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "database/rows/row_plan.h"

namespace headrace::database {

// Rows of a table, called `old`, and staged rows, called `staged`.
struct Pairing {
  std::string table;    // Quoted.
  std::string staged;   // Quoted.
  std::string match;    // The condition that they are one row. It leaves the scope out.
  std::string matched;  // A column of the table that is never NULL where they are.
};

// What a request has done to the rows.
struct RowCounts {
  int64_t inserted = 0;  // Rows that were marked as deleted and are back count too.
  int64_t updated = 0;
  int64_t deleted = 0;
};

// The statements that make the rows of a table equal to staged ones, within the caller's transaction. Each
// writes only rows that differ. The arguments outlive it.
class RowStatements {
 public:
  RowStatements(WarehouseConnection& connection, const DatabaseDialect& dialect, const RowPlan& plan,
                const CommitRequest& request);

  // The pieces of statements.
  WarehouseConnection& connection() const { return connection_; }
  const DatabaseDialect& dialect() const { return dialect_; }
  const RowPlan& plan() const { return plan_; }
  std::string Old(const std::string& column) const { return "old." + dialect_.Quote(column); }
  std::string Staged(const std::string& column) const { return "staged." + dialect_.Quote(column); }
  // Conditions on `old`. `InShard` takes in the rows that have ended, and `IsCurrent` does not.
  std::string InShard() const;
  std::string IsCurrent() const;
  // Conditions on `old` and `staged`.
  std::string SameKey() const;
  std::string Differs(const std::vector<ColumnSpec>& columns) const;
  std::string NeedsUpdate() const;
  // The table has a newer version than the staged one, which is therefore left out. Empty if that cannot be.
  std::string IsNewer() const;
  // The current rows that match no staged row.
  RowFilter Unmatched(const Pairing& rows) const;

  // Deletes rows or, where the request keeps them, ends them. Returns their number.
  int64_t Remove(const RowFilter& rows) const;
  // Updates the current rows that differ, or with `Keep::kHistory` ends them.
  int64_t Update(const Pairing& rows) const;
  // Gives the rows of a filter, which joins them with the staged ones, all staged values and the key too.
  int64_t Rekey(const RowFilter& rows) const;
  // Brings back the rows that are marked as deleted, match a staged row, and meet a condition.
  int64_t Revive(const Pairing& rows, const std::string& condition) const;
  // SQL to follow FROM for the staged rows that match no row of the table that meets a condition.
  std::string Lacking(const Pairing& rows, const std::string& condition) const;
  // Adds to a table the staged rows that match no current row. `rest` goes on the WHERE clause, or is an
  // ORDER BY.
  int64_t InsertUnmatched(const std::string& table, const Pairing& rows, const std::string& rest = "") const;
  // Adds the rows of `from`, which is to follow FROM and has the alias `staged`.
  int64_t Insert(const std::string& table, const std::string& from) const;
  // Gives a time to the rows from before the table had `loaded_at` or `began`.
  void FillTimes(const std::string& table) const;

 private:
  std::string Time(int64_t utc_micros) const;
  std::vector<Assignment> Writing() const;
  std::vector<Assignment> Stamping(const std::string& column, int64_t utc_micros) const;
  std::vector<Assignment> Ending() const;
  int64_t InsertNextVersions(const std::string& table, const Pairing& rows) const;

  WarehouseConnection& connection_;
  const DatabaseDialect& dialect_;
  const RowPlan& plan_;
  const CommitRequest& request_;
  const op::Sync* sync_;
};

// Joins conditions, of which empty ones are left out.
std::string AllOf(std::vector<std::string> conditions);
// The rows of a filter, to follow FROM. With a joined table, a row may come several times.
std::string FromOf(const RowFilter& rows);

}  // namespace headrace::database
