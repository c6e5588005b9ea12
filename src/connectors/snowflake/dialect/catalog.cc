// The part of the dialect that asks the server what there is.
#include <arrow/type.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/strings.h"
#include "connectors/snowflake/client/errors.h"
#include "connectors/snowflake/dialect/dialect.h"
#include "connectors/snowflake/dialect/iso_time.h"
#include "connectors/snowflake/dialect/types.h"
#include "source/named_tables.h"
#include "source/sql_relation.h"
#include "source/unless_refused.h"

namespace headrace::snowflake {
namespace {

// The columns of DESCRIBE TABLE.
enum { kName = 0, kType = 1, kNullable = 3, kPrimaryKey = 5, kPolicy = 10 };

Relation Described(Connection& connection, const std::string& table) {
  Relation relation{.from = table};
  for (const TextRow& row : connection.Execute("DESCRIBE TABLE " + table)) {
    relation.columns.push_back(ColumnOf(row.at(kName).value_or(""), row.at(kType).value_or("")));
    // A masking policy may give NULL for any value.
    const bool is_masked = row.size() > kPolicy && !row[kPolicy].value_or("").empty();
    relation.columns.back().not_null = row.at(kNullable) == "N" && !is_masked;
    if (row.at(kPrimaryKey) == "Y") relation.primary_key.push_back(relation.columns.back().name);
  }
  return relation;
}

std::optional<Relation> TryDescribe(Connection& connection, const std::string& table) {
  try {
    return Described(connection, table);
  } catch (const Error& error) {
    if (!IsMissing(error)) throw;
    return std::nullopt;
  }
}

std::string AtInstant(const std::string& instant) {
  return fmt::format(" AT(TIMESTAMP => {})",
                     FromIsoText(TextLiteral(instant), *arrow::timestamp(arrow::TimeUnit::NANO, "UTC")));
}

}  // namespace

InformationSchema SnowflakeDialect::Catalog() const {
  const std::string& database = account_->home().database;
  return InformationSchema(database.empty() ? "" : Enclose(database, '"'));
}

void SnowflakeDialect::TryToList(Connection& connection, std::span<const TableName> tables) {
  if (listing_was_refused_) return;
  listing_was_refused_ = !UnlessRefused([&] {
    listing_.Add(connection, tables);
    return true;
  });
}

std::vector<TableInfo> SnowflakeDialect::ListTables(Connection& connection) {
  listing_.AddAll(connection);
  return listing_.Tables();
}

std::optional<std::vector<TableInfo>> SnowflakeDialect::ListSomeTables(Connection& connection,
                                                                       std::span<const TableName> wanted) {
  listing_.Add(connection, wanted);
  return listing_.Tables();
}

std::optional<TableName> SnowflakeDialect::FindTable(Connection& connection,
                                                     std::span<const NamePart> typed) {
  if (typed.size() == 3 && Matches(typed[0], account_->home().database)) typed = typed.subspan(1);
  if (typed.empty() || typed.size() > 2) return std::nullopt;
  for (const bool exactly : {false, true}) {
    const auto spelled = [&](const NamePart& part) {
      return part.quoted || exactly ? part.text : StoredName(part.text);
    };
    TableName name = Canonical({typed.size() == 2 ? spelled(typed[0]) : "", spelled(typed.back())});
    if (TryDescribe(connection, Quote(name))) return name;
  }
  return std::nullopt;
}

std::vector<Relation> SnowflakeDialect::DescribeTables(Connection& connection,
                                                       std::span<const TableName> tables) {
  TryToList(connection, tables);
  std::vector<Relation> relations;
  for (const TableName& table : tables) {
    Relation& relation = relations.emplace_back(Described(connection, Quote(table)));
    for (Column& column : relation.columns) column.type = ReadType(column.type);
    if (!instant_.empty()) relation.from += AtInstant(instant_);
    const TableListing::Entry* listed = listing_.Find(table);
    if (listed == nullptr || listed->info.kind != "table") AllowNulls(relation);
    if (listed != nullptr) {
      relation.estimated_rows = listed->info.estimated_rows;
      relation.estimated_bytes = listed->bytes;
    }
  }
  return relations;
}

std::vector<Column> SnowflakeDialect::DescribeQuery(Connection& connection, const std::string& query) {
  std::vector<Column> columns;
  for (const ResultColumn& result : connection.Describe(query)) {
    Column& column = columns.emplace_back(ColumnOf(result.name, result.type_name));
    column.type = ReadType(column.type);
  }
  return columns;
}

// A database that is imported from a share has no Time Travel, whatever retention times it shows. All tables
// are in one database, so the first that can be read at all speaks for the others.
bool SnowflakeDialect::CanTravel(Connection& connection, std::span<const TableName> tables,
                                 const std::string& instant) const {
  const auto can_read = [&](const std::string& from) {
    return UnlessRefused([&] { return connection.Execute(fmt::format("SELECT 1 FROM {} LIMIT 0", from)); })
        .has_value();
  };
  for (const TableName& table : tables) {
    if (can_read(Quote(table) + AtInstant(instant))) return true;
    if (can_read(Quote(table))) return false;
  }
  return false;
}

// Each statement has a snapshot of its own, even within a transaction. Several share one through Time Travel.
Snapshot SnowflakeDialect::BeginSnapshot(Connection& connection, std::span<const Selection> selections,
                                         const SessionOptions& options) {
  Snapshot snapshot{.private_to_session = !options.init_statements.empty()};
  if (!NeedsSeveralStatements(selections)) return snapshot;
  std::vector<TableName> tables;
  for (const Selection& selection : selections) {
    if (selection.table) tables.push_back(*selection.table);
  }
  TryToList(connection, tables);
  const bool all_have_history =
      tables.size() == selections.size() && std::ranges::all_of(tables, [&](const TableName& table) {
        const TableListing::Entry* listed = listing_.Find(table);
        return listed != nullptr && listed->has_history;
      });
  const std::string ask_time = "SELECT " + TimeText("CURRENT_TIMESTAMP()", *TimestampTzType());
  instant_ = all_have_history ? connection.Execute(ask_time).at(0).at(0).value_or("") : "";
  if (instant_.empty() || !CanTravel(connection, tables, instant_)) {
    instant_.clear();
    snapshot.notices = {
        "each table or range is read at an instant of its own, since not all have Time Travel"};
    return snapshot;
  }
  for (const Selection& selection : selections) {
    if (Subqueries(selection, syntax()).empty()) continue;
    snapshot.notices = {
        "the tables of a subquery are read at an instant of their own for each table or range"};
  }
  if (!snapshot.private_to_session) snapshot.token = instant_;
  return snapshot;
}

std::optional<std::vector<Column>> SnowflakeDialect::FindColumns(Connection& connection,
                                                                 const TableName& table) const {
  std::optional<Relation> relation = TryDescribe(connection, Quote(table));
  return relation ? std::optional(std::move(relation->columns)) : std::nullopt;
}

std::optional<ColumnListing> SnowflakeDialect::ListColumns(Connection& connection,
                                                           std::span<const TableName> tables) const {
  ColumnListing listing;
  for (const TextRow& row :
       Catalog().OfTables(connection, "COLUMNS",
                          "column_name, data_type, numeric_precision, numeric_scale, datetime_precision",
                          tables, "ordinal_position")) {
    listing[NameIn(row)].push_back(
        {row[2].value_or(""), fmt::format("{} {} {} {}", row[3].value_or(""), row[4].value_or(""),
                                          row[5].value_or(""), row[6].value_or(""))});
  }
  return listing;
}

std::map<TableName, std::string> SnowflakeDialect::ReadComments(Connection& connection) const {
  std::map<TableName, std::string> comments;
  for (const TextRow& row : Catalog().OfDatabase(connection, "comment, table_type")) {
    if (row.at(2) && row.at(3) == "BASE TABLE") comments[NameIn(row)] = row[2].value_or("");
  }
  return comments;
}

}  // namespace headrace::snowflake
