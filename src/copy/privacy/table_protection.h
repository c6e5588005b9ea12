#pragma once

#include <optional>
#include <string>
#include <vector>

#include "copy/plan/column_plan.h"
#include "copy/plan/existing_table.h"
#include "copy/plan/table_choice.h"
#include "copy/privacy/table_rewrite.h"
#include "copy/state/load_state.h"

namespace headrace {

// What --exclude-column and --hash-column mean for a table that earlier runs have loaded.
//
// 1. The constructor compares the patterns with the table and its state. It refuses a pattern that has
// stopped
//    matching, and a load that would mix hashes with clear values or with those of another key.
// 2. The load is planned for a table in which newly excluded columns are gone and newly hashed ones are text.
// 3. `Rewrite` makes the table so, in a commit of its own that records which columns are hashed. It
//    leaves the fingerprint as it was, so the next load that succeeds reads everything.
// 4. The load commits its rows with what each pattern has matched.
class TableProtection {
 public:
  struct Inputs {
    const TableChoice& choice;
    const Capabilities& destination;
    const Relation& relation;
    const SchemaPtr& existing;  // Null if there is no table.
    const TableState& saved;    // That of the whole table. Unless it keeps rows, only its protection counts.
    bool keeps_rows;            // The table exists, and is not replaced.
  };

  // Reads the table and the source only if a column is newly hashed. The target outlives this.
  TableProtection(const Inputs& in, Target& target, Source& source);

  // Makes `table` what the load is to be planned for.
  void Apply(ExistingTable& table) const;
  // Does nothing if the table has no clear value of a protected column, and in a dry run only says what it
  // would do. `key` and `partition_columns` are those of the load.
  void Rewrite(const std::vector<std::string>& key, const std::vector<std::string>& partition_columns,
               std::vector<std::string>& notices);

 private:
  void RecordMatches(const Inputs& in, const std::vector<ColumnPlan>& plan);
  void PlanColumn(const Inputs& in, int place, const ColumnPlan* planned, Source& source);
  void PlanHashing(const Inputs& in, RewrittenColumn& column, const ColumnPlan* planned, Source& source);
  // Has a mirror defined anew because of the problem, and refuses any other load.
  void AvoidMixing(const Inputs& in, const std::string& problem, const std::string& way_on);

  const Options& options_;
  Target& target_;
  SchemaPtr existing_;
  SchemaPtr schema_;
  bool keeps_names_;  // The destination keeps its own spelling of the names of columns.
  ProtectionState state_;
  std::string redefinition_;

  std::vector<RewrittenColumn> columns_;
  std::vector<std::string> dropped_;
  std::vector<std::string> hashed_;
  std::optional<TableState> rewritten_state_;  // Set if the table keeps rows that need a look.
};

// What a table that is to be replaced records. That may be done even if its state is damaged.
ProtectionState ProtectionIfReadable(Target& target);

// Throws kValue if a table that a resumed run leaves as it is has clear values of a protected column.
void RequireProtected(const ColumnProtection& protection, const ExistingTable& table);

// A text for the fingerprint that changes with the protected columns and the key. Empty if there are none.
std::string ProtectionText(const Relation& relation, const std::vector<ColumnPlan>& plan);

}  // namespace headrace
