#pragma once

#include <nanobind/nanobind.h>

#include <functional>
#include <stop_token>

#include "copy/endpoints.h"
#include "copy/progress.h"
#include "copy/summary.h"

// What the parts of the module share to run the engine.
namespace headrace::python {

// One call, which other threads can watch and cancel.
struct Job {
  std::stop_source stop;
  Progress progress;
};

struct Sink {
  DestinationOpener open;
  bool is_location = false;  // The sink is a location, which may hold the user's tables.
};

Options Parse(Command command, OptionValues values, const Job& job);

// `source` is a location, a `Connections`, or a dict of frames.
Endpoints EndpointsOf(nanobind::handle source, const Sink& sink);

nanobind::object ExceptionFor(const Error& error);

// Calls `run` without the GIL. Returns the summary as JSON, and its error if it has one.
nanobind::tuple Summarized(const std::function<Summary()>& run);

// Adds the functions for Spark's reads to the module.
void BindSharedReads(nanobind::module_& module);

}  // namespace headrace::python
