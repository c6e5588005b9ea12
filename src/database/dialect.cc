#include "database/dialect.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <fmt/format.h>

#include "api/warehouse.h"
#include "base/strings.h"
#include "values/arrow_status.h"
#include "values/convert.h"
#include "values/decimal.h"
#include "values/geometry/geometry.h"
#include "values/geometry/geometry_values.h"
#include "values/widening.h"

namespace headrace::database {
namespace {

// The read of a column that gives a carrier, or what converts to it.
ColumnRead ReadFor(const Column& column, const TypePtr& carrier) {
  const bool both_decimal = AsDecimal(*LeafOf(column.type)) != nullptr &&
                            AsDecimal(*LeafOf(carrier)) != nullptr &&
                            SameType(*WithLeaf(column.type, LeafOf(carrier)), *carrier);
  const bool both_spatial = IsGeometry(*carrier) && SameType(*column.type, *SridAndWkbType());
  if (both_decimal || both_spatial || SameType(*column.type, *carrier))
    return {.column = column, .type = carrier};
  return ColumnRead::Of(column, carrier->id() == arrow::Type::STRING ? Form::kText : Form::kNative);
}

}  // namespace

ColumnTypePtr DatabaseDialect::TypeOf(const arrow::Field& field) const {
  const std::string sql = Declaration::Of(field).sql;
  return sql.empty() ? types().DefaultFor({.type = field.type()}) : types().Named(sql);
}

std::string DatabaseDialect::TypeSql(const arrow::DataType& type) const {
  return types().DefaultFor({.type = type.GetSharedPtr()})->sql();
}

std::vector<std::string> DatabaseDialect::ExactGrouping(std::span<const TypedValue> values) const {
  std::vector<DeclaredValue> declared;
  for (const TypedValue& value : values) {
    if (!Declaration::Of(*value.field).is_unwritten) declared.push_back({value.sql, TypeOf(*value.field)});
  }
  return {RowHash(declared)};
}

std::string DatabaseDialect::AsStaged(const std::string& value, const Column* held,
                                      const arrow::Field& staged) const {
  const ColumnTypePtr type = TypeOf(staged);
  if (held == nullptr || held->source_type == type->sql()) return value;
  return Widened({value, types().Named(held->source_type)}, *type);
}

void DatabaseDialect::Scan(WarehouseConnection& connection, const std::string& from,
                           const arrow::Schema& schema, const ScanSink& sink) const {
  std::vector<ColumnRead> reads;
  std::vector<std::string> expressions;
  std::vector<int> places;
  for (int place = 0; place < schema.num_fields(); ++place) {
    const arrow::Field& field = *schema.field(place);
    if (Declaration::Of(field).is_unwritten) continue;
    Column column = ColumnToScan(*TypeOf(field));
    column.name = field.name();
    column.expression = Quote(field.name());
    reads.push_back(ReadFor(column, field.type()));
    expressions.push_back(SelectExpression(reads.back()));
    places.push_back(place);
  }
  const SchemaPtr scanned = arrow::schema(schema.fields());
  const auto convert = [&](const BatchPtr& batch, std::span<const Unfit> found) {
    arrow::ArrayDataVector arrays(schema.num_fields());
    for (size_t i = 0; i < places.size(); ++i) {
      Unfit unfit = found.empty() ? Unfit() : found[i];
      arrays[places[i]] =
          Convert(batch->column_data(static_cast<int>(i)), schema.field(places[i])->type(), unfit);
      if (unfit.count == 0) continue;
      throw Error(ErrorKind::kValue, fmt::format("column {} holds {} at the destination, which {}",
                                                 reads[i].column.name, unfit.value, unfit.reason));
    }
    for (int place = 0; place < schema.num_fields(); ++place) {
      if (!arrays[place])
        arrays[place] =
            Unwrap(arrow::MakeArrayOfNull(schema.field(place)->type(), batch->num_rows()))->data();
    }
    if (batch->num_rows() > 0) sink(arrow::RecordBatch::Make(scanned, batch->num_rows(), std::move(arrays)));
  };
  try {
    connection.Begin();
    connection.Read({.sql = SelectQuery(Join(expressions, ", "), from, {}), .columns = reads}, {}, convert);
  } catch (...) {
    connection.Rollback();
    throw;
  }
  connection.Commit();
}

std::vector<Column> ColumnsOf(const LiveTable& table) {
  std::vector<Column> columns;
  for (const TableColumn& column : table.columns) {
    columns.push_back({.name = column.name,
                       .source_type = column.type->sql(),
                       .type = column.type->type(),
                       .not_null = column.not_null});
  }
  return columns;
}

}  // namespace headrace::database
