#pragma once

#include <nanobind/nanobind.h>

#include <string>
#include <vector>

#include "api/connector.h"

namespace headrace::python {

// A whole result in memory, in portable types.
class Batches {
 public:
  // Adds a batch, which must have the types of the first.
  void Add(const BatchPtr& batch);
  // A destination that commits its rows to this object, which outlives it. pandas and Polars have no place
  // for a reference system, so `for_frames` asks for geometries in their source's plain form.
  DestinationOpener AsDestination(bool for_frames);

  // Each column's name and type.
  std::vector<std::pair<std::string, std::string>> Fields() const;
  std::string Text() const;
  // Changes the types as `UseFrameTypes` does, and returns its notices.
  std::vector<std::string> UseFrameTypes();
  // The next two methods need the GIL.
  nanobind::capsule Export() const;
  nanobind::list Rows(nanobind::handle row_class) const;

 private:
  class CollectingStage;

  SchemaPtr schema_;  // Null for a statement without a result.
  std::vector<BatchPtr> batches_;
};

}  // namespace headrace::python
