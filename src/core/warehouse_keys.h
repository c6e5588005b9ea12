#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/key_comparison.h"
#include "core/warehouse_table.h"

namespace headrace {

// Compares by the warehouse's own queries. `source_keys` is SQL, to follow FROM.
std::unique_ptr<KeyComparison> CompareInWarehouse(TableChange change, std::vector<std::string> key,
                                                  std::string source_keys);

}  // namespace headrace
