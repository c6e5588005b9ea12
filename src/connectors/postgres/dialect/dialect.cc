#include "connectors/postgres/dialect/dialect.h"

#include <fmt/format.h>

#include <map>
#include <set>
#include <utility>

#include "base/error.h"
#include "base/option_names.h"
#include "base/strings.h"
#include "connectors/postgres/dialect/catalog_sql.h"
#include "connectors/postgres/dialect/describe.h"
#include "connectors/postgres/dialect/late_changes.h"
#include "connectors/postgres/dialect/postgis.h"
#include "connectors/postgres/dialect/provenance.h"
#include "connectors/postgres/dialect/reach.h"
#include "connectors/postgres/dialect/row_versions.h"
#include "connectors/postgres/dialect/server.h"
#include "connectors/postgres/dialect/session.h"
#include "connectors/postgres/dialect/set_functions.h"
#include "connectors/postgres/dialect/snapshot.h"
#include "connectors/postgres/dialect/source_encoding.h"
#include "connectors/postgres/dialect/sql_text.h"
#include "connectors/postgres/dialect/table_list.h"
#include "connectors/postgres/dialect/transactions.h"
#include "connectors/postgres/proof.h"
#include "source/named_tables.h"
#include "sql/statement_kind.h"

namespace headrace::postgres {
namespace {

// Whether the user's SQL about a table may hold a call of a function, or a subquery.
bool MayCall(const Selection& selection) {
  return MayReadTables(selection.select + selection.where + Join(ResultExpressions(selection), ""));
}

class PostgresDialect : public Dialect, public PostgresSqlText {
 public:
  PostgresDialect(bool guest, EncodingOf encoding_of) : guest_(guest), encoding_of_(std::move(encoding_of)) {}
  explicit PostgresDialect(ServerFacts server)
      : guest_(false), server_(std::move(server)), has_started_(true) {}

  std::string WithoutChildren(std::span<const TableName> children) const override {
    return fmt::format("tableoid <> ALL ({})", OidArray(*this, children));
  }

  std::vector<TableInfo> ListTables(Connection& connection) override {
    return postgres::ListTables(connection, server_);
  }

  std::optional<TableName> FindTable(Connection& connection, std::span<const NamePart> typed) override {
    return finder_.Find(*this, connection, typed);
  }

  std::vector<Relation> DescribeTables(Connection& connection, std::span<const TableName> tables) override {
    describer_ = &connection;
    std::vector<Relation> relations;
    for (DescribedTable& table : postgres::DescribeTables(*this, connection, server_, tables)) {
      const TableName& name = tables[relations.size()];
      // `tableoid` is only to be had from the table itself.
      if (without_children_.contains(name)) table.relation.from = table.layout.name;
      if (table.layout.runs_code) running_code_.insert(name);
      layouts_[name] = std::move(table.layout);
      relations.push_back(std::move(table.relation));
    }
    return relations;
  }

  std::vector<Column> DescribeQuery(Connection& connection, const std::string& query) override {
    describer_ = &connection;
    return postgres::DescribeQuery(connection, query);
  }

  void CompleteRelation(Relation& relation) override {
    if (!relation.whole_table && returns_sets_[relation.selection.select]) relation.primary_key.clear();
    spatial_.Complete(relation, *this, *describer_);
    const std::string typed = TypedEncoding(relation.selection.table);
    if (const std::string name = encodings_.NameOf(typed); !name.empty()) ConvertTexts(relation, name);
    if (typed.empty() || server_.encoding == "SQL_ASCII") return;
    relation.notices.push_back(fmt::format("{} does not apply, since the database's encoding is {}",
                                           OptionName("source_encoding"), server_.encoding));
  }

  Provenance ProvenanceOf(Connection& connection, std::span<const TableName> tables) override {
    Provenance provenance = postgres::ProvenanceOf(*this, connection, server_, tables, layouts_, answers_);
    // Without the list of locks, a transaction can stay unseen for long. A count then shows the rows it
    // added.
    provenance.tracks_storage &= server_.shows_locks;
    return provenance;
  }

  std::unique_ptr<RowVersions> ReadRowVersions(Connection& connection) override {
    return server_.keeps_rows_on_nodes ? nullptr : postgres::ReadRowVersions(connection);
  }

  std::string ContextOf(Connection& connection, const std::string& sql) override {
    return postgres::ContextOf(*this, connection, sql);
  }

  // Asking for the lock needs no right to the list of locks. A refused call would end the transaction.
  bool SeesMark(Connection& connection, const std::string& mark) override {
    const auto holds = [&](const std::string& condition) {
      return IsTrue(connection.Execute(fmt::format("SELECT {} AND {}", kProof, condition)).at(0).at(0));
    };
    return holds(
               "pg_catalog.has_function_privilege(pg_catalog.to_regprocedure("
               "'pg_catalog.pg_try_advisory_xact_lock_shared(bigint)'), 'EXECUTE')") &&
           holds(fmt::format("NOT pg_catalog.pg_try_advisory_xact_lock_shared({})", AdvisoryKey(mark)));
  }

  Activity CurrentActivity(Connection& connection) override {
    return postgres::CurrentActivity(connection, server_);
  }

  void StartSession(Connection& connection, const SessionOptions& options) const override {
    const SessionSetup session(options, guest_);
    if (has_started_) {
      session.Start(connection);
      return;
    }
    server_ = StartFirstSession(connection, session);
    has_started_ = true;
  }

