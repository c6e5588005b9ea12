#include "connectors/frames/frame_reader.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/compute/api_vector.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

#include "base/option_names.h"
#include "base/strings.h"
#include "clients/common/arrow_rows.h"
#include "clients/duckdb/sql_text.h"
#include "values/arrow_status.h"
#include "values/column_builder.h"
#include "values/columns.h"
#include "values/convert.h"
#include "values/extensions.h"

namespace headrace::frames {
namespace {

using duckdb::ScanCall;

// The extra column of a scan, which holds each row's place in the frame.
constexpr const char* kRowNumber = "headrace row number";

const arrow::Field& Readable(const arrow::Field& field) {
  const std::string type = UnreadableTypeIn(field);
  if (type.empty()) return field;  // NOLINT(bugprone-return-const-ref-from-parameter)
  throw Error(ErrorKind::kValue,
              fmt::format("column {} has the type {}, which Headrace cannot read", field.name(), type),
              fmt::format("cast it to text or a plain type, or leave it out with {}", OptionName("select")));
}

// Calls `take` with the slice of each of the frame's batches that lies in the part.
void ForEachBatch(const Frame& frame, const ScanCall& call,
                  const std::function<void(const Frame::Part&)>& take) {
  const int64_t end = std::min(call.end, frame.rows());
  for (int64_t row = call.first; row < end;) {
    const Frame::Part part = frame.PartWith(row);
    take({part.batch->Slice(row - part.first, end - row), row});
    row = part.end();
  }
}

BatchPtr BatchOf(arrow::ArrayDataVector arrays, int64_t rows) {
  arrow::FieldVector fields;
  for (const ArrayDataPtr& array : arrays) fields.push_back(arrow::field("", array->type));
  return arrow::RecordBatch::Make(arrow::schema(std::move(fields)), rows, std::move(arrays));
}

template <typename Rows>
ArrayDataPtr NumbersOf(const Rows& rows, int64_t counted_from) {
  Unfit unfit;
  ColumnBuilder numbers(arrow::int64(), unfit);
  std::ranges::transform(rows, numbers.Extend<int64_t>(std::ssize(rows)),
                         [=](int64_t row) { return row - counted_from; });
  return numbers.Finish();
}

// The values of a part's column in some of the frame's rows.
ArrayDataPtr ValuesIn(const Frame::Part& part, int column, std::span<const int64_t> rows) {
  const std::shared_ptr<arrow::Array> values = part.batch->column(column);
  const auto is_gap = [](int64_t row, int64_t next) { return next != row + 1; };
  if (std::ranges::adjacent_find(rows, is_gap) == rows.end())
    return values->data()->Slice(rows[0] - part.first, std::ssize(rows));
  ArrayDataPtr places = NumbersOf(rows, part.first);
  const auto taken = arrow::compute::Take(*values, *arrow::MakeArray(places));
  if (!taken.status().IsNotImplemented()) return Unwrap(taken)->data();
  // Arrow cannot take from every layout. The places then index the column, as if that were a dictionary.
  places->type = arrow::dictionary(arrow::int64(), values->type());
  places->dictionary = values->data();
  return places;
}

// One read of a table's range.
class TableRead {
 public:
  TableRead(const Frame& frame, const ReadRequest& request, BatchLimits limits, const BatchSink& sink)
      : frame_(frame),
        request_(request),
        call_(ScanCall::Of(request.relation->selection.table.value().name, *request.range)),
        limits_(limits),
        sink_(sink) {
    std::map<std::string, int> by_expression;
    for (int i = 0; const auto& field : frame.schema().fields())
      by_expression[Enclose(field->name(), '"')] = i++;
    for (const ColumnRead& read : request.columns) {
      const auto found = by_expression.find(read.column.expression);
      places_.push_back(found == by_expression.end() ? kComputed : found->second);
      if (found != by_expression.end()) Readable(*frame.schema().field(found->second));
    }
  }

  bool NeedsSql() const {
    const Selection& selection = request_.relation->selection;
    return !selection.where.empty() || selection.limit || !request_.range->condition.empty() ||
           std::ranges::count(places_, kComputed) > 0;
  }

  void ReadAll() const {
    const ArrowDelivery delivery(request_.columns, limits_, sink_);
    ForEachBatch(frame_, call_,
                 [&](const Frame::Part& part) { delivery.Add(*Unwrap(part.batch->SelectColumns(places_))); });
  }

  void ReadChosen(Connection& sql) {
    std::vector<ColumnRead> asked{
        ColumnRead::Of({.name = kRowNumber, .type = arrow::int64(), .expression = Enclose(kRowNumber, '"')})};
    for (size_t i = 0; i < places_.size(); ++i) {
      if (places_[i] == kComputed) asked.push_back(request_.columns[i]);
    }
    call_.with_extras = true;
    const Range range{.from = call_.Sql(), .condition = request_.range->condition};
    BatchLimits limits = limits_;
    limits.rows = std::clamp<int64_t>(limits.bytes * frame_.rows() / (frame_.bytes() + 1), 1, limits.rows);
    sql.Read({duckdb::DuckDbSql().ReadQuery(*request_.relation, range, asked), asked}, limits,
             [this](const BatchPtr& chosen, std::span<const Unfit> unfit) { Send(*chosen, unfit); });
  }

