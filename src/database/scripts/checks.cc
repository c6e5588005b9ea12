#include "database/scripts/checks.h"

#include "database/warehouse.h"
#include "warehouse/destination.h"
#include "warehouse/scratch_space.h"

namespace headrace::database {

// The runs share the warehouse and its pool, so a check takes no more connections than a copy does.
std::unique_ptr<ScratchSpace> OpenScratchSpace(WarehouseAtLocation open, const Location& location,
                                               const ScratchOptions& options) {
  return WarehouseScratchSpace(open(location, SessionFor(options.destination)), /*open=*/nullptr,
                               options.destination, /*in_own_schema=*/false, ForgetTables);
}

std::optional<Error> RefusalOf(const std::function<void()>& require) {
  try {
    require();
    return std::nullopt;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kDestination) throw;
    return error;
  }
}

}  // namespace headrace::database
