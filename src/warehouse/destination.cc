#include "warehouse/destination.h"

#include <arrow/type.h>
#include <fmt/format.h>

#include <functional>

#include "api/inherited_state.h"
#include "api/warehouse.h"
#include "base/error.h"
#include "base/option_names.h"
#include "base/strings.h"
#include "warehouse/held_tables.h"
#include "warehouse/keys.h"
#include "warehouse/outdated_rows.h"

namespace headrace {
namespace {

// What the targets and stages of one run share.
struct RunResources {
  RunResources(std::shared_ptr<Warehouse> opened, DestinationOptions chosen)
      : warehouse(std::move(opened)),
        options(std::move(chosen)),
        session(SessionFor(options)),
        locking(session),
        store(warehouse->OpenTableStore(session)),
        held(*warehouse, session) {}

  std::shared_ptr<Warehouse> warehouse;
  DestinationOptions options;
  SessionOptions session;
  SessionOptions locking;  // For taking a table's lock.
  std::unique_ptr<TableStore> store;
  HeldTables held;
  TableLocks expected;  // Locks held until their targets are made.
};

class WarehouseStage final : public Stage {
 public:
  WarehouseStage(RunResources& run, TableName table, std::unique_ptr<BulkLoader> loader,
                 std::vector<std::string> key)
      : run_(run), table_(std::move(table)), loader_(std::move(loader)), key_(std::move(key)) {}

  std::unique_ptr<Writer> NewWriter() override { return loader_->NewWriter(); }

  int64_t CountRows() override { return loader_->CountRows(); }

  void Scan(const ScanSink& sink) override {
    const WarehouseRows rows = loader_->Rows();
    run_.warehouse->dialect().Scan(loader_->connection(), rows.from, *rows.schema, sink);
  }

  StageReference Reference() override {
    loader_->PrepareLookups(key_);
    return {loader_->Rows().from};
  }

  std::unique_ptr<KeyComparison> CompareKeys(const std::vector<std::string>& key, const RowScope& scope,
                                             const std::optional<StageReference>& source_keys) override {
    loader_->PrepareLookups(key);
    return CompareInWarehouse(Statements(scope), key, source_keys ? source_keys->text : loader_->Rows().from);
  }

  CommitResult Commit(const CommitRequest& request) override {
    const RowsToCommit prepared = Prepare(request);
    return Completed(run_.store->Commit(loader_->connection(), table_, prepared.rows, prepared.request));
  }

  // `Prepare` and `Completed` enclose the store's commit.
  RowsToCommit Prepare(const CommitRequest& request) {
    RowsToCommit prepared{table_, loader_->Rows(), request};
    run_.held.Forget(table_);
    if (request.outdated) outdated_ = DeleteOutdated(Statements(request.scope), prepared.request);
    return prepared;
  }
  CommitResult Completed(CommitResult result) const {
    result.rows_deleted = outdated_.value_or(result.rows_deleted);
    return result;
  }

 private:
  TableStatements Statements(const RowScope& scope) const {
    const WarehouseDialect& dialect = run_.warehouse->dialect();
    WarehouseRows rows = loader_->Rows();
    std::optional<std::vector<Column>> columns = dialect.FindColumns(loader_->connection(), table_);
    if (!columns) throw Error(ErrorKind::kDestination, table_.Display() + " was dropped during the run");
    return {loader_->connection(), dialect, table_, std::move(*columns), std::move(rows), scope};
  }

  RunResources& run_;
  TableName table_;
  std::unique_ptr<BulkLoader> loader_;
  std::vector<std::string> key_;
  std::optional<int64_t> outdated_;  // The number of outdated rows that the commit deletes.
};

class WarehouseTarget final : public Target {
 public:
  WarehouseTarget(RunResources& run, TableName table, Mode mode)
      : run_(run), warehouse_(*run.warehouse), table_(std::move(table)), mode_(mode) {
    if (auto expected = run.expected.extract(table_)) lock_ = std::move(expected.mapped());
    if (!lock_ && !run.options.read_only) lock_ = warehouse_.Lock(table_, run.locking);
    run.store->Refresh(table_);
    run.held.Add(table_);
  }
  ~WarehouseTarget() override { run_.held.Forget(table_); }

  const TableName& table() const { return table_; }

  SchemaPtr ExistingSchema() override {
    const std::optional<SchemaPtr> declared = run_.store->DeclaredSchema(table_);
    return existing_.emplace(declared ? *declared : run_.held.ExistingSchema(table_));
  }

  std::string State() override { return run_.store->State(table_); }

  void Scan(const ScanSink& sink) override {
    const SchemaPtr schema = ExistingSchema();
    if (!schema) throw Error(ErrorKind::kDestination, table_.Display() + " was dropped during the run");
    ScanAs(*schema, sink);
  }

  void ScanAs(const arrow::Schema& schema, const ScanSink& sink) override {
    const WarehouseDialect& dialect = warehouse_.dialect();
    dialect.Scan(*warehouse_.Connect(run_.session), dialect.Quote(table_), schema, sink);
  }

  std::optional<ServerTable> OnServer() override { return run_.store->OnServer(table_); }
  bool IsLinked() override { return run_.store->IsLinked(table_); }

  int64_t CountRows(const RowScope& scope) override { return run_.held.CountRows(table_, scope); }

