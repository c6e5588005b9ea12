#include "connectors/postgres/destination/ddl.h"

#include <fmt/format.h>

#include <chrono>
#include <set>

#include "api/warehouse_dialect.h"
#include "base/strings.h"
#include "connectors/postgres/destination/server.h"
#include "connectors/postgres/destination/session.h"
#include "connectors/postgres/destination/table_queries.h"
#include "connectors/postgres/dialect/sql_text.h"

namespace headrace::postgres {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::milliseconds kQueueWait = 100ms;
// Autovacuum gives way to a session that has waited for deadlock_timeout, which is a second by default.
constexpr std::chrono::milliseconds kVacuumWait = 1500ms;

// Cuts a text at the start of a character.
std::string_view Clipped(std::string_view text, size_t size) {
  while (size > 0 && size < text.size() && (text[size] & 0xC0) == 0x80) --size;
  return text.substr(0, size);
}

// The server's rule: the longer of the two parts is shortened until the whole fits.
std::string ObjectName(std::string_view table, std::string_view columns, const std::string& label) {
  const size_t room = kLongestName - label.size() - (columns.empty() ? 1 : 2);
  size_t table_size = table.size();
  size_t columns_size = columns.size();
  while (table_size + columns_size > room) --(table_size > columns_size ? table_size : columns_size);
  return fmt::format("{}_{}{}{}", Clipped(table, table_size), Clipped(columns, columns_size),
                     columns.empty() ? "" : "_", label);
}

// A query for the names that an index or a constraint of the table cannot have, among those like its usual
// ones.
std::string TakenNamesQuery(const TableName& table) {
  constexpr size_t kNeverCut = 20;
  return fmt::format(
      "SELECT relname FROM pg_catalog.pg_class WHERE relnamespace = {0} AND pg_catalog.strpos(relname, {1}) "
      "= 1 "
      "UNION SELECT conname FROM pg_catalog.pg_constraint WHERE conrelid = {2}",
      OidOfSchema(table.schema), TextLiteral(Clipped(table.name, kNeverCut)), OidOf(table));
}

class NameChooser {
 public:
  NameChooser(std::string table, const TextRows& taken) : table_(std::move(table)) {
    for (const TextRow& row : taken) taken_.insert(row.at(0).value_or(""));
  }

  std::string Choose(std::string_view columns, std::string_view label) {
    if (label == "pkey") columns = {};
    std::string name = ObjectName(table_, columns, std::string(label));
    for (int number = 1; !taken_.insert(name).second; ++number)
      name = ObjectName(table_, columns, fmt::format("{}{}", label, number));
    return name;
  }

 private:
  std::string table_;
  std::set<std::string> taken_;
};

}  // namespace

void AddAlter(Statements& statements, const TableName& table, std::span<const std::string> actions) {
  if (!actions.empty())
    statements.push_back(fmt::format("ALTER TABLE {} {}", Quote(table), Join(actions, ", ")));
}

// Nobody who reads or writes rows queues behind the first of the two locks.
Statements BriefLock(const TableName& table, std::string_view mode) {
  return {SetLockTimeout(kVacuumWait),
          fmt::format("LOCK TABLE {} IN SHARE UPDATE EXCLUSIVE MODE", Quote(table)),
          SetLockTimeout(kQueueWait), fmt::format("LOCK TABLE {} IN {} MODE", Quote(table), mode)};
}

void LockBriefly(Connection& transaction, const TableName& table, std::string_view mode) {
  Statements statements = {"SAVEPOINT headrace_lock"};
  Append(statements, BriefLock(table, mode));
  statements.emplace_back("RELEASE headrace_lock");
  try {
    transaction.ExecuteAll(statements);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kTimeout)
      transaction.ExecuteAll(Statements{"ROLLBACK TO headrace_lock", "RELEASE headrace_lock"});
    throw;
  }
}

// The server gives each worker at least 32 MB, so its default of 64 MB leaves room for one. What an
// administrator has chosen stays.
Statements ForIndexing() {
  return {
      "SELECT pg_catalog.set_config(name, value, true) FROM pg_catalog.pg_settings JOIN (VALUES "
      "('maintenance_work_mem', '256MB'), ('max_parallel_maintenance_workers', '4')) AS wanted (name, value) "
      "USING (name) WHERE source = 'default'"};
}

Statements RevokeFromOthers(Connection& connection, const TableName& table) {
  Statements statements;
  for (const TextRow& row : connection.Execute(fmt::format(
           "SELECT DISTINCT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE "
           "grantee::pg_catalog.regrole::pg_catalog.text END "
           "FROM pg_catalog.pg_class, pg_catalog.aclexplode(relacl) WHERE oid = {} AND grantee <> relowner",
           OidOf(table))))
    statements.push_back(fmt::format("REVOKE ALL ON {} FROM {}", Quote(table), row[0].value_or("")));
  return statements;
}

// Renaming an index renames its constraint.
Statements UsualNames(Connection& connection, const TableName& table) {
  const Statements queries = {TakenNamesQuery(table), fmt::format(R"(SELECT name, label, (
  SELECT pg_catalog.string_agg(attname, '_' ORDER BY place) FROM pg_catalog.unnest(columns) WITH ORDINALITY AS c (attnum, place)
  JOIN pg_catalog.pg_attribute USING (attnum) WHERE attrelid = {0})
FROM (SELECT x.relname, CASE WHEN i.indisprimary THEN 'pkey' ELSE 'idx' END, i.indkey::pg_catalog.int2[]
    FROM pg_catalog.pg_index i JOIN pg_catalog.pg_class x ON x.oid = i.indexrelid WHERE i.indrelid = {0}
  UNION ALL SELECT conname, 'not_null', conkey FROM pg_catalog.pg_constraint WHERE conrelid = {0} AND contype = 'n'
) AS parts (name, label, columns) WHERE pg_catalog.strpos(name, '{1}') = 1 ORDER BY name)",
                                                                  OidOf(table), kStagingPrefix)};
  const std::vector<TextRows> results = connection.QueryAll(queries);
  NameChooser names(table.name, results.at(0));
  Statements statements;
  for (const TextRow& row : results.at(1)) {
    const std::string name = row[0].value_or("");
    const std::string usual = Quote(names.Choose(row[2].value_or(""), row[1].value_or("")));
    statements.push_back(
        row[1] == "not_null"
            ? fmt::format("ALTER TABLE {} RENAME CONSTRAINT {} TO {}", Quote(table), Quote(name), usual)
            : fmt::format("ALTER INDEX {} RENAME TO {}", Quote(TableName{table.schema, name}), usual));
  }
  return statements;
}

std::string UsualIndexName(Connection& connection, const TableName& table,
                           std::span<const std::string> columns, std::string_view label) {
  return NameChooser(table.name, connection.Execute(TakenNamesQuery(table)))
      .Choose(Join(columns, "_"), label);
}

}  // namespace headrace::postgres
