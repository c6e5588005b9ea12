#pragma once

#include <string>
#include <vector>

#include "api/commit.h"
#include "copy/plan/column_plan.h"

// The plan of columns at a destination that has declared types, as api/column_types.h describes them.
//
// A new column gets its source's own type if the destination has it, and else the default for its Arrow type.
// A column of the user's keeps its type, and each value is converted exactly or is unfit. One that a load
// made follows its source, as far as what hangs on it allows.
namespace headrace {

struct DeclaringInputs {
  ColumnTypes& types;
  const arrow::Schema* existing;  // Null if there is no table.
  Existing fate;
  const Options& options;
  std::vector<std::string> key;  // The source's names of the key's columns.
};

// Gives each column its declared type and its carrier, once it has its name at the destination. Throws kValue
// if a column cannot take the source's values, except that a comparison leaves such a column out.
void DeclareColumns(std::vector<ColumnPlan>& plan, const DeclaringInputs& in,
                    std::vector<std::string>& notices);

// Does the same for the columns that Headrace adds. `key` has the names at the destination.
void DeclareOwnColumns(std::vector<ColumnPlan>& plan, ColumnTypes& types, const arrow::Schema* existing,
                       const std::vector<std::string>& key);

// Gives a column whose Arrow type has been changed the default declared type for that.
void Redeclare(ColumnPlan& column);
// Why a column must keep its declared type, although values need `fallback`. Empty if it need not.
std::string ObstacleToRedeclaring(const ColumnPlan& column, const TypePtr& fallback);

// The column's field in a stage.
std::shared_ptr<arrow::Field> DeclaredField(const ColumnPlan& column);

// The key and the NOT NULL columns that a table should get. `key` has the names at the destination.
Constraints ConstraintsOf(const std::vector<ColumnPlan>& plan, std::vector<std::string> key,
                          const Options& options, const Capabilities& destination);

}  // namespace headrace
