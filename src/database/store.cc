#include "database/store.h"

#include <arrow/type.h>
#include <fmt/format.h>

#include <algorithm>
#include <mutex>
#include <set>
#include <utility>

#include "base/option_names.h"
#include "base/strings.h"
#include "database/commit/commit.h"
#include "database/commit/table_change.h"
#include "database/commit/trigger_writes.h"
#include "database/rows/row_writer.h"

namespace headrace::database {
namespace {

RowRights RightsFor(const LiveTable& table, const std::vector<ColumnSpec>& written,
                    const CommitRequest& request) {
  RowRights rights;
  for (const ColumnSpec& column : written) {
    const TableColumn* held = table.Find(column.name);
    if (held != nullptr && !held->is_generated) rights.inserted.push_back(column.name);
  }
  const auto* upsert = request.As<op::Upsert>();
  if (request.As<op::Append>() == nullptr) rights.updated = rights.inserted;
  if (upsert != nullptr) {
    std::erase_if(rights.updated,
                  [&](const std::string& name) { return std::ranges::count(request.key, name) > 0; });
  } else if (request.As<op::Sync>() == nullptr && table.unique_keys.empty()) {
    rights.updated.clear();
  }
  const auto* sync = request.As<op::Sync>();
  const bool only_adds = request.As<op::Append>() != nullptr || upsert != nullptr ||
                         (sync != nullptr && sync->keep != Keep::kNothing);
  rights.deletes = !only_adds || request.outdated.has_value();
  return rights;
}

class DatabaseStore final : public TableStore {
 public:
  DatabaseStore(Database& database, SessionOptions options)
      : database_(database), options_(std::move(options)) {}

  std::vector<TableName> ListCandidates(WarehouseConnection& connection) override {
    return database_.ledger().ListNamed(connection);
  }

  void Refresh(const TableName& table) override {
    database_.Forget(Canonical(table));
    const std::scoped_lock lock(mutex_);
    held_.insert(Canonical(table));
  }

  std::string State(const TableName& table) override {
    const std::shared_ptr<const KnownTable> known = Recall(table);
    return known ? known->entry.state : "";
  }

  std::optional<SchemaPtr> DeclaredSchema(const TableName& table) override {
    const TableName name = Canonical(table);
    RequireName("schema", name.schema, OptionName("into"));
    RequireName("table", name.name, OptionName("into"));
    const std::shared_ptr<const KnownTable> known = Recall(table);
    if (!known) return SchemaPtr();
    arrow::FieldVector fields;
    for (const TableColumn& column : known->live.columns)
      fields.push_back(
          DeclarationOf(*known, column, database_.definitions()).Field(column.name, column.type->type()));
    return arrow::schema(std::move(fields));
  }

  std::optional<ServerTable> OnServer(const TableName& table) override {
    const std::shared_ptr<const KnownTable> known = Recall(table);
    if (!known) return std::nullopt;
    const std::scoped_lock lock(mutex_);
    if (!mark_lock_) mark_lock_ = database_.locks().TryLock(mark_);
    return ServerTable{mark_, known->live.name};
  }

  bool IsLinked(const TableName& table) override {
    const std::shared_ptr<const KnownTable> known = Recall(table);
    const std::scoped_lock lock(mutex_);
    return known && std::ranges::any_of(known->live.foreign_keys, [&](const ForeignKey& key) {
             return key.child != key.parent && held_.contains(key.child) && held_.contains(key.parent);
           });
  }

