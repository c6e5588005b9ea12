#include "connectors/duckdb/dialect.h"

#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <set>

#include "base/strings.h"
#include "clients/duckdb/geometry.h"
#include "clients/duckdb/session.h"
#include "clients/duckdb/sql_text.h"
#include "clients/duckdb/types.h"
#include "connectors/duckdb/constraints.h"
#include "connectors/duckdb/schemas.h"
#include "source/named_tables.h"
#include "source/sql_relation.h"
#include "source/unless_refused.h"

namespace headrace::duckdb {
namespace {

// Stands for the schema of temporary tables, which is in a catalog of its own.
constexpr std::string_view kTemporarySchema = "temp.main";
constexpr int64_t kRowGroupRows = 122'880;
constexpr int64_t kBytesPerValue = 10;
constexpr int kRangesPerWorker = 8;

class DuckDbDialect final : public TransactionalDialect, public DuckDbSql {
 public:
  DuckDbDialect(std::string catalog, bool frozen) : catalog_(std::move(catalog)), frozen_(frozen) {}

  using SqlText::Quote;
  // A table is named with its catalog too, since a schema may have the name of the file.
  std::string Quote(const TableName& table) const override {
    if (table.schema == kTemporarySchema) return fmt::format("{}.{}", kTemporarySchema, Quote(table.name));
    return fmt::format("{}.{}.{}", Quote(catalog_), QuoteSchema(SchemaOf(table)), Quote(table.name));
  }

  std::vector<TableInfo> ListTables(Connection& connection) override {
    ReadNestedSchemas(connection);
    std::vector<TableInfo> tables;
    for (const TextRow& row : connection.Execute(fmt::format(
             "SELECT CASE WHEN temporary THEN '{0}' ELSE schema_name END, table_name, kind, estimated_size,"
             " schema_oid FROM (SELECT database_name, schema_name, schema_oid, table_name, temporary,"
             "  'table' AS kind, estimated_size FROM duckdb_tables() UNION ALL"
             "  SELECT database_name, schema_name, schema_oid, view_name, temporary, 'view', NULL"
             "  FROM duckdb_views() WHERE NOT internal)"
             " WHERE (temporary OR database_name = {1}) AND schema_name <> '{2}' AND NOT "
             "starts_with(table_name, '{3}')",
             kTemporarySchema, TextLiteral(catalog_), kOwnSchema, kStagingPrefix))) {
      tables.push_back({.name = TableName{FullSchema(row[4], row[0]), *row[1]},
                        .kind = *row[2],
                        .estimated_rows = IntegerIn(row[3])});
    }
    std::ranges::sort(tables, {}, &TableInfo::name);
    return tables;
  }

  std::optional<TableName> FindTable(Connection& connection, std::span<const NamePart> typed) override {
    if (typed.empty()) return std::nullopt;
    std::vector<NamePart> schemas;
    if (typed.size() > 2 && Matches(typed[0], catalog_))
      schemas.push_back(Dotted(typed.subspan(1, typed.size() - 2)));
    if (typed.size() > 1) schemas.push_back(Dotted(typed.first(typed.size() - 1)));
    if (schemas.empty()) {
      schemas.push_back({.text = std::string(kTemporarySchema)});
      schemas.push_back({.text = *connection.Execute("SELECT current_schema()").at(0).at(0)});
    }
    for (const NamePart& schema : schemas) {
      Tables(connection);
      const auto found = spellings_.find(Canonical({schema.text, typed.back().text}));
      if (found != spellings_.end() && !schema.text.empty()) return found->second;
    }
    return std::nullopt;
  }

