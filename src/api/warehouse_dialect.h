#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "api/destination.h"
#include "api/dialect.h"

namespace headrace {

class WarehouseConnection;

// The schema of Headrace's own tables, which `ListTables` leaves out.
inline constexpr std::string_view kOwnSchema = "_headrace";
inline constexpr std::string_view kLedgerTable = "ledger";
// How the name of a staging table starts. `ListTables` leaves these out too.
inline constexpr std::string_view kStagingPrefix = "_headrace_staging_";

// The ledger of an operational database, where it lies beside the user's tables. It is left out too.
inline constexpr std::string_view kLedgerBesideTables = "_headrace_ledger";

// SQL for a value of a field's type.
struct TypedValue {
  std::string sql;
  std::shared_ptr<arrow::Field> field;
};

// A column as a catalog lists it.
struct ListedColumn {
  std::string name;
  std::string type_key;  // Columns with the same key have the same `Column::type`, unless it is empty.
};
// The columns of tables, in their order, by the tables' canonical names.
using ColumnListing = std::map<TableName, std::vector<ListedColumn>>;

// A dialect with the further SQL that writing its tables takes.
class WarehouseDialect : public Dialect {
 public:
  // The column type that holds `type`, spelled as the catalog spells it in `Column::source_type`.
  virtual std::string TypeSql(const arrow::DataType& type) const = 0;
  // An expression that is equal for two values only if they are the same: 0.0 is not -0.0.
  virtual std::string ExactCompareExpr(const std::string& value, const arrow::DataType& type) const = 0;

  // Expressions to group rows by, which are all equal for two rows only if each of their values is the same.
  // By default they are the `ExactCompareExpr` of each. `SameGroup` compares two such expressions.
  virtual std::vector<std::string> ExactGrouping(std::span<const TypedValue> values) const;
  virtual std::string SameGroup(const std::string& a, const std::string& b) const {
    return NotDistinct(a, b);
  }
  // A condition that two values are equal, or both NULL.
  virtual std::string NotDistinct(const std::string& a, const std::string& b) const;
  // An entry of ORDER BY that puts the greatest value first, and NULL last.
  virtual std::string Descending(const std::string& value) const { return value + " DESC NULLS LAST"; }
  // A value that travels as text, in a form that functions on text take; and the number of its characters.
  virtual std::string AsText(const std::string& value) const { return value; }
  virtual std::string CharacterCount(const std::string& text) const { return "length(" + text + ")"; }
  // A value of a table's column, in the type of staged values. `held` is null if the column is yet to be
  // added.
  virtual std::string AsStaged(const std::string& value, const Column* held,
                               const arrow::Field& staged) const;

  // An expression that casts `value` to a type. If it has no such form, the result is NULL or
  // the statement fails.
  virtual std::string TryCast(const std::string& value, const std::string& type) const;

  // The bytes beyond which a join spills to disk, for an engine that runs inside this process.
  virtual std::optional<int64_t> JoinMemory(Connection& /*connection*/) const { return std::nullopt; }
  // The most groups that GROUP BY or DISTINCT is sure to hold there. A sort holds any number of rows.
  std::optional<int64_t> MostGroups(Connection& connection) const;

  // The columns of a table, or nothing if there is no such table.
  virtual std::optional<std::vector<Column>> FindColumns(Connection& connection,
                                                         const TableName& table) const = 0;
  // Lists in a few statements those of `tables` that exist, and perhaps others. The names are canonical.
  // Nothing if the catalog has no such list.
  virtual std::optional<ColumnListing> ListColumns(Connection& /*connection*/,
                                                   std::span<const TableName> /*tables*/) const {
    return std::nullopt;
  }
  // The one spelling of all names that mean this table.
  virtual TableName Canonical(const TableName& table) const = 0;

  // A statement that gives the table called `from` the name `table`, which is free and in the same schema.
  virtual std::string RenameSql(const std::string& from, const TableName& table) const;

  // Readies a table for a column of a type, before one is added or changed to it.
  virtual void AllowType(Connection& /*connection*/, const TableName& /*table*/,
                         const arrow::DataType& /*type*/) const {}

  // Reads rows back in the types of `schema`, which has all their columns.
  virtual void Scan(WarehouseConnection& connection, const std::string& from, const arrow::Schema& schema,
                    const ScanSink& sink) const;

  // The field's entry in CREATE TABLE.
  std::string ColumnDefinition(const arrow::Field& field) const;
};

// A dialect with the further SQL that the store of warehouse/transactional_store.h takes.
class TransactionalDialect : public WarehouseDialect {
 public:
  // The comments of all tables that have one, by their names as the catalog spells them.
  virtual std::map<TableName, std::string> ReadComments(Connection& connection) const = 0;
  // The comments of at least these tables, whose names are canonical.
  virtual std::map<TableName, std::string> ReadCommentsOf(Connection& connection,
                                                          std::span<const TableName> /*tables*/) const {
    return ReadComments(connection);
  }
  // The schema in which CREATE TEMPORARY TABLE makes a table, for a caller that holds a lock.
  virtual std::string TemporarySchema() const { return std::string(kOwnSchema); }
  // One statement that makes or replaces `table` from rows, and commits by itself. If it is empty, a new
  // table is renamed in the transaction that drops the old one. `kind` is as in "TRANSIENT TABLE".
  virtual std::string ReplaceSql(const TableName& table, const std::string& from, const std::string& comment,
                                 bool exists, std::string_view kind) const;
};

// A new name for a table beside `target`, in which to build its next version.
TableName StagingName(const TableName& target);

// Throws kUsage, with `hint`, for a name among those that Headrace keeps for its own tables.
void RefuseOwnName(const TableName& table, std::string_view hint);

}  // namespace headrace
