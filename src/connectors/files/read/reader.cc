#include "connectors/files/read/reader.h"

#include <arrow/array/data.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/strings.h"
#include "connectors/files/read/sql/table_scans.h"
#include "values/columns.h"
#include "values/convert.h"
#include "values/decimal.h"

namespace headrace::files {
namespace {

// DuckDB has no instants in nanoseconds.
TypePtr AsInSql(const TypePtr& type) { return IsZoned(*type) ? TimestampTzType() : WithParts(type, AsInSql); }

bool IsFraction(const arrow::DataType& type) {
  return AsDecimal(type) != nullptr || type.id() == arrow::Type::DOUBLE;
}

bool NeedsSql(const Relation& relation, const Range& range, const arrow::FieldVector& fields) {
  return !relation.selection.where.empty() || relation.selection.limit || !range.condition.empty() ||
         fields.empty() || std::ranges::find(fields, nullptr) != fields.end();
}

// Sends a batch on in the types of the reads, and in no more rows at a time than the limit.
void Send(const arrow::RecordBatch& batch, std::span<const Unfit> found, std::span<const ColumnRead> columns,
          int64_t most_rows, const BatchSink& sink) {
  std::vector<Unfit> unfit(found.begin(), found.end());
  for (int64_t first = 0; first < batch.num_rows(); first += most_rows, unfit.clear()) {
    const int64_t rows = std::min(most_rows, batch.num_rows() - first);
    unfit.resize(columns.size());
    arrow::FieldVector fields;
    arrow::ArrayDataVector arrays;
    for (int i = 0; i < batch.num_columns(); ++i) {
      const ArrayDataPtr whole = batch.column_data(i);
      const ArrayDataPtr part = rows == batch.num_rows() ? whole : whole->Slice(first, rows);
      arrays.push_back(Convert(part, columns[i].type, unfit[i]));
      fields.push_back(arrow::field(columns[i].column.name, arrays.back()->type));
    }
    sink(arrow::RecordBatch::Make(arrow::schema(std::move(fields)), rows, std::move(arrays)), unfit);
  }
}

class FileConnection final : public Connection {
 public:
  FileConnection(FileTables& tables, std::unique_ptr<Connection> sql)
      : tables_(tables), sql_(std::move(sql)) {}

  TextRows Execute(const std::string& sql) override { return sql_->Execute(sql); }
  std::vector<ResultColumn> Describe(const std::string& query) override { return sql_->Describe(query); }

  void Read(const ReadRequest& request, BatchLimits limits, const BatchSink& sink) override {
    if (request.relation != nullptr) {
      const arrow::FieldVector fields = FieldsOf(tables_, *request.relation, request.columns);
      if (!NeedsSql(*request.relation, *request.range, fields)) {
        const FileTable& table = tables_.Open(request.relation->selection.table->name);
        table.Read(SplitRangeOf(*request.range), fields,
                   [&](const BatchPtr& batch) { Send(*batch, {}, request.columns, limits.rows, sink); });
        return;
      }
    }
    std::vector<ColumnRead> reads(request.columns.begin(), request.columns.end());
    for (ColumnRead& read : reads) {
      read.type = AsInSql(read.type);
      read.column.type = AsInSql(read.column.type);
    }
    sql_->Read({request.sql, reads}, limits, [&](const BatchPtr& batch, std::span<const Unfit> unfit) {
      Send(*batch, unfit, request.columns, limits.rows, sink);
    });
  }

 private:
  FileTables& tables_;
  std::unique_ptr<Connection> sql_;
};

}  // namespace

std::unique_ptr<Connection> NewConnection(FileTables& tables, std::unique_ptr<Connection> sql) {
  return std::make_unique<FileConnection>(tables, std::move(sql));
}

// A guessed column that is asked for as text gives the file's text, not the guess's: 2.5 never becomes 2.50.
// Numbers with the decimal comma that the user has named are the exception, and get a point.
arrow::FieldVector FieldsOf(FileTables& tables, const Relation& relation,
                            std::span<const ColumnRead> columns) {
  arrow::FieldVector fields(columns.size());
  if (!relation.whole_table || !relation.selection.table) return fields;
  std::map<std::string, const TableColumn*> by_expression;
  const FileTable& table = tables.Open(relation.selection.table->name);
  for (size_t i = 0; const std::string& name : SqlNames(table.columns()))
    by_expression[Enclose(name, '"')] = &table.columns()[i++];
  const Spelling& spelling = table.options().files.csv.spelling;
  for (size_t i = 0; i < columns.size(); ++i) {
    const auto found = by_expression.find(columns[i].column.expression);
    if (found == by_expression.end()) continue;
    const TableColumn& column = *found->second;
    const bool as_written = column.guessed && columns[i].form != Form::kNative && !IsJson(*column.type) &&
                            !(spelling.decimal_comma && IsFraction(*column.type));
    fields[i] = arrow::field(column.name, as_written ? arrow::utf8() : column.type);
  }
  return fields;
}

}  // namespace headrace::files
