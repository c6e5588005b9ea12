// headrace._native. Its types are declared for Python in headrace/_native.pyi.
#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "base/live_notice.h"
#include "base/option_names.h"
#include "base/secrets.h"
#include "binding/arrow_export.h"
#include "binding/channel.h"
#include "binding/deferred_copy.h"
#include "binding/frames/frames.h"
#include "binding/python_values.h"
#include "binding/runs.h"
#include "binding/session.h"
#include "binding/snowflake/load_session.h"
#include "clients/common/python_packages.h"
#include "connectors/registry.h"
#include "copy/copy.h"
#include "copy/options/job_file.h"
#include "copy/status.h"
#include "copy/verify/verify.h"
#include "inspect/check/check.h"

namespace headrace::python {
namespace {

namespace nb = nanobind;
using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

// The entries of `sys.path` that are text.
std::vector<std::string> PythonPath() {
  std::vector<std::string> entries;
  for (const nb::handle entry : nb::module_::import_("sys").attr("path")) {
    if (std::string text; nb::try_cast(entry, text)) entries.push_back(std::move(text));
  }
  return entries;
}

// Python's handle on a channel. Its reader shares the channel, and may outlive the interpreter.
struct ChannelEnd {
  std::shared_ptr<Channel> channel;
};

void Translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    try {
      const nb::object exception = ExceptionFor(error);
      PyErr_SetObject(exception.type().ptr(), exception.ptr());
    } catch (nb::python_error& raised) {
      raised.restore();
    }
  }
}

nb::tuple Run(Command command, nb::handle source, const Sink& sink, OptionValues values, Job& job) {
  const Options options = Parse(command, std::move(values), job);
  const Endpoints endpoints = EndpointsOf(source, sink);
  return Summarized([&] {
    std::optional<WarehouseUse> use;
    if (sink.is_location) use.emplace(options.session.stop);
    return command == Command::kVerify ? RunVerify(endpoints, options, job.progress)
                                       : RunCopy(endpoints, options, job.progress);
  });
}

// Returns the status as JSON, and its error if it has one.
nb::tuple StatusOf(const Sink& sink, const OptionValues& values, const Job& job) {
  StatusOptions options;
  StatusOptionTable().Apply(values, options);
  options.destination.stop = job.stop.get_token();
  Status status;
  try {
    const nb::gil_scoped_release no_gil;
    status = ReadStatus(sink.open, options);
  } catch (const std::exception&) {
    throw Error::Current();
  }
  return nb::make_tuple(status.Json(), status.error ? ExceptionFor(*status.error) : nb::none());
}

// Returns the report as JSON, and its error if it has one.
nb::tuple CheckLocation(const std::string& location, OptionValues values, const Job& job) {
  CheckReport report;
  try {
    CheckOptions options = ParseCheckOptions(std::move(values));
    options.copy.session.stop = job.stop.get_token();
    const nb::gil_scoped_release no_gil;
    report = RunCheck(location, options, BuiltinConnectors(), SourceOverRows);
  } catch (const std::exception&) {
    report.error = Error::Current();
  }
  return nb::make_tuple(report.Json(), report.error ? ExceptionFor(*report.error) : nb::none());
}

std::pair<std::string, std::string> PlacesOfJob(const std::string& path) {
  JobFile job = ReadJobFile(path);
  return {std::move(job.source), std::move(job.destination)};
}

// A warning would be an exception under some filters, on a thread where nothing can catch it.
void LogNotice(const std::string& notice) {
  const nb::gil_scoped_acquire gil;
  try {
    nb::module_::import_("logging").attr("getLogger")("headrace").attr("warning")("%s", TextOf(notice));
  } catch (const nb::python_error&) {  // NOLINT(bugprone-empty-catch): a broken log does not end the run.
  }
}

void BindRuns(nb::module_& module) {
  nb::enum_<Command>(module, "Command").value("COPY", Command::kCopy).value("VERIFY", Command::kVerify);
  nb::class_<Job>(module, "Job")
      .def(nb::init<>())
      .def(
          "cancel", [](Job& job) { job.stop.request_stop(); }, WithoutGil())
      .def("describe", [](const Job& job, double seconds) {
        return job.progress.Describe(std::chrono::duration<double>(seconds));
      });
  nb::class_<Sink>(module, "Sink").def("__init__", [](Sink* sink, const std::string& location) {
    new (sink)
        Sink{BuiltinConnectors().DestinationAt(BuiltinConnectors().Locate(location)), /*is_location=*/true};
  });
  module.def("run", Run);
  module.def("status", StatusOf);
  module.def("check_location", CheckLocation);
  module.def("places_of_job", PlacesOfJob);
  module.def("check", [](OptionValues values) { ParseOptions(Command::kCopy, std::move(values)); });
  module.def("register_secret", [](const std::string& secret) { RegisterSecret(secret); });
}

