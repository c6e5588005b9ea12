#include "formats/parquet/write/parquet_format.h"

#include <arrow/array/data.h>
#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>
#include <arrow/util/key_value_metadata.h>
#include <fmt/format.h>
#include <parquet/metadata.h>

#include <algorithm>
#include <map>
#include <utility>

#include "formats/file_kind.h"
#include "formats/parquet/footer.h"
#include "formats/parquet/geo_metadata.h"
#include "formats/parquet/parquet_schema.h"
#include "formats/parquet/write/column_chunk.h"
#include "values/arrow_status.h"

namespace headrace::files {
namespace {

constexpr int64_t kDefaultGroupRows = 1 << 20;
constexpr int64_t kMaxUncompressedSize = 128 << 20;  // Readers tend to hold a whole row group.
constexpr int64_t kRowsAtOnce = 4096;                // A step's indices and values stay in the L1 cache.
constexpr int64_t kMetadataPerChunk = 200;  // Generous, for a page's header and an entry in the footer.

// What the encoders and files of one format share.
struct Layout {
  SchemaPtr fields;
  ParquetSchema schema;
  std::vector<bool> is_key;  // By field.
  arrow::Compression::type compression;
  int64_t group_rows;
  std::shared_ptr<parquet::WriterProperties> properties;
  std::string record;                  // May be empty.
  std::map<int, ShapeSet> geometries;  // An empty set for each field of geometries.
};

std::unique_ptr<ValueEncoder> NewValueEncoder(const LeafSource& leaf, bool is_key) {
  switch (StorageOf(*leaf.type).id()) {
    case arrow::Type::BOOL: return NewBoolEncoder();
    case arrow::Type::STRING:
    case arrow::Type::BINARY: return NewStringEncoder(is_key);
    default: return NewNumberEncoder(*leaf.type, leaf.part, is_key);
  }
}

class RowGroupEncoder final : public Encoder {
 public:
  RowGroupEncoder(const Layout& layout, int64_t memory)
      : layout_(layout),
        memory_limit_(memory),
        buffers_{PageStore(layout.compression)},
        geometries_(layout.geometries) {
    const std::vector<LeafSource>& leaves = layout.schema.leaves;
    const int64_t share = memory / std::ssize(leaves);
    buffers_.page_size = std::clamp<int64_t>(share / 4, 16 << 10, 128 << 10);
    buffers_.dictionary_size = std::clamp<int64_t>(share / 2, 32 << 10, 1 << 20);
    chunks_.reserve(leaves.size());
    for (int i = 0; i < std::ssize(leaves); ++i) {
      chunks_.emplace_back(*layout.schema.descriptor->Column(i),
                           NewValueEncoder(leaves[i], layout.is_key[leaves[i].field]), buffers_);
    }
  }

  void Add(const arrow::RecordBatch& batch, int64_t first, int64_t rows) override {
    size_t next = 0;
    const Shredder::Sink sink = [&](const Leaf& leaf) { chunks_[next++].Add(leaf); };
    for (int field = 0; field < batch.num_columns(); ++field) {
      const size_t start = next;
      try {
        for (int64_t done = 0; done < rows; done += kRowsAtOnce) {
          next = start;
          shredder_.Shred(*batch.column_data()[field], first + done, std::min(kRowsAtOnce, rows - done),
                          sink);
        }
      } catch (const Error& error) {
        throw error.At(fmt::format("column {}", layout_.fields->field(field)->name()));
      }
    }
    for (auto& [field, shapes] : geometries_) shapes.Add(*batch.column_data()[field], first, rows);
    rows_ += rows;
    size_ = memory_ = buffers_.pages.size();
    for (const ColumnChunk& chunk : chunks_) {
      size_ += chunk.size() + kMetadataPerChunk;
      memory_ += chunk.memory();
    }
  }

  void FinishBlock() override {
    for (ColumnChunk& chunk : chunks_) chunk.Finish();
  }

  int64_t rows_left() const override {
    const bool full = memory_ >= memory_limit_ || buffers_.pages.uncompressed_size() >= kMaxUncompressedSize;
    return full ? 0 : layout_.group_rows - rows_;
  }
  int64_t size() const override { return size_; }
  int64_t memory() const override { return memory_; }

