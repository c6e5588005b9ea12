#pragma once

#include <memory>
#include <optional>

#include "copy/new_files/compared_files.h"
#include "copy/plan/existing_table.h"
#include "copy/plan/table_choice.h"
#include "copy/run/worker_pool.h"
#include "copy/summary.h"
#include "copy/verify/table_digest.h"

namespace headrace {

// Compares one table with its copy. The source's rows take the same way as in a copy, into the destination's
// types, and end in a digest.
class TableComparison {
 public:
  TableComparison(TableChoice choice, Destination& destination);

  const TableChoice& choice() const { return choice_; }
  const TableSummary& summary() const { return summary_; }
  ExistingTable existing() const { return {.schema = existing_, .state = state_}; }

  // What to read in a pass. Called before the source's snapshot.
  Selection Prepare(Source& source);
  // The task for one pass over both sides. Nothing if they cannot be compared at all.
  std::optional<PoolTask> Look(Relation relation, Source& source, Progress& progress);
  // Whether the first pass found differences whose rows a second one can name.
  bool WantsSecondLook() const { return !sample_.buckets.empty(); }
  // What to do about a difference.
  const std::string& hint() const { return hint_; }

 private:
  void NoteColumnsOnOneSide(const Relation& relation, const std::vector<ColumnPlan>& plan);
  // Shows the table's rows to `files_`, if it needs them before those of the source.
  void FindKeysOfGoneFiles(const std::vector<ColumnPlan>& plan);
  BatchPtr ComparedColumns(const BatchPtr& rows) const;
  void Conclude();
  // Forgets the rows of a reading that is done again, with other carriers.
  void RestartSourceDigest();
  // The table's columns, with the carriers of those that are compared.
  SchemaPtr ScannedSchema(const std::vector<ColumnPlan>& plan) const;
  TableDigest DigestCopy();
  void DescribeDifference(const TableDigest& copy);

  TableChoice choice_;
  Capabilities capabilities_;
  std::unique_ptr<Target> target_;
  SchemaPtr existing_;
  TableSummary summary_;
  TableState state_;
  RowScope scope_;
  std::string hint_;
  std::optional<ComparedFiles> files_;
  TableDigest::Sample sample_;
  std::vector<std::string> names_;
  std::unique_ptr<Transfer> transfer_;
  TableDigest source_digest_;
};

}  // namespace headrace
