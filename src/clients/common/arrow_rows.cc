#include "clients/common/arrow_rows.h"

#include <arrow/array/data.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <fmt/format.h>

#include <algorithm>

#include "values/array_view.h"
#include "values/convert.h"
#include "values/format_value.h"
#include "values/layouts.h"

namespace headrace {
namespace {

// Whether the type's own text says all that its values hold, as that of a duration or a large list does not.
bool HasExactText(const arrow::DataType& type) {
  return type.id() == arrow::Type::TIMESTAMP || type.id() == arrow::Type::TIME64 ||
         arrow::is_binary_like(StorageOf(*NearestType(type)).id());
}

ArrayDataPtr As(ArrayDataPtr array, const TypePtr& type, Unfit& unfit) {
  if (arrow::is_binary_like(StorageOf(*type).id()) && !HasExactText(*array->type))
    array = Convert(array, NearestType(*array->type), unfit);
  return Convert(array, type, unfit);
}

}  // namespace

std::vector<ResultColumn> ResultColumnsOf(const arrow::Schema& schema) {
  std::vector<ResultColumn> columns;
  for (const auto& field : schema.fields()) {
    columns.push_back({.name = field->name(),
                       .type_name = field->type()->ToString(),
                       .arrow_type = NearestType(*field->type())});
  }
  return columns;
}

BatchPtr InNearestTypes(const arrow::RecordBatch& batch) {
  arrow::FieldVector fields;
  arrow::ArrayDataVector arrays;
  for (int i = 0; i < batch.num_columns(); ++i) {
    Unfit unfit;
    fields.push_back(arrow::field(batch.column_name(i), NearestType(*batch.column_data(i)->type)));
    arrays.push_back(As(batch.column_data(i), fields.back()->type(), unfit));
    if (unfit.count == 0) continue;
    throw Error(ErrorKind::kValue,
                fmt::format("column {} holds {}, which {}", batch.column_name(i), unfit.value, unfit.reason),
                "cast it to text in the query");
  }
  return arrow::RecordBatch::Make(arrow::schema(std::move(fields)), batch.num_rows(), std::move(arrays));
}

void AppendTextRows(const arrow::RecordBatch& batch, TextRows& rows) {
  const BatchPtr held = InNearestTypes(batch);
  const size_t first = rows.size();
  rows.resize(first + held->num_rows(), TextRow(held->num_columns()));
  for (int i = 0; i < held->num_columns(); ++i) {
    const ArrayDataPtr array = held->column_data(i);
    const Formatter format = FormatterFor(*array->type);
    for (int64_t row = 0; row < array->length; ++row) {
      if (!IsNull(*array, row)) format(*array, row, rows[first + row][i].emplace());
    }
  }
}

int64_t BytesOfRows(const arrow::RecordBatch& batch, int64_t first, int64_t count) {
  int64_t bytes = 0;
  for (const ArrayDataPtr& column : batch.column_data()) bytes += BytesOfRows(*column, first, count);
  return bytes;
}

void ForEachSlice(const arrow::RecordBatch& batch, BatchLimits limits,
                  const std::function<void(const arrow::RecordBatch&)>& take) {
  // Each slice has the rows that would have filled seven eighths of the last one, so that few are too large.
  const auto fitting = [&](int64_t rows, int64_t bytes) {
    constexpr int64_t kRound = 2048;
    const int64_t most = std::clamp<int64_t>(limits.bytes * 7 / 8 * rows / (bytes + 1), 1, limits.rows);
    return most > 2 * kRound && most < limits.rows ? most / kRound * kRound : most;
  };
  int64_t count = limits.rows;
  for (int64_t first = 0; first < batch.num_rows();) {
    count = std::min(count, batch.num_rows() - first);
    const int64_t bytes = BytesOfRows(batch, first, count);
    if (bytes <= limits.bytes || count == 1) {
      take(*batch.Slice(first, count));
      first += count;
    }
    count = fitting(count, bytes);
  }
}

ArrowDelivery::ArrowDelivery(std::span<const ColumnRead> columns, BatchLimits limits, BatchSink sink)
    : schema_(EmptyBatch(columns)->schema()), limits_(limits), sink_(std::move(sink)) {}

void ArrowDelivery::Add(const arrow::RecordBatch& batch) const {
  if (batch.num_columns() != schema_->num_fields()) {
    throw Error(ErrorKind::kSource, "the columns changed during the run");
  }
  ForEachSlice(batch, limits_, [this](const arrow::RecordBatch& slice) {
    std::vector<Unfit> unfit(slice.num_columns());
    arrow::ArrayDataVector arrays;
    for (int i = 0; i < slice.num_columns(); ++i)
      arrays.push_back(Trimmed(As(slice.column_data(i), schema_->field(i)->type(), unfit[i])));
    sink_(arrow::RecordBatch::Make(schema_, slice.num_rows(), std::move(arrays)), unfit);
  });
}

}  // namespace headrace