  std::vector<Relation> DescribeTables(Connection& connection, std::span<const TableName> tables) override {
    std::vector<Relation> relations;
    for (const TableName& table : tables) {
      Relation& relation = relations.emplace_back(Relation{.from = Quote(table)});
      relation.columns = DescribeColumns(connection, "FROM " + relation.from, &relation.primary_key);
      const auto found = Tables(connection).find(table);
      // DuckDB describes a view's column as the one beneath it, even across an outer join.
      if (found == tables_->end() || found->second.kind != "table") AllowNulls(relation);
      if (found != tables_->end()) {
        relation.estimated_rows = found->second.estimated_rows;
        relation.estimated_bytes =
            relation.estimated_rows.value_or(0) * std::ssize(relation.columns) * kBytesPerValue;
      }
    }
    return relations;
  }

  std::vector<Column> DescribeQuery(Connection& connection, const std::string& query) override {
    return DescribeColumns(connection, query);
  }

  // A table has no id that outlasts the process. All views stand for those that a view reads.
  Provenance ProvenanceOf(Connection& connection, std::span<const TableName> tables) override {
    Provenance provenance{
        .shows_row_security = true, .single_writer = frozen_, .text_equality = TextEquality::kExact};
    bool has_views = false;
    for (const TableName& table : tables) {
      const std::string sql = DefinitionOf(connection, table);
      provenance.columns += sql;
      has_views |= sql.empty();
      if (sql.empty() || sql.find("COLLATE") != std::string::npos)
        provenance.text_equality = TextEquality::kIgnoresCase;
    }
    if (!has_views) return provenance;
    for (const TextRow& row :
         connection.Execute("SELECT sql FROM duckdb_views() WHERE NOT internal ORDER BY sql"))
      provenance.views.push_back(row[0].value_or(""));
    return provenance;
  }

  std::string ContextOf(Connection& connection, const std::string& sql) override {
    if (FunctionsCalled(sql, syntax()).empty()) return {};
    return TextOfRows(Macros(connection));
  }

  void CompleteRelation(Relation& relation) override {
    for (const std::string& function : FunctionsCalled(relation.selection.select, syntax())) {
      if (row_makers_.contains(function)) relation.primary_key.clear();
    }
  }

  Snapshot BeginSnapshot(Connection& connection, std::span<const Selection> selections,
                         const SessionOptions& options) override {
    BeginAlone(connection, options);
    const auto calls = [&](const Selection& selection) {
      return !FunctionsCalled(selection.select, syntax()).empty();
    };
    if (std::ranges::any_of(selections, calls)) FindRowMakers(connection);
    // What init statements make or attach may differ between connections, or change.
    const bool prepared = !options.init_statements.empty();
    return {.token = frozen_ && !prepared ? "frozen" : "", .private_to_session = prepared};
  }

  bool JoinSnapshot(Connection& connection, const Snapshot& /*snapshot*/,
                    const SessionOptions& options) const override {
    if (frozen_) BeginAlone(connection, options);
    return frozen_;
  }

  // A transaction takes its snapshot of a database when it first touches it.
  void BeginAlone(Connection& connection, const SessionOptions& /*options*/) const override {
    connection.BeginTransaction("BEGIN TRANSACTION READ ONLY");
    if (!frozen_) connection.Execute("SELECT count(*) FROM duckdb_schemas()");
  }

  // Most failures spoil the transaction, and the search for the cause of one may end it. Outside a
  // transaction, each statement has an id of its own.
  bool RenewIfEnded(Connection& connection, const SessionOptions& options) const override {
    const auto id = [&] {
      return UnlessRefused([&] { return connection.Execute("SELECT txid_current()"); });
    };
    const std::optional<TextRows> first = id();
    if (first && first == id()) return false;
    if (!first) EndSnapshot(connection);
    BeginAlone(connection, options);
    return !frozen_;
  }

  std::vector<Range> Split(Connection& connection, const Relation& relation, int workers) override {
    const int64_t rows = relation.estimated_rows.value_or(0);
    if (workers < 2 || rows <= kRowGroupRows) return {Range{}};
    const auto is_rowid = [](const ResultColumn& column) { return EqualIgnoringCase(column.name, "rowid"); };
    if (std::ranges::any_of(connection.Describe("FROM " + relation.from), is_rowid)) return {Range{}};
    const int64_t step =
        kRowGroupRows * std::max<int64_t>(1, rows / kRowGroupRows / workers / kRangesPerWorker);
    std::vector<Range> ranges;
    for (int64_t start = 0; start < rows; start += step) {
      ranges.push_back({.condition = start + step < rows
                                         ? fmt::format("rowid >= {} AND rowid < {}", start, start + step)
                                         : fmt::format("rowid >= {}", start)});
    }
    return ranges;
  }

