#pragma once

#include <span>
#include <vector>

#include "values/types.h"

// Columns that have different types in different files.
namespace headrace::files {

// The types that may hold a column which has these in its files, the likeliest first. Whether one does
// depends on the values, but the last always does.
std::vector<TypePtr> CandidateTypes(std::span<const TypePtr> types);

// Gives a file's column the table's type. Structs are matched by their fields' names. Throws kValue unless
// every value stays what it is: a number a number, and a time a time. Anything can become text, and NULL
// anything.
ArrayDataPtr Conform(const ArrayDataPtr& array, const arrow::Field& field);

}  // namespace headrace::files
