#include "connectors/files/read/source.h"

#include "clients/duckdb/scan/scan_engine.h"
#include "connectors/files/read/reader.h"
#include "connectors/files/read/sql/dialect.h"
#include "connectors/files/read/sql/table_scans.h"
#include "source/sql_source.h"

namespace headrace::files {

std::unique_ptr<Source> OpenSource(const Location& location, const SourceOptions& options) {
  const auto tables = std::make_shared<FileTables>(location, options);
  const auto engine = std::make_shared<duckdb::ScanEngine>(ScannedTablesOf(*tables), options.session);
  const auto connect = [&files = *tables, engine](const SessionOptions&) {
    return NewConnection(files, engine->Connect());
  };
  return OpenSqlSource(NewDialect(tables), connect, options.session);
}

}  // namespace headrace::files