  std::string TypeSql(const arrow::DataType& type) const override { return duckdb::TypeSql(type); }

  void Scan(WarehouseConnection& connection, const std::string& from, const arrow::Schema& schema,
            const ScanSink& sink) const override {
    ScanWithGeometries(connection, from, schema, sink);
  }

  std::string TemporarySchema() const override { return std::string(kTemporarySchema); }

  std::optional<int64_t> JoinMemory(Connection& connection) const override {
    return IntegerIn(
        connection.Execute("SELECT parse_formatted_bytes(current_setting('memory_limit'))").at(0).at(0));
  }

  // DuckDB takes 1 month for 30 days, and a column's collation may take 'a' for 'A'.
  std::string ExactCompareExpr(const std::string& value, const arrow::DataType& type) const override {
    const arrow::Type::type id = StorageOf(type).id();
    const bool loose =
        id == arrow::Type::STRING || arrow::is_floating(id) || arrow::is_interval(id) || arrow::is_nested(id);
    return loose ? fmt::format("encode({})", Cast(value, *arrow::utf8())) : value;
  }

  std::optional<std::vector<Column>> FindColumns(Connection& connection,
                                                 const TableName& table) const override {
    auto* session = dynamic_cast<DuckDbSession*>(&connection);
    if (session != nullptr && table.schema != kTemporarySchema &&
        session->Lacks(catalog_, {SchemaOf(table), table.name}))
      return std::nullopt;
    const std::string name = Quote(table);
    try {
      // FROM takes a missing table that is called csv or a.parquet for a file. This function does not, but
      // it cannot read a doubled quote.
      const std::string defaults =
          fmt::format("SELECT 1 FROM pragma_table_info({}) WHERE dflt_value IS NOT NULL", TextLiteral(name));
      const bool may_generate =
          name.find("\"\"") != std::string::npos || !connection.Execute(defaults).empty();
      std::vector<Column> columns = DescribeColumns(connection, "FROM " + name);
      if (may_generate) MarkGeneratedColumns(connection, catalog_, table, columns);
      return columns;
    } catch (const Error& error) {
      if (error.code() != kCatalogError) throw;
      return std::nullopt;
    }
  }

  // A view's listed types are those of the day that it was made. A column with a default may be generated.
  std::optional<ColumnListing> ListColumns(Connection& connection,
                                           std::span<const TableName> /*tables*/) const override {
    ColumnListing listing;
    for (const TextRow& row : connection.Execute(
             fmt::format("SELECT schema_name, table_name, column_name, CASE WHEN table_oid NOT IN"
                         " (SELECT view_oid FROM duckdb_views()) AND column_default IS NULL THEN "
                         "data_type_id || data_type END FROM duckdb_columns()"
                         " WHERE database_name = {} AND {} ORDER BY table_oid, column_index",
                         TextLiteral(catalog_), InTopSchema(connection)))) {
      listing[Canonical({*row[0], *row[1]})].push_back({row[2].value_or(""), row[3].value_or("")});
    }
    return listing;
  }

  TableName Canonical(const TableName& table) const override {
    return {Lower(SchemaOf(table)), Lower(table.name)};
  }

  std::map<TableName, std::string> ReadComments(Connection& connection) const override {
    std::map<TableName, std::string> comments;
    for (const TextRow& row :
         connection.Execute(fmt::format("SELECT schema_name, table_name, comment FROM duckdb_tables()"
                                        " WHERE comment <> '' AND database_name = {} AND {}",
                                        TextLiteral(catalog_), InTopSchema(connection)))) {
      comments[{*row[0], *row[1]}] = *row[2];
    }
    return comments;
  }

