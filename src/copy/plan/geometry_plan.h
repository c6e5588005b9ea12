#pragma once

#include <string>
#include <vector>

#include "api/destination.h"
#include "copy/plan/column_plan.h"

// A source offers a column of geometries in two forms: as a geometry, or in a plain type, which is all that
// version 0.1.0 knew. The plain form is a stored format, since tables and hashes hold it.
namespace headrace {

// The column that is to be read for values of the type `wanted`: the plain one, unless that is a geometry.
Column ColumnToRead(Column column, const arrow::DataType& wanted);

// Turns a planned geometry into the plain form wherever it must be: if it is hashed, if the table holds that
// form, or if the destination could not keep its reference system. Adds a notice of the reason. Throws kValue
// if rows that stay have another reference system. `existing` may be null.
void SettleGeometry(ColumnPlan& column, const arrow::Schema* existing, Existing fate,
                    const Capabilities& destination, std::vector<std::string>& notices);

// Whether a column of geometries at the destination takes values of another type, each of which is checked.
bool TakesAsGeometry(const arrow::DataType& existing, const arrow::DataType& incoming);

}  // namespace headrace
