#pragma once

#include <span>
#include <string>
#include <vector>

#include "api/warehouse_dialect.h"
#include "database/live_table.h"

namespace headrace::database {

// SQL for a value of a declared type.
struct DeclaredValue {
  std::string sql;
  ColumnTypePtr type;
};

// A statement on the rows of a table, which it calls `old`.
struct RowFilter {
  std::string table;  // Quoted.
  // SQL to follow FROM, with its alias, which is joined with the table on `condition`. May be empty.
  std::string joined;
  std::string condition;
};

// A quoted column, and its new value or DEFAULT.
struct Assignment {
  std::string column;
  std::string value;
};

// The SQL in which the rows of an operational database are compared and changed. Staged rows have the
// declared types of their table, so values are compared as they are stored, and joins can use the table's
// indexes.
//
// A system also gives what `WarehouseDialect` leaves open: `ExactCompareExpr`, which only has to serve for
// texts, `AsText`, `CharacterCount`, `Canonical`, and the spelling of `SqlText`.
class DatabaseDialect : public WarehouseDialect {
 public:
  virtual ColumnTypes& types() const = 0;

  // A condition, never NULL, that any value differs in any way from the one of its type in `others`: in
  // letter case, trailing blanks, the sign of a zero or the scale of a number.
  virtual std::string AnyDiffers(std::span<const DeclaredValue> values,
                                 std::span<const std::string> others) const = 0;
  // A value that is never NULL, that rows can be grouped and joined by, and that is equal only for rows of
  // which no value differs.
  virtual std::string RowHash(std::span<const DeclaredValue> values) const = 0;
  // A condition that two values of a key are the same, in a form that lets the server use an index or a hash.
  virtual std::string SameKeyValue(const DeclaredValue& value, const std::string& other) const = 0;
  // A condition that an index takes them for one, as it may `bob` and `Bob`, or 1.0 and 1.00.
  virtual std::string EqualKeyValue(const DeclaredValue& value, const std::string& other) const {
    return value.sql + " = " + other;
  }
  // A value of a key in a form that rows can be grouped by, even if its type has no equality.
  virtual std::string KeyValue(const DeclaredValue& value) const { return value.sql; }
  // A value as one of a type that `Holds` its own. Text is what a source would print for it.
  virtual std::string Widened(const DeclaredValue& value, const ColumnType& wider) const = 0;

  virtual std::string UpdateSql(const RowFilter& rows, std::span<const Assignment> assignments) const = 0;
  virtual std::string DeleteSql(const RowFilter& rows) const = 0;
  // `columns` are quoted and joined. Identity columns take the values that they are given.
  virtual std::string InsertSql(const std::string& table, const std::string& columns,
                                const std::string& query) const = 0;

  // A source's description of a column of this type, with all but its name and expression. `SelectExpression`
  // and `Session::Read` take it.
  virtual Column ColumnToScan(const ColumnType& type) const = 0;

  // The declared type of a field.
  ColumnTypePtr TypeOf(const arrow::Field& field) const;

  std::string TypeSql(const arrow::DataType& type) const override;
  std::vector<std::string> ExactGrouping(std::span<const TypedValue> values) const override;
  std::string SameGroup(const std::string& a, const std::string& b) const override { return a + " = " + b; }
  std::string AsStaged(const std::string& value, const Column* held,
                       const arrow::Field& staged) const override;
  // Reads the columns of `schema`, in its carriers. Throws kValue for a value that one cannot hold.
  void Scan(WarehouseConnection& connection, const std::string& from, const arrow::Schema& schema,
            const ScanSink& sink) const override;
};

// The result of `FindColumns` for a table.
std::vector<Column> ColumnsOf(const LiveTable& table);

}  // namespace headrace::database
