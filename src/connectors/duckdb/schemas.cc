#include "connectors/duckdb/schemas.h"

#include <fmt/format.h>

#include <set>

#include "base/option_names.h"
#include "base/strings.h"
#include "clients/duckdb/session.h"

namespace headrace::duckdb {
namespace {

// duckdb_schemas(), with `parent_schema_oid` in every version.
constexpr std::string_view kSchemas =
    "(FROM duckdb_schemas() UNION ALL BY NAME SELECT NULL::BIGINT AS parent_schema_oid WHERE false)";

// A connection through Python's driver may be of any version.
bool MayNest(const Connection& connection) {
  const auto* session = dynamic_cast<const DuckDbSession*>(&connection);
  return session == nullptr || session->version() >= c::kVersion2;
}

}  // namespace

std::map<std::string, std::vector<std::string>> NestedSchemas(Connection& connection,
                                                              const std::string& catalog) {
  if (!MayNest(connection)) return {};
  enum { kOid, kName, kParent };
  std::map<TextCell, TextRow> schemas;
  for (const TextRow& row : connection.Execute(
           fmt::format("SELECT oid, schema_name, parent_schema_oid FROM {} WHERE database_name = {}",
                       kSchemas, Enclose(catalog, '\'')))) {
    schemas.emplace(row.at(kOid), row);
  }
  std::map<std::string, std::vector<std::string>> nested;
  std::set<std::string> names;
  for (const auto& [oid, row] : schemas) {
    std::vector<std::string> path;
    for (auto at = schemas.find(oid); at != schemas.end(); at = schemas.find(at->second[kParent]))
      path.insert(path.begin(), at->second[kName].value_or(""));
    if (!names.insert(Lower(Join(path, "."))).second) {
      throw Error(ErrorKind::kSource,
                  fmt::format("two schemas are called {}, one of them nested", Join(path, ".")),
                  "give one of them another name");
    }
    if (path.size() > 1) nested.emplace(oid.value_or(""), std::move(path));
  }
  return nested;
}

void RequireTopSchema(Connection& connection, const std::string& catalog, const std::string& schema) {
  for (const auto& [oid, path] : NestedSchemas(connection, catalog)) {
    if (!EqualIgnoringCase(Join(path, "."), schema)) continue;
    throw Error(ErrorKind::kDestination, fmt::format("{} is a nested schema, which takes no loads", schema),
                fmt::format("choose another schema with {}", OptionName("into")));
  }
}

std::string InTopSchema(const Connection& connection) {
  if (!MayNest(connection)) return "true";
  return fmt::format("schema_oid NOT IN (SELECT oid FROM {} WHERE parent_schema_oid IS NOT NULL)", kSchemas);
}

}  // namespace headrace::duckdb
