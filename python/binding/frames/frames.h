#pragma once

#include <nanobind/nanobind.h>

#include "copy/endpoints.h"

namespace headrace::python {

// Adds what takes frames and Python's objects in to the module.
void BindFrames(nanobind::module_& module);

// Makes frames the source. `frames` has a `Frame` for each table's name.
void SetFrames(const nanobind::dict& frames, Endpoints& endpoints);

}  // namespace headrace::python
