#include "binding/session.h"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "base/error.h"
#include "base/strings.h"
#include "base/threads/cancel.h"
#include "binding/deferred_copy.h"
#include "binding/one_table.h"
#include "connectors/registry.h"
#include "values/geometry/geometry.h"
#include "warehouse/script.h"

namespace headrace::python {
namespace {

class HiddenStage final : public Stage {
 public:
  HiddenStage(std::shared_ptr<Warehouse> warehouse, TableName table, SchemaPtr schema,
              const DestinationOptions& options)
      : warehouse_(std::move(warehouse)),
        table_(std::move(table)),
        loader_(warehouse_->NewBulkLoader(table_, std::move(schema), LoadPurpose::kWholeTable, options)) {}

  std::unique_ptr<Writer> NewWriter() override { return loader_->NewWriter(); }

  int64_t CountRows() override {
    const std::string from = loader_->Rows().from;
    return RowCount(loader_->connection(), from);
  }

  void Scan(const ScanSink& sink) override {
    loader_->connection().Run("SELECT * FROM " + loader_->Rows().from, sink);
  }

  CommitResult Commit(const CommitRequest& /*request*/) override {
    const WarehouseRows rows = loader_->Rows();
    const WarehouseDialect& dialect = warehouse_->dialect();
    WarehouseConnection& connection = loader_->connection();
    connection.Begin();
    if (rows.adoptable) {
      connection.Execute(dialect.RenameSql(rows.from, table_));
    } else {
      connection.Execute("CREATE TABLE " + dialect.Quote(table_) + " AS SELECT * FROM " + rows.from);
    }
    connection.Commit();
    return {};
  }

 private:
  std::shared_ptr<Warehouse> warehouse_;
  TableName table_;
  std::unique_ptr<BulkLoader> loader_;
};

// Keeps the result of a script's last statement.
class LastResult final : public ScriptSink {
 public:
  void StartStatement(bool /*returns_rows*/) override { batches = {}; }
  void Add(const BatchPtr& batch) override { batches.Add(batch); }

  Batches batches;
};

}  // namespace

WarehouseSession::WarehouseSession(const std::string& location, SessionOptions options)
    : options_(std::move(options)) {
  const Connectors& connectors = BuiltinConnectors();
  engine_ = connectors.ScriptEngineAt(connectors.Locate(location))(options_);
  engine_->EnsureHomeSchema(options_);
  const std::stop_token stop = std::exchange(options_.stop, {});
  // Init statements run now, since a load may come first and need what they do.
  if (!options_.init_statements.empty()) WithConnection(stop, [](Warehouse&, WarehouseConnection&) {});
}

void WarehouseSession::Close() noexcept {
  if (process_ != ::getpid()) {
    // Destroying the members would write to the parent's file, or end its connections.
    // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new)
    std::ignore = new std::pair(std::move(engine_), std::move(connection_));
    return;
  }
  WarehouseUse::CancelDeferredCopy(this);
  const std::scoped_lock turn(turn_);
  connection_.reset();
  std::shared_ptr<ScriptEngine> engine;
  {
    const std::scoped_lock lock(mutex_);
    engine = std::move(engine_);
    for (const auto& [name, table] : std::exchange(hidden_, {})) discarded_.push_back(name);
  }
  if (engine) DropDiscarded(*engine->warehouse());
}

void WarehouseSession::RequireOwnProcess() const {
  if (process_ == ::getpid()) return;
  throw Error(ErrorKind::kUsage, "the session belongs to the process that this one was forked from",
              "open a session of its own in each process");
}

std::shared_ptr<ScriptEngine> WarehouseSession::Engine() {
  RequireOwnProcess();
  const std::scoped_lock lock(mutex_);
  if (!engine_) throw Error(ErrorKind::kUsage, "the session is closed");
  return engine_;
}

// A stop cannot be taken back, so an interrupted connection gets a new token or is replaced.
void WarehouseSession::WithConnection(const std::stop_token& stop,
                                      const std::function<void(Warehouse&, WarehouseConnection&)>& use) {
  RequireOwnProcess();
  std::unique_lock turn(turn_, std::defer_lock);
  while (!turn.try_lock_for(kWaitSlice)) ThrowIfStopped(stop);
  const std::shared_ptr<ScriptEngine> engine = Engine();
  DropDiscarded(*engine->warehouse());
  if (interrupt_.stop_requested()) {
    interrupt_ = {};
    if (connection_ && !connection_->ResumeWith(interrupt_.get_token())) connection_.reset();
  }
  const std::stop_callback on_stop(stop, [this] { interrupt_.request_stop(); });
  if (!connection_) {
    SessionOptions options = options_;
    options.stop = interrupt_.get_token();
    connection_ = engine->StartSession(options);
    RestoreViews();
  }
  try {
    use(*engine->warehouse(), *connection_);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kConnection) connection_.reset();  // The next call makes a new one.
    throw;
  }
}

