#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/tuple.h>

#include <string>
#include <tuple>
#include <vector>

#include "values/types.h"

namespace headrace::python {

// A column's name, its type in the words of `custom_schema`, and its values, as `headrace._objects` prepares
// them: a list holds its elements, a struct its fields, and a map its pairs. No type stands for Arrow's null.
using ObjectColumn = std::tuple<std::string, std::string, nanobind::list>;

// The type that a text of `custom_schema`'s names.
TypePtr TypeCalled(const std::string& words);

// Makes a batch of columns that have one length. Throws kValue for a value that its type would change. Needs
// the GIL.
BatchPtr BatchOfObjects(const std::vector<ObjectColumn>& columns);

}  // namespace headrace::python
