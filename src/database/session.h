#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "api/connection.h"
#include "database/live_table.h"

namespace headrace::database {

// One stream of rows into a staging table. Destroying it before `Finish` gives the stream up, after which its
// session is only destroyed.
class Upload {
 public:
  virtual ~Upload() = default;

  // Sends a batch, whose arrays have the carriers of the upload's columns and have passed `ColumnType::Fit`.
  // They may have offsets. Memory stays within a small multiple of the batch.
  virtual void Write(const arrow::RecordBatch& batch) = 0;
  // Returns the number of rows that the server says it has taken. Throws kValue if it has changed any value.
  virtual int64_t Finish() = 0;
};

// How long a transaction's statements wait for a lock before they fail with kTimeout.
enum class LockWait {
  kLockTimeout,
  // At most a second, so that in a deadlock it is the run that gives way, and not the application.
  kBrief,
};

// One connection of Headrace's own to an operational database, set up so that no setting of the server, the
// database or the role changes a value.
//
// Outside a transaction each statement commits by itself. Nothing but what the transaction holds may outlast
// it, since a pooler may give the next one another backend. A transaction is READ COMMITTED where the server
// allows it, and may stay idle for days. A lock that is not had in time, and a deadlock, are kTimeout.
// Refusals may be kSource, which the pool turns into kDestination.
//
// Unlike other connections it may pass from one thread to another between calls.
class Session : public Connection {
 public:
  // Runs an INSERT, UPDATE or DELETE, and returns the number of rows that it changed.
  virtual int64_t Change(const std::string& statement) = 0;

  virtual void Begin(LockWait wait) = 0;
  // Commits, and is not cancelled once it has started. After kConnection it may or may not have happened.
  virtual void Commit() = 0;
  virtual void Rollback() = 0;

  // Starts an upload within the open transaction, whose commit need not be durable. The table is one of
  // `Definitions::CreateStaging`, with these columns. The session runs nothing else until the upload is gone.
  virtual std::unique_ptr<Upload> StartUpload(const TableName& staging,
                                              std::span<const ColumnSpec> columns) = 0;
};

}  // namespace headrace::database
