#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "values/column_builder.h"
#include "values/types.h"
#include "values/unfit.h"

// The ways of a value into a geometry column. It is unfit if `ReadWkb` finds a problem, or if it has another
// SRID than the column.
namespace headrace {

// Appends the WKB or EWKB of a database, where every value has an SRID: its own, or else `srid`. An unfit one
// is recorded as text.
void AppendGeometry(std::string_view bytes, uint32_t srid, ColumnBuilder& out);

// The `Parser` of geometries, for WKB or EWKB in hexadecimal, and for well-known text. A value without an
// SRID takes the column's.
void ParseGeometryText(std::string_view text, ColumnBuilder& out);

// Returns an array of geometries from anywhere with every value in the form that the type promises, or else
// NULL. Unfit ones are recorded as bytes.
ArrayDataPtr FitGeometries(const ArrayDataPtr& array, Unfit& unfit);

// Returns geometries as the database that they came from has them in the type `plain`: as PostGIS's text, or
// as MySQL's struct of SRID and WKB. Null for any other type.
ArrayDataPtr InPlainForm(const arrow::ArrayData& geometries, const TypePtr& plain);

// The type of that struct, and the way to append to it.
TypePtr SridAndWkbType();
void AppendSridAndWkb(uint32_t srid, std::string_view wkb, ColumnBuilder& out);

}  // namespace headrace