  void Write(const OutputPtr& output, parquet::RowGroupMetaDataBuilder& metadata,
             std::map<int, ShapeSet>& geometries) {
    for (auto& [field, shapes] : geometries_) geometries[field].Merge(std::exchange(shapes, {}));
    int64_t size = 0;
    for (ColumnChunk& chunk : chunks_) size += chunk.Write(*output, *metadata.NextColumnChunk());
    metadata.set_num_rows(rows_);
    metadata.Finish(size);
    buffers_.pages.Clear();
    rows_ = size_ = memory_ = 0;
  }

 private:
  const Layout& layout_;
  int64_t memory_limit_;
  RowGroupBuffers buffers_;
  std::map<int, ShapeSet> geometries_;
  Shredder shredder_;
  std::vector<ColumnChunk> chunks_;
  int64_t rows_ = 0;
  int64_t size_ = 0;
  int64_t memory_ = 0;
};

class ParquetFile final : public FileWriter {
 public:
  ParquetFile(const Layout& layout, OutputPtr output)
      : layout_(layout),
        output_(std::move(output)),
        metadata_(parquet::FileMetaDataBuilder::Make(layout.schema.descriptor.get(), layout.properties)),
        geometries_(layout.geometries) {
    Check(output_->Write("PAR1", 4), ErrorKind::kDestination);
  }

  void Append(Encoder& encoder) override {
    static_cast<RowGroupEncoder&>(encoder).Write(output_, *metadata_->AppendRowGroup(), geometries_);
    ++groups_;
  }

  int64_t size() const override {
    return Unwrap(output_->Tell()) + (groups_ + 1) * std::ssize(layout_.schema.leaves) * kMetadataPerChunk +
           geo_size_;
  }

  void End() override {
    const auto& given = layout_.fields->metadata();
    const auto entries = given ? given->Copy() : std::make_shared<arrow::KeyValueMetadata>();
    if (!layout_.record.empty()) entries->Append(std::string(kRecordKey), layout_.record);
    if (!geometries_.empty())
      entries->Append(std::string(kGeoKey), GeoMetadataText(*layout_.fields, geometries_));
    WriteFooter(*metadata_->Finish(entries->size() > 0 ? entries : nullptr), *output_);
  }

 private:
  const Layout& layout_;
  OutputPtr output_;
  std::unique_ptr<parquet::FileMetaDataBuilder> metadata_;
  std::map<int, ShapeSet> geometries_;
  int64_t geo_size_ = geometries_.empty() ? 0 : std::ssize(GeoMetadataText(*layout_.fields, geometries_));
  int64_t groups_ = 0;
};

class ParquetFormat final : public Format {
 public:
  explicit ParquetFormat(Layout layout) : layout_(std::move(layout)) {}

  std::unique_ptr<Encoder> NewEncoder(int64_t memory) const override {
    return std::make_unique<RowGroupEncoder>(layout_, memory);
  }
  std::unique_ptr<FileWriter> NewFile(OutputPtr output) const override {
    return std::make_unique<ParquetFile>(layout_, std::move(output));
  }

 private:
  Layout layout_;
};

}  // namespace

std::unique_ptr<Format> NewParquetFormat(SchemaPtr schema, std::span<const std::string> key,
                                         Compression compression, std::optional<int64_t> rows_per_group,
                                         const std::string& record) {
  Layout layout{.schema = ToParquetSchema(*schema),
                .compression = CodecOf(compression),
                .group_rows = rows_per_group.value_or(kDefaultGroupRows),
                .record = record};
  for (const auto& field : schema->fields()) {
    if (IsGeometry(*field->type())) layout.geometries[static_cast<int>(layout.is_key.size())] = {};
    layout.is_key.push_back(std::ranges::find(key, field->name()) != key.end());
  }
  layout.fields = std::move(schema);
  layout.properties = parquet::WriterProperties::Builder()
                          .compression(layout.compression)
                          ->created_by("headrace version " HEADRACE_VERSION " (build release)")
                          ->build();
  return std::make_unique<ParquetFormat>(std::move(layout));
}

}  // namespace headrace::files
