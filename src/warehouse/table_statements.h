#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "api/warehouse.h"
#include "warehouse/join_slices.h"

namespace headrace {

// The rows of a table, which is called `old`, that meet a condition with any row of `from`, called `staged`.
struct Removal {
  std::string from;
  std::vector<std::string> columns;  // Those of `from`. Their names need no quotes.
  std::string condition;
};

// The statement that deletes those rows. Without a `from`, the condition is of the table alone.
std::string DeleteSql(const std::string& table, const Removal& removal);

// A warehouse's own way to delete rows from one table, within a transaction.
class Deletion {
 public:
  virtual ~Deletion() = default;

  // Takes the slices of one removal, and returns the number of rows. They may stay in the table until
  // `Finish`.
  virtual int64_t Delete(std::span<const Removal> slices) = 0;
  // Returns whether the table was made anew, which leaves it without its comment.
  virtual bool Finish() = 0;
};

// The statements that apply rows to a table that exists, within the caller's transaction.
class TableStatements {
 public:
  // `columns` are the table's.
  TableStatements(WarehouseConnection& connection, const WarehouseDialect& dialect, const TableName& table,
                  std::vector<Column> columns, WarehouseRows rows, RowScope scope = {});

  // Throws kValue if a column would change one of the values.
  void CheckValues() const;
  // Adds and widens columns to suit the rows. Must come before the deletions and insertions. If the table
  // `has_fixed_types`, a column is widened only for a value that it cannot hold.
  void AlterColumns(const std::function<bool()>& has_fixed_types = {}) const;

  // Leaves all deletions to `deletion`, which the caller finishes. Null for plain statements.
  void DeleteThrough(Deletion* deletion) { deletion_ = deletion; }
  // Each deletion returns the number of rows that it removed. `keys` is SQL, to follow FROM, and matches only
  // rows in the scope.
  int64_t Delete(std::span<const Removal> slices) const;
  int64_t DeleteKeysIn(const std::string& keys, std::span<const std::string> key) const;
  int64_t DeleteKeysNotIn(const std::string& keys, std::span<const std::string> key) const;
  int64_t DeletePartitions(std::span<const std::string> partition_columns) const;
  int64_t DeleteWhere(const std::string& condition) const;

  // The number of rows in the scope whose key is gone, for an upsert that has `source_keys`.
  int64_t CountKeysNotIn(const std::string& keys, std::span<const std::string> key) const;

  // Returns the number of rows.
  int64_t Insert() const;
  // Inserts the rows that the overlap does not cancel, and returns the number that it left out.
  int64_t InsertExcept(const Overlap& overlap) const;
  // The number of rows that `InsertExcept` would insert, and a query for them.
  int64_t CountBeyond(const Overlap& overlap) const;
  std::string RowsBeyond(const Overlap& overlap) const;

  // The slices of a hash for `count` rows that have the key and these columns, among which it may be.
  std::vector<Slice> SlicesFor(const Measure& count, std::span<const std::string> key,
                               std::span<const std::string> columns) const;
  // Divides `rows` and `Current` into those slices. Keys that meet `SameKey` are in one part, and with `fold`
  // so are those whose text it makes equal.
  using TextFold = std::function<std::string(const std::string&)>;
  std::vector<TableStatements> Sliced(const Measure& count, std::span<const std::string> key,
                                      std::span<const std::string> columns = {},
                                      const TextFold& fold = {}) const;
  // The same, for a join of the key of `keys`, which is to follow FROM, with the table's.
  std::vector<TableStatements> SlicedFor(const std::string& keys, std::span<const std::string> key) const;
  // The rows of `from` that belong to this part. It has the columns of the key.
  std::string InPart(const std::string& from) const;

  // The pieces of these statements, for queries that compare the table with the rows.
  WarehouseConnection& connection() const { return connection_; }
  const WarehouseDialect& dialect() const { return dialect_; }
  const std::string& table() const { return table_; }
  // The table's rows that are in the scope, to follow FROM.
  std::string Current() const;
  const WarehouseRows& rows() const { return rows_; }
  const arrow::DataType& TypeOf(const std::string& name) const;
  // The table's column of this name, or null if it has none.
  const Column* FindColumn(const std::string& name) const;
  // A column of the table, which is called `old`, and of the rows, called `staged`. Both have the rows' type.
  std::string Old(const std::string& name) const;
  std::string Staged(const std::string& name) const;
  std::string SameKey(std::span<const std::string> key) const;
  // A condition that two values of the column `name` are equal. Text must have the same bytes, whatever
  // collation the table has.
  std::string SameKeyValue(const std::string& name, const std::string& a, const std::string& b) const;

 private:
  // The rows' columns that the table stores.
  std::string ColumnList() const;
  const std::shared_ptr<arrow::Field>& FieldOf(const std::string& name) const;
  int64_t TextBytes(std::span<const std::string> names) const;
  std::string KeyHash(const std::string& alias) const;
  // A condition on `old`, narrowed to this part.
  std::string AndInPart(const std::string& condition) const;
  std::vector<TableStatements> SlicedForMissing(const std::string& keys,
                                                std::span<const std::string> key) const;
  // The slices of `RowsBeyond`.
  std::vector<std::string> SlicesBeyond(const Overlap& overlap) const;
  std::string RowsBeyond(const std::string& held, const Overlap& overlap) const;
  std::string KeyNotIn(const std::string& keys, std::span<const std::string> key) const;
  // A query for what remains of `rows` once each row of `held` that has this many of the added groups has
  // cancelled its copy.
  std::string RowsBeyond(const std::string& rows, const std::string& held, const Overlap& overlap,
                         size_t groups) const;
  // The table's rows that an overlap can reach.
  std::string Window(const std::string& cursor) const;

  WarehouseConnection& connection_;
  const WarehouseDialect& dialect_;
  std::string table_;
  std::vector<Column> columns_;
  WarehouseRows rows_;
  RowScope scope_;
  Deletion* deletion_ = nullptr;
  // For a part: its slice, and what is hashed.
  Slice slice_;
  std::vector<std::string> hashed_;
  TextFold fold_;
};

// A condition for the rows in a scope, of a table that is called `old`.
std::string InScope(const RowScope& scope, const WarehouseDialect& dialect);

}  // namespace headrace