  Snapshot BeginSnapshot(Connection& connection, std::span<const Selection> selections,
                         const SessionOptions& options) override {
    const SessionSetup session(options, guest_);
    Prepare(connection, session, selections);
    LockedSnapshot begun = postgres::BeginSnapshot(*this, connection, server_, session, selections);
    locks_ = std::move(begun.locks);
    server_version_ = begun.server_version;
    return std::move(begun.snapshot);
  }

  void Rehearse(Connection& connection, std::span<const Selection> selections,
                const SessionOptions& options) override {
    RehearseSnapshot(*this, connection, server_, options, guest_, selections);
    AddEncodings(connection, selections);
  }

  bool JoinSnapshot(Connection& connection, const Snapshot& snapshot,
                    const SessionOptions& options) const override {
    return postgres::JoinSnapshot(*this, connection, SessionSetup(options, guest_), snapshot, locks_);
  }

  // The token, the tables to lock, the server's version and the probes, with NUL between them, which SQL
  // cannot hold.
  std::string ExportSnapshot(const Snapshot& snapshot) const override {
    Statements parts{snapshot.token, locks_.tables, std::to_string(server_version_)};
    Append(parts, locks_.probes);
    return Join(parts, {"\0", 1});
  }

  Snapshot ImportSnapshot(Connection& connection, std::span<const Selection> selections,
                          const std::string& exported, const SessionOptions& options) override {
    const Statements parts = SplitAt(exported, '\0');
    const Snapshot snapshot{.token = parts.at(0)};
    locks_ = {.tables = parts.at(1), .probes = {parts.begin() + 3, parts.end()}};
    server_version_ = IntegerOrZero(parts.at(2));
    Prepare(connection, SessionSetup(options, guest_), selections);
    if (JoinSnapshot(connection, snapshot, options)) return snapshot;
    throw Error(ErrorKind::kSource, "the snapshot of this read has been released, or DDL is waiting for it",
                "load it again");
  }

  void BeginAlone(Connection& connection, const SessionOptions& options) const override {
    postgres::BeginAlone(connection, SessionSetup(options, guest_));
  }

  std::string SnapshotProof() const override { return std::string(kProof); }

  void ConfirmRead(Connection& connection, const Relation& relation) const override {
    const std::optional<TableName>& table = relation.selection.table;
    // Without the list of locks, nothing has shown that every partition was locked in time.
    if (table && !running_code_.contains(*table) && !(reach_ && layouts_.at(*table).has_descendants)) return;
    std::vector<TableName> pinned;
    if (table && layouts_.at(*table).access != ReadPath::kOpaque) pinned.push_back(*table);
    if (!reach_) return RefuseLateChanges(connection, server_version_, OidArray(*this, pinned));
    RefuseLateChangesAmong(
        reach_->ThroughFunctionsFrom(table ? std::vector{*table} : std::vector<TableName>()), connection,
        server_version_, OidArray(*this, pinned));
  }

  void Recover(Connection& connection) const override { postgres::Recover(connection); }

  void EndSnapshot(Connection& connection) const override { connection.ExecuteAll(end_); }

  std::vector<Range> Split(Connection& /*connection*/, const Relation& relation, int workers) override {
    LeafLayout layout = layouts_.at(*relation.selection.table);
    // The user's condition may still ask about a column that is not copied.
    for (const ProtectedColumn& column : relation.protected_columns) {
      if (column.exposure == Exposure::kExcluded &&
          Lower(relation.selection.where).find(Lower(column.name)) == std::string::npos)
        std::erase(layout.columns, Quote(column.name));
    }
    return postgres::Split(layout, workers);
  }

 private:
  std::string TypedEncoding(const std::optional<TableName>& table) const {
    return encoding_of_ ? encoding_of_(table) : "";
  }

  void AddEncodings(Connection& connection, std::span<const Selection> selections) {
    for (const Selection& selection : selections)
      encodings_.Add(*this, connection, server_, selection, TypedEncoding(selection.table));
  }

  void Prepare(Connection& connection, const SessionSetup& session, std::span<const Selection> selections) {
    end_ = session.End();
    AddEncodings(connection, selections);
    if (!server_.shows_locks) reach_.emplace(selections, *this, connection);
    for (const Selection& selection : selections) {
      if (!selection.without_children.empty()) without_children_.insert(*selection.table);
      if (selection.table && MayCall(selection)) running_code_.insert(*selection.table);
      if (!returns_sets_.contains(selection.select))
        returns_sets_[selection.select] = MayReturnSets(*this, connection, selection.select);
    }
  }

  bool guest_;
  EncodingOf encoding_of_;
  SourceEncodings encodings_;
  // The facts of the first session, which is started before there are other threads.
  mutable ServerFacts server_;
  mutable bool has_started_ = false;
  std::optional<Reach> reach_;  // Only for a role that may not see its locks.
  TableFinder finder_;
  Locks locks_;
  int64_t server_version_ = 0;
  Statements end_;
  std::set<TableName> without_children_;
  std::set<TableName> running_code_;          // Tables whose reads may reach others that are not locked.
  std::map<std::string, bool> returns_sets_;  // By select list.
  std::map<TableName, LeafLayout> layouts_;
  CatalogAnswers answers_;
  SpatialColumns spatial_;
  Connection* describer_ = nullptr;  // The connection that described the relations that are being completed.
};

}  // namespace

std::unique_ptr<Dialect> NewDialect(bool guest, EncodingOf encoding_of) {
  return std::make_unique<PostgresDialect>(guest, std::move(encoding_of));
}

std::unique_ptr<Snapshots> NewSnapshots() { return std::make_unique<PostgresDialect>(ServerFacts()); }

}  // namespace headrace::postgres
