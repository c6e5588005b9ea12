#include "formats/parquet/read/parquet_reader.h"

#include <arrow/array/array_base.h>
#include <arrow/io/interfaces.h>
#include <arrow/memory_pool.h>
#include <arrow/record_batch.h>
#include <arrow/type_traits.h>
#include <fmt/format.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/exception.h>
#include <parquet/file_reader.h>
#include <parquet/statistics.h>

#include <algorithm>
#include <tuple>

#include "base/strings.h"
#include "formats/no_values.h"
#include "formats/parquet/footer.h"
#include "formats/parquet/parquet_schema.h"
#include "formats/parquet/read/batch_allowance.h"
#include "formats/parquet/read/batch_sizes.h"
#include "formats/parquet/read/int96.h"
#include "values/arrow_status.h"
#include "values/column_builder.h"
#include "values/columns.h"
#include "values/convert.h"
#include "values/geometry/geometry.h"

namespace headrace::files {
namespace {

constexpr ErrorKind kDamaged = ErrorKind::kDestination;

// Whether two types differ only in how Arrow holds them.
bool StoredAlike(const arrow::DataType& a, const arrow::DataType& b) {
  if (arrow::is_decimal(a.id())) return arrow::is_decimal(b.id());
  if (IsGeometry(b)) return a.id() == arrow::Type::BINARY;
  if (IsIntervalGroup(a)) return b.id() == arrow::Type::INTERVAL_MONTH_DAY_NANO;
  if (a.num_fields() == 0 || a.id() != b.id()) return a.Equals(b);
  return std::ranges::equal(a.fields(), b.fields(),
                            [](const auto& x, const auto& y) { return StoredAlike(*x->type(), *y->type()); });
}

void AddLeaves(const parquet::arrow::SchemaField& field, std::vector<int>& leaves) {
  if (field.is_leaf()) leaves.push_back(field.column_index);
  for (const auto& child : field.children) AddLeaves(child, leaves);
}

// Tells the input which bytes these leaves have, so that it can fetch them together. That is only advice:
// damaged offsets are found when they are read.
void Announce(arrow::io::RandomAccessFile& input, const parquet::RowGroupMetaData& group,
              const std::vector<int>& leaves) {
  std::vector<arrow::io::ReadRange> ranges;
  for (const int leaf : leaves) {
    const auto chunk = group.ColumnChunk(leaf);
    const int64_t dictionary = chunk->has_dictionary_page() ? chunk->dictionary_page_offset() : 0;
    const int64_t data = chunk->data_page_offset();
    ranges.push_back({dictionary > 0 ? std::min(dictionary, data) : data, chunk->total_compressed_size()});
  }
  std::ignore = input.WillNeed(ranges);
}

ArrayDataPtr Decode(ArrayDataPtr array, const ColumnMeaning& meaning, const arrow::Field& field) {
  try {
    if (meaning.decode) array = meaning.decode(array);
  } catch (const Error& error) {
    throw error.At(fmt::format("column {}", field.name()));
  }
  return ConvertExactly(array, field);
}

}  // namespace

ParquetReader::ParquetReader(const InputPtr& input, const std::stop_token& stop,
                             std::optional<arrow::TimeUnit::type> int96_unit)
    : input_(input), pages_(std::make_unique<arrow::ProxyMemoryPool>(arrow::default_memory_pool())) {
  parquet::ReaderProperties properties(pages_.get());
  properties.set_page_checksum_verification(true);
  properties.enable_buffered_stream();
  properties.set_buffer_size(256 << 10);
  parquet::arrow::FileReaderBuilder builder;
  if (const arrow::Status opened = builder.Open(input, properties); !opened.ok())
    throw Error(kDamaged, opened.message(), "check that the file is whole, and is what its name says");
  CheckFooter(*builder.raw_reader()->metadata(), *input);
  int96_unit_ = int96_unit ? *int96_unit : Int96UnitOf(*builder.raw_reader(), stop);
  parquet::ArrowReaderProperties arrow_properties(/*use_threads=*/false);
  arrow_properties.set_pre_buffer(false);
  arrow_properties.set_coerce_int96_timestamp_unit(int96_unit_);
  arrow_properties.set_arrow_extensions_enabled(true);
  reader_ =
      Unwrap(builder.memory_pool(BatchAllowance::Pool())->properties(arrow_properties)->Build(), kDamaged);

  meanings_ = MeaningsOf(reader_->manifest(), *reader_->parquet_reader()->metadata());
  arrow::FieldVector fields;
  for (const auto& stored : reader_->manifest().schema_fields) {
    const TypePtr& type = meanings_[fields.size()].type;
    fields.push_back(arrow::field(stored.field->name(),
                                  type->id() == arrow::Type::NA ? NoValuesType() : NearestType(*type)));
    has_native_types_ &= StoredAlike(*stored.field->type(), *fields.back()->type());
  }
  index_ = RangeIndexOf(*reader_->parquet_reader()->metadata());
  if (index_ && !fields.empty() &&
      std::ranges::find(fields, index_->name, &arrow::Field::name) == fields.end()) {
    fields.push_back(arrow::field(index_->name, arrow::int64()));
    has_native_types_ = false;
  }
  schema_ = arrow::schema(std::move(fields));
}

ArrayDataPtr ParquetReader::IndexValues(int64_t first_row, int64_t rows) const {
  Unfit unfit;
  ColumnBuilder out(arrow::int64(), unfit);
  for (int64_t row = first_row; row < first_row + rows; ++row)
    out.Append(static_cast<int64_t>(index_->start + Int128{row} * index_->step));
  return out.Finish();
}

ParquetReader::~ParquetReader() = default;

std::vector<std::string> ParquetReader::Notices() const {
  std::vector<std::string> notices;
  for (const ColumnMeaning& meaning : meanings_) {
    if (!meaning.notice.empty()) notices.push_back(meaning.notice);
  }
  return notices;
}

int ParquetReader::row_groups() const { return reader_->num_row_groups(); }

int64_t ParquetReader::rows() const { return reader_->parquet_reader()->metadata()->num_rows(); }

bool ParquetReader::MayMatch(int group, const ScanFilter& filter) const {
  const int field = schema_->GetFieldIndex(filter.column);
  if (field < 0) return filter.nulls;
  if (!has_native_types_ || meanings_[field].decode || !schema_->field(field)->type()->Equals(filter.type))
    return true;
  const auto metadata = reader_->parquet_reader()->metadata()->RowGroup(group);
  const auto statistics =
      metadata->ColumnChunk(reader_->manifest().schema_fields[field].column_index)->statistics();
  if (!statistics || !statistics->HasNullCount()) return true;
  if (filter.nulls && statistics->null_count() > 0) return true;
  if (!filter.least || statistics->null_count() == metadata->num_rows()) return false;
  if (!statistics->HasMinMax()) return true;
  switch (statistics->physical_type()) {
    case parquet::Type::INT32:
      return static_cast<const parquet::Int32Statistics&>(*statistics).max() >= *filter.least;
    case parquet::Type::INT64:
      return static_cast<const parquet::Int64Statistics&>(*statistics).max() >= *filter.least;
    default: return true;
  }
}

bool ParquetReader::ReadByGuess(int group, const std::vector<int>& leaves, const ScanSink& sink) {
  reader_->set_batch_size(GuessBatchSize(*reader_->parquet_reader()->RowGroup(group), leaves));
  const auto batches = Unwrap(reader_->GetRecordBatchReader({group}, leaves), kDamaged);
  while (true) {
    BatchPtr batch;
    {
      BatchAllowance allowance(*pages_);
      const arrow::Status status = batches->ReadNext(&batch);
      if (batch) allowance.TakeForDictionaries(*batch);
      if (allowance.exceeded()) return false;
      Check(status, kDamaged);
    }
    if (!batch) return true;
    sink(batch);
  }
}

void ParquetReader::ReadByMeasure(int group, const std::vector<int>& leaves, int64_t skipped,
                                  const ScanSink& sink) {
  std::vector<int64_t> sizes;
  try {
    sizes = MeasureBatchSizes(*reader_->parquet_reader()->RowGroup(group), leaves, skipped);
  } catch (const parquet::ParquetException& error) {
    throw Error(kDamaged, error.what());
  }
  const auto batches = Unwrap(reader_->GetRecordBatchReader({group}, leaves), kDamaged);
  for (size_t next = 0;; ++next) {
    if (next < sizes.size()) reader_->set_batch_size(sizes[next]);
    const BatchPtr batch = Unwrap(batches->Next(), kDamaged);
    if (!batch) return;
    if (skipped <= 0) sink(batch);
    skipped -= batch->num_rows();
  }
}

void ParquetReader::Read(int group, std::span<const int> fields, const ScanSink& sink) {
  std::vector<int> leaves;
  arrow::FieldVector selected;
  for (const int field : fields) {
    if (!IsIndex(field)) AddLeaves(reader_->manifest().schema_fields[field], leaves);
    selected.push_back(schema_->field(field));
  }
  // Something has to count the rows.
  if (leaves.empty() && !fields.empty()) AddLeaves(reader_->manifest().schema_fields[0], leaves);
  int64_t first_row = 0;
  for (int earlier = 0; index_ && earlier < group; ++earlier)
    first_row += reader_->parquet_reader()->metadata()->RowGroup(earlier)->num_rows();
  const SchemaPtr schema = arrow::schema(std::move(selected));

  int64_t rows = 0;
  const ScanSink decode = [&](const BatchPtr& batch) {
    arrow::ArrayDataVector columns;
    for (int i = 0; i < schema->num_fields(); ++i) {
      columns.push_back(IsIndex(fields[i])
                            ? IndexValues(first_row + rows, batch->num_rows())
                            : Decode(batch->column_data(i), meanings_[fields[i]], *schema->field(i)));
    }
    rows += batch->num_rows();
    if (batch->num_rows() > 0) sink(arrow::RecordBatch::Make(schema, batch->num_rows(), std::move(columns)));
  };
  const auto metadata = reader_->parquet_reader()->metadata()->RowGroup(group);
  Announce(*input_, *metadata, leaves);
  if (!ReadByGuess(group, leaves, decode)) ReadByMeasure(group, leaves, rows, decode);
  // No checksum covers the headers of pages, which count their values.
  if (rows != metadata->num_rows()) {
    throw Error(
        kDamaged,
        fmt::format("a row group has {}, and the footer says {}", Counted(rows, "row"), metadata->num_rows()),
        "the file is damaged: restore it, or write it again from its source");
  }
}

int64_t CountParquetRows(const InputPtr& input) { return parquet::ReadMetaData(input)->num_rows(); }

}  // namespace headrace::files
