#include "binding/frames/object_columns.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <fmt/format.h>

#include <optional>

#include "base/error.h"
#include "binding/dbapi/value_decoder.h"
#include "copy/options/named_types.h"
#include "values/arrow_status.h"

namespace headrace::python {
namespace {

namespace nb = nanobind;

// Appends objects to a builder and its children, which outlive it.
class ObjectAppender {
 public:
  ObjectAppender(const Column& column, ColumnBuilder& out, nb::handle printer)
      : out_(&out), is_struct_(out.type()->id() == arrow::Type::STRUCT) {
    const int parts = out.type()->num_fields();
    if (parts == 0) leaf_.emplace(column, out, printer);
    for (int i = 0; i < parts; ++i) parts_.emplace_back(column, out.child(i), printer);
  }

  void Add(nb::handle value) {
    if (leaf_) {
      leaf_->Add(value);
    } else if (value.is_none()) {
      out_->AppendNull();
    } else {
      for (size_t i = 0; const nb::handle part : value) parts_.at(is_struct_ ? i++ : 0).Add(part);
      out_->EndNested();
    }
  }

 private:
  ColumnBuilder* out_;
  bool is_struct_;
  std::optional<dbapi::ValueDecoder> leaf_;
  std::vector<ObjectAppender> parts_;
};

ArrayDataPtr ArrayOf(const ObjectColumn& given) {
  const auto& [name, words, values] = given;
  if (words.empty())
    return Unwrap(arrow::MakeArrayOfNull(arrow::null(), static_cast<int64_t>(values.size())))->data();
  const Column column{.name = name, .type = TypeCalled(words)};
  const nb::object by_str = nb::cpp_function([](nb::handle) { return nb::none(); });
  Unfit unfit;
  ColumnBuilder out(column.type, unfit);
  ObjectAppender appender(column, out, by_str);
  for (const nb::handle value : values) appender.Add(value);
  if (unfit.count == 0) return out.Finish();
  throw Error(ErrorKind::kValue, fmt::format("column {} holds {}, which {}", name, unfit.value, unfit.reason),
              "give its values one type, or make them text");
}

}  // namespace

TypePtr TypeCalled(const std::string& words) { return ParseNamedTypes("value " + words).at(0).type; }

BatchPtr BatchOfObjects(const std::vector<ObjectColumn>& columns) {
  arrow::FieldVector fields;
  arrow::ArrayDataVector arrays;
  for (const ObjectColumn& column : columns)
    fields.push_back(arrow::field(std::get<0>(column), arrays.emplace_back(ArrayOf(column))->type));
  const int64_t rows = arrays.empty() ? 0 : arrays[0]->length;
  return arrow::RecordBatch::Make(arrow::schema(std::move(fields)), rows, std::move(arrays));
}

}  // namespace headrace::python
