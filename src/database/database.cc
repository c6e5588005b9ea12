#include "database/database.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "base/try_to_clean_up.h"

namespace headrace::database {
namespace {

constexpr std::chrono::seconds kCleanUpTimeout{5};

// What keeps a table from being made anew with all its values. Empty if nothing does.
std::string ObstacleToRebuilding(const KnownTable& table, const Definitions& definitions) {
  if (!table.live.obstacle.empty() || definitions.can_keep_writers_out()) return table.live.obstacle;
  for (const TableColumn& column : table.live.columns) {
    if (!table.entry.own.Has(column) && !column.is_generated && !column.is_numbered)
      return fmt::format("column {}, which no load made", column.name);
  }
  return {};
}

}  // namespace

Declaration DeclarationOf(const KnownTable& table, const TableColumn& column,
                          const Definitions& definitions) {
  const LiveTable& live = table.live;
  const OwnDefinition& own = table.entry.own;
  Declaration declared{.sql = column.type->sql(), .is_users = !own.Has(column)};
  if (declared.is_users) return declared;
  declared.obstacle = live.may_alter ? column.fixes_type : "the login, which may not alter the table";
  if (!declared.obstacle.empty()) return declared;

  const bool is_key = std::ranges::count(live.primary_key, column.name) > 0;
  if (!column.limits_type.empty()) {
    declared.obstacle = column.limits_type;
  } else if (is_key && !own.HasKeyOf(live)) {
    declared.obstacle = "the primary key";
  } else if (column.not_null && !is_key && !own.not_null.contains(column.name)) {
    declared.obstacle = "its NOT NULL";
  } else {
    declared.obstacle = ObstacleToRebuilding(table, definitions);
  }
  declared.may_change = declared.obstacle.empty() ? TypeChange::kAny : TypeChange::kWiden;
  return declared;
}

Database::Database(std::unique_ptr<System> system, SessionOptions options)
    : system_(std::move(system)), options_(std::move(options)), ledger_(*system_), locks_(*system_) {}

// With RESTRICT a schema goes only if it is empty. A server that lacks the word keeps its schemas.
Database::~Database() {
  for (const std::string& schema : made_schemas_) {
    TryToCleanUp([&] {
      ConnectToCleanUp(options_)->Execute(fmt::format("DROP SCHEMA {} RESTRICT", dialect().Quote(schema)));
    });
  }
}

std::unique_ptr<PooledConnection> Database::Connect(const SessionOptions& options) const {
  return system_->pool().Connect(options);
}

std::unique_ptr<PooledConnection> Database::ConnectToCleanUp(const SessionOptions& options) const {
  if (!options.stop.stop_requested()) return Connect(options);
  return Connect({.query_timeout = kCleanUpTimeout, .lock_timeout = kCleanUpTimeout});
}

std::shared_ptr<const KnownTable> Database::Describe(Connection& connection, const TableName& table) {
  std::optional<LiveTable> live = catalog().Describe(connection, table);
  if (!live) return nullptr;
  if (live->obstacle.empty() && !(live->may_alter && MayCreateIn(connection, table.schema)))
    live->obstacle = "the login, which may not make the table anew";
  LedgerEntry entry = ledger_.Read(connection, *live);
  return std::make_shared<KnownTable>(std::move(*live), std::move(entry));
}

std::shared_ptr<const KnownTable> Database::Recall(const SessionOptions& options, const TableName& table) {
  {
    const std::scoped_lock lock(mutex_);
    if (const auto found = known_.find(table); found != known_.end()) return found->second;
  }
  std::shared_ptr<const KnownTable> described = Describe(*Connect(options), table);
  const std::scoped_lock lock(mutex_);
  return known_[table] = std::move(described);
}

void Database::Forget(const TableName& table) {
  const std::scoped_lock lock(mutex_);
  known_.erase(table);
}

bool Database::MayCreateIn(Connection& connection, const std::string& schema) {
  {
    const std::scoped_lock lock(mutex_);
    if (const auto found = may_create_.find(schema); found != may_create_.end()) return found->second;
  }
  bool may_create = true;
  try {
    catalog().RequireCreate(connection, schema);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kDestination) throw;
    may_create = false;
  }
  const std::scoped_lock lock(mutex_);
  return may_create_[schema] = may_create;
}

// Two runs may make a schema at the same moment, which IF NOT EXISTS does not provide for.
void Database::EnsureSchema(Connection& connection, const std::string& schema) {
  const std::scoped_lock lock(schemas_mutex_);
  if (schema == system_->default_schema() || catalog().HasSchema(connection, schema)) return;
  try {
    connection.Execute("CREATE SCHEMA " + dialect().Quote(schema));
    made_schemas_.insert(schema);
  } catch (const Error&) {
    if (!catalog().HasSchema(connection, schema)) throw;
  }
}

}  // namespace headrace::database
