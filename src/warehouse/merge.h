#pragma once

#include <functional>
#include <string>

#include "warehouse/table_statements.h"

// The rows that a merge writes, where they are not simply those that were staged. Each result is to follow
// FROM, and has the staged columns.
namespace headrace {

// SQL for a row's version, given that for the value of each column.
std::string VersionOf(const WarehouseDialect& dialect, const RowVersion& version,
                      const std::function<std::string(const std::string&)>& value);

// The newest row of each key, which is SQL to group by. Rows that are equal throughout count as one. Those
// that tie all stay, and so do those without a version, unless rows arrive in any order.
std::string NewestOfEachKey(const WarehouseDialect& dialect, const WarehouseRows& rows,
                            const std::string& key, const RowVersion& version);

// The rows with the table's values in the columns that the upsert keeps, and without those of which the table
// has a newer version. The query reads the table. Empty if the request asks for neither.
std::string JoinedWithTable(const TableStatements& statements, const CommitRequest& request,
                            const op::Upsert& upsert);

}  // namespace headrace
