#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "api/warehouse.h"
#include "sql/statement_kind.h"

namespace headrace {

// Takes what the statements of a script give, in their order.
class ScriptSink {
 public:
  virtual ~ScriptSink() = default;

  // Called before each statement.
  virtual void StartStatement(bool /*returns_rows*/) {}
  // Each result has at least one batch, which may be empty. A decimal's scale may differ between batches.
  virtual void Add(const BatchPtr& batch) = 0;
  // Called after the last batch of a result.
  virtual void EndResult() {}
  // Takes a warning or a notice of the server's. By default it is shown at once.
  virtual void Warn(const std::string& warning);

  // Whether a statement that only writes rows is to give `Wrote` their number, in place of any result.
  virtual bool takes_counts() const { return false; }
  virtual void Wrote(int64_t /*rows*/) {}
};

// A database in which users run statements of their own, writes included: the role behind `headrace sql`,
// sql> and Python's `Session`. A `Warehouse` that lacks this role takes loads, and users' SQL only reads it.
// warehouse/script.h runs whole scripts on it. Thread-safe, and it outlives its sessions.
class ScriptEngine {
 public:
  explicit ScriptEngine(std::shared_ptr<Warehouse> warehouse) : warehouse_(std::move(warehouse)) {}
  virtual ~ScriptEngine() = default;

  // The same database, for loads whose tables the scripts see.
  virtual std::shared_ptr<Warehouse> warehouse() const { return warehouse_; }
  const Dialect& dialect() const { return warehouse()->dialect(); }

  // Lets the sessions that start from now on change an operational database. Until then they only read it.
  // Any other database always takes writes.
  virtual void AllowWrites() {}

  // A new session, in which the init statements of `options` have run.
  virtual std::unique_ptr<WarehouseConnection> StartSession(const SessionOptions& options) const;
  // Gives a variable of the session a text as its value. `name` needs no quotes.
  virtual void SetVariable(Connection& session, const std::string& name, const std::string& value) const = 0;

  // How the session's settings have SQL read, and the statements of a script under them.
  virtual SqlSyntax SyntaxOf(Connection& /*session*/) const { return dialect().syntax(); }
  virtual std::vector<std::string> Split(Connection& /*session*/, std::string_view script) const {
    return dialect().SplitScript(script);
  }
  // Runs one statement of a script, and gives the sink all that comes of it.
  virtual void RunStatement(WarehouseConnection& session, const std::string& text, ScriptSink& sink) const;
  // Throws if ending the session now would undo what its statements have done.
  virtual void RequireAllCommitted(Connection& /*session*/) const {}

  // Runs one statement, as `WarehouseConnection::Run` does.
  virtual void Run(WarehouseConnection& session, const std::string& statement, const ScanSink& sink) const {
    session.Run(statement, sink);
  }
  // Runs a statement that writes rows, and returns their number if the database tells it. By default that is
  // the first value of the result.
  virtual std::optional<int64_t> Write(WarehouseConnection& session, const std::string& statement) const;
  // Whether the statement's result, if it has one, is more than a count or a status.
  virtual bool ReturnsRows(const SqlStatement& statement) const { return statement.ReturnsRows(); }

  // The server's ids of earlier statements of the session, where 1 is the last. Empty if it has no such ids.
  virtual std::vector<std::string> StatementIds(Connection& /*session*/,
                                                std::span<const size_t> /*steps_back*/) const {
    return {};
  }

  // Makes the schema in which sessions are to start, where a location can name one that is not there yet.
  virtual void EnsureHomeSchema(const SessionOptions& /*options*/) {}
  // The schema that the user has chosen for `session`, as with USE. Empty if it is that of a new session.
  // Throws kUsage if the session has moved to another database, where the warehouse has no tables.
  std::string ChosenSchema(Connection& session, const SessionOptions& options) const;
  // Whether the session has a transaction open that a commit to a table would roll back.
  virtual bool HasConflictingTransaction(Connection& /*session*/) const { return false; }

 protected:
  // Opens a session that keeps its settings and temporary tables from one statement to the next.
  virtual std::unique_ptr<WarehouseConnection> OpenSession(const SessionOptions& options) const {
    return warehouse_->Connect(options);
  }
  // A query for the session's current database and schema.
  virtual std::string NamespaceQuery() const { return "SELECT current_database(), current_schema()"; }
  // What that query gives in a new session. By default one is asked, the first time.
  virtual TextRow HomeNamespace(const SessionOptions& options) const;

 private:
  std::shared_ptr<Warehouse> warehouse_;
  mutable std::mutex home_mutex_;
  mutable TextRow home_;  // Empty until it is read.
};

}  // namespace headrace
