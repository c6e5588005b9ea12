#include "connectors/postgres/destination/server.h"

#include <fmt/format.h>

#include "connectors/postgres/dialect/catalog_sql.h"
#include "connectors/postgres/dialect/type_catalog.h"

namespace headrace::postgres {

DestinationFacts AskAboutDestination(Connection& connection) {
  DestinationFacts facts{AskForFacts(connection)};
  const Statements queries = {
      "SELECT pg_catalog.current_setting('server_version_num')::int / 10000, pg_catalog.current_database(), "
      "current_user, pg_catalog.current_schema(), pg_catalog.pg_is_in_recovery()",
      "SELECT c.relname, n.nspname FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = "
      "c.relnamespace WHERE n.nspname = ANY ((pg_catalog.current_schemas(false))[2:]) AND n.nspname <> "
      "'pg_catalog' AND c.relkind IN ('r', 'p', 'v', 'm', 'f') AND pg_catalog.pg_table_is_visible(c.oid)",
      TypesQuery(fmt::format("SELECT oid FROM pg_catalog.pg_type WHERE oid < {}", oid::kFirstUnfixed)),
      kMoneyScale};
  const std::vector<TextRows> results = connection.QueryAll(queries);
  const TextRow& row = results.at(0).at(0);
  facts.version = static_cast<int>(IntegerOrZero(row[0]));
  facts.database = row[1].value_or("");
  facts.role = row[2].value_or("");
  facts.default_schema = row[3].value_or("public");
  facts.is_standby = IsTrue(row[4]);
  for (const TextRow& table : results.at(1))
    facts.schemas_on_path[table[0].value_or("")] = table[1].value_or("");
  facts.builtin_types = ParseTypes(results.at(2), results.at(3));
  return facts;
}

}  // namespace headrace::postgres
