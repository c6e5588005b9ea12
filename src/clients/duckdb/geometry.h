#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "api/warehouse.h"
#include "values/geometry/geometry.h"

// DuckDB's GEOMETRY, whose vectors hold WKB as those of a BLOB do. Without an extension, the type takes a
// reference system only as a whole definition, and has straight edges.
namespace headrace::duckdb {

// Whether a type, as DESCRIBE names it, is that of a geometry.
bool IsGeometrySql(std::string_view sql);

// Gives the geometries among a query's columns their type, in place of text.
void DescribeGeometries(Connection& connection, const std::string& query, std::vector<ResultColumn>& columns);

// The type of the result column for a read of this type: a geometry is selected as its bytes.
TypePtr FetchedType(const TypePtr& type);

// Does the job of `WarehouseDialect::Scan`, which by itself would give geometries as text.
void ScanWithGeometries(WarehouseConnection& connection, const std::string& from, const arrow::Schema& schema,
                        const ScanSink& sink);

std::string GeometrySql(const GeometryType& type);

// The type of a file's column in SQL on that file. A geometry comes back from a query with all that its type
// says, also what DuckDB has no place for.
std::string ScannedTypeSql(const arrow::DataType& type);

// The `Capabilities::stored_type` of a file in the format of DuckDB 1.5. Earlier formats cannot keep a
// reference system.
TypePtr StoredWithGeometry(const TypePtr& type);

}  // namespace headrace::duckdb
