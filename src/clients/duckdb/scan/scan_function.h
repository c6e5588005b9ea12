#pragma once

#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "base/error.h"
#include "clients/duckdb/database.h"
#include "clients/duckdb/scan/scanned_tables.h"

namespace headrace::duckdb {

// Lets a DuckDB database read the tables, by a ScanCall or by their names. It outlives the database's
// statements. Thread-safe.
class ScanFunction {
 public:
  explicit ScanFunction(ScannedTables tables) : tables_(std::move(tables)) {}

  // Adds the function to a database. Called once. The session is used for nothing else.
  void Register(Database& database, DuckDbSession& session);
  // DuckDB passes on only the text of a scan's failure. This finds the failure behind a statement's error.
  Error CauseOf(const Error& error);

 private:
  struct Callbacks;

  // Keeps the exception being handled, and returns the text that stands for it.
  std::string Keep();

  const ScannedTables tables_;
  std::mutex mutex_;
  DuckDbSession* session_ = nullptr;
  std::vector<Error> failures_;
};

}  // namespace headrace::duckdb
