#include "core/destination.h"

#include "core/error.h"
#include "core/key_comparison.h"

namespace headrace {

std::unique_ptr<KeyComparison> Stage::CompareKeys(const std::vector<std::string>& /*key*/,
                                                  Stage* /*source_keys*/) {
  throw Error(ErrorKind::kInternal, "this destination takes no merge");
}

}  // namespace headrace