 private:
  static constexpr int kComputed = -1;

  // `chosen` has the rows' numbers, and then the computed columns.
  void Send(const arrow::RecordBatch& chosen, std::span<const Unfit> computed_unfit) {
    const auto with_computed_unfit = [&](const BatchPtr& batch, std::span<const Unfit> found) {
      std::vector<Unfit> unfit(found.begin(), found.end());
      for (size_t i = 0, next = 1; i < places_.size() && !computed_unfit.empty(); ++i) {
        if (places_[i] == kComputed) unfit[i].Merge(computed_unfit[next++]);
      }
      computed_unfit = {};
      sink_(batch, unfit);
    };
    const ArrowDelivery delivery(request_.columns, limits_, with_computed_unfit);
    const std::span rows(chosen.column_data(0)->GetValues<int64_t>(1), chosen.num_rows());
    for (auto begin = rows.begin(); begin != rows.end();) {
      const auto is_in_part = [this](int64_t row) { return row >= part_.first && row < part_.end(); };
      if (!part_.batch || !is_in_part(*begin)) part_ = frame_.PartWith(*begin);
      const auto end = std::find_if_not(begin, rows.end(), is_in_part);
      arrow::ArrayDataVector arrays;
      for (int next = 1; const int place : places_) {
        arrays.push_back(place == kComputed
                             ? chosen.column_data(next++)->Slice(begin - rows.begin(), end - begin)
                             : ValuesIn(part_, place, {begin, end}));
      }
      delivery.Add(*BatchOf(std::move(arrays), end - begin));
      begin = end;
    }
  }

  const Frame& frame_;
  const ReadRequest& request_;
  ScanCall call_;
  const BatchLimits limits_;
  const BatchSink& sink_;
  std::vector<int> places_;  // The frame's column for each one of the request.
  Frame::Part part_;         // The one that was last used.
};

class FrameConnection final : public Connection {
 public:
  FrameConnection(std::span<const FrameTable> tables, std::unique_ptr<Connection> sql)
      : tables_(tables), sql_(std::move(sql)) {}

  TextRows Execute(const std::string& sql) override { return sql_->Execute(sql); }
  std::vector<ResultColumn> Describe(const std::string& query) override { return sql_->Describe(query); }

  void Read(const ReadRequest& request, BatchLimits limits, const BatchSink& sink) override {
    const Relation* relation = request.relation;
    if (relation == nullptr || !relation->whole_table || !relation->selection.table)
      return sql_->Read({request.sql, request.columns}, limits, sink);
    TableRead read(*TableCalled(tables_, relation->selection.table->name).frame, request, limits, sink);
    if (read.NeedsSql()) return read.ReadChosen(*sql_);
    read.ReadAll();
  }

 private:
  std::span<const FrameTable> tables_;
  std::unique_ptr<Connection> sql_;
};

void Scan(const Frame& frame, const ScanCall& call, const arrow::FieldVector& fields, const ScanSink& sink) {
  std::vector<int> places;
  for (const auto& field : fields) {
    places.push_back(frame.schema().GetFieldIndex(field->name()));
    if (places.back() >= 0) Readable(*frame.schema().field(places.back()));
  }
  const SchemaPtr schema = arrow::schema(fields);
  ForEachBatch(frame, call, [&](const Frame::Part& part) {
    int64_t row = part.first;
    ForEachSlice(*part.batch, {}, [&](const arrow::RecordBatch& slice) {
      arrow::ArrayDataVector arrays;
      for (size_t i = 0; i < fields.size(); ++i) {
        arrays.push_back(places[i] < 0 ? NumbersOf(std::views::iota(row, row + slice.num_rows()), 0)
                                       : ConvertExactly(slice.column_data(places[i]), *fields[i]));
      }
      sink(arrow::RecordBatch::Make(schema, slice.num_rows(), std::move(arrays)));
      row += slice.num_rows();
    });
  });
}

}  // namespace

const FrameTable& TableCalled(std::span<const FrameTable> tables, const std::string& name) {
  const auto found = std::ranges::find(tables, name, &FrameTable::name);
  if (found == tables.end()) throw Error(ErrorKind::kSource, "there is no frame called " + name);
  return *found;
}

duckdb::ScanPlan PlanScan(const Frame& frame, const ScanCall& call) {
  duckdb::ScanPlan plan{.rows = frame.rows(), .read = std::bind_front(Scan, std::cref(frame), call)};
  for (const auto& field : frame.schema().fields())
    plan.columns.push_back({field->name(), arrow::field(field->name(), NearestType(*field->type()))});
  if (call.with_extras) plan.columns.push_back({kRowNumber, arrow::field(kRowNumber, arrow::int64())});
  return plan;
}

std::unique_ptr<Connection> NewConnection(std::span<const FrameTable> tables,
                                          std::unique_ptr<Connection> sql) {
  return std::make_unique<FrameConnection>(tables, std::move(sql));
}

}  // namespace headrace::frames
