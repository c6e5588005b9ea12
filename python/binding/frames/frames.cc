#include "binding/frames/frames.h"

#include <arrow/c/abi.h>
#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <limits>

#include "binding/arrow_export.h"
#include "binding/batches.h"
#include "binding/frames/object_columns.h"
#include "binding/runs.h"
#include "connectors/frames/frames.h"
#include "copy/options/named_types.h"
#include "sql/names.h"

namespace headrace::python {
namespace {

namespace nb = nanobind;

// The share of `memory_limit` that a stream's batches may take.
constexpr int64_t kStreamsInLimit = 4;

struct FrameHandle {
  std::shared_ptr<const frames::Frame> frame;
};

// The batches of a frame that is `in_memory` cost nothing to keep.
void ReadFrame(FrameHandle* handle, nb::handle stream, bool in_memory, OptionValues values, const Job& job) {
  const SessionOptions options = Parse(Command::kCopy, std::move(values), job).session;
  const int64_t most_bytes =
      in_memory ? std::numeric_limits<int64_t>::max() : options.memory_limit / kStreamsInLimit;
  const nb::object capsule = stream.attr("__arrow_c_stream__")();
  ArrowArrayStream* exported = StreamIn(capsule);
  const nb::gil_scoped_release no_gil;
  const auto reader = arrow::ImportRecordBatchReader(exported);
  if (!reader.ok()) {
    throw Error(ErrorKind::kUsage, "the source is no table of Arrow's types: " + reader.status().message(),
                "pass a frame with named columns, and not a single column");
  }
  new (handle) FrameHandle{std::make_shared<frames::Frame>(**reader, most_bytes, options.stop)};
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
  nb::class_<FrameHandle>(module, "Frame").def("__init__", ReadFrame);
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
