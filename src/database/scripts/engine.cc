#include "database/scripts/engine.h"

#include <atomic>
#include <mutex>
#include <utility>

namespace headrace::database {
namespace {

ScriptSession& Own(Connection& session) { return dynamic_cast<ScriptSession&>(session); }

class DatabaseScripts final : public ScriptEngine {
 public:
  DatabaseScripts(LazyWarehouse open_warehouse, ScriptSessionFactory open, std::string namespace_query)
      : ScriptEngine(nullptr),
        open_warehouse_(std::move(open_warehouse)),
        open_(std::move(open)),
        namespace_query_(std::move(namespace_query)) {}

  std::shared_ptr<Warehouse> warehouse() const override {
    const std::scoped_lock lock(mutex_);
    if (!opened_) opened_ = open_warehouse_();
    return opened_;
  }

  void AllowWrites() override { may_write_ = true; }

  std::unique_ptr<WarehouseConnection> StartSession(const SessionOptions& options) const override {
    std::unique_ptr<ScriptSession> session = open_(options);
    if (may_write_) session->AllowWrites();
    session->Initialize(options.init_statements);
    return session;
  }

  void SetVariable(Connection& session, const std::string& name, const std::string& value) const override {
    Own(session).SetVariable(name, value);
  }

  SqlSyntax SyntaxOf(Connection& session) const override { return Own(session).syntax(); }
  std::vector<std::string> Split(Connection& session, std::string_view script) const override {
    return Own(session).Split(script);
  }

  void RunStatement(WarehouseConnection& session, const std::string& text, ScriptSink& sink) const override {
    Own(session).RunStatement(text, sink);
  }

  void RequireAllCommitted(Connection& session) const override {
    if (!Own(session).InTransaction()) return;
    throw Error(ErrorKind::kDestination,
                "the SQL left a transaction open, so what it did since its last COMMIT is rolled back",
                "end it with COMMIT, since the session ends with this SQL");
  }

  // A load has connections of its own, which would wait for the transaction's locks.
  bool HasConflictingTransaction(Connection& session) const override { return Own(session).InTransaction(); }

 protected:
  std::unique_ptr<WarehouseConnection> OpenSession(const SessionOptions& options) const override {
    return open_(options);
  }
  std::string NamespaceQuery() const override { return namespace_query_; }

 private:
  LazyWarehouse open_warehouse_;
  mutable std::mutex mutex_;
  mutable std::shared_ptr<Warehouse> opened_;
  ScriptSessionFactory open_;
  std::string namespace_query_;
  std::atomic<bool> may_write_ = false;
};

}  // namespace

std::unique_ptr<ScriptEngine> NewScriptEngine(LazyWarehouse open_warehouse, ScriptSessionFactory open,
                                              std::string namespace_query) {
  return std::make_unique<DatabaseScripts>(std::move(open_warehouse), std::move(open),
                                           std::move(namespace_query));
}

}  // namespace headrace::database
