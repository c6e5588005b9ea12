#include "connectors/postgres/destination/definitions.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/strings.h"
#include "connectors/postgres/destination/catalog.h"
#include "connectors/postgres/destination/constraints.h"
#include "connectors/postgres/destination/ddl.h"
#include "connectors/postgres/destination/exchange.h"
#include "connectors/postgres/destination/session.h"
#include "connectors/postgres/destination/table_queries.h"
#include "connectors/postgres/dialect/catalog_sql.h"
#include "connectors/postgres/dialect/sql_text.h"
#include "connectors/postgres/errors.h"

namespace headrace::postgres {
namespace {

using database::ColumnSpec;
using database::LiveTable;
using database::StagingUse;
using database::TableChange;

// A dump spells a regclass as the table's name, so the entry finds its table again after a restore.
constexpr const char* kLedgerColumns =
    R"(name text COLLATE "C", identity pg_catalog.regclass, format integer NOT NULL, table_name text COLLATE "C",
  receipt text COLLATE "C", definition text COLLATE "C", state text COLLATE "C", PRIMARY KEY (name, identity))";

// Rough statistics need far fewer rows than the server samples by default.
constexpr const char* kSampleFewRows = "SET LOCAL default_statistics_target = 10";

// The type of the staging column, if that is not the declared one.
std::string StagedAs(const ColumnSpec& column) {
  return column.carrier ? AsPostgres(*column.type).UploadOf(*column.carrier).staged_as : "";
}

std::string Definition(const std::string& column, const std::string& type) {
  return Quote(column) + ' ' + type;
}

// Runs a CREATE that another session may have just run too.
void CreateUnlessThere(Connection& connection, const std::string& statement) {
  try {
    connection.Execute(statement);
  } catch (const Error& error) {
    const std::string& code = error.code();
    if (code != sqlstate::kDuplicateKey && code != "42P06" && code != "42P07" && code != "42710") throw;
  }
}

// Autovacuum would only be in the way of the statements that follow the rows.
void CreateTable(Connection& connection, const TableName& table, std::span<const std::string> columns,
                 bool is_logged) {
  connection.ExecuteAll(Statements{
      kCommitLazily, fmt::format("CREATE {}TABLE {} ({}) WITH (autovacuum_enabled = false)",
                                 is_logged ? "" : "UNLOGGED ", Quote(table), Join(columns, ", "))});
}

void CreatePrivateTable(Connection& connection, const TableName& table,
                        std::span<const std::string> columns) {
  CreateTable(connection, table, columns, /*is_logged=*/false);
  connection.ExecuteAll(RevokeFromOthers(connection, table));
}

// The next value is `last_value` itself until the sequence has been called. Values that it can never reach do
// not count.
std::string MovingOn(const ColumnSequence& sequence, const TableName& table) {
  return fmt::format(
      "SELECT pg_catalog.setval({0}::pg_catalog.oid, farthest) FROM {1} AS s, (SELECT "
      "pg_catalog.{2}({3})::pg_catalog.int8 "
      "FROM {4} WHERE {3} BETWEEN {5} AND {6}) AS t (farthest) "
      "WHERE farthest {7} s.last_value OR farthest = s.last_value AND NOT s.is_called",
      sequence.oid, sequence.sql, sequence.counts_up ? "max" : "min", Quote(sequence.column), Quote(table),
      sequence.least, sequence.most, sequence.counts_up ? '>' : '<');
}

class PostgresDefinitions final : public database::Definitions {
 public:
  PostgresDefinitions(const DestinationFacts& server, PostgresTypes& types,
                      const database::DatabaseDialect& dialect)
      : server_(server), types_(types), dialect_(dialect) {}

  bool is_transactional() const override { return true; }
  bool replaces_by_exchange() const override { return true; }
  bool can_keep_writers_out() const override { return true; }
  bool can_suspend_triggers() const override { return true; }

  // IF NOT EXISTS would need the right to create a schema even where it is there.
  void CreateLedger(Connection& connection, const TableName& ledger) const override {
    if (!HasSchema(connection, ledger.schema))
      CreateUnlessThere(connection, "CREATE SCHEMA " + Quote(ledger.schema));
    CreateUnlessThere(connection, fmt::format("CREATE TABLE {} ({})", Quote(ledger), kLedgerColumns));
  }

