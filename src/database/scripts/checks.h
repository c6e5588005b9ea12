#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "api/connector.h"
#include "api/scratch_space.h"
#include "api/warehouse.h"

// What `headrace check` needs of an operational database.
namespace headrace::database {

using WarehouseAtLocation = std::unique_ptr<Warehouse> (*)(const Location&, const SessionOptions&);

// The `Connector::open_scratch` of a connector whose warehouses `open` makes with `NewWarehouse`.
std::unique_ptr<ScratchSpace> OpenScratchSpace(WarehouseAtLocation open, const Location& location,
                                               const ScratchOptions& options);

// Calls one of a catalog's checks of rights, and returns its refusal, if any.
std::optional<Error> RefusalOf(const std::function<void()>& require);

}  // namespace headrace::database
