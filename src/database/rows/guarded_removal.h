#pragma once

#include <cstdint>
#include <vector>

#include "database/rows/row_statements.h"

namespace headrace::database {

// A tree within one table is changed level by level, down to this depth.
inline constexpr int kMostLevels = 100;

// Removes rows of a table so that no cascade fires: a row is deleted only while nothing refers to it. The
// arguments outlive it.
class GuardedRemoval {
 public:
  GuardedRemoval(const RowStatements& statements, const LiveTable& table);

  // Removes those of the rows that nothing refers to, and returns their number.
  int64_t RemoveUnreferenced(const RowFilter& rows) const;
  // Removes the others, once their children have been deleted or moved. Throws kValue if any has a child that
  // the server would delete or change. The server itself refuses for other children.
  int64_t RemoveRest(const RowFilter& rows) const;
  // Deletes rows even if the request keeps those that are gone. It refuses as `RemoveRest` does.
  void DeleteAll(const RowFilter& rows) const;
  // Throws kValue if giving these columns of the rows their staged values would change children, other than
  // those in `spared` tables.
  void RefuseUpdateCascades(const RowFilter& rows, const std::vector<ColumnSpec>& columns,
                            const std::vector<TableName>& spared) const;

 private:
  // Throws if any of the rows has a child by this key, or might. `done` is what is to be done to the rows.
  void RefuseChildren(const RowFilter& rows, const ForeignKey& key, std::string_view done) const;
  bool Any(const RowFilter& rows) const;
  void RefuseCascades(const RowFilter& rows) const;
  // A condition that `old` has a child.
  std::string HasChild(const ForeignKey& key) const;

  const RowStatements& statements_;
  const LiveTable& table_;
  std::vector<ForeignKey> children_;  // The keys that refer to the table.
};

}  // namespace headrace::database
