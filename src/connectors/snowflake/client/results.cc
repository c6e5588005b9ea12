#include "connectors/snowflake/client/results.h"

#include <arrow/array/data.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>
#include <span>
#include <utility>

#include "base/strings.h"
#include "clients/common/arrow_rows.h"
#include "connectors/snowflake/client/errors.h"
#include "connectors/snowflake/client/scale_check.h"
#include "connectors/snowflake/dialect/script.h"
#include "connectors/snowflake/dialect/types.h"
#include "values/convert.h"
#include "values/geometry/geometry.h"

namespace headrace::snowflake {
namespace {

std::string Metadata(const arrow::Field& field, std::string_view key) {
  return field.metadata() ? field.metadata()->Get(key).ValueOr("") : "";
}

// The error for a column of times that a driver misreads. In Arrow, the drivers take any number of digits for
// the next lower multiple of three. In JSON, they give a wrong unit or zone, and do not notice far years,
// which SHOW does not have.
std::optional<Error> MisreadTime(const arrow::Field& field, bool shifts_fractions, bool is_inspection) {
  if (const std::string type = Upper(Metadata(field, "SNOWFLAKE_TYPE")); !type.empty()) {
    if (!type.starts_with("TIMESTAMP") || (is_inspection && type == "TIMESTAMP_LTZ")) return std::nullopt;
    return Error(ErrorKind::kValue,
                 fmt::format("column {} is a {} in JSON, which the driver misreads", field.name(), type),
                 "set the session's GO_QUERY_RESULT_FORMAT to 'ARROW'");
  }
  const std::string type = Metadata(field, "logicalType");
  const int64_t digits = ToInteger(Metadata(field, "scale")).value_or(0);
  const bool has_offset = type == "TIMESTAMP_TZ";
  const bool is_misread =
      digits % 3 != 0 || (has_offset && (digits == 3 || (digits == 6 && shifts_fractions)));
  if (!type.starts_with("TIME") || !is_misread) return std::nullopt;
  return Error(ErrorKind::kValue,
               fmt::format("column {} is {}({}), which the driver misreads", field.name(), type, digits),
               fmt::format("cast it to {}({})", has_offset ? "TIMESTAMP_LTZ" : type, digits <= 6 ? 6 : 9));
}

// The driver from adbc-drivers takes any bytes that start like a geometry for one, and cuts out its SRID.
std::optional<Error> MisreadBytes(const arrow::Field& field) {
  if (!IsGeometry(*field.type())) return std::nullopt;
  return Error(
      ErrorKind::kValue,
      fmt::format("the driver takes column {} for geometries, and may change its bytes", field.name()),
      "select it as text, with HEX_ENCODE or ST_ASEWKT, or use the driver adbc-driver-snowflake from PyPI");
}

std::optional<Error> Misread(const arrow::RecordBatch& batch, bool shifts_fractions, bool is_inspection) {
  if (batch.num_rows() == 0) return std::nullopt;
  for (const auto& field : batch.schema()->fields()) {
    if (std::optional<Error> error = MisreadTime(*field, shifts_fractions, is_inspection)) return error;
    if (std::optional<Error> error = MisreadBytes(*field)) return error;
  }
  return std::nullopt;
}

// Every number arrives as a decimal, even a count.
BatchPtr WithIntegers(const arrow::RecordBatch& batch) {
  const BatchPtr held = InNearestTypes(batch);
  arrow::FieldVector fields = held->schema()->fields();
  arrow::ArrayDataVector arrays = held->column_data();
  for (size_t i = 0; i < fields.size(); ++i) {
    fields[i] = fields[i]->WithType(ReadType(fields[i]->type()));
    arrays[i] = arrays[i]->Copy();
    arrays[i]->type = fields[i]->type();
  }
  return arrow::RecordBatch::Make(arrow::schema(std::move(fields)), held->num_rows(), std::move(arrays));
}

bool MayBeMisread(const Column& column) {
  return column.source_type.starts_with("TIME") || IsWideNumber(*column.type);
}

// The batch under the columns' names, with those that travelled as text in their own types.
BatchPtr Restored(const arrow::RecordBatch& batch, std::span<const Column> columns) {
  arrow::FieldVector fields;
  arrow::ArrayDataVector arrays = batch.column_data();
  for (size_t i = 0; i < columns.size(); ++i) {
    const Column& column = columns[i];
    Unfit unfit;
    if (MayBeMisread(column) && arrays.at(i)->type->id() == arrow::Type::STRING)
      arrays[i] = Convert(arrays[i], column.type, unfit);
    if (unfit.count > 0) {
      throw Error(ErrorKind::kValue,
                  fmt::format("column {} holds {}, which {}", column.name, unfit.value, unfit.reason),
                  "cast it to text in the query");
    }
    fields.push_back(arrow::field(column.name, arrays.at(i)->type));
  }
  return arrow::RecordBatch::Make(arrow::schema(std::move(fields)), batch.num_rows(), std::move(arrays));
}

std::string ScanSql(const std::string& values, int steps_back) {
  return fmt::format("SELECT {} FROM TABLE(RESULT_SCAN(LAST_QUERY_ID(-{})))", values, steps_back);
}

// Whether a query that the server has taken promises an order. That of a window, an aggregate or a subquery
// does not count. Brackets at the start, or after those of a WITH, only group the query itself.
bool IsOrdered(const std::string& statement, const SqlStatement& classified) {
  if (!classified.IsQuery() || !classified.Has("order")) return false;
  int depth = 0;  // In other brackets.
  std::string_view previous = "(";
  for (const std::string_view token : TokenizeSql(statement, kSyntax)) {
    if (depth == 0 && IsAnyWord(token, {"order"})) return true;
    if (token == "(" && (depth > 0 || (previous != "(" && previous != ")"))) ++depth;
    if (token == ")" && depth > 0) --depth;
    previous = token;
  }
  return false;
}

// The argument of a call that counts back among the session's statements, as in LAST_QUERY_ID(-2).
struct StepsBack {
  std::string_view argument;
  size_t steps = 1;
};

std::optional<StepsBack> StepsBackAt(std::span<const std::string_view> tokens) {
  if (tokens.size() < 3 || !IsAnyWord(tokens[0], {"last_query_id", "result_scan"}) || tokens[1] != "(")
    return std::nullopt;
  if (tokens[2] == ")") return StepsBack{.argument = tokens[2].substr(0, 0)};
  if (tokens.size() < 5 || tokens[2] != "-" || tokens[4] != ")") return std::nullopt;
  const int64_t steps = ToInteger(tokens[3]).value_or(0);
  if (steps < 1) return std::nullopt;
  return StepsBack{.argument = {tokens[2].begin(), tokens[3].end()}, .steps = static_cast<size_t>(steps)};
}

}  // namespace

bool ShiftsFractions(const TextCell& probed) {
  return !probed.value_or("").starts_with("1970-01-01 00:00:01.5");
}

bool ResultReader::RunDirectly(const std::string& statement, const SqlStatement& classified,
                               const ScanSink& sink) {
  adbc::Client& client = connection_.client();
  bool has_passed_rows = false;
  bool needs_stored = false;
  std::optional<ScaleCheck> scales;
  const auto look_at_first = [&](const arrow::RecordBatch& batch) {
    const bool is_inspection = classified.kind() == StatementKind::kInspection;
    const std::optional<Error> misread = Misread(batch, shifts_fractions_, is_inspection);
    ScaleCheck check(*batch.schema());
    if (!misread && (check.empty() || client.announced_rows() <= batch.num_rows())) return;
    needs_stored = !IsOrdered(statement, classified);
    if (needs_stored) throw Error(ErrorKind::kValue, "the driver misreads the result");
    if (misread) throw Error(*misread);
    check.SetAnswer(connection_.Execute(ScanSql(check.Question(), CountOwn())).at(0));
    check.Add(batch);
    check.RefuseWiderChunks();
    scales = std::move(check);
  };
  try {
    client.Query(Numbered(statement), [&](const BatchPtr& batch) {
      if (!has_passed_rows) look_at_first(*batch);
      has_passed_rows = true;
      if (scales) scales->Add(*batch);
      if (batch->num_columns() > 0) sink(WithIntegers(*batch));
    });
  } catch (const Error& error) {
    if (!needs_stored && (has_passed_rows || !IsUndecodable(error) || IsOrdered(statement, classified)))
      throw;
    return false;
  }
  if (scales) scales->Finish();
  return true;
}

void ResultReader::Run(const std::string& statement, const ScanSink& sink) {
  const SqlStatement classified(statement, kSyntax);
  if (RunDirectly(statement, classified, sink)) return;
  try {
    RunStored(sink);
  } catch (const Error& error) {
    if (classified.OnlyReads() || error.kind() == ErrorKind::kCancelled) throw;
    // A lost connection would invite a retry.
    throw Error(error.kind() == ErrorKind::kConnection ? ErrorKind::kDestination : error.kind(),
                fmt::format("the statement has run, but its result could not be fetched: {}", error.what()),
                "do not run it again for that; RESULT_SCAN gives the result by its id in the query history");
  }
}

int ResultReader::CountOwn() {
  own_.push_back(sent_);
  return static_cast<int>(std::ranges::count(own_, sent_));
}

std::vector<Column> ResultReader::StoredColumns() {
  CountOwn();
  std::vector<Column> columns;
  try {
    for (const TextRow& row : connection_.Execute("DESCRIBE RESULT LAST_QUERY_ID()"))
      columns.push_back(ColumnOf(row.at(0).value_or(""), row.at(1).value_or("")));
  } catch (const Error& error) {
    if (!IsUndecodable(error)) throw;
    return ColumnsOfLongDescription();
  }
  return columns;
}

// The description is itself fetched again, in any order, so the columns are matched with it by name.
std::vector<Column> ResultReader::ColumnsOfLongDescription() {
  CountOwn();
  std::map<std::string, std::string> types;
  for (const TextRow& row : connection_.Execute(ScanSql("$1, $2", 1)))
    types[row.at(0).value_or("")] = row.at(1).value_or("");
  std::vector<std::string> names;
  connection_.client().Query(ScanSql("*", CountOwn()) + " LIMIT 0",
                             [&](const BatchPtr& batch) { names = batch->schema()->field_names(); });
  std::vector<Column> columns;
  for (const std::string& name : names) {
    const auto type = types.extract(name);
    if (!type) {
      throw Error(ErrorKind::kValue,
                  "the driver misreads the result, which has too many columns to be fetched again while two "
                  "have the same name",
                  "give each column a name of its own");
    }
    columns.push_back(ColumnOf(name, type.mapped()));
  }
  return columns;
}

void ResultReader::RunStored(const ScanSink& sink) {
  const std::vector<Column> columns = StoredColumns();
  std::vector<std::string> values;
  for (const Column& column : columns) {
    const std::string value = fmt::format("${}", values.size() + 1);
    values.push_back(MayBeMisread(column) ? Deliverable(value, column) : value);
  }
  connection_.client().Query(ScanSql(Join(values, ", "), CountOwn()), [&](const BatchPtr& batch) {
    if (const std::optional<Error> misread = Misread(*batch, shifts_fractions_, false)) throw Error(*misread);
    sink(WithIntegers(*Restored(*batch, columns)));
  });
}

int64_t ResultReader::Update(const std::string& statement) {
  return connection_.client().Update(Numbered(statement));
}

void ResultReader::Read(const ReadRequest& request, BatchLimits limits, const BatchSink& sink) {
  const ArrowDelivery delivery(request.columns, limits, sink);
  connection_.client().Query(Numbered(request.sql), [&](const BatchPtr& batch) {
    if (const std::optional<Error> misread = Misread(*batch, shifts_fractions_, false)) throw Error(*misread);
    delivery.Add(*batch);
  });
}

// A block counts its own statements, and a body that is stored counts those of whoever runs it.
std::string ResultReader::Numbered(const std::string& statement) {
  const SqlStatement classified(statement, kSyntax);
  const bool counts_back =
      !own_.empty() && (classified.Has("last_query_id") || classified.Has("result_scan"));
  const bool has_body =
      counts_back && (classified.Has("begin") ||
                      (classified.kind() == StatementKind::kDefinition && !classified.WritesRows()));
  std::string text;
  std::string_view rest = statement;
  if (counts_back && !has_body) {
    const std::vector<std::string_view> tokens = TokenizeSql(statement, kSyntax);
    for (size_t i = 0; i < tokens.size(); ++i) {
      const std::optional<StepsBack> call = StepsBackAt(std::span(tokens).subspan(i));
      if (!call || StepsAtServer(call->steps) == call->steps) continue;
      text += fmt::format("{}-{}", std::string_view(rest.begin(), call->argument.begin()),
                          StepsAtServer(call->steps));
      rest = {call->argument.end(), rest.end()};
    }
  }
  ++sent_;
  return text.append(rest);
}

size_t ResultReader::StepsAtServer(size_t steps) const {
  return steps + std::ranges::count_if(own_, [&](size_t after) { return after + steps > sent_; });
}

}  // namespace headrace::snowflake
