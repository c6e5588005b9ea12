#pragma once

#include <memory>

#include "api/connection.h"
#include "clients/duckdb/scan/scanned_tables.h"
#include "connectors/frames/frames.h"

namespace headrace::frames {

// The table with exactly this name. Throws kSource if there is none.
const FrameTable& TableCalled(std::span<const FrameTable> tables, const std::string& name);

// How SQL reads a part of a frame, which is counted in rows. The frame outlives the plan.
duckdb::ScanPlan PlanScan(const Frame& frame, const duckdb::ScanCall& call);

// A connection that takes a table's own columns straight from its frame. `sql` runs queries, and for a table
// only picks the rows and computes the other columns, so a condition changes no value. The tables outlive it.
std::unique_ptr<Connection> NewConnection(std::span<const FrameTable> tables,
                                          std::unique_ptr<Connection> sql);

}  // namespace headrace::frames
