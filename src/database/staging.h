#pragma once

#include <memory>
#include <mutex>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "api/warehouse.h"
#include "database/database.h"

namespace headrace::database {

// How the names of a table's staging tables start. Whoever holds its lock may drop them.
std::string StagingPrefixOf(const TableName& target);
TableName NewStagingName(const TableName& target, const std::string& schema);
// A new name for the target of another staging table.
TableName SiblingOf(const TableName& staging, const std::string& schema);

// The name of a staging table, which is dropped when this is destroyed.
class StagingTable {
 public:
  StagingTable(Database& database, SessionOptions options, TableName name);
  ~StagingTable();
  StagingTable(const StagingTable&) = delete;
  StagingTable& operator=(const StagingTable&) = delete;

  const TableName& name() const { return name_; }
  std::string quoted() const { return database_.dialect().Quote(name_); }
  // Says that the table has been published.
  void Release() { is_published_ = true; }

 private:
  Database& database_;
  SessionOptions options_;
  TableName name_;
  bool is_published_ = false;
};

// Rows in a staging table, in the declared types of their target. It is the `WarehouseRows::native` of a
// loader.
class StagedRows {
 public:
  // Makes the table, with those columns of `schema` that are written.
  StagedRows(Database& database, const SessionOptions& options, TableName name, SchemaPtr schema,
             StagingUse use);

  StagingTable& table() { return table_; }
  const StagingTable& table() const { return table_; }
  StagingUse use() const { return use_; }
  const SchemaPtr& schema() const { return schema_; }
  const std::vector<ColumnSpec>& columns() const { return columns_; }
  // Null for a column that is not written.
  const ColumnSpec* Find(const std::string& name) const;
  // The rows with only the columns that are written, for the queries of warehouse/.
  WarehouseRows Written() const;
  // The error for a key that is NULL or repeated in these rows, if it is.
  std::optional<Error> FindBadKey(WarehouseConnection& connection, std::span<const std::string> key) const;

  // Takes note of rows that were added. Thread-safe.
  void Add(int64_t rows, const std::set<std::string>& columns_with_nulls);
  int64_t count() const { return count_; }
  const std::set<std::string>& columns_with_nulls() const { return with_nulls_; }

  // See `Definitions::PrepareLookups`. It is done once for each key, and columns that the rows lack are left
  // out.
  void PrepareLookups(Connection& connection, std::span<const std::string> key);

 private:
  Database& database_;
  StagingTable table_;
  SchemaPtr schema_;
  StagingUse use_;
  std::vector<ColumnSpec> columns_;
  std::mutex mutex_;
  int64_t count_ = 0;
  std::set<std::string> with_nulls_;
  std::set<std::vector<std::string>> prepared_;
};

// The columns of a stage's schema that are written.
std::vector<ColumnSpec> WrittenColumns(const arrow::Schema& schema, const DatabaseDialect& dialect);

// A loader whose writers each upload in a transaction of their own.
std::unique_ptr<BulkLoader> NewLoader(Database& database, const SessionOptions& options, TableName name,
                                      SchemaPtr schema, StagingUse use);

}  // namespace headrace::database