// Without its view, a name could silently come to mean a table.
void WarehouseSession::RestoreViews() {
  for (const View& view : views_) {
    try {
      connection_->Execute(view.statement);
    } catch (const Error& error) {
      // The view may rest on a temporary table of the old connection.
      if (error.kind() == ErrorKind::kDestination) continue;
      connection_.reset();
      throw;
    }
  }
}

// Drops the discarded tables outside the user's transaction, whose rollback would bring them back.
void WarehouseSession::DropDiscarded(Warehouse& warehouse) noexcept {
  std::unique_lock lock(mutex_);
  const std::vector<std::string> tables = std::exchange(discarded_, {});
  lock.unlock();
  try {
    for (const std::string& table : tables)
      warehouse.Connect(options_)->Execute("DROP TABLE IF EXISTS " + table);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next opening drops them.
  }
}

Batches WarehouseSession::Run(const std::string& script, const std::stop_token& stop) {
  const WarehouseUse use(stop);
  LastResult result;
  WithConnection(stop, [&](Warehouse& warehouse, WarehouseConnection& connection) {
    const std::vector<std::string> statements = warehouse.dialect().SplitScript(script);
    for (const std::string& statement : statements) {
      const StatementKind kind = SqlStatement(statement, warehouse.dialect().syntax()).kind();
      may_have_used_schema_ |= kind == StatementKind::kSetting || kind == StatementKind::kOther;
    }
    RunScript(*Engine(), connection, statements, result);
  });
  return std::move(result.batches);
}

void WarehouseSession::Save(SaveRequest request, const std::string& hidden_table,
                            const std::stop_token& stop) {
  const WarehouseUse use(stop);
  const auto save = [&] {
    std::optional<TableName> adopted;
    WithConnection(stop, [&](Warehouse& warehouse, WarehouseConnection& connection) {
      SessionOptions options = options_;
      options.stop = stop;
      if (Engine()->HasConflictingTransaction(connection)) {
        throw Error(ErrorKind::kUsage, "a table cannot be saved while the session has a transaction open",
                    "run COMMIT first; the transaction is as it was");
      }
      if (may_have_used_schema_ || !options.init_statements.empty())
        request.schema = Engine()->ChosenSchema(connection, options);
      adopted = SaveAsTable(warehouse, connection, request, options);
    });
    return adopted;
  };
  // The copy is not deferred where another process could change the saved table unnoticed.
  const std::optional<TableName> hidden =
      Opened()->capabilities().embedded ? FindHidden(hidden_table) : std::nullopt;
  const auto save_by_renaming = [&]() -> DeferredCopy {
    request.adoptable = hidden;
    const std::optional<TableName> saved = save();
    return saved ? DeferredCopy(std::bind_front(&WarehouseSession::CopyBack, this, *saved, hidden_table))
                 : nullptr;
  };
  if (!hidden || !WarehouseUse::TryDeferringCopy(this, save_by_renaming)) save();
}

