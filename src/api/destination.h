#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "api/commit.h"
#include "api/file_options.h"
#include "api/loaded_table.h"
#include "sql/names.h"
#include "values/types.h"

namespace headrace {

class ColumnTypes;

// The values, names and modes that a destination supports. The copy checks every value and name against it
// before a writer sees them.
struct Capabilities {
  std::string name;               // The name for messages, as in "Parquet cannot hold".
  bool infinite_times = false;    // Infinite dates and timestamps.
  bool end_of_day = false;        // The time 24:00:00.
  bool zoned_nanoseconds = true;  // Timestamps with a zone that are finer than a microsecond.
  bool names_ignore_case = true;
  bool schemas = false;  // Table names may have a schema.
  // The destination is one file or stream, which takes one table and needs no name for it.
  bool single_table = false;
  bool restartable = true;  // What was written can be taken back. A stream's rows cannot.
  // The destination runs in this process, which has its tables to itself, and no reply to a commit is lost.
  bool embedded = false;
  std::vector<Mode> modes;
  // How many tables may be committed in the background while others are read, where that is mostly waiting.
  int background_commits = 0;
  // The name that a new table or column gets, and the type that holds every value of a type which the
  // destination lacks, as utf8 does for a UUID. Null where all stay as they are.
  std::string (*stored_name)(const std::string& name) = nullptr;
  TypePtr (*stored_type)(const TypePtr& type) = nullptr;
  bool reprints_json = false;  // A JSON document keeps its value, but not its spacing or the order of keys.
  bool is_compatible = false;  // See api/compatible_parquet.h.
  // The declared types of an operational database, or else null. They last as long as the destination.
  ColumnTypes* column_types = nullptr;
};

struct DestinationOptions {
  // Nothing will be written, so nothing is made, locked for writing or cleaned up: a dry run or a comparison.
  bool read_only = false;
  bool must_exist = false;  // A database that is not there is an error, rather than an empty one.
  std::chrono::milliseconds lock_timeout{30'000};
  // In bytes, for all writers together and any engine in this process.
  int64_t memory_limit = int64_t{1} << 30;
  int writers = 1;                        // The most writers that are open at once.
  std::optional<int64_t> rows_per_write;  // The most rows in a row group, if the user set it.
  FileOptions files;
  std::string staging;  // The location of a folder that a remote warehouse can also reach. May be empty.
  std::stop_token stop;
};

// Takes rows that are read back. The batch has the types that were written.
using ScanSink = std::function<void(const BatchPtr&)>;

// The rows of a batch that meet a test.
BatchPtr RowsWhere(const BatchPtr& batch, const std::function<bool(int64_t row)>& is_in);
// The rows of a batch that are in the scope, whose columns it has.
BatchPtr RowsInScope(const BatchPtr& batch, const RowScope& scope);

// Writes one worker's rows into a stage. Destroying it before `Finish` takes back all that it wrote.
class Writer {
 public:
  virtual ~Writer() = default;

  // Writes a batch, which has the stage's schema and at least one row. Its arrays may have offsets.
  virtual void Write(const BatchPtr& batch) = 0;
  virtual void Finish() = 0;
};

// Takes rows from several workers, each through a `Writer` of its own.
class RowSink {
 public:
  virtual ~RowSink() = default;

  // Makes a writer, which must be destroyed before its sink. Thread-safe.
  virtual std::unique_ptr<Writer> NewWriter() = 0;
};

class KeyComparison;
class Unloader;

// Rows that are written but not yet visible. Destroying a stage discards it, unless it was committed. A
// stage's own methods are called once every writer is gone.
class Stage : public RowSink {
 public:
  // The number of staged rows, as the destination itself counts them. Called before `Scan` and `Commit`.
  virtual int64_t CountRows() = 0;
  virtual void Scan(const ScanSink& sink) = 0;
  // Applies the staged rows to the table. The commit is all or nothing, and durable on return.
  virtual CommitResult Commit(const CommitRequest& request) = 0;

  // `Reference` and `CompareKeys` are only for a destination that takes kMerge, and a table that exists.
  // Another stage of the same target can use the reference for as long as this stage lasts.
  virtual StageReference Reference();
  virtual std::unique_ptr<KeyComparison> CompareKeys(const std::vector<std::string>& key,
                                                     const RowScope& scope,
                                                     const std::optional<StageReference>& source_keys);
};

// A table on a server that may also be a run's source.
struct ServerTable {
  std::string mark;  // For `Source::SeesMark`.
  TableName name;    // With its schema.
};

// One table of a destination, locked against other runs until this is destroyed. It outlives its stages. One
// thread at a time, though not always the same one; different targets are used at the same time.
class Target {
 public:
  virtual ~Target() = default;

