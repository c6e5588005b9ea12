#include "connectors/spark/session.h"

#include <arrow/record_batch.h>
#include <fmt/format.h>

#include "base/error.h"
#include "base/strings.h"
#include "clients/common/arrow_rows.h"
#include "connectors/spark/sql.h"
#include "connectors/spark/types.h"
#include "sql/statement_kind.h"
#include "warehouse/script.h"

namespace headrace::spark {

std::vector<ResultColumn> DescribeQuery(Connection& connection, const std::string& query) {
  std::vector<ResultColumn> columns;
  for (const TextRow& row : connection.Execute("DESCRIBE QUERY " + query)) {
    const std::string type = row.at(1).value_or("");
    columns.push_back({.name = row[0].value_or(""), .type_name = type, .arrow_type = ParseType(type)});
  }
  return columns;
}

std::vector<ColumnRead> ReadsOf(const std::vector<ResultColumn>& columns) {
  std::vector<ColumnRead> reads;
  for (const ResultColumn& column : columns) {
    reads.push_back(
        ColumnRead::Of({.name = column.name, .source_type = column.type_name, .type = column.arrow_type}));
  }
  return reads;
}

BatchSink Strictly(const ScanSink& sink) {
  return [&sink](const BatchPtr& batch, std::span<const Unfit> unfit) {
    RefuseUnfit(*batch, unfit, "cast it to a string in the query");
    if (const arrow::Status status = batch->ValidateFull(); !status.ok()) {
      throw Error(ErrorKind::kValue, status.message(), "cast that column to binary in the query");
    }
    sink(batch);
  };
}

TextRows SparkSqlSession::Execute(const std::string& sql) {
  TextRows rows;
  Run(sql, [&](const BatchPtr& batch) { AppendTextRows(*batch, rows); });
  return rows;
}

void SparkSqlSession::Run(const std::string& statement, const ScanSink& sink) {
  if (!SqlStatement(statement, kSyntax).IsQuery()) return RunCommand(statement, sink);
  const std::vector<ColumnRead> columns = ReadsOf(Describe(statement));
  bool has_rows = false;
  const ScanSink noting = [&](const BatchPtr& batch) {
    has_rows = true;
    sink(batch);
  };
  Read({statement, columns}, {}, Strictly(noting));
  if (!has_rows) sink(EmptyBatch(columns));
}

int64_t SparkSqlSession::Change(const std::string& statement) {
  const TextRows rows = SparkSqlSession::Execute(statement);
  return rows.empty() ? 0 : IntegerOrZero(rows[0].at(0));
}

}  // namespace headrace::spark
