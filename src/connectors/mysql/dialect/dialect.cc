#include "connectors/mysql/dialect/dialect.h"

#include <arrow/type.h>
#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "base/strings.h"
#include "connectors/mysql/dialect/provenance.h"
#include "connectors/mysql/dialect/query_rows.h"
#include "connectors/mysql/dialect/split.h"
#include "connectors/mysql/dialect/transactions.h"
#include "connectors/mysql/errors.h"
#include "source/named_tables.h"
#include "source/unless_refused.h"

namespace headrace::mysql {
namespace {

constexpr size_t kLeastTablesToShare = 8;

bool MakesTemporaryTables(const SessionOptions& options) {
  return std::ranges::any_of(options.init_statements, [](const std::string& sql) {
    return Lower(sql).find("temporary") != std::string::npos;
  });
}

Snapshot OwnersSnapshot(Connection& connection) {
  Snapshot snapshot{.private_to_session = true};
  const TextRows levels =
      connection.Execute("SHOW VARIABLES WHERE Variable_name IN ('transaction_isolation', 'tx_isolation')");
  if (!levels.empty() && levels[0].at(1).value_or("").starts_with("READ-")) {
    snapshot.notices.emplace_back(
        "it was read in the connection's open transaction, where each statement sees an instant of its own");
  }
  return snapshot;
}

void AddEngineNotices(std::span<const ReachedTable> tables, std::vector<std::string>& notices) {
  for (const ReachedTable& table : tables) {
    const TableFacts& facts = table.facts;
    if (facts.engine.empty() || facts.has_snapshots() || table.name.schema == "information_schema") continue;
    notices.push_back(
        fmt::format("the engine of {} is {}, not InnoDB, so its rows may be from outside the run's snapshot",
                    table.name.Display(), facts.engine));
  }
}

}  // namespace

MySqlDialect::MySqlDialect(std::shared_ptr<SnapshotConnections> connections, ValueFormat values,
                           const SourceOptions& options, bool guest)
    : connections_(std::move(connections)),
      values_(values),
      workers_(options.workers),
      split_by_hand_(options.split_by_hand),
      guest_(guest) {}

std::string MySqlDialect::Derived(const std::string& query, std::span<const std::string> names) const {
  return DerivedTable(*server_, query, names);
}

// In strict mode, the zero date cannot be a literal. An index finds it only below a value that the type can
// hold.
std::string MySqlDialect::IsNoTime(const Column& column) const {
  return column.expression + (IsZoned(*column.type) ? " < '1970-01-02'" : " < '1000-01-01'");
}

std::string MySqlDialect::SelectExpression(const ColumnRead& read) const {
  // Vitess gets the rows from its shards as text, where a FLOAT has only six digits.
  const bool passes_as_text = server_->product == Product::kVitess && FamilyOf(read.column) == Family::kFloat;
  return mysql::SelectExpression(read, passes_as_text ? ValueFormat::kText : values_, server_->mariadb);
}

std::vector<TableInfo> MySqlDialect::ListTables(Connection& connection) {
  return mysql::ListTables(connection, *server_);
}

std::optional<TableName> MySqlDialect::FindTable(Connection& connection, std::span<const NamePart> typed) {
  return mysql::FindTable(connection, *server_, typed);
}

std::vector<Relation> MySqlDialect::DescribeTables(Connection& connection,
                                                   std::span<const TableName> tables) {
  describer_ = &connection;
  std::vector<Relation> relations = mysql::DescribeTables(connection, tables);
  for (size_t i = 0; i < tables.size(); ++i) {
    Relation& relation = relations[i];
    // The catalog silently leaves out the columns that the user may not read.
    if (read_whole_.contains(tables[i]))
      connection.Execute(fmt::format("SELECT * FROM {} LIMIT 0", relation.from));
    const TableFacts& facts = tables_[tables[i]];
    // What the catalog says of a view's NULLs is only the optimizer's belief.
    for (Column& column : relation.columns) column.not_null &= !facts.is_view;
    relation.estimated_rows = facts.rows;
    relation.estimated_bytes = facts.bytes;
    if (!facts.engine.empty() && !facts.has_snapshots()) {
      relation.notices.push_back(fmt::format(
          "its engine is {}, not InnoDB, so its rows may be from outside the run's snapshot", facts.engine));
    }
  }
  return relations;
}

std::vector<Column> MySqlDialect::DescribeQuery(Connection& connection, const std::string& query) {
  describer_ = &connection;
  return mysql::DescribeQuery(connection, query);
}

void MySqlDialect::CompleteRelation(Relation& relation) {
  spatial_.Complete(relation, *server_, *this, *describer_);
  ReadTimestampsInUtc(*server_, relation.whole_table && relation.estimated_rows, relation.columns);
}

Provenance MySqlDialect::ProvenanceOf(Connection& connection, std::span<const TableName> tables) {
  return mysql::ProvenanceOf(connection, *server_, views_.Walk(tables, *this, connection));
}

std::string MySqlDialect::ContextOf(Connection& connection, const std::string& sql) {
  return mysql::ContextOf(connection, sql, syntax());
}

bool MySqlDialect::SeesMark(Connection& connection, const std::string& mark) {
  if (server_->product != Product::kMySql) return false;
  const std::optional<TextRows> holder = UnlessRefused(
      [&] { return connection.Execute(fmt::format("SELECT IS_USED_LOCK({})", QuoteText(mark))); });
  return holder && holder->at(0).at(0).has_value();
}

Activity MySqlDialect::CurrentActivity(Connection& connection) {
  Activity activity =
      mysql::CurrentActivity(connection, *server_, shared_ ? shared_->quiet_id() : std::nullopt);
  // The owner's snapshot may be older than transactions that have ended since.
  if (guest_) activity.oldest_transaction.reset();
  return activity;
}

void MySqlDialect::StartSession(Connection& connection, const SessionOptions& options) const {
  const ServerFacts facts = mysql::StartSession(connection, options, values_);
  if (!server_) server_ = facts;
  if (facts.identity != server_->identity)
    throw Error(ErrorKind::kConnection, "the address led to another server");
}

bool MySqlDialect::WantsSharedSnapshot(std::span<const Selection> selections) const {
  if (workers_ < 2) return false;
  if (split_by_hand_ || selections.size() >= kLeastTablesToShare) return true;
  int64_t bytes = 0;
  for (const Selection& selection : selections) {
    const auto facts = selection.table && !selection.limit ? tables_.find(*selection.table) : tables_.end();
    if (facts != tables_.end() && facts->second.has_snapshots()) bytes += facts->second.bytes;
  }
  return bytes >= kLeastBytesToSplit;
}

Snapshot MySqlDialect::BeginSnapshot(Connection& connection, std::span<const Selection> selections,
                                     const SessionOptions& options) {
  std::vector<TableName> names;
  for (const Selection& selection : selections) {
    if (selection.table) names.push_back(*selection.table);
    if (selection.table && selection.select.empty()) read_whole_.insert(*selection.table);
  }
  tables_ = AskTableFacts(connection, names);
  std::erase_if(
      names, [this](const TableName& name) { return !tables_.contains(name) || !tables_.at(name).is_view; });
  Snapshot snapshot = guest_ ? OwnersSnapshot(connection) : TakeSnapshot(connection, selections, options);
  // A table that is named itself has a notice of its own, from `DescribeTables`.
  std::ranges::move(TablesInQueries(selections, *this, connection), std::back_inserter(names));
  AddEngineNotices(views_.Walk(names, *this, connection), snapshot.notices);
  if (server_->product == Product::kVitess)
    snapshot.notices.emplace_back("the server is Vitess: each shard is read at an instant of its own");
  return snapshot;
}

Snapshot MySqlDialect::TakeSnapshot(Connection& connection, std::span<const Selection> selections,
                                    const SessionOptions& options) {
  shared_.emplace(selections, tables_, *server_, options.lock_timeout);
  const auto is_listed = [this](const Selection& selection) {
    return !selection.table || tables_.contains(*selection.table);
  };
  Snapshot snapshot{.private_to_session =
                        MakesTemporaryTables(options) || !std::ranges::all_of(selections, is_listed)};
  if (!snapshot.private_to_session && WantsSharedSnapshot(selections)) {
    const std::optional<std::string> why_not = connections_->Gather(connection, *server_, *shared_, workers_);
    if (!why_not) return {.token = server_->identity};
    if (!split_by_hand_ && !why_not->empty())
      snapshot.notices.push_back("one connection read it: " + *why_not);
  }
  shared_->TakeFirst(connection);
  return snapshot;
}

void MySqlDialect::Rehearse(Connection& connection, std::span<const Selection> selections,
                            const SessionOptions& /*options*/) {
  EndSnapshot(connection);
  if (server_->product == Product::kVitess) return;
  try {
    Probe(selections).RunWithoutWaiting(connection, server_->mariadb);
  } catch (const Error& error) {
    if (IsRefusal(error)) EndSnapshot(connection);
    throw;
  }
  EndSnapshot(connection);
}

bool MySqlDialect::JoinSnapshot(Connection& connection, const Snapshot& /*snapshot*/,
                                const SessionOptions& /*options*/) const {
  return shared_->Rejoin(connection);
}

void MySqlDialect::BeginAlone(Connection& connection, const SessionOptions& /*options*/) const {
  shared_->Take(connection);
}

std::string MySqlDialect::SnapshotProof() const {
  return SessionProof(shared_ ? shared_->server() : server_->identity);
}

void MySqlDialect::EndSnapshot(Connection& connection) const {
  connections_->CloseUnused();
  if (!guest_) connection.Execute(EndTransaction("ROLLBACK", server_->product));
}

std::vector<Range> MySqlDialect::Split(Connection& connection, const Relation& relation, int workers) {
  if (!tables_[*relation.selection.table].has_snapshots()) return {Range{}};
  return mysql::Split(connection, *server_, relation, workers);
}

}  // namespace headrace::mysql
