#pragma once

#include <memory>
#include <string>
#include <vector>

#include "api/connector.h"
#include "connectors/frames/frame.h"

// Frames as a source. They have no location, so the registry does not list them. Their SQL is DuckDB's.
namespace headrace::frames {

struct FrameTable {
  std::string name;
  std::shared_ptr<const Frame> frame;
  std::vector<std::string> primary_key;
  // Whether the rows are the present state of one table from run to run, and no new delivery each time.
  bool is_state = false;
};

SourceOpener SourceOver(std::vector<FrameTable> tables);

}  // namespace headrace::frames