  std::string RenameSql(const std::string& from, const TableName& table) const override {
    return fmt::format("ALTER TABLE {} RENAME TO {}", from, Quote(table.name));
  }

 private:
  static std::string SchemaOf(const TableName& table) { return table.schema.empty() ? "main" : table.schema; }

  static NamePart Dotted(std::span<const NamePart> parts) {
    std::vector<std::string> texts;
    for (const NamePart& part : parts) texts.push_back(part.text);
    return {.text = Join(texts, ".")};
  }

  void ReadNestedSchemas(Connection& connection) {
    auto nested = NestedSchemas(connection, catalog_);
    const std::scoped_lock lock(nested_mutex_);
    nested_ = std::move(nested);
  }

  // The name of a schema that the catalog lists with this oid and name.
  std::string FullSchema(const TextCell& oid, const TextCell& name) const {
    const std::scoped_lock lock(nested_mutex_);
    const auto found = nested_.find(oid.value_or(""));
    return found == nested_.end() ? name.value_or("") : Join(found->second, ".");
  }

  std::string QuoteSchema(const std::string& schema) const {
    const std::scoped_lock lock(nested_mutex_);
    for (const auto& [oid, path] : nested_) {
      if (Join(path, ".") != schema) continue;
      std::vector<std::string> parts;
      for (const std::string& part : path) parts.push_back(Quote(part));
      return Join(parts, ".");
    }
    return Quote(schema);
  }

  // The name and the definition of each of the user's macros.
  static TextRows Macros(Connection& connection) {
    return connection.Execute(
        "SELECT function_name, macro_definition FROM duckdb_functions() "
        "WHERE NOT internal AND macro_definition IS NOT NULL ORDER BY ALL");
  }

  // Macros can call each other, so one that makes several rows of one stands for all.
  void FindRowMakers(Connection& connection) {
    const TextRows macros = Macros(connection);
    const auto makes_rows = [&](const TextRow& row) {
      return CallsKnownRowMaker(row.at(1).value_or(""), syntax());
    };
    if (std::ranges::none_of(macros, makes_rows)) return;
    for (const TextRow& row : macros) row_makers_.insert(Lower(row.at(0).value_or("")));
  }

  // The list of tables is read once, since DuckDB can only list them all.
  const std::map<TableName, TableInfo>& Tables(Connection& connection) {
    if (!tables_) {
      std::vector<TableInfo> listed = ListTables(connection);
      tables_.emplace();
      for (TableInfo& table : listed) {
        spellings_.emplace(Canonical(table.name), table.name);
        tables_->emplace(TableName(table.name), std::move(table));
      }
    }
    return *tables_;
  }

  // Empty for a view. The definitions are read once, for the same reason.
  std::string DefinitionOf(Connection& connection, const TableName& table) {
    if (!definitions_) {
      const TextRows rows = connection.Execute(
          "SELECT schema_name, table_name, sql, schema_oid FROM duckdb_tables() WHERE database_name = " +
          TextLiteral(catalog_));
      definitions_.emplace();
      for (const TextRow& row : rows)
        (*definitions_)[{FullSchema(row[3], row[0]), *row[1]}] = TextOfRows({TextRow{row[2]}});
    }
    return (*definitions_)[{SchemaOf(table), table.name}];
  }

  std::string catalog_;
  bool frozen_;
  std::optional<std::map<TableName, TableInfo>> tables_;
  std::map<TableName, TableName> spellings_;  // The names in `tables_`, by their canonical forms.
  std::optional<std::map<TableName, std::string>> definitions_;
  std::set<std::string> row_makers_;
  mutable std::mutex nested_mutex_;
  std::map<std::string, std::vector<std::string>> nested_;  // Known once the tables have been listed.
};

}  // namespace

std::unique_ptr<TransactionalDialect> NewDialect(std::string catalog, bool frozen) {
  return std::make_unique<DuckDbDialect>(std::move(catalog), frozen);
}

}  // namespace headrace::duckdb
