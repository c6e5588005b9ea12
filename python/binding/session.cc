#include "binding/session.h"

#include <arrow/type.h>
#include <fmt/format.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "base/error.h"
#include "base/strings.h"
#include "base/threads/cancel.h"
#include "binding/deferred_copy.h"
#include "binding/last_result.h"
#include "binding/one_table.h"
#include "connectors/registry.h"
#include "database/scripts/session_source.h"
#include "sql/unique_names.h"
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

}  // namespace

WarehouseSession::WarehouseSession(const std::string& location, const Options& options)
    : options_(options.session) {
  const Connectors& connectors = BuiltinConnectors();
  const Location place = connectors.Locate(location);
  engine_ = connectors.ScriptEngineAt(place)(options_);
  if (options.write) engine_->AllowWrites();
  if (connectors.IsOperational(place)) source_ = connectors.SourceAt(place);
  Opened();  // Later calls may hold the GIL, and a wrong location is to fail here.
  engine_->EnsureHomeSchema(options_);
  const std::stop_token stop = std::exchange(options_.stop, {});
  // Init statements run now, since a load may come first and need what they do.
  if (!options_.init_statements.empty()) WithConnection(stop, [](Warehouse&, WarehouseConnection&) {});
}

void WarehouseSession::Close() noexcept {
  if (process_ != ::getpid()) {
    // Destroying the members would write to the parent's file, or end its connections.
    // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new)
    std::ignore = new std::tuple(std::move(engine_), std::move(connection_), std::exchange(hidden_, {}),
                                 std::exchange(discarded_, {}));
    return;
  }
  WarehouseUse::CancelDeferredCopy(this);
  const std::scoped_lock turn(turn_);
  connection_.reset();
  may_hold_locks_ = false;
  std::shared_ptr<ScriptEngine> engine;
  {
    const std::scoped_lock lock(mutex_);
    engine = std::move(engine_);
    for (auto& [name, hidden] : std::exchange(hidden_, {})) discarded_.push_back(std::move(hidden));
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
  if (may_hold_locks_) return;
  std::unique_lock lock(mutex_);
  const std::vector<Hidden> tables = std::exchange(discarded_, {});
  lock.unlock();
  if (is_operational()) return;  // They go with their `KeptRows`.
  try {
    for (const Hidden& hidden : tables)
      warehouse.Connect(options_)->Execute("DROP TABLE IF EXISTS " + warehouse.dialect().Quote(hidden.table));
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next opening drops them.
  }
}

Batches WarehouseSession::Run(const std::string& script, const std::stop_token& stop) {
  const WarehouseUse use(stop);
  LastResult result;
  WithConnection(stop, [&](Warehouse& warehouse, WarehouseConnection& connection) {
    std::vector<std::string> statements = Engine()->Split(connection, script);
    for (std::string& statement : statements) {
      statement = inline_views_.Expand(statement, warehouse.dialect());
      const StatementKind kind = SqlStatement(statement, warehouse.dialect().syntax()).kind();
      may_have_used_schema_ |= kind == StatementKind::kSetting || kind == StatementKind::kOther;
      if (is_operational() && kind == StatementKind::kBegin) may_hold_locks_ = true;
    }
    RunScript(*Engine(), connection, statements, result);
    if (may_hold_locks_) may_hold_locks_ = Engine()->HasConflictingTransaction(connection);
  });
  return result.Take();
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
      if (auto* session = dynamic_cast<database::ScriptSession*>(&connection))
        return SaveInDatabase(*session, request, hidden_table, options);
      adopted = SaveAsTable(warehouse, connection, request, options);
    });
    return adopted;
  };
  // The copy is not deferred where another process could change the saved table unnoticed.
  const std::optional<Hidden> hidden =
      Opened()->capabilities().embedded ? FindHidden(hidden_table) : std::nullopt;
  const auto save_by_renaming = [&]() -> DeferredCopy {
    if (hidden) request.adoptable = hidden->table;
    const std::optional<TableName> saved = save();
    return saved ? DeferredCopy(std::bind_front(&WarehouseSession::CopyBack, this, *saved, hidden_table))
                 : nullptr;
  };
  if (!hidden || !WarehouseUse::TryDeferringCopy(this, save_by_renaming)) save();
}