void BindResults(nb::module_& module) {
  nb::class_<Batches>(module, "Batches")
      .def(nb::init<>())
      .def(
          "sink", [](Batches& batches, bool for_frames) { return Sink{batches.AsDestination(for_frames)}; },
          nb::keep_alive<0, 1>())
      .def("fields", &Batches::Fields)
      .def("text", [](const Batches& batches) { return TextOf(batches.Text()); })
      .def("rows", &Batches::Rows)
      .def("use_frame_types", &Batches::UseFrameTypes, WithoutGil())
      .def(
          "__arrow_c_stream__", [](const Batches& batches, nb::handle) { return batches.Export(); },
          nb::arg("requested_schema") = nb::none());
  nb::class_<ChannelEnd>(module, "Channel")
      .def("__init__",
           [](ChannelEnd* end, const Job& job) { new (end) ChannelEnd{std::make_shared<Channel>(job.stop)}; })
      .def(
          "sink", [](ChannelEnd& end) { return Sink{end.channel->AsDestination()}; }, nb::keep_alive<0, 1>())
      .def(
          "close",
          [](ChannelEnd& end, std::optional<std::string> failure) { end.channel->Close(std::move(failure)); },
          nb::arg("failure").none())
      .def(
          "wait",
          [](ChannelEnd& end, int milliseconds) {
            return end.channel->Await(std::chrono::milliseconds(milliseconds));
          },
          WithoutGil())
      .def("failed", [](ChannelEnd& end) { return end.channel->failed(); })
      .def("export", [](ChannelEnd& end) { return ExportStream(end.channel->NewReader()); });
}

void BindSession(nb::module_& module) {
  nb::enum_<SaveMode>(module, "SaveMode")
      .value("errorifexists", SaveMode::kErrorIfExists)
      .value("append", SaveMode::kAppend)
      .value("overwrite", SaveMode::kOverwrite)
      .value("truncate", SaveMode::kTruncate)
      .value("ignore", SaveMode::kIgnore);
  nb::class_<WarehouseSession>(module, "Session")
      .def(
          "__init__",
          [](WarehouseSession* session, const std::string& location, OptionValues values, const Job& job) {
            new (session) WarehouseSession(location, Parse(Command::kSql, std::move(values), job));
          },
          WithoutGil())
      .def("close", &WarehouseSession::Close, WithoutGil())
      .def(
          "run",
          [](WarehouseSession& session, const std::string& script, const Job& job) {
            return session.Run(script, job.stop.get_token());
          },
          WithoutGil())
      .def(
          "save",
          [](WarehouseSession& session, std::string query, const std::string& hidden_table, std::string table,
             SaveMode mode, bool by_name, std::string overwrite_condition, std::string comment,
             bool must_exist, const Job& job) {
            session.Save({std::move(query), std::move(table), mode, by_name, std::move(overwrite_condition),
                          std::move(comment), must_exist},
                         hidden_table, job.stop.get_token());
          },
          WithoutGil())
      .def(
          "create_view",
          [](WarehouseSession& session, const std::string& name, const std::string& query, const Job& job) {
            session.CreateView(name, query, job.stop.get_token());
          },
          WithoutGil())
      .def("view_key", &WarehouseSession::ViewKey)
      .def("with_parameters", &WarehouseSession::WithParameters)
      .def("system", &WarehouseSession::System)
      .def("is_operational", &WarehouseSession::is_operational)
      .def("fragment", &WarehouseSession::Fragment)
      .def("quote_table", &WarehouseSession::QuoteTable)
      .def("new_hidden_table", &WarehouseSession::NewHiddenTable, WithoutGil())
      .def(
          "sink",
          [](WarehouseSession& session, const std::string& table) {
            return Sink{session.DestinationFor(table)};
          },
          WithoutGil())
      .def("rows_of", &WarehouseSession::RowsOf)
      .def("discard", &WarehouseSession::Discard);
}

}  // namespace
}  // namespace headrace::python

NB_MODULE(_native, module) {  // NOLINT(performance-unnecessary-value-param)
  // Objects that a script's globals still hold at exit are no leak.
  nanobind::set_leak_warnings(false);
  nanobind::register_exception_translator(headrace::python::Translate);
  headrace::SetOptionStyle(headrace::OptionStyle::kPython);
  headrace::SetNoticeDisplay(headrace::python::LogNotice);
  headrace::SetPythonPath(headrace::python::PythonPath());
  module.attr("version") = HEADRACE_VERSION;
  headrace::python::BindRuns(module);
  headrace::python::BindResults(module);
  headrace::python::BindSession(module);
  headrace::python::BindFrames(module);
  headrace::python::BindSharedReads(module);
  headrace::python::BindSnowflakeFiles(module);
  headrace::python::BindSnowflakeFunction(module);
}
