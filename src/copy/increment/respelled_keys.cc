#include "copy/increment/respelled_keys.h"

#include <arrow/array/builder_binary.h>
#include <arrow/array/concatenate.h>
#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>
#include <fmt/format.h>

#include "api/dialect.h"
#include "base/option_names.h"
#include "base/strings.h"
#include "source/sql_relation.h"
#include "values/array_view.h"
#include "values/arrow_status.h"
#include "values/format_value.h"

namespace headrace {
namespace {

// A query has a few aggregates for each key, and servers take 1,000 at the least.
constexpr int64_t kAggregatesInQuery = 200;

}  // namespace

RespelledKeys::RespelledKeys(const Relation& incoming, std::vector<ColumnPlan> key,
                             std::vector<std::string> collations, bool unpad, int64_t most_bytes)
    : incoming_(incoming),
      key_(std::move(key)),
      collations_(std::move(collations)),
      unpad_(unpad),
      bytes_left_(most_bytes) {
  for (size_t i = 0; i < key_.size(); ++i) {
    if (key_[i].type->id() == arrow::Type::STRING) texts_.push_back(i);
  }
}

void RespelledKeys::Ask(const BatchPtr& keys, Source& source) {
  const int64_t step = kAggregatesInQuery / std::ssize(texts_);
  for (int64_t first = 0; first < keys->num_rows(); first += step)
    AskAtOnce(keys->Slice(first, step), source);
}

std::string RespelledKeys::Matches(const arrow::RecordBatch& keys, int64_t row,
                                   const SqlText& dialect) const {
  std::vector<std::string> matches;
  for (const ColumnPlan& planned : key_) {
    const ArrayDataPtr values = keys.column_data(static_cast<int>(matches.size()));
    if (IsNull(*values, row)) return {};
    std::string text = FormatValue(*values, row);
    if (unpad_) text.erase(text.find_last_not_of(' ') + 1);
    const Column& column = planned.read->column;
    matches.push_back(fmt::format("{} = {}{}", column.expression, dialect.Literal(text, *column.type),
                                  collations_[matches.size()]));
  }
  return Join(matches, " AND ");
}

void RespelledKeys::AskAtOnce(const BatchPtr& keys, Source& source) {
  const SqlText& dialect = source.dialect();
  std::vector<int64_t> asked;
  std::vector<std::string> conditions;
  std::vector<std::string> aggregates;
  for (int64_t row = 0; row < keys->num_rows(); ++row) {
    const std::string matches = Matches(*keys, row, dialect);
    if (matches.empty()) continue;
    asked.push_back(row);
    conditions.push_back(matches);
    for (const size_t place : texts_) {
      const std::string text =
          dialect.SelectExpression(ColumnRead::Of(key_[place].read->column, Form::kText));
      aggregates.push_back(fmt::format("MAX(CASE WHEN {} THEN {} END)", matches, text));
    }
  }
  if (asked.empty()) return;
  Relation matching = incoming_;
  Narrow(matching.selection, Join(conditions, " OR "));
  const TextRow answers = source.Aggregate(matching, aggregates);

  std::vector<int64_t> rows;
  std::vector<TextRow> spellings;
  auto answer = answers.begin();
  for (const int64_t row : asked) {
    TextRow spelling(answer, answer + std::ssize(texts_));
    answer += std::ssize(texts_);
    // A row can match as it is, if it is beyond --limit or has changed since a reading without a snapshot.
    const auto is_spelled = [&](const TextCell& text, size_t place) {
      return text == FormatValue(*keys->column_data(static_cast<int>(place)), row);
    };
    if (!spelling[0] || std::ranges::equal(spelling, texts_, is_spelled)) continue;
    rows.push_back(row);
    spellings.push_back(std::move(spelling));
  }
  if (!rows.empty()) Keep(keys, rows, spellings);
}

void RespelledKeys::Keep(const BatchPtr& keys, const std::vector<int64_t>& rows,
                         const std::vector<TextRow>& spellings) {
  arrow::FieldVector fields = SchemaOf(key_)->fields();
  arrow::ArrayVector arrays;
  for (const auto& column : keys->columns()) {
    arrow::ArrayVector values;
    for (const int64_t row : rows) values.push_back(column->Slice(row, 1));
    arrays.push_back(Unwrap(arrow::Concatenate(values)));
  }
  for (size_t i = 0; i < texts_.size(); ++i) {
    arrow::StringBuilder builder;
    for (const TextRow& spelling : spellings) Check(builder.Append(spelling[i].value_or("")));
    fields.push_back(fields[texts_[i]]->WithName(RespelledName(texts_[i])));
    arrays.push_back(Unwrap(builder.Finish()));
  }
  batches_.push_back(arrow::RecordBatch::Make(arrow::schema(fields), std::ssize(rows), std::move(arrays)));
  count_ += std::ssize(rows);
  bytes_left_ -= arrow::util::TotalBufferSize(*batches_.back());
  if (bytes_left_ >= 0) return;
  throw Error(ErrorKind::kValue,
              fmt::format("the source now spells at least {} differently, and they do not fit in memory",
                          Counted(count_, "key")),
              fmt::format("run once with a higher {}", OptionName("memory_limit")));
}

}  // namespace headrace
