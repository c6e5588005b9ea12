#pragma once

#include <optional>
#include <span>
#include <string>

#include "api/warehouse.h"

// What rows must satisfy before they are committed. Each check throws with an example, and changes nothing.
namespace headrace {

// The error for a table that is to be created.
Error AlreadyExists(const TableName& table);

// The error for a key that is NULL or repeated, if there is one.
std::optional<Error> FindBadKey(WarehouseConnection& connection, const WarehouseDialect& dialect,
                                const WarehouseRows& rows, std::span<const std::string> key);
// Throws the error that `FindBadKey` finds.
void CheckKeys(WarehouseConnection& connection, const WarehouseDialect& dialect, const WarehouseRows& rows,
               std::span<const std::string> key);

// That error, for rows whose versions tie.
Error WithVersionHint(const Error& bad_key);

// Checks that there are partition columns, that the scope names only those, and that every row is within it.
// Returns the scope, safe to embed in SQL.
std::string CheckPartitions(WarehouseConnection& connection, const WarehouseDialect& dialect,
                            const WarehouseRows& rows, std::span<const std::string> partition_columns,
                            const op::ReplacePartitions& partitions);

// A value of `field` that would not come back unchanged from `column`, if there is one.
std::optional<std::string> FindUnfit(WarehouseConnection& connection, const WarehouseDialect& dialect,
                                     const WarehouseRows& rows, const arrow::Field& field,
                                     const Column& column);

// Checks that each value of `field` is the one that its table generates. `columns` are the table's.
void CheckGenerated(WarehouseConnection& connection, const WarehouseDialect& dialect,
                    const WarehouseRows& rows, const arrow::Field& field, std::span<const Column> columns);

// Checks that each value of `field` would come back unchanged from `column`, which someone else made with a
// type that Headrace does not write.
void CheckFit(WarehouseConnection& connection, const WarehouseDialect& dialect, const WarehouseRows& rows,
              const arrow::Field& field, const Column& column);

}  // namespace headrace
