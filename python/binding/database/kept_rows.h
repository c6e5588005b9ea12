#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "api/connector.h"
#include "api/warehouse.h"
#include "binding/database/save_by_copy.h"

namespace headrace::python {

// A session's hidden table in an operational database. It is a staging table, which goes with its loader.
struct KeptRows {
  std::shared_ptr<Warehouse> warehouse;
  std::unique_ptr<BulkLoader> loader;
  WarehouseRows rows;
  Constraints constraints;  // Those of the table that the rows were read from.

  // The rows as a table of `source`, which is the same database, with these names for their columns.
  CopiedRows ToCopy(SourceOpener source, const std::vector<std::string>& names) const;
};

using RowsKeeper = std::function<void(std::shared_ptr<const KeptRows>)>;

// A stage whose commit hands its rows to `keep`. `table` is from `Warehouse::ScratchName`.
std::unique_ptr<Stage> NewKeptStage(std::shared_ptr<Warehouse> warehouse, const TableName& table,
                                    SchemaPtr schema, const DestinationOptions& options, RowsKeeper keep);

}  // namespace headrace::python
