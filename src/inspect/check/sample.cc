#include "inspect/check/sample.h"

#include <arrow/array.h>
#include <arrow/array/concatenate.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <utility>

#include "api/column_types.h"
#include "api/connection.h"
#include "base/error.h"
#include "base/strings.h"
#include "copy/plan/fit.h"
#include "copy/plan/own_columns.h"
#include "copy/verify/reprinted_json.h"
#include "inspect/check/hard_values.h"
#include "values/array_view.h"
#include "values/arrow_status.h"
#include "values/columns.h"
#include "values/convert.h"
#include "values/format_value.h"
#include "values/remove_values.h"

namespace headrace {
namespace {

constexpr size_t kMostNamed = 8;
constexpr const char* kRemedy =
    "do not rely on copies in this mode here; update the driver, and if that does not help, report this "
    "output";

// The text of each value of each row, by the row's id, its version and whether it has ended.
using RowKey = std::tuple<std::string, std::string, bool>;
using Rows = std::multimap<RowKey, TextRow>;

// Whether a destination is known to hold fewer digits of a timestamp than the type has.
bool IsTooFine(const TypePtr& type, const Capabilities& destination) {
  if (type->id() != arrow::Type::TIMESTAMP) return false;
  if (!destination.zoned_nanoseconds && IsZoned(*type) && !type->Equals(TimestampTzType())) return true;
  return destination.stored_type != nullptr && !SameType(*destination.stored_type(type), *type);
}

// The values that a new column of an operational database takes. The others are NULL.
ArrayDataPtr FitDeclared(const ArrayDataPtr& values, ColumnTypes& types) {
  const ColumnTypePtr declared = types.DefaultFor({.type = values->type});
  const Arrival arrival{.is_compared = true};
  Unfit left_out;
  const ArrayDataPtr fitted = declared->Fit(
      Convert(values, declared->CarrierFor(values->type, arrival), left_out), arrival, left_out);
  return RemoveValues(values, {0, values->length}, "", left_out,
                      [&](int64_t row) { return IsNull(*fitted, row); });
}

ArrayDataPtr ColumnOf(std::span<const SampleRow> rows, const std::function<ArrayDataPtr(SampleRow)>& value) {
  arrow::ArrayVector cells;
  for (const SampleRow& row : rows) cells.push_back(arrow::MakeArray(value(row)));
  return Unwrap(arrow::Concatenate(cells))->data();
}

// The position of a column, whose name the destination may have put in another case.
int IndexOf(const arrow::RecordBatch& batch, const std::string& name) {
  for (int i = 0; i < batch.num_columns(); ++i) {
    if (EqualIgnoringCase(batch.column_name(i), name)) return i;
  }
  return -1;
}

BatchPtr InOrderOf(const arrow::Schema& schema, const arrow::RecordBatch& found) {
  std::vector<int> indices;
  for (const auto& field : schema.fields()) {
    if (indices.emplace_back(IndexOf(found, field->name())) < 0)
      throw Error(ErrorKind::kValue, fmt::format("the table has no column {}", field->name()), kRemedy);
  }
  return Unwrap(found.SelectColumns(indices));
}

// The rows as they must be in columns of the destination's own types.
BatchPtr InTypesOf(const SchemaPtr& stored, const arrow::RecordBatch& rows) {
  arrow::ArrayDataVector arrays = rows.column_data();
  for (int i = 0; i < rows.num_columns(); ++i) {
    const TypePtr& type = stored->field(i)->type();
    Unfit unfit;
    arrays[i] = Convert(arrays[i], type, unfit);
    if (unfit.count == 0) continue;
    throw Error(ErrorKind::kValue,
                fmt::format("column {} came back as {}, which cannot hold {}", rows.column_name(i),
                            TypeName(*type), unfit.value),
                kRemedy);
  }
  return arrow::RecordBatch::Make(stored, rows.num_rows(), std::move(arrays));
}

void AddRows(const arrow::RecordBatch& batch, const std::function<bool(int64_t)>& is_ended, Rows& rows) {
  for (int64_t row = 0; row < batch.num_rows(); ++row) {
    TextRow texts;
    for (const ArrayDataPtr& array : batch.column_data())
      texts.push_back(IsNull(*array, row) ? std::nullopt : TextCell(FormatValue(*array, row)));
    RowKey key{texts[0].value_or("NULL"), texts[1].value_or("NULL"), is_ended(row)};
    rows.emplace(std::move(key), std::move(texts));
  }
}

std::string NameOf(const RowKey& key) {
  const auto& [id, version, is_ended] = key;
  return fmt::format("{}row {} of version {}", is_ended ? "the ended " : "", id, version);
}

std::string Shown(const TextCell& value) { return value ? Excerpt(*value) : "NULL"; }

std::vector<std::string> Differences(const Rows& expected, Rows found, const arrow::Schema& schema) {
  std::vector<std::string> differences;
  for (const auto& [key, values] : expected) {
    const auto match = found.extract(key);
    if (match.empty()) {
      differences.push_back(NameOf(key) + " is missing");
      continue;
    }
    for (int i = 0; i < schema.num_fields(); ++i) {
      if (values[i] == match.mapped()[i]) continue;
      differences.push_back(fmt::format("{} came back as {} in column {}", Shown(values[i]),
                                        Shown(match.mapped()[i]), schema.field(i)->name()));
    }
  }
  for (const auto& [key, values] : found)
    differences.push_back(NameOf(key) + (expected.contains(key) ? " is repeated" : " should not be there"));
  return differences;
}

}  // namespace

// What the destination is known not to hold is left out, since a copy never sends it.
Sample::Sample(const ScratchSpace& space) : destination_(space.capabilities()) {
  arrow::FieldVector fields{arrow::field(kKey, arrow::int64()), arrow::field(kCursor, arrow::int64()),
                            arrow::field(kPartition, arrow::utf8())};
  for (const auto& [name, values] : HardColumns()) {
    if (!space.Takes(*values->type) || IsTooFine(values->type, destination_)) continue;
    Unfit left_out;
    values_.push_back(RemoveUnfit(values, destination_, left_out));
    if (destination_.column_types != nullptr)
      values_.back() = FitDeclared(values_.back(), *destination_.column_types);
    fields.push_back(arrow::field(name, values->type));
  }
  schema_ = arrow::schema(std::move(fields));
  destination_.reprints_json |= destination_.column_types != nullptr;
}

BatchPtr Sample::BatchOf(std::span<const SampleRow> rows) const {
  static const std::array<TextCell, kPartitions> partitions = {"plain", "a/b=c 100%", std::nullopt};
  const auto cell = [&](int column, const TextCell& text) {
    return ConstantColumn(text, *schema_->field(column), 1);
  };
  arrow::ArrayDataVector arrays{
      ColumnOf(rows, [&](SampleRow row) { return cell(0, std::to_string(row.id)); }),
      ColumnOf(rows, [&](SampleRow row) { return cell(1, std::to_string(row.version)); }),
      ColumnOf(rows, [&](SampleRow row) { return cell(2, partitions.at(row.id % kPartitions)); })};
  for (const ArrayDataPtr& values : values_) {
    arrays.push_back(
        ColumnOf(rows, [&](SampleRow row) { return values->Slice(row.version % values->length, 1); }));
  }
  return arrow::RecordBatch::Make(schema_, std::ssize(rows), std::move(arrays));
}

void Sample::Compare(std::span<const SampleRow> expected, const std::vector<BatchPtr>& found) const {
  SchemaPtr stored = schema_;
  Rows found_rows;
  for (const BatchPtr& batch : found) {
    const int ends = IndexOf(*batch, OwnColumns(destination_).valid_to);
    const BatchPtr values = InOrderOf(*schema_, *batch);
    stored = values->schema();
    AddRows(
        *Comparable(values, destination_),
        [&](int64_t row) { return ends >= 0 && !IsNull(*batch->column_data(ends), row); }, found_rows);
  }
  Rows expected_rows;
  AddRows(
      *Comparable(InTypesOf(stored, *BatchOf(expected)), destination_),
      [&](int64_t row) { return expected[row].is_ended; }, expected_rows);

  std::vector<std::string> differences = Differences(expected_rows, std::move(found_rows), *schema_);
  if (differences.empty()) return;
  if (const size_t count = differences.size(); count > kMostNamed) {
    differences.resize(kMostNamed);
    differences.push_back(fmt::format("and {} more", count - kMostNamed));
  }
  throw Error(ErrorKind::kValue, Join(differences, "; "), kRemedy);
}

}  // namespace headrace