  void CheckRights(const TableName& table, const SchemaPtr& /*existing*/, const SchemaPtr& schema,
                   const CommitRequest& request) override {
    const Catalog& catalog = database_.catalog();
    const std::string place = Canonical(table).schema;
    for (const std::string& name : schema->field_names()) RequireName("column", name, OptionName("select"));
    const std::shared_ptr<const KnownTable> known = Recall(table);
    const std::unique_ptr<PooledConnection> connection = database_.Connect(options_);
    if (known) {
      for (const std::string& column : PlanChange(*known, *schema, request, {}, database_).change.dropped) {
        if (const std::string user = catalog.FindUser(*connection, known->live, column); !user.empty())
          throw CannotDrop(column, user);
      }
      if (!request.key.empty()) catalog.RequireLookups(*connection, known->live, request.key);
      catalog.RequireRows(*connection, known->live,
                          RightsFor(known->live, WrittenColumns(*schema, database_.dialect()), request));
    }
    const std::scoped_lock lock(mutex_);
    if (known && !SuspendsTriggers(known->live, *schema, request, database_.definitions()))
      RefuseTriggersThatWrite(known->live, held_);
    if (!known && !may_create_.contains(place)) {
      catalog.RequireCreate(*connection, place);
      may_create_.insert(place);
    }
    if (!has_ledger_.contains(place)) catalog.FindLedger(*connection, place, /*writes=*/true);
    has_ledger_.insert(place);
  }

  CommitResult Commit(WarehouseConnection& /*connection*/, const TableName& table, const WarehouseRows& rows,
                      const CommitRequest& request) override {
    return CommitTable(database_, options_, {table, rows, request});
  }

  std::vector<CommitOutcome> CommitLinked(std::span<const RowsToCommit> commits) override {
    return CommitLinkedTables(database_, options_, commits);
  }

  void CommitStates(const std::map<TableName, std::string>& states) override {
    const std::unique_ptr<PooledConnection> connection = database_.Connect(options_);
    std::vector<std::pair<std::shared_ptr<const KnownTable>, std::string>> changed;
    for (const auto& [table, state] : states) {
      std::shared_ptr<const KnownTable> known = Recall(table);
      if (!known) throw Error(ErrorKind::kDestination, table.Display() + " was dropped during the run");
      database_.ledger().Ensure(*connection, known->live.name.schema);
      changed.emplace_back(std::move(known), state);
    }
    database_.locks().RequireHeld();
    connection->Begin();
    for (const auto& [known, state] : changed) {
      database_.Forget(known->live.name);
      database_.ledger().Write(*connection, known->live.name, known->live.identity,
                               {state, known->entry.own, known->entry.receipt});
    }
    connection->Commit();
  }

  std::string ReadNote(const std::string& key) override {
    return database_.ledger().ReadNote(*database_.Connect(options_), key);
  }

  // The login may have no rights in its default schema, but has them where the run's tables go.
  void WriteNote(const std::string& key, const std::string& text) override {
    std::string schema = database_.system().default_schema();
    if (const std::scoped_lock lock(mutex_); !has_ledger_.empty() && !has_ledger_.contains(schema))
      schema = *has_ledger_.begin();
    database_.ledger().WriteNote(*database_.Connect(options_), key, text, schema);
  }

 private:
  TableName Canonical(const TableName& table) const { return database_.dialect().Canonical(table); }
  std::shared_ptr<const KnownTable> Recall(const TableName& table) {
    return database_.Recall(options_, Canonical(table));
  }

  void RequireName(std::string_view kind, const std::string& name, const std::string& option) const {
    const std::string fault = database_.catalog().FaultOfName(name);
    if (fault.empty()) return;
    throw Error(ErrorKind::kValue, fmt::format("the name of {} {} {}", kind, Excerpt(name), fault),
                fmt::format("give it another with {}", option));
  }

  Database& database_;
  const SessionOptions options_;
  const std::string mark_ = "headrace " + RandomId();

  std::mutex mutex_;  // Guards what follows.
  std::unique_ptr<TableLock> mark_lock_;
  std::set<TableName> held_;
  // The schemas whose rights have been checked.
  std::set<std::string> may_create_;
  std::set<std::string> has_ledger_;
};

}  // namespace

std::unique_ptr<TableStore> NewStore(Database& database, const SessionOptions& options) {
  return std::make_unique<DatabaseStore>(database, options);
}

}  // namespace headrace::database
