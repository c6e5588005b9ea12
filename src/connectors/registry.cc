#include "connectors/registry.h"

#include <arrow/record_batch.h>

#include "connectors/duckdb/duckdb.h"
#include "connectors/files/files_connector.h"
#include "connectors/frames/frames.h"
#include "connectors/mysql/mysql.h"
#include "connectors/odbc/odbc.h"
#include "connectors/oracle/oracle.h"
#include "connectors/postgres/postgres.h"
#include "connectors/snowflake/snowflake.h"
#include "connectors/spark/databricks/databricks.h"
#include "connectors/spark/spark.h"
#include "connectors/sqlite/sqlite.h"
#include "connectors/sqlserver/sqlserver.h"
#include "transform/profile_location.h"
#include "values/arrow_status.h"

namespace headrace {

const Connectors& BuiltinConnectors() {
  static const Connectors connectors(
      {DuckDbConnector(), PostgresConnector(), MySqlConnector(), SqlServerConnector(), OdbcConnector(),
       OracleConnector(), SqliteConnector(), SnowflakeConnector(), SparkConnector(), DatabricksConnector(),
       FilesConnector()},
      ProfileLocation);
  return connectors;
}

SourceOpener SourceOverRows(const std::string& table, const BatchPtr& rows, const std::string& key) {
  const auto frame = std::make_shared<frames::Frame>(*Unwrap(arrow::RecordBatchReader::Make({rows})));
  return frames::SourceOver({frames::FrameTable{table, frame, {key}, /*is_state=*/true}});
}

}  // namespace headrace
