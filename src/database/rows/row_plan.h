#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/commit.h"
#include "database/live_table.h"
#include "database/staging.h"

namespace headrace::database {

// The part that each column plays when a request is applied in place. It follows from the request, the stage
// and the table as it is after `Definitions::Alter`.
struct RowPlan {
  enum class Kind {
    kAppend,   // Staged rows are added.
    kReplace,  // Staged rows take the place of those that meet `within`.
    kUpsert,
    kSync,
  };

  // `added` are the columns that the table has only just got, and `dropped` those that it is about to lose.
  RowPlan(const CommitRequest& request, const StagedRows& staged, const LiveTable& table,
          const std::vector<std::string>& added, const std::vector<std::string>& dropped,
          const DatabaseDialect& dialect);

  Kind kind = Kind::kAppend;
  // The columns by which staged rows are matched with the table's. Without any, a sync matches all values,
  // and others match nothing.
  std::vector<ColumnSpec> key;
  bool key_is_unique = false;  // An index keeps the table from having a key twice in the scope.
  std::string within;          // For kReplace: a condition on the table alone. Empty for all rows.

  std::vector<ColumnSpec> inserted;  // The staged columns that the table stores.
  std::vector<ColumnSpec> compared;  // Those that are updated when they differ.
  std::vector<ColumnSpec> fresh;     // Those of `compared` that the table has only just got.
  std::vector<ColumnSpec> computed;  // Staged columns that no update can set, which must come out equal.
  std::vector<std::string> cleared;  // Columns that become NULL in a row that is matched.
  std::vector<std::string> reset;    // Columns that get their defaults there.
  std::vector<std::string> carried;  // Columns that a row's next version takes over from the last.
  std::vector<std::string> pinned;   // Columns that the server would set in a row that only gets a time.

  // The names of Headrace's own columns, where they play a part.
  std::string loaded_at;
  bool stamps_rows = false;  // Without it, a row that is written gets NULL in `loaded_at`.
  std::string ended;
  std::string began;
  Keep keep = Keep::kNothing;

 private:
  void ChooseKind(const CommitRequest& request, const StagedRows& staged, const DatabaseDialect& dialect);
  void ChooseKey(const CommitRequest& request, const StagedRows& staged, const LiveTable& table);
  void PlaceStaged(const CommitRequest& request, const StagedRows& staged, const LiveTable& table,
                   const std::vector<std::string>& added);
  void PlaceUnstaged(const CommitRequest& request, const TableColumn& column, const LiveTable& table);
};

std::vector<std::string> NamesOf(const std::vector<ColumnSpec>& columns);

// The values of columns in the rows that have this alias.
std::vector<DeclaredValue> ValuesOf(const std::vector<ColumnSpec>& columns, const std::string& alias,
                                    const DatabaseDialect& dialect);

}  // namespace headrace::database
