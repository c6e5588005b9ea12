#include "connectors/spark/warehouse/repair.h"

#include <fmt/format.h>

#include <algorithm>

#include "connectors/spark/warehouse/overwrite.h"

namespace headrace::spark {

void Repair(const Catalog& catalog, const TableName& table, std::span<const OwnName> leftovers) {
  for (const OwnName& name : leftovers) {
    if (name.kind != OwnName::kOld) continue;
    const TableName old = name.In(table.schema);
    if (catalog.Facts(table)) {
      // The swap was completed, unless the new version still has its hidden name.
      if (std::ranges::count(leftovers, name.As(OwnName::kNew)) == 0) continue;
      throw Error(
          ErrorKind::kDestination,
          fmt::format("a run that was cut short left the rows of {} in {}, and the name was taken since",
                      table.Display(), old.Display()),
          "rename one of the two tables, and run again");
    }
    catalog.Rename(old, table);
    catalog.Changed(table);
  }
  for (const OwnName& name : leftovers) {
    if (name.kind == OwnName::kPlan) {
      FinishOverwrite(catalog, table, name.In(table.schema));
    } else if (name.kind != OwnName::kLock) {
      catalog.DropTable(name.In(table.schema));
    }
  }
}

}  // namespace headrace::spark
