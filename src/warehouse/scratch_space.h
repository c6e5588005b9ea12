#pragma once

#include <memory>
#include <span>

#include "api/connector.h"
#include "api/scratch_space.h"
#include "api/warehouse.h"

namespace headrace {

// Removes what a warehouse records of tables that were dropped, if warehouse/ledger.h is not where it does.
using TableForgetter = void (*)(Warehouse&, std::span<const TableName>);

// A scratch space in a warehouse's default schema, or in Headrace's own if the login may not make tables
// there or `in_own_schema` says so. Each run opens its destination with `open`, and so logs in as a copy
// does. If `open` is empty, the runs share `warehouse`.
std::unique_ptr<ScratchSpace> WarehouseScratchSpace(std::shared_ptr<Warehouse> warehouse,
                                                    DestinationOpener open, const DestinationOptions& options,
                                                    bool in_own_schema = false,
                                                    TableForgetter forget = nullptr);

}  // namespace headrace