  std::string LedgerIdentity() const override { return "identity::pg_catalog.oid::pg_catalog.text"; }

  void CreateStaging(Connection& connection, const TableName& staging, std::span<const ColumnSpec> columns,
                     StagingUse use) const override {
    std::vector<std::string> definitions;
    bool is_converted = false;
    for (const ColumnSpec& column : columns) {
      const std::string staged_as = StagedAs(column);
      is_converted |= !staged_as.empty();
      definitions.push_back(Definition(column.name, staged_as.empty() ? column.type->sql() : staged_as));
    }
    if (use == StagingUse::kRows) return CreatePrivateTable(connection, staging, definitions);
    CreateTable(connection, staging, definitions, !is_converted && !IsPublished(connection, staging.schema));
  }

  // An explicit cast would cut a value to the column's modifier, where the assignment after it refuses.
  void CompleteStaging(Connection& connection, const TableName& staging, std::span<const ColumnSpec> columns,
                       StagingUse use) const override {
    std::vector<std::string> actions;
    for (const ColumnSpec& column : columns) {
      if (StagedAs(column).empty()) continue;
      actions.push_back(fmt::format("ALTER {0} TYPE {1} USING {0}::{2}", Quote(column.name),
                                    column.type->sql(), AsPostgres(*column.type).declared().base.bare));
    }
    if (actions.empty()) return;
    if (use == StagingUse::kTable && !IsPublished(connection, staging.schema))
      actions.emplace_back("SET LOGGED");
    Statements statements = {kCommitLazily};
    AddAlter(statements, staging, actions);
    connection.ExecuteAll(statements);
  }

  void PrepareLookups(Connection& connection, const TableName& staging,
                      std::span<const ColumnSpec> key) const override {
    std::vector<std::string> names;
    for (const ColumnSpec& column : key) names.push_back(column.name);
    connection.ExecuteAll(
        Statements{kCommitLazily, kSampleFewRows,
                   fmt::format("ANALYZE {}{}", Quote(staging),
                               names.empty() ? "" : fmt::format(" ({})", QuoteAll(names)))});
  }

  void CreateWorkTable(Connection& connection, const TableName& table, std::span<const ColumnSpec> columns,
                       std::span<const std::string> counters) const override {
    std::vector<std::string> definitions;
    for (const ColumnSpec& column : columns)
      definitions.push_back(Definition(column.name, column.type->sql()));
    definitions.emplace_back("headrace_hash pg_catalog.bytea");
    for (const std::string& counter : counters) definitions.push_back(Definition(counter, "bigint"));
    CreatePrivateTable(connection, table, definitions);
  }

  void Analyze(Connection& transaction, const TableName& table) const override {
    transaction.ExecuteAll(Statements{kSampleFewRows, "ANALYZE " + Quote(table),
                                      "SET LOCAL default_statistics_target TO DEFAULT"});
  }

  std::string Constrain(Connection& connection, const TableName& table, const TableName& published,
                        const Constraints& constraints) const override {
    return postgres::Constrain(connection, table, table == published, constraints, server_);
  }

  void Alter(Connection& connection, const LiveTable& table, const TableChange& change) const override {
    std::vector<std::string> actions;
    for (const TablePartDefinition& part : NativeOf(table).parts) {
      if (part.kind == 'p' && change.drops_key) actions.push_back("DROP CONSTRAINT " + Quote(part.name));
    }
    Statements statements;
    AddAlter(statements, table.name, std::exchange(actions, {}));
    for (const std::string& column : change.nullable)
      actions.push_back(fmt::format("ALTER {} DROP NOT NULL", Quote(column)));
    for (const std::string& column : change.dropped) actions.push_back("DROP " + Quote(column));
    for (const ColumnSpec& column : change.retyped) {
      const std::string name = Quote(column.name);
      actions.push_back(fmt::format("ALTER {} TYPE {} USING {}", name, column.type->sql(),
                                    dialect_.Widened({name, table.Find(column.name)->type}, *column.type)));
    }
    for (const ColumnSpec& column : change.added)
      actions.push_back("ADD " + Definition(column.name, column.type->sql()));
    AddAlter(statements, table.name, actions);
    if (statements.empty()) return;
    LockBriefly(connection, table.name, "ACCESS EXCLUSIVE");
    connection.ExecuteAll(statements);
  }

