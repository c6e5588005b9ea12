#include "connectors/odbc/standard_server.h"

#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/strings.h"
#include "clients/odbc/standard_types.h"
#include "clients/odbc/wide.h"
#include "connectors/mysql/types.h"
#include "source/unless_refused.h"

namespace headrace::odbc {
namespace {

using NameCase = StandardTraits::NameCase;
using RowLimit = StandardTraits::RowLimit;

// ODBC's timestamps cannot carry a zone.
std::string ZonesAsText(const Column& column) {
  return HasZone(column.source_type) ? fmt::format("CAST({} AS VARCHAR(80))", column.expression)
                                     : column.expression;
}

// MySQL's drivers give NULL for a zero date, and have no form for a time of over 24 hours.
std::string MySqlExpression(const Column& column) {
  if (arrow::is_temporal(column.type->id())) return fmt::format("CAST({} AS CHAR)", column.expression);
  if (column.type->id() == arrow::Type::STRING) return mysql::UnlessUnmapped(column.expression);
  return ZonesAsText(column);
}

// What ODBC cannot tell of a server, by a word in its name.
struct KnownServer {
  std::string_view word;
  RowLimit row_limit = RowLimit::kLimit;
  bool backslash_escapes = false;
  std::string (*select_expression)(const Column&) = ZonesAsText;
};

constexpr KnownServer kKnownServers[] = {
    {.word = "mysql", .backslash_escapes = true, .select_expression = MySqlExpression},
    {.word = "mariadb", .backslash_escapes = true, .select_expression = MySqlExpression},
    {.word = "snowflake", .backslash_escapes = true},
    {.word = "redshift", .backslash_escapes = true},
    {.word = "clickhouse", .backslash_escapes = true},
    {.word = "postgresql"},
    {.word = "sqlite"},
    {.word = "hdb"},
    {.word = "vertica"},
    {.word = "sql server", .row_limit = RowLimit::kTop},
    {.word = "teradata", .row_limit = RowLimit::kTop},
    {.word = "adaptive server", .row_limit = RowLimit::kTop},
    {.word = "", .row_limit = RowLimit::kFetchFirst},
};

NameCase NameCaseOf(const OpenHandle& link) {
  switch (link.Number(SQL_IDENTIFIER_CASE)) {
    case SQL_IC_SENSITIVE: return NameCase::kExact;
    case SQL_IC_UPPER: return NameCase::kUpper;
    case SQL_IC_LOWER: return NameCase::kLower;
    default: return NameCase::kIgnored;
  }
}

class StandardConnection final : public OdbcConnection, public DriverServices, public Nullability {
 public:
  using OdbcConnection::OdbcConnection;

  DriverServices* services() override { return this; }

  std::vector<TableInfo> ListTables() override {
    // Only the current database is listed, if there is one. The driver may list all.
    const bool by_catalog = NamesDatabasesAsCatalogs();
    const TextCell current = by_catalog ? Execute("SELECT DATABASE()").at(0).at(0) : std::nullopt;
    std::vector<TableInfo> tables;
    for (const TextRow& row : Ask([&](const Api& api, SQLHSTMT statement) {
           std::u16string all = u"%";
           return api.SQLTablesW(statement, nullptr, 0, by_catalog ? nullptr : Wide(all),
                                 by_catalog ? 0 : SQL_NTS, Wide(all), SQL_NTS, nullptr, 0);
         })) {
      const std::string kind = Lower(row.at(3).value_or(""));
      const std::string schema = current ? "" : row[by_catalog ? 0 : 1].value_or("");
      if (current && row[0] != current) continue;
      if (kind.starts_with("system") || Lower(schema) == "information_schema") continue;
      tables.push_back({.name = TableName{schema, row[2].value_or("")},
                        .kind = kind.ends_with("view") ? "view" : "table"});
    }
    return tables;
  }

  // A position that repeats means that tables in several schemas have the name, so there is no telling.
  std::vector<std::string> PrimaryKey(const TableName& table) override {
    const auto primary_keys = [&](const Api& api, SQLHSTMT statement) {
      std::u16string schema = Widen(table.schema);
      std::u16string name = Widen(table.name);
      SQLWCHAR* const owner = schema.empty() ? nullptr : Wide(schema);
      const auto size = static_cast<SQLSMALLINT>(schema.size());
      return NamesDatabasesAsCatalogs()
                 ? api.SQLPrimaryKeysW(statement, owner, size, nullptr, 0, Wide(name), SQL_NTS)
                 : api.SQLPrimaryKeysW(statement, nullptr, 0, owner, size, Wide(name), SQL_NTS);
    };
    const TextRows rows = UnlessRefused([&] { return Ask(primary_keys); }).value_or(TextRows());
    std::map<std::optional<int64_t>, std::string> by_position;
    for (const TextRow& row : rows) {
      if (!by_position.emplace(IntegerIn(row.at(4)), row[3].value_or("")).second) return {};
    }
    std::vector<std::string> key;
    for (const auto& [position, name] : by_position) key.push_back(name);
    return key;
  }

  bool IsNotNull(size_t place) const override { return last_described().at(place).not_null; }

  void BeginReadOnly() override {
    // A driver may ignore the access mode.
    link().api.SQLSetConnectAttrW(link().handle, SQL_ATTR_ACCESS_MODE, AsPointer(SQL_MODE_READ_ONLY), 0);
    link().EndAutocommit();
  }

  void RollBack() override { link().RollBack(); }

 private:
  bool NamesDatabasesAsCatalogs() const { return link().HasDriver("maodbc") || link().HasDriver("myodbc"); }
};

}  // namespace

StandardTraits StandardTraitsOf(const OpenHandle& link) {
  const std::string name = Lower(link.Text(SQL_DBMS_NAME));
  const KnownServer& server = *std::ranges::find_if(
      kKnownServers, [&](const KnownServer& known) { return name.find(known.word) != std::string::npos; });
  return {
      .quote = link.Text(SQL_IDENTIFIER_QUOTE_CHAR) == "`" ? '`' : '"',
      .name_case = NameCaseOf(link),
      .row_limit = server.row_limit,
      .backslash_escapes = server.backslash_escapes,
      .odbc_escapes = true,
      .describes_by_running = true,
      .select_expression = server.select_expression,
      .notices = {
          "the source gave no single instant, unless its session's isolation level does",
          "its values are as the ODBC driver gave them: Headrace cannot see what that rounds or replaces"}};
}

std::unique_ptr<Connection> NewStandardConnection(OpenHandle link, const SessionOptions& options,
                                                  const Traits& traits) {
  return std::make_unique<StandardConnection>(std::move(link), options, traits, StatementError);
}

}  // namespace headrace::odbc
