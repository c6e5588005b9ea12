#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "api/script_engine.h"

namespace headrace::database {

// A user's own session with an operational database: one connection, outside any pool, that keeps the
// server's settings. Outside a transaction each statement commits by itself.
//
// Until `AllowWrites`, it sends only statements that read, each in a read-only transaction that is rolled
// back. The methods of `Connection` are for Headrace's own SQL, and are not held to that.
class ScriptSession : public WarehouseConnection {
 public:
  void AllowWrites() { may_write_ = true; }

  // Runs the user's statements that prepare the session, and commits them.
  void Initialize(std::span<const std::string> scripts);
  // See `ScriptEngine::RunStatement`. A sink that takes no counts gets one as a result.
  void RunStatement(const std::string& text, ScriptSink& sink);
  // Calls `use`, which runs the user's SQL: read-only if the session is, and with errors explained.
  void Guard(const std::string& text, const std::function<void()>& use);

  virtual SqlSyntax syntax() const = 0;
  virtual std::vector<std::string> Split(std::string_view script) const = 0;
  virtual bool InTransaction() = 0;
  virtual void SetVariable(const std::string& name, const std::string& value) = 0;
  // A statement that gives a table a comment. `table` is quoted.
  virtual std::string CommentSql(const std::string& table, const std::string& comment) const = 0;

  // The rows of a query, as a source would describe them, and the SQL with which `Read` gets them.
  virtual Relation DescribeRows(const std::string& query) = 0;
  virtual std::string ReadQuery(const Relation& rows, std::span<const ColumnRead> columns) const = 0;

  void Run(const std::string& statement, const ScanSink& sink) override;
  int64_t Change(const std::string& statement) override;
  void Begin() override;
  void Commit() override { Execute("COMMIT"); }
  void Rollback() noexcept override;

 protected:
  // Whether a statement can change nothing once it is in a read-only transaction.
  virtual bool OnlyReads(const std::string& text) const;
  // The reads of columns in their own types, under names that are not empty.
  static std::vector<ColumnRead> ReadsOf(std::vector<Column> columns);

 private:
  // Runs any statement, and gives the sink its results and warnings. Returns the number of rows that it
  // wrote, if it has no result and the server tells.
  virtual std::optional<int64_t> RunAsGiven(const std::string& text, ScriptSink& sink) = 0;
  virtual void BeginReadOnly() = 0;
  // The hint for a script in place of one that is worded for a source. Nothing where that suits both.
  virtual std::optional<std::string> HintFor(const Error& error) const = 0;

  Error Explained(const Error& error, const std::string& text) const;

  bool may_write_ = false;
};

}  // namespace headrace::database