  // The table's columns, or null if there is no table.
  virtual SchemaPtr ExistingSchema() = 0;
  // The load's state that the table's last commit stored.
  virtual std::string State() = 0;
  virtual void Scan(const ScanSink& sink) = 0;
  // Scans as `Scan` does, where `schema` is the table's with other carriers for some declared types.
  virtual void ScanAs(const arrow::Schema& /*schema*/, const ScanSink& sink) { Scan(sink); }
  // The number of rows in a scope of a table that exists and has the scope's columns. The default scans.
  virtual int64_t CountRows(const RowScope& scope);

  // What the table can hold as it was written, which may be otherwise than this run would write it.
  virtual Capabilities CapabilitiesAsWritten(Capabilities of_destination) { return of_destination; }

  // The table, if it exists on a server that a source could read.
  virtual std::optional<ServerTable> OnServer() { return std::nullopt; }
  // Whether a foreign key links the table with another that the run holds. Such tables are committed by
  // `Destination::CommitLinked`.
  virtual bool IsLinked() { return false; }

  // Whether the table exists and may not be defined anew, so that even a replacement must fit its columns.
  virtual bool HasFixedColumns() { return false; }
  // Throws if the login lacks a right that this request will take, with rows of this schema. It is called
  // before they are read, and changes nothing.
  virtual void CheckRights(const SchemaPtr& /*schema*/, const CommitRequest& /*request*/) {}
  // Announces a state that the next stage will commit with `CommitRequest::state_only_records`. A table that
  // is nothing but its data files writes it into them.
  virtual void ExpectRecord(const std::string& /*state*/) {}
  // Starts an empty stage. `key` names the columns that rows are looked up by, which deserve statistics.
  virtual std::unique_ptr<Stage> NewStage(SchemaPtr schema, const std::vector<std::string>& key) = 0;
};

// A new state for a table that exists, and whose rows stay as they are.
struct StateChange {
  Target* target;
  std::string state;
};

// What `Stage::Commit` would be called on, and with.
struct StagedCommit {
  Stage* stage;
  const CommitRequest* request;
};

// A place that tables are written to, for the length of one run. If the run commits nothing, destroying it
// leaves no trace, not even an empty file or folder that it made.
class Destination {
 public:
  virtual ~Destination() = default;

  virtual const Capabilities& capabilities() const = 0;
  // The unloader, if the source's own server writes here, or else null.
  virtual Unloader* unloader() { return nullptr; }

  // The same place, for a table whose files are written with other options than the run's. It lasts as long
  // as this. Throws kUsage if the options do not suit the place.
  virtual Destination& WithFiles(const FileOptions& /*files*/) { return *this; }

  // Lists those of the wanted tables that a copy has written, and changes nothing. Throws kUsage if the
  // destination keeps no record of loads.
  virtual std::vector<LoadedTable> ListLoaded(const TableFilter& wanted);

  // Says, before `Expect`, that the tables are a thousand or more, and have few rows. It may guide the layout
  // of a place that is new.
  virtual void ExpectManySmallTables() {}
  // Names the tables that will be acquired, for a destination where it is cheaper to lock them all at once.
  virtual void Expect(const std::vector<TableName>& /*tables*/) {}
  // Locks a table, waiting up to the lock timeout for any other run on it, and then removes what killed runs
  // left behind. Thousands of targets may be held at once. Throws kUsage for a name that the destination
  // cannot hold. `mode` is the one in which its stages will be committed.
  virtual std::unique_ptr<Target> Acquire(const TableName& table, Mode mode) = 0;
  // Makes each later `Acquire` try its lock only once.
  virtual void StopWaitingForLocks() {}

  // Stores states, in as few steps as it can. After a failure each table has its old state or its new one.
  // Only for a destination that takes kMerge.
  virtual void CommitStates(std::span<const StateChange> changes);

  // Commits tables that are linked, in an order that their foreign keys allow. Each has its own outcome.
  virtual std::vector<CommitOutcome> CommitLinked(std::span<const StagedCommit> commits);

  // Notes are small durable texts that belong to no table. Keys are hexadecimal. An empty note is absent.
  virtual std::string ReadNote(const std::string& key) = 0;
  virtual void WriteNote(const std::string& key, const std::string& text) = 0;
};

}  // namespace headrace