void WarehouseSession::CreateView(const std::string& typed, const std::string& query,
                                  const std::stop_token& stop) {
  const WarehouseUse use(stop);
  const std::string name = QuoteTable(typed);
  const View view{ViewKey(typed), fmt::format("CREATE OR REPLACE TEMPORARY VIEW {} AS {}", name, query)};
  WithConnection(stop, [&](Warehouse& /*warehouse*/, WarehouseConnection& connection) {
    const auto earlier = std::ranges::find(views_, view.key, &View::key);
    connection.Execute(view.statement);
    // DuckDB finds that a view refers to itself only when it is read.
    try {
      connection.Describe("SELECT * FROM " + name);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kDestination) throw;
      connection.Execute(earlier != views_.end() ? earlier->statement : "DROP VIEW " + name);
      throw error.WithHint("give the view a name that its own query does not use");
    }
    if (earlier != views_.end()) {
      *earlier = view;
    } else {
      views_.push_back(view);
    }
  });
}

std::string WarehouseSession::ViewKey(const std::string& typed) {
  const std::string name = QuoteTable(typed);
  return Opened()->capabilities().names_ignore_case ? Lower(name) : name;
}

std::string WarehouseSession::WithParameters(const std::string& sql,
                                             const std::vector<Parameter>& parameters) {
  return python::WithParameters(sql, parameters, Opened()->dialect());
}

std::optional<TableName> WarehouseSession::FindHidden(const std::string& hidden_table) {
  const std::scoped_lock lock(mutex_);
  const auto found = hidden_.find(hidden_table);
  return found != hidden_.end() ? std::optional(found->second) : std::nullopt;
}

void WarehouseSession::CopyBack(const TableName& saved, const std::string& hidden_table,
                                const std::stop_token& stop) {
  const std::optional<TableName> hidden = FindHidden(hidden_table);
  if (!hidden) return;
  WithConnection(stop, [&](Warehouse& warehouse, WarehouseConnection& connection) {
    const WarehouseDialect& dialect = warehouse.dialect();
    connection.Execute("CREATE TABLE " + dialect.Quote(*hidden) + " AS SELECT * FROM " +
                       dialect.Quote(saved));
  });
}

std::string WarehouseSession::Fragment(const std::string& sql, const std::string& what) {
  return SqlFragment(sql, what, Opened()->dialect().syntax());
}

std::string WarehouseSession::QuoteTable(const std::string& typed) {
  const std::shared_ptr<Warehouse> warehouse = Opened();
  std::vector<std::string> parts;
  for (const std::string& part : StoredParts(*warehouse, typed))
    parts.push_back(warehouse->dialect().Quote(part));
  return Join(parts, ".");
}

std::string WarehouseSession::NewHiddenTable() {
  const TableName table = Opened()->ScratchName({});
  const std::string name = Opened()->dialect().Quote(table);
  const std::scoped_lock lock(mutex_);
  hidden_.emplace(name, table);
  return name;
}

DestinationOpener WarehouseSession::DestinationFor(const std::string& hidden_table) {
  const std::shared_ptr<Warehouse> warehouse = Opened();
  DropDiscarded(*warehouse);
  const std::scoped_lock lock(mutex_);
  Capabilities capabilities = warehouse->capabilities();
  // A DataFrame reads GEOMETRY as WKT, which has no SRID.
  if (capabilities.embedded) capabilities.stored_type = WithoutGeometry;
  return OneTable(std::move(capabilities), [warehouse, table = hidden_.at(hidden_table)](
                                               SchemaPtr schema, const DestinationOptions& options) {
    return std::make_unique<HiddenStage>(warehouse, table, std::move(schema), options);
  });
}

void WarehouseSession::Discard(const std::string& hidden_table) {
  if (process_ != ::getpid()) return;
  const std::scoped_lock lock(mutex_);
  if (hidden_.erase(hidden_table) > 0) discarded_.push_back(hidden_table);
}

}  // namespace headrace::python
