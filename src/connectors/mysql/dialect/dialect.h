#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>

#include "api/connector.h"
#include "api/dialect.h"
#include "connectors/mysql/dialect/catalog.h"
#include "connectors/mysql/dialect/shared_snapshot.h"
#include "connectors/mysql/dialect/snapshot_connections.h"
#include "connectors/mysql/dialect/spatial.h"
#include "connectors/mysql/dialect/sql_text.h"
#include "connectors/mysql/dialect/views.h"

namespace headrace::mysql {

// The dialect of MySQL and MariaDB. Its connections must come from `connections`.
class MySqlDialect final : public Dialect, public MySqlText {
 public:
  // A `guest` reads within a transaction that the connection's owner has open, and never ends it.
  MySqlDialect(std::shared_ptr<SnapshotConnections> connections, ValueFormat values,
               const SourceOptions& options, bool guest);

  SqlSyntax syntax() const override { return server_->syntax(); }
  std::string Derived(const std::string& query, std::span<const std::string> names) const override;
  std::string IsNoTime(const Column& column) const override;
  std::string SelectExpression(const ColumnRead& read) const override;

  std::vector<TableInfo> ListTables(Connection& connection) override;
  std::optional<TableName> FindTable(Connection& connection, std::span<const NamePart> typed) override;
  std::vector<Relation> DescribeTables(Connection& connection, std::span<const TableName> tables) override;
  std::vector<Column> DescribeQuery(Connection& connection, const std::string& query) override;
  void CompleteRelation(Relation& relation) override;
  Provenance ProvenanceOf(Connection& connection, std::span<const TableName> tables) override;
  std::string ContextOf(Connection& connection, const std::string& sql) override;
  bool SeesMark(Connection& connection, const std::string& mark) override;
  Activity CurrentActivity(Connection& connection) override;

  void StartSession(Connection& connection, const SessionOptions& options) const override;
  Snapshot BeginSnapshot(Connection& connection, std::span<const Selection> selections,
                         const SessionOptions& options) override;
  void Rehearse(Connection& connection, std::span<const Selection> selections,
                const SessionOptions& options) override;
  bool JoinSnapshot(Connection& connection, const Snapshot& snapshot,
                    const SessionOptions& options) const override;
  void BeginAlone(Connection& connection, const SessionOptions& options) const override;
  std::string SnapshotProof() const override;
  void EndSnapshot(Connection& connection) const override;

  std::vector<Range> Split(Connection& connection, const Relation& relation, int workers) override;

 private:
  Snapshot TakeSnapshot(Connection& connection, std::span<const Selection> selections,
                        const SessionOptions& options);
  bool WantsSharedSnapshot(std::span<const Selection> selections) const;

  std::shared_ptr<SnapshotConnections> connections_;
  ValueFormat values_;
  int workers_;
  bool split_by_hand_;
  bool guest_;
  // The facts of the first session, which is started before there are other threads.
  mutable std::optional<ServerFacts> server_;
  std::map<TableName, TableFacts> tables_;
  std::set<TableName> read_whole_;  // The tables that are read with all their columns.
  std::optional<SharedSnapshot> shared_;
  ViewWalker views_;
  SpatialColumns spatial_;
  Connection* describer_ = nullptr;  // The connection that described the relations that are being completed.
};

}  // namespace headrace::mysql
