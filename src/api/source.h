#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "api/activity.h"
#include "api/batch.h"
#include "api/dialect.h"
#include "api/provenance.h"
#include "api/relation.h"
#include "base/error.h"

namespace headrace {

// Reads ranges for one worker. It is made, used and destroyed on one thread.
class Reader {
 public:
  virtual ~Reader() = default;

  // Streams the rows of a range to the sink, and returns only once the source has confirmed the end of the
  // range. After an error other than kConnection or kCancelled, the reader can read again.
  virtual void Read(const Relation& relation, const Range& range, std::span<const ColumnRead> columns,
                    BatchLimits limits, const BatchSink& sink) = 0;
};

using RelationOrError = std::variant<Relation, Error>;

// A place that tables are read from, for the length of one run. Only `NewReader` may be called from other
// threads than the one that opened it.
class Source {
 public:
  virtual ~Source() = default;

  // The SQL in which selections and range conditions are written.
  virtual const Dialect& dialect() const = 0;

  virtual std::vector<TableInfo> ListTables() = 0;
  // See `SourceCatalog::ListSomeTables`.
  virtual std::optional<std::vector<TableInfo>> ListSomeTables(std::span<const TableName> /*wanted*/) {
    return std::nullopt;
  }
  virtual std::optional<TableName> FindTable(std::span<const NamePart> typed) = 0;

  // The source's clock and open transactions. May be asked before and after `Begin`.
  virtual Activity CurrentActivity() { return LocalActivity(); }

  // Makes `Begin` join the snapshot that a source of this kind exported.
  virtual void ImportSnapshot(const std::string& /*exported*/) {
    throw Error(ErrorKind::kInternal, "this source cannot be read at another process's instant");
  }
  // Takes the run's snapshot and describes each selection in it. Called once, before everything below.
  virtual std::vector<Relation> Begin(std::vector<Selection> selections) = 0;
  // Stands in for `Begin` where each selection may fail alone. The others share the snapshot. It throws only
  // what no selection is to blame for. If all fail, nothing below may be called.
  virtual std::vector<RelationOrError> BeginEach(std::vector<Selection> selections) = 0;
  // Whether a failed statement ended the snapshot after rows were read, so that later reads saw a newer one.
  virtual bool SnapshotWasRenewed() const { return false; }
  // Lets go of the snapshot and its locks.
  virtual void End() = 0;

  // The provenance of a selection that was given to `Begin`.
  virtual Provenance ProvenanceOf(const Selection& selection) = 0;
  // Whether a destination has left this mark in the source's own database, by whichever address it got there.
  virtual bool SeesMark(const std::string& /*mark*/) { return false; }
  // The row versions of the snapshot, or null if the source has none or does not show them.
  virtual const RowVersions* row_versions() { return nullptr; }
  // The source's own choice of ranges: a single range if readers cannot share its snapshot.
  virtual std::vector<Range> Split(const Relation& relation, int workers) = 0;
  // The statement that reads a range, for a dry run.
  virtual std::string Explain(const Relation& relation, const Range& range,
                              std::span<const ColumnRead> columns) const = 0;
  // Computes aggregates over the relation's rows, as one row of text.
  virtual std::vector<std::optional<std::string>> Aggregate(const Relation& relation,
                                                            std::span<const std::string> expressions) = 0;

  // Whether further readers see the run's snapshot. If not, each sees one of its own.
  virtual bool SharesSnapshot() const = 0;
  // The text with which another process joins the run's snapshot, while that lasts. Empty if none can.
  virtual std::string ExportSnapshot() const { return {}; }
  // A reader on a connection of its own, or null if there can be no more.
  virtual std::unique_ptr<Reader> NewReader() = 0;
  // The reader on the coordinating connection, which always sees the run's snapshot.
  virtual Reader& MainReader() = 0;
};

}  // namespace headrace