  void Publish(Connection& connection, const TableName& staging, const TableName& table) const override {
    // With a list of columns, autovacuum still follows up with a full sample.
    const TextRows columns = connection.Execute(fmt::format(
        "SELECT pg_catalog.string_agg(pg_catalog.quote_ident(attname), ', ') FROM pg_catalog.pg_attribute "
        "WHERE attrelid = {} AND attnum > 0 AND NOT attisdropped",
        OidOf(staging)));
    connection.ExecuteAll(Statements{
        kSampleFewRows, fmt::format("ANALYZE {} ({})", Quote(staging), columns.at(0).at(0).value_or(""))});
    postgres::Publish(connection, staging, table);
  }

  void KeepWritersOut(Connection& transaction, const TableName& table) const override {
    LockBriefly(transaction, table, "EXCLUSIVE");
  }

  void CreateShadow(Connection& connection, const LiveTable& table, const TableChange& change,
                    const TableName& shadow) const override {
    std::vector<std::string> definitions;
    for (size_t i = 0; i < table.columns.size(); ++i) {
      const database::TableColumn& column = table.columns[i];
      if (std::ranges::count(change.dropped, column.name) > 0) continue;
      const auto retyped = std::ranges::find(change.retyped, column.name, &ColumnSpec::name);
      const TextCell& value = NativeOf(table).columns[i].default_sql;
      definitions.push_back(
          Definition(column.name, (retyped == change.retyped.end() ? column.type : retyped->type)->sql()) +
          (value ? fmt::format(" DEFAULT ({})", *value) : ""));
    }
    for (const ColumnSpec& column : change.added)
      definitions.push_back(Definition(column.name, column.type->sql()));
    CreateTable(connection, shadow, definitions, /*is_logged=*/true);
  }

  void CompleteShadow(Connection& connection, const LiveTable& table, const TableChange& change,
                      const TableName& shadow) const override {
    postgres::CompleteShadow(connection, table, change, shadow);
  }

  void Exchange(Connection& connection, const LiveTable& table, const TableName& shadow) const override {
    postgres::Exchange(connection, table, shadow, server_, types_);
  }

  void BeforeRows(Connection& transaction, const LiveTable& table, std::span<const std::string> /*written*/,
                  bool without_triggers) const override {
    Statements statements;
    for (const Trigger& trigger : NativeOf(table).triggers) {
      if (without_triggers)
        statements.push_back(
            fmt::format("ALTER TABLE ONLY {} DISABLE TRIGGER {}", trigger.table, Quote(trigger.name)));
    }
    statements.emplace_back("SET CONSTRAINTS ALL DEFERRED");
    transaction.ExecuteAll(statements);
  }

  // A table cannot be altered while checks of its rows are deferred.
  void AfterRows(Connection& transaction, const LiveTable& table, std::span<const std::string> written,
                 bool without_triggers) const override {
    const NativeTable& native = NativeOf(table);
    Statements statements;
    if (table.has_triggers) statements.emplace_back("SET CONSTRAINTS ALL IMMEDIATE");
    if (without_triggers) {
      for (const Trigger& trigger : native.triggers) {
        statements.push_back(fmt::format("ALTER TABLE ONLY {} ENABLE {}TRIGGER {}", trigger.table,
                                         trigger.fires_always ? "ALWAYS " : "", Quote(trigger.name)));
      }
    }
    for (const ColumnSequence& sequence : native.sequences) {
      if (std::ranges::count(written, sequence.column) > 0 && IsMovedOn(table, sequence))
        statements.push_back(MovingOn(sequence, table.name));
    }
    transaction.ExecuteAll(statements);
  }

 private:
  // A subscriber would stop at the first row of a table that it lacks. Unlogged tables are not published.
  bool IsPublished(Connection& connection, const std::string& schema) const {
    return IsTrue(connection.Execute("SELECT " + PublishesSchema(OidOfSchema(schema), server_)).at(0).at(0));
  }

  const DestinationFacts& server_;
  PostgresTypes& types_;
  const database::DatabaseDialect& dialect_;
};

}  // namespace

std::unique_ptr<database::Definitions> NewDefinitions(const DestinationFacts& server, PostgresTypes& types,
                                                      const database::DatabaseDialect& dialect) {
  return std::make_unique<PostgresDefinitions>(server, types, dialect);
}

}  // namespace headrace::postgres