// A hidden table is read as any table is, in parallel. Other rows may rest on the session's settings.
void WarehouseSession::SaveInDatabase(database::ScriptSession& session, const SaveRequest& request,
                                      const std::string& hidden_table, const SessionOptions& options) {
  const std::shared_ptr<Warehouse> warehouse = Opened();
  const WarehouseDialect& dialect = warehouse->dialect();
  std::optional<TableName> made;
  if (const std::shared_ptr<const KeptRows> kept = FindHidden(hidden_table).value_or(Hidden()).kept) {
    made = SaveByCopy(warehouse, request, kept->rows.schema->field_names(),
                      std::bind_front(&KeptRows::ToCopy, kept, source_), options);
  } else {
    const std::string query = inline_views_.Expand(request.query, dialect);
    if (!SqlStatement(query, session.syntax()).IsQuery()) {
      throw Error(ErrorKind::kUsage, "only the rows of a query can be saved",
                  "run any other statement with collect()");
    }
    std::vector<std::string> names;
    session.Guard(query, [&] { names = UniqueNames(NamesOf(session.DescribeRows(query).columns)); });
    const auto rows = [&](const std::vector<std::string>& renamed) {
      return CopiedRows{database::SourceInSession(session, dialect, renamed),
                        OptionValues{{"query", {query}}}};
    };
    made = SaveByCopy(warehouse, request, std::move(names), rows, options);
  }
  if (!made || request.comment.empty()) return;
  try {
    warehouse->Connect(options)->Execute(session.CommentSql(dialect.Quote(*made), request.comment));
  } catch (const Error& error) {
    throw error.At("the rows were saved, but not the comment");
  }
}

void WarehouseSession::CreateView(const std::string& typed, const std::string& query,
                                  const std::stop_token& stop) {
  const WarehouseUse use(stop);
  if (is_operational()) return CreateInlineView(typed, query, stop);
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

void WarehouseSession::CreateInlineView(const std::string& typed, const std::string& query,
                                        const std::stop_token& stop) {
  WithConnection(stop, [&](Warehouse& warehouse, WarehouseConnection& connection) {
    const std::vector<std::string> parts = StoredParts(warehouse, typed);
    if (parts.size() > 1)
      throw Error(ErrorKind::kUsage, "a temporary view is in no schema", "give it a name of one part");
    auto& session = dynamic_cast<database::ScriptSession&>(connection);
    const std::string expanded = inline_views_.Expand(query, warehouse.dialect());
    session.Guard(expanded, [&] { session.DescribeRows(expanded); });
    inline_views_.Define(parts.at(0), query, warehouse.dialect());
  });
}

std::string WarehouseSession::ViewKey(const std::string& typed) {
  const std::string name = QuoteTable(typed);
  return Opened()->capabilities().names_ignore_case ? Lower(name) : name;
}

std::string WarehouseSession::WithParameters(const std::string& sql,
                                             const std::vector<Parameter>& parameters) {
  return python::WithParameters(sql, parameters, *Opened());
}

std::optional<WarehouseSession::Hidden> WarehouseSession::FindHidden(const std::string& hidden_table) {
  const std::scoped_lock lock(mutex_);
  const auto found = hidden_.find(hidden_table);
  return found != hidden_.end() ? std::optional(found->second) : std::nullopt;
}

void WarehouseSession::CopyBack(const TableName& saved, const std::string& hidden_table,
                                const std::stop_token& stop) {
  const std::optional<Hidden> hidden = FindHidden(hidden_table);
  if (!hidden) return;
  WithConnection(stop, [&](Warehouse& warehouse, WarehouseConnection& connection) {
    const WarehouseDialect& dialect = warehouse.dialect();
    connection.Execute("CREATE TABLE " + dialect.Quote(hidden->table) + " AS SELECT * FROM " +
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
  hidden_.emplace(name, Hidden{table});
  return name;
}

DestinationOpener WarehouseSession::DestinationFor(const std::string& hidden_table) {
  const std::shared_ptr<Warehouse> warehouse = Opened();
  DropDiscarded(*warehouse);
  const std::scoped_lock lock(mutex_);
  Capabilities capabilities = warehouse->capabilities();
  // A DataFrame reads GEOMETRY as WKT, which has no SRID.
  if (capabilities.embedded) capabilities.stored_type = WithoutGeometry;
  const TableName table = hidden_.at(hidden_table).table;
  const RowsKeeper keep = [this, hidden_table](std::shared_ptr<const KeptRows> rows) {
    const std::scoped_lock keeping(mutex_);
    if (!engine_) throw Error(ErrorKind::kUsage, "the session is closed");
    hidden_.at(hidden_table).kept = std::move(rows);
  };
  return OneTable(std::move(capabilities),
                  [warehouse, table, keep](SchemaPtr schema,
                                           const DestinationOptions& options) -> std::unique_ptr<Stage> {
                    if (warehouse->capabilities().column_types != nullptr)
                      return NewKeptStage(warehouse, table, std::move(schema), options, keep);
                    return std::make_unique<HiddenStage>(warehouse, table, std::move(schema), options);
                  });
}

std::string WarehouseSession::RowsOf(const std::string& hidden_table) {
  const std::shared_ptr<const KeptRows> kept = FindHidden(hidden_table).value_or(Hidden()).kept;
  return kept ? kept->rows.from : hidden_table;
}

void WarehouseSession::Discard(const std::string& hidden_table) {
  if (process_ != ::getpid()) return;
  const std::scoped_lock lock(mutex_);
  if (auto node = hidden_.extract(hidden_table)) discarded_.push_back(std::move(node.mapped()));
}

}  // namespace headrace::python
