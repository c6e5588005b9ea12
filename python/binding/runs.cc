#include "binding/runs.h"

#include <nanobind/stl/string.h>

#include "binding/dbapi/source.h"
#include "binding/frames/frames.h"
#include "binding/python_values.h"
#include "connectors/registry.h"

namespace headrace::python {
namespace {

namespace nb = nanobind;

nb::object CauseOf(const Error& error) {
  try {
    if (error.cause()) std::rethrow_exception(error.cause());
  } catch (const nb::python_error& raised) {
    return nb::borrow(raised.value());
  } catch (...) {  // NOLINT(bugprone-empty-catch): the message has all that Python can use of it.
  }
  return nb::none();
}

}  // namespace

Options Parse(Command command, OptionValues values, const Job& job) {
  Options options = ParseOptions(command, std::move(values));
  options.session.stop = job.stop.get_token();
  return options;
}

Endpoints EndpointsOf(nb::handle source, const Sink& sink) {
  Endpoints endpoints{.open_destination = sink.open};
  if (nb::isinstance<nb::str>(source)) {
    endpoints.SetSource(BuiltinConnectors().Locate(nb::cast<std::string>(source)), BuiltinConnectors());
  } else if (nb::isinstance<nb::dict>(source)) {
    SetFrames(nb::borrow<nb::dict>(source), endpoints);
  } else {
    endpoints.open_source = dbapi::SourceOver(source);
    endpoints.source_name = endpoints.source_address = "a DB-API connection";
  }
  return endpoints;
}

nb::object ExceptionFor(const Error& error) {
  return nb::module_::import_("headrace.errors")
      .attr("from_native")(static_cast<int>(error.kind()), TextOf(error.what()), TextOf(error.hint()),
                           TextOf(error.code()), CauseOf(error));
}

nb::tuple Summarized(const std::function<Summary()>& run) {
  Summary summary;
  try {
    const nb::gil_scoped_release no_gil;
    summary = run();
  } catch (const std::exception&) {
    throw Error::Current();
  }
  return nb::make_tuple(summary.Json(), summary.error ? ExceptionFor(*summary.error) : nb::none());
}

}  // namespace headrace::python
