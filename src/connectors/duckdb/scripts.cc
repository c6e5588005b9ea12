#include "connectors/duckdb/scripts.h"

#include <fmt/format.h>

namespace headrace::duckdb {
namespace {

// Automatic checkpoints are off, so one is considered after each statement that may write.
class DuckDbScripts final : public ScriptEngine {
 public:
  DuckDbScripts(std::shared_ptr<Database> database, std::shared_ptr<Warehouse> loads)
      : ScriptEngine(std::move(loads)), database_(std::move(database)) {}

  void SetVariable(Connection& session, const std::string& name, const std::string& value) const override {
    session.Execute(fmt::format("SET VARIABLE {} = {}", name, dialect().TextLiteral(value)));
  }

  void Run(WarehouseConnection& session, const std::string& statement, const ScanSink& sink) const override {
    session.Run(statement, sink);
    if (!SqlStatement(statement, dialect().syntax()).OnlyReads()) database_->CheckpointIfDue(0);
  }

  std::optional<int64_t> Write(WarehouseConnection& session, const std::string& statement) const override {
    const int64_t rows = session.Change(statement);
    database_->CheckpointIfDue(0);
    return rows;
  }

  // Transactions do not nest, and the attempt aborts the open one.
  bool HasConflictingTransaction(Connection& session) const override { return HasOpenTransaction(session); }

 private:
  std::shared_ptr<Database> database_;
};

}  // namespace

std::unique_ptr<ScriptEngine> NewScriptEngine(std::shared_ptr<Database> database,
                                              std::shared_ptr<Warehouse> warehouse) {
  return std::make_unique<DuckDbScripts>(std::move(database), std::move(warehouse));
}

}  // namespace headrace::duckdb
