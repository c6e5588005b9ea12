#include "connectors/mysql/mysql.h"

#include "connectors/mysql/client/own_connection.h"
#include "connectors/mysql/destination/system.h"
#include "connectors/mysql/diagnostics.h"
#include "connectors/mysql/dialect/source.h"
#include "connectors/mysql/scripts/scripts.h"
#include "database/scripts/checks.h"
#include "database/warehouse.h"
#include "warehouse/destination.h"

namespace headrace {
namespace {

std::unique_ptr<Warehouse> OpenWarehouse(const Location& location, const SessionOptions& options) {
  return database::NewWarehouse(mysql::OpenSystem(location, options), options);
}

}  // namespace

Connector MySqlConnector() {
  return {.name = "MySQL",
          .schemes = {"mysql", "mariadb"},
          .open_source =
              [](const Location& location, const SourceOptions& options) {
                return mysql::OpenSource(mysql::ConnectionsTo(location), mysql::ValueFormat::kBinary,
                                         options);
              },
          .open_destination =
              [](const Location& location, const DestinationOptions& options) {
                return WarehouseDestination(OpenWarehouse(location, SessionFor(options)), options);
              },
          .open_warehouse = OpenWarehouse,
          .open_scripts =
              [](const Location& location, const SessionOptions& options) {
                return mysql::NewScriptEngine(location, std::bind_front(OpenWarehouse, location, options));
              },
          .is_operational = true,
          .diagnose = mysql::Diagnose,
          .open_scratch = std::bind_front(database::OpenScratchSpace, OpenWarehouse)};
}

}  // namespace headrace
