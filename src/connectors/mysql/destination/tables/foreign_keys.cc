#include "connectors/mysql/destination/tables/foreign_keys.h"

#include <fmt/format.h>

#include "base/strings.h"
#include "connectors/mysql/destination/tables/rights.h"

namespace headrace::mysql {
namespace {

using database::ForeignKey;

// A rule that the catalog hides counts as a cascade.
void ReadRules(Connection& connection, ForeignKey& key) {
  const TextRows rules = connection.Execute(
      fmt::format("SELECT DELETE_RULE, UPDATE_RULE FROM information_schema.REFERENTIAL_CONSTRAINTS WHERE "
                  "CONSTRAINT_SCHEMA = {} AND TABLE_NAME = {} AND CONSTRAINT_NAME = {}",
                  QuoteText(key.child.schema), QuoteText(key.child.name), QuoteText(key.name)));
  const auto cascades = [&](size_t place) {
    return rules.empty() || (rules[0].at(place) != "RESTRICT" && rules[0].at(place) != "NO ACTION");
  };
  key.cascades = cascades(0);
  key.cascades_updates = cascades(1);
}

bool SeesChildren(Connection& connection, const ForeignKey& key) {
  std::vector<std::string> columns;
  for (const std::string& name : key.child_columns) columns.push_back(QuoteName(name));
  try {
    connection.Execute(fmt::format("SELECT {} FROM {} LIMIT 0", Join(columns, ", "), QuoteTable(key.child)));
    return true;
  } catch (const Error& error) {
    if (!IsDenial(error)) throw;
    return false;
  }
}

}  // namespace

std::vector<ForeignKey> ForeignKeysOf(Connection& connection, const TableName& table, const Server& server) {
  const auto where = [&](std::string_view side) {
    return fmt::format(
        "SELECT CONSTRAINT_NAME, TABLE_SCHEMA, TABLE_NAME, REFERENCED_TABLE_SCHEMA, REFERENCED_TABLE_NAME, "
        "COLUMN_NAME, REFERENCED_COLUMN_NAME, ORDINAL_POSITION FROM information_schema.KEY_COLUMN_USAGE "
        "WHERE "
        "{0}TABLE_SCHEMA = {1} AND {0}TABLE_NAME = {2} AND REFERENCED_TABLE_NAME IS NOT NULL",
        side, QuoteText(table.schema), QuoteText(table.name));
  };
  const auto name_at = [&](const TextRow& row, size_t place) {
    const TableName name{row.at(place).value_or(""), row.at(place + 1).value_or("")};
    return server.folds_table_names ? TableName{Lower(name.schema), Lower(name.name)} : name;
  };
  std::vector<ForeignKey> keys;
  for (const TextRow& row :
       connection.Execute(fmt::format("{} UNION {} ORDER BY 2, 3, 1, 8", where(""), where("REFERENCED_")))) {
    ForeignKey key{.name = row.at(0).value_or(""), .child = name_at(row, 1), .parent = name_at(row, 3)};
    if (key.child != table && key.parent != table) continue;
    if (keys.empty() || keys.back().name != key.name || keys.back().child != key.child)
      keys.push_back(std::move(key));
    keys.back().child_columns.push_back(row.at(5).value_or(""));
    keys.back().parent_columns.push_back(row.at(6).value_or(""));
  }
  for (ForeignKey& key : keys) {
    ReadRules(connection, key);
    key.sees_children = key.child == table || SeesChildren(connection, key);
  }
  return keys;
}

}  // namespace headrace::mysql