  bool HasFixedColumns() override { return run_.store->HasFixedColumns(table_); }

  void CheckRights(const SchemaPtr& schema, const CommitRequest& request) override {
    run_.store->CheckRights(table_, LastSchema(), schema, request);
  }

  std::unique_ptr<Stage> NewStage(SchemaPtr schema, const std::vector<std::string>& key) override {
    const bool whole = !LastSchema() || mode_ == Mode::kReplace;
    return std::make_unique<WarehouseStage>(
        run_, table_,
        warehouse_.NewBulkLoader(table_, std::move(schema),
                                 whole ? LoadPurpose::kWholeTable : LoadPurpose::kChanges, run_.options),
        key);
  }

 private:
  SchemaPtr LastSchema() { return existing_ ? *existing_ : ExistingSchema(); }

  RunResources& run_;
  Warehouse& warehouse_;
  TableName table_;
  Mode mode_;
  std::unique_ptr<TableLock> lock_;
  std::optional<SchemaPtr> existing_;  // As last seen. No commit relies on it.
};

void RefuseFileOptions(const FileOptions& files) {
  if (files != FileOptions{.partition_by = files.partition_by}) {
    throw Error(ErrorKind::kUsage,
                fmt::format("{}, {}, {}, {}, {} and CSV options are only for files", OptionName("format"),
                            OptionName("compression"), OptionName("max_file_size"), OptionName("compatible"),
                            OptionName("ddl")),
                "leave them out, or end the destination with a slash to write a folder");
  }
}

class DestinationInWarehouse final : public Destination {
 public:
  DestinationInWarehouse(std::shared_ptr<Warehouse> warehouse, const DestinationOptions& options)
      : run_(std::move(warehouse), options) {}

  const Capabilities& capabilities() const override { return run_.warehouse->capabilities(); }

  Destination& WithFiles(const FileOptions& files) override {
    RefuseFileOptions(files);
    return *this;
  }

  std::vector<LoadedTable> ListLoaded(const TableFilter& wanted) override {
    const WarehouseDialect& dialect = run_.warehouse->dialect();
    std::vector<TableName> names = run_.store->ListCandidates(*run_.warehouse->Connect(run_.session));
    std::erase_if(names, std::not_fn(wanted));
    for (const TableName& name : names) run_.store->Refresh(name);
    std::vector<LoadedTable> tables;
    for (const TableName& name : names) {
      LoadedTable table{
          .name = name,
          .in_default_schema = dialect.Canonical({.name = name.name}) == dialect.Canonical(name)};
      try {
        table.state = run_.store->State(name);
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::kDestination) throw;
        table.error = error;
      }
      const bool was_loaded = !table.state.empty() && !table.state.starts_with(kInheritedState);
      if (was_loaded || table.error) tables.push_back(std::move(table));
    }
    return tables;
  }

  void ExpectManySmallTables() override { run_.warehouse->ExpectManySmallTables(); }

  void Expect(const std::vector<TableName>& tables) override {
    if (!run_.options.read_only) run_.expected = run_.warehouse->LockTogether(tables, run_.locking);
  }

  std::unique_ptr<Target> Acquire(const TableName& table, Mode mode) override {
    RefuseOwnName(table, fmt::format("choose another with {}", OptionName("into")));
    return std::make_unique<WarehouseTarget>(run_, table, mode);
  }

  void StopWaitingForLocks() override { run_.locking.lock_timeout = {}; }

  void CommitStates(std::span<const StateChange> changes) override {
    std::map<TableName, std::string> states;
    for (const StateChange& change : changes)
      states[static_cast<WarehouseTarget*>(change.target)->table()] = change.state;
    run_.store->CommitStates(states);
  }

  std::vector<CommitOutcome> CommitLinked(std::span<const StagedCommit> commits) override {
    const auto stage = [&](size_t index) { return static_cast<WarehouseStage*>(commits[index].stage); };
    std::vector<RowsToCommit> prepared;
    try {
      for (size_t i = 0; i < commits.size(); ++i) prepared.push_back(stage(i)->Prepare(*commits[i].request));
    } catch (...) {
      return std::vector<CommitOutcome>(commits.size(), Error::Current());
    }
    std::vector<CommitOutcome> outcomes = run_.store->CommitLinked(prepared);
    for (size_t i = 0; i < outcomes.size(); ++i) {
      if (auto* result = std::get_if<CommitResult>(&outcomes[i])) *result = stage(i)->Completed(*result);
    }
    return outcomes;
  }

  // Notes are read before tables are locked. They get a store of their own, since a session that is older
  // than a lock need not see its table's latest state.
  std::string ReadNote(const std::string& key) override {
    return run_.warehouse->OpenTableStore(run_.session)->ReadNote(key);
  }
  void WriteNote(const std::string& key, const std::string& text) override {
    run_.store->WriteNote(key, text);
  }

 private:
  RunResources run_;
};

}  // namespace

SessionOptions SessionFor(const DestinationOptions& options) {
  return {.lock_timeout = options.lock_timeout, .memory_limit = options.memory_limit, .stop = options.stop};
}

std::unique_ptr<Destination> WarehouseDestination(std::shared_ptr<Warehouse> warehouse,
                                                  const DestinationOptions& options) {
  RefuseFileOptions(options.files);
  return std::make_unique<DestinationInWarehouse>(std::move(warehouse), options);
}

}  // namespace headrace
