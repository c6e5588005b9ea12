#include "binding/batches.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <mutex>

#include "binding/arrow_export.h"
#include "binding/frames/frame_types.h"
#include "binding/one_table.h"
#include "binding/python_values.h"
#include "values/arrow_status.h"
#include "values/geometry/geometry.h"
#include "values/text_table.h"

namespace headrace::python {

namespace nb = nanobind;

class Batches::CollectingStage final : public Stage {
 public:
  CollectingStage(const arrow::Schema& schema, Batches& result)
      : result_(result), schema_(Portable(schema)) {}

  std::unique_ptr<Writer> NewWriter() override { return std::make_unique<Collector>(*this); }

  int64_t CountRows() override {
    int64_t rows = 0;
    for (const BatchPtr& batch : batches_) rows += batch->num_rows();
    return rows;
  }

  void Scan(const ScanSink& /*sink*/) override {
    throw Error(ErrorKind::kUsage, "rows that stay in memory have nothing to be verified against");
  }

  CommitResult Commit(const CommitRequest& /*request*/) override {
    result_.schema_ = schema_;
    result_.batches_ = std::move(batches_);
    return {};
  }

 private:
  class Collector final : public Writer {
   public:
    explicit Collector(CollectingStage& stage) : stage_(stage) {}

    void Write(const BatchPtr& batch) override { batches_.push_back(Portable(*batch, stage_.schema_)); }
    void Finish() override {
      const std::scoped_lock lock(stage_.mutex_);
      stage_.batches_.insert(stage_.batches_.end(), batches_.begin(), batches_.end());
    }

   private:
    CollectingStage& stage_;
    std::vector<BatchPtr> batches_;
  };

  Batches& result_;
  SchemaPtr schema_;
  std::mutex mutex_;
  std::vector<BatchPtr> batches_;
};

void Batches::Add(const BatchPtr& batch) {
  if (!schema_) schema_ = Portable(*batch->schema());
  batches_.push_back(Portable(*batch, schema_));
}

DestinationOpener Batches::AsDestination(bool for_frames) {
  return OneTable({.name = for_frames ? "a frame" : "Arrow",
                   .names_ignore_case = false,
                   .stored_type = for_frames ? WithoutGeometry : nullptr},
                  [this](const SchemaPtr& schema, const DestinationOptions&) {
                    return std::make_unique<CollectingStage>(*schema, *this);
                  });
}

std::vector<std::pair<std::string, std::string>> Batches::Fields() const {
  std::vector<std::pair<std::string, std::string>> fields;
  if (!schema_) return fields;
  for (const auto& field : schema_->fields()) fields.emplace_back(field->name(), TypeName(*field->type()));
  return fields;
}

std::string Batches::Text() const {
  if (batches_.empty()) return {};
  TextTable table;
  std::string text;
  for (const BatchPtr& batch : batches_) text += table.Add(*batch);
  return text + table.Finish();
}

std::vector<std::string> Batches::UseFrameTypes() {
  std::vector<std::string> notices;
  if (schema_) python::UseFrameTypes(schema_, batches_, notices);
  return notices;
}

nb::capsule Batches::Export() const {
  return ExportStream(Unwrap(
      arrow::RecordBatchReader::Make(batches_, schema_ ? schema_ : arrow::schema(arrow::FieldVector()))));
}

nb::list Batches::Rows(nb::handle row_class) const {
  nb::list rows;
  if (!schema_) return rows;
  std::vector<ValueMaker> makers;
  for (const auto& field : schema_->fields()) makers.push_back(ValueMakerFor(*field->type()));
  for (const BatchPtr& batch : batches_) {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    const arrow::ArrayDataVector& columns = batch->column_data();
    for (int64_t row = 0; row < batch->num_rows(); ++row) {
      nb::list values;
      for (size_t i = 0; i < makers.size(); ++i) values.append(makers[i](*columns[i], row));
      rows.append(row_class(values));
    }
  }
  return rows;
}

}  // namespace headrace::python
