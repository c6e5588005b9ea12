#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "api/column_types.h"
#include "api/relation.h"
#include "api/sql_text.h"
#include "copy/options/options.h"
#include "copy/summary.h"

namespace headrace {

class ColumnHasher;

// The declared type that a column has or gets. See copy/declared/declared_columns.h.
struct DeclaredColumn {
  ColumnTypes* types = nullptr;
  ColumnTypePtr type;
  Arrival arrival;
  Declaration held;           // That of the column which exists, if one does.
  bool may_try_text = false;  // A value that the carrier cannot hold may still reach `type` as text.
};

// How one column of the destination is filled.
struct ColumnPlan {
  std::string name;
  TypePtr type;
  std::optional<ColumnRead> read;  // Nothing for a column that has left the source, which stays NULL.
  TypePtr existing;                // The column's type at the destination, if it is there.
  bool named = false;              // The user chose the type.
  TypePtr wider;                   // If set, the column takes this type for a value that `type` cannot hold.
  bool takes_nearest = false;      // See nearest_double.h.
  bool not_null = false;
  bool own = false;  // Headrace adds the column, and gives every row `constant`, or else NULL.
  std::shared_ptr<arrow::Scalar> constant;
  bool replaceable = false;  // The table can be made anew without loss, so `existing` does not bind the type.
  bool is_fixed = false;     // Only the table's owner can change `existing`.
  // The values decide the scale: that in `type` is only the preferred one, and `least_scale` the least
  // allowed.
  bool open_scale = false;
  int least_scale = 0;
  std::shared_ptr<const ColumnHasher>
      hasher;                              // If set, `type` is utf8, and holds the hashes of what is read.
  std::optional<DeclaredColumn> declared;  // Only for a destination that has declared types.

  static ColumnPlan Natural(const Column& column);
  // Reads the column in whichever form becomes `wanted` exactly. A hashed column stays as it is.
  void ReadAs(const Column& source, const TypePtr& wanted);
  PlannedColumn Describe() const;
};

// What becomes of the table that is already at the destination.
enum class Existing {
  kReplaced,  // Its columns only lend their scale, and keep columns from turning into text.
  kExtended,  // Its columns stay, in order, and are widened where that is safe. New ones follow.
  kCompared,  // The source's values are read as its types. Only columns on both sides are planned.
};

// Decides each column once, before any row arrives. `existing` may be null. Columns that are renamed are
// added to `notices`. Throws kValue if the columns cannot be brought together without loss.
std::vector<ColumnPlan> PlanColumns(const Relation& relation, const SchemaPtr& existing, Existing fate,
                                    const Options& options, const SqlText& dialect,
                                    const Capabilities& destination, std::vector<std::string>& notices);

// Whether the table holds nothing but the source's present rows.
bool IsMirror(const Options& options);

bool HasGeneratedColumn(const arrow::Schema& existing);
// Throws kDestination if the table has a generated column, which would be lost or go stale if Headrace
// defined the table anew for `reason`.
void RefuseToRedefineGenerated(const arrow::Schema& existing, const std::string& reason);

// Whether a source pads the values of this type with blanks.
bool IsPadded(const std::string& source_type);

// Whether a column that is kept turns into text if the source's type or --custom-schema says so: its values
// have only one text.
bool MayBecomeText(const arrow::DataType& existing);

// The plan for the source's column of this name, which must be there.
const ColumnPlan& PlanOf(const std::vector<ColumnPlan>& plan, const std::string& source_name);

// The plans of the columns with these names at the destination, which must be there.
std::vector<ColumnPlan> ColumnsCalled(const std::vector<ColumnPlan>& plan,
                                      const std::vector<std::string>& names);

// The names that the columns of --partition-by have at the destination. Throws kUsage for an unknown one.
std::vector<std::string> PartitionColumns(const Relation& relation, const std::vector<ColumnPlan>& plan,
                                          const Options& options, const SqlText& dialect);

SchemaPtr SchemaOf(const std::vector<ColumnPlan>& plan);

}  // namespace headrace
