#include "binding/frames/frame_types.h"

#include <arrow/array/data.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <fmt/format.h>

#include <optional>

#include "values/array_view.h"
#include "values/calendar.h"
#include "values/column_builder.h"
#include "values/convert.h"
#include "values/decimal.h"
#include "values/format_value.h"

namespace headrace::python {
namespace {

using arrow::ArrayData;
using arrow::ArrayDataVector;
using arrow::TimeUnit;
using arrow::Type;
using Interval = arrow::MonthDayNanoIntervalType::MonthDayNanos;

// The text of the first value that fails a test, if one does.
template <typename T, typename Test>
std::optional<std::string> FirstFailing(const ArrayDataVector& chunks, const Test& test) {
  for (const ArrayDataPtr& chunk : chunks) {
    const T* values = chunk->GetValues<T>(1);
    for (int64_t row = 0; row < chunk->length; ++row) {
      if (!test(values[row]) && !IsNull(*chunk, row)) return FormatValue(*chunk, row);
    }
  }
  return std::nullopt;
}

template <typename T>
std::optional<std::string> FirstOutsideYears(const ArrayDataVector& chunks, int64_t ticks_per_day) {
  const int64_t first = DaysOf({1, 1, 1}) * ticks_per_day;
  const int64_t end = DaysOf({10'000, 1, 1}) * ticks_per_day;
  return FirstFailing<T>(chunks, [=](T ticks) { return ticks >= first && ticks < end; });
}

// Nothing if an interval is no whole number of ticks, or too many.
std::optional<int64_t> TicksOf(const Interval& interval, TimeUnit::type unit) {
  const int64_t tick = NanosPerTick(unit);
  const Int128 ticks = Int128{interval.days} * (kNanosPerDay / tick) + interval.nanoseconds / tick;
  if (interval.months != 0 || interval.nanoseconds % tick != 0 || Magnitude(ticks) >= kInfiniteTimestamp)
    return std::nullopt;
  return static_cast<int64_t>(ticks);
}

ArrayDataPtr AsDurations(const ArrayData& intervals, const TypePtr& type) {
  const TimeUnit::type unit = static_cast<const arrow::DurationType&>(*type).unit();
  Unfit unfit;
  ColumnBuilder out(type, unfit);
  for (int64_t row = 0; row < intervals.length; ++row) {
    if (IsNull(intervals, row)) {
      out.AppendNull();
    } else {
      out.Append(TicksOf(intervals.GetValues<Interval>(1)[row], unit).value());
    }
  }
  return out.Finish();
}

// Changes the chunks of one column.
class ColumnChanger {
 public:
  // The first value that made some part of the column text.
  const std::optional<std::string>& unfit() const { return unfit_; }

  TypePtr Change(const TypePtr& type, ArrayDataVector& chunks) {
    if (type->num_fields() > 0) return ChangeParts(*type, chunks);
    TypePtr chosen = Choose(type, chunks);
    for (ArrayDataPtr& chunk : chunks) {
      Unfit none;
      chunk = chosen->id() == Type::DURATION ? AsDurations(*chunk, chosen) : Convert(chunk, chosen, none);
    }
    return chosen;
  }

 private:
  TypePtr Choose(const TypePtr& type, const ArrayDataVector& chunks) {
    if (IsUuid(*type) || IsJson(*type)) return arrow::utf8();
    switch (type->id()) {
      case Type::DATE32: return Unless(FirstOutsideYears<int32_t>(chunks, 1), type);
      case Type::TIME64:
        return Unless(FirstFailing<int64_t>(chunks, [](int64_t time) { return time < kMicrosPerDay; }), type);
      case Type::TIMESTAMP: {
        // Python has every year that nanoseconds reach, and pandas calls their ends its least and greatest.
        const bool in_nanos = static_cast<const arrow::TimestampType&>(*type).unit() == TimeUnit::NANO;
        const auto is_finite = [](int64_t ticks) { return Magnitude(ticks) < kInfiniteTimestamp; };
        return Unless(in_nanos ? FirstFailing<int64_t>(chunks, is_finite)
                               : FirstOutsideYears<int64_t>(chunks, kMicrosPerDay),
                      type);
      }
      case Type::INTERVAL_MONTH_DAY_NANO: {
        const auto first_unfit = [&](TimeUnit::type unit) {
          return FirstFailing<Interval>(chunks,
                                        [unit](Interval value) { return TicksOf(value, unit).has_value(); });
        };
        if (!first_unfit(TimeUnit::MICRO)) return arrow::duration(TimeUnit::MICRO);
        return Unless(first_unfit(TimeUnit::NANO), arrow::duration(TimeUnit::NANO));
      }
      default: return type;
    }
  }

  TypePtr Unless(const std::optional<std::string>& unfit, const TypePtr& type) {
    if (!unfit_) unfit_ = unfit;
    return unfit ? arrow::utf8() : type;
  }

  TypePtr ChangeParts(const arrow::DataType& type, ArrayDataVector& chunks) {
    for (ArrayDataPtr& chunk : chunks) chunk = chunk->Copy();
    arrow::FieldVector fields = type.fields();
    for (size_t i = 0; i < fields.size(); ++i) {
      ArrayDataVector parts;
      for (const ArrayDataPtr& chunk : chunks) parts.push_back(chunk->child_data[i]);
      fields[i] = fields[i]->WithType(Change(fields[i]->type(), parts));
      for (size_t j = 0; j < chunks.size(); ++j) chunks[j]->child_data[i] = parts[j];
    }
    TypePtr changed = type.id() == Type::LIST  ? arrow::list(fields[0])
                      : type.id() == Type::MAP ? std::make_shared<arrow::MapType>(fields[0])
                                               : arrow::struct_(fields);
    for (const ArrayDataPtr& chunk : chunks) chunk->type = changed;
    return changed;
  }

  std::optional<std::string> unfit_;
};

}  // namespace

void UseFrameTypes(SchemaPtr& schema, std::vector<BatchPtr>& batches, std::vector<std::string>& notices) {
  arrow::FieldVector fields = schema->fields();
  std::vector<ArrayDataVector> arrays(batches.size());  // By batch.
  for (int i = 0; auto& field : fields) {
    ArrayDataVector chunks;
    for (const BatchPtr& batch : batches) chunks.push_back(batch->column_data(i));
    ColumnChanger changer;
    field = field->WithType(changer.Change(field->type(), chunks));
    for (size_t j = 0; j < chunks.size(); ++j) arrays[j].push_back(chunks[j]);
    if (const std::optional<std::string>& unfit = changer.unfit()) {
      notices.push_back(
          fmt::format("column {} is given as text, because it holds {}, which pandas and Polars cannot; "
                      "to_arrow keeps it",
                      field->name(), *unfit));
    }
    ++i;
  }
  schema = arrow::schema(std::move(fields));
  for (size_t j = 0; j < batches.size(); ++j)
    batches[j] = arrow::RecordBatch::Make(schema, batches[j]->num_rows(), std::move(arrays[j]));
}

}  // namespace headrace::python
