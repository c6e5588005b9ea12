#include "connectors/postgres/postgres.h"

#include "connectors/postgres/client/own_connection.h"
#include "connectors/postgres/destination/system.h"
#include "connectors/postgres/diagnostics.h"
#include "connectors/postgres/dialect/dialect.h"
#include "connectors/postgres/scripts/scripts.h"
#include "database/scripts/checks.h"
#include "database/warehouse.h"
#include "source/sql_source.h"
#include "warehouse/destination.h"

namespace headrace {
namespace {

postgres::EncodingOf EncodingsIn(const SourceOptions& options) {
  return [encoding = options.files.encoding,
          files_of_table = options.files_of_table](const std::optional<TableName>& table) {
    if (!table || !files_of_table) return encoding;
    // A job's entry may name the table with its schema or without.
    std::string own = files_of_table(table->schema + '.' + table->name).encoding;
    return own != encoding ? own : files_of_table(table->name).encoding;
  };
}

std::unique_ptr<Warehouse> OpenWarehouse(const Location& location, const SessionOptions& options) {
  return database::NewWarehouse(postgres::OpenSystem(location, options), options);
}

}  // namespace

Connector PostgresConnector() {
  return {.name = "PostgreSQL",
          .schemes = {"postgresql", "postgres"},
          .open_source =
              [](const Location& location, const SourceOptions& options) {
                return OpenSqlSource(postgres::NewDialect(/*guest=*/false, EncodingsIn(options)),
                                     postgres::ConnectionsTo(location), options.session);
              },
          .open_destination =
              [](const Location& location, const DestinationOptions& options) {
                return WarehouseDestination(OpenWarehouse(location, SessionFor(options)), options);
              },
          .open_warehouse = OpenWarehouse,
          .open_scripts =
              [](const Location& location, const SessionOptions& options) {
                return postgres::NewScriptEngine(location, std::bind_front(OpenWarehouse, location, options));
              },
          .is_operational = true,
          .diagnose = postgres::Diagnose,
          .open_scratch = std::bind_front(database::OpenScratchSpace, OpenWarehouse)};
}

}  // namespace headrace
