#include "binding/frames/frames.h"

#include <arrow/c/abi.h>
#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <iterator>

#include "binding/arrow_export.h"
#include "binding/batches.h"
#include "binding/frames/object_columns.h"
#include "binding/runs.h"
#include "connectors/frames/frames.h"
#include "copy/options/named_types.h"
#include "sql/names.h"
#include "values/arrow_status.h"

namespace headrace::python {
namespace {

namespace nb = nanobind;

// The share of `memory_limit` that a stream's batches may take.
constexpr int64_t kStreamsInLimit = 4;

struct FrameHandle {
  std::shared_ptr<const frames::Frame> frame;
};

// Needs the GIL.
std::shared_ptr<arrow::RecordBatchReader> ReaderOf(nb::handle stream) {
  const nb::object capsule = stream.attr("__arrow_c_stream__")();
  const auto reader = arrow::ImportRecordBatchReader(StreamIn(capsule));
  if (reader.ok()) return *reader;
  throw Error(ErrorKind::kUsage, "the source is no table of Arrow's types: " + reader.status().message(),
              "pass a frame with named columns, and not a single column");
}

// `parts` are streams with one schema, whose batches are in memory already, and so cost nothing to keep.
FrameHandle FrameInMemory(const nb::list& parts) {
  std::vector<BatchPtr> batches;
  SchemaPtr schema;
  for (const nb::handle part : parts) {
    const std::shared_ptr<arrow::RecordBatchReader> reader = ReaderOf(part);
    schema = reader->schema();
    std::ranges::move(Unwrap(reader->ToRecordBatches(), ErrorKind::kSource), std::back_inserter(batches));
  }
  const nb::gil_scoped_release no_gil;
  return {std::make_shared<frames::Frame>(*Unwrap(arrow::RecordBatchReader::Make(batches, schema)))};
}

FrameHandle FrameOfStream(nb::handle stream, OptionValues values, const Job& job) {
  const SessionOptions options = Parse(Command::kCopy, std::move(values), job).session;
  const std::shared_ptr<arrow::RecordBatchReader> reader = ReaderOf(stream);
  const nb::gil_scoped_release no_gil;
  return {std::make_shared<frames::Frame>(*reader, options.memory_limit / kStreamsInLimit, options.stop)};
}

// Each column's name and type.
std::vector<std::pair<std::string, std::string>> FieldsOfSchema(const std::string& text) {
  std::vector<std::pair<std::string, std::string>> fields;
  for (const NamedType& field : ParseNamedTypes(text))
    fields.emplace_back(ParseName(field.column).back().text, TypeName(*field.type));
  return fields;
}

Batches BatchesOfObjects(const std::vector<ObjectColumn>& columns) {
  Batches batches;
  batches.Add(BatchOfObjects(columns));
  return batches;
}

}  // namespace

void BindFrames(nb::module_& module) {
  nb::class_<FrameHandle>(module, "Frame")
      .def_static("in_memory", FrameInMemory)
      .def_static("of_stream", FrameOfStream);
  module.def("fields_of_schema", FieldsOfSchema);
  module.def("batches_of_objects", BatchesOfObjects);
}

void SetFrames(const nb::dict& frames, Endpoints& endpoints) {
  std::vector<frames::FrameTable> tables;
  for (const auto& [name, handle] : frames)
    tables.push_back({nb::cast<std::string>(name), nb::cast<const FrameHandle&>(handle).frame});
  endpoints.source_is_one_table = tables.size() == 1;
  endpoints.open_source = frames::SourceOver(std::move(tables));
  endpoints.source_name = endpoints.source_address = "a frame";
}

}  // namespace headrace::python
