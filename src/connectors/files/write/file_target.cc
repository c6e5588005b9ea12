#include "connectors/files/write/file_target.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <fmt/format.h>

#include <algorithm>

#include "api/compatible_parquet.h"
#include "base/error.h"
#include "base/option_names.h"
#include "base/threads/cancel.h"
#include "formats/parquet/read/parquet_reader.h"
#include "formats/read_back.h"
#include "lake/compatibility.h"
#include "lake/hive/locked_table.h"
#include "lake/row_changes.h"
#include "lake/shared_file.h"

namespace headrace::files {
namespace {

FileKind KindOf(const FileOptions& files) { return {*files.format, *files.compression}; }

// The columns of a file, which are all text unless it is Parquet.
SchemaPtr ReadSchema(const LockedTable& table, const FileOptions& files) {
  const InputPtr input = table.store().Open(table.name());
  if (files.format == FileFormat::kParquet) return WithMarkOf(input, ParquetReader(input).schema());
  return TextColumnsOf(input, KindOf(files), files.csv);
}

SchemaPtr AsText(const arrow::Schema& schema) {
  arrow::FieldVector fields;
  for (const auto& field : schema.fields()) fields.push_back(field->WithType(arrow::utf8()));
  return arrow::schema(std::move(fields));
}

class FileStage final : public Stage {
 public:
  FileStage(LockedTable& table, SchemaPtr schema, const std::vector<std::string>& key,
            const DestinationOptions& options)
      : table_(table),
        pending_(
            table.store(), [&table](std::string_view id, const DataFile&) { return table.WorkPath(id); },
            LayoutFor(std::move(schema), options.files), key, options) {
    Start();
  }

  std::unique_ptr<Writer> NewWriter() override { return shared_->NewWriter(); }
  int64_t CountRows() override { return pending_.CountRows(Closed()); }
  void Scan(const ScanSink& sink) override {
    pending_.scanner().Scan(Closed(), pending_.layout().schema, sink);
  }

  CommitResult Commit(const CommitRequest& request) override {
    const Move move{Closed().path, table_.name()};
    if (request.As<op::Create>() != nullptr && table_.store().Size(move.to)) {
      throw Error(ErrorKind::kDestination, fmt::format("{} already exists", table_.store().Display(move.to)),
                  fmt::format("choose another name, or discard the rows that it has with {}",
                              OptionSetting("mode", "replace")));
    }
    const bool compares = request.As<op::Sync>() != nullptr && table_.store().Size(move.to);
    CommitResult result = compares ? CompareWithOldFile(request) : CommitResult();
    std::ranges::move(SparkNotices(pending_.layout()), std::back_inserter(result.notices));
    ThrowIfStopped(pending_.options().stop);
    table_.store().Replace(move);
    return result;
  }

 private:
  // A text file does not record its types, so both files are compared as they are spelled.
  CommitResult CompareWithOldFile(const CommitRequest& request) const {
    const DestinationOptions& options = pending_.options();
    TableLayout layout = pending_.layout();
    if (layout.format != FileFormat::kParquet) layout.schema = AsText(*layout.schema);
    TableLayout old_layout = layout;
    const DataFile old_file{.path = table_.name(), .kind = file_.kind};
    const auto open_old = [&] {
      const SchemaPtr found = ReadSchema(table_, options.files);
      // Without a header, columns are known only by their places.
      if (layout.csv.header || found->num_fields() != layout.schema->num_fields()) old_layout.schema = found;
      return RowsOf({table_.store(), old_layout, options.stop}, {&old_file, 1});
    };
    return CountChanges(open_old, RowsOf({table_.store(), layout, options.stop}, {&file_, 1}), request,
                        pending_);
  }

  void Start() {
    file_ = pending_.NextFile("");
    shared_.emplace(pending_.format(), table_.store().Create(file_.path), EncoderMemory(pending_.options()));
  }

  const DataFile& Closed() {
    while (shared_) {
      file_.size = shared_->Close();
      file_.rows = shared_->FinishedRows();
      const std::vector<SharedFile::Block> blocks = shared_->blocks();
      shared_.reset();
      if (!std::ranges::all_of(blocks, &SharedFile::Block::finished)) CopyFinishedBlocks(blocks);
    }
    return file_;
  }

  // Blocks cannot be taken out of the middle of a file, so the finished blocks go into a new one.
  void CopyFinishedBlocks(const std::vector<SharedFile::Block>& blocks) {
    const DataFile unfinished = file_;
    Start();
    const std::unique_ptr<Writer> writer = shared_->NewWriter();
    auto block = blocks.begin();
    int64_t done = 0;  // The rows of `block` that were passed.
    pending_.scanner().Scan(unfinished, pending_.layout().schema, [&](const BatchPtr& batch) {
      for (int64_t first = 0; first < batch->num_rows() && block != blocks.end();) {
        const int64_t rows = std::min(batch->num_rows() - first, block->rows - done);
        if (block->finished) writer->Write(batch->Slice(first, rows));
        first += rows;
        done = (done + rows) % block->rows;
        if (done == 0) ++block;
      }
    });
    writer->Finish();
  }

  LockedTable& table_;
  PendingFiles pending_;
  DataFile file_;
  std::optional<SharedFile> shared_;  // Set until the file is closed.
};

class FileTarget final : public Target {
 public:
  FileTarget(std::shared_ptr<Store> store, std::string name, const DestinationOptions& options)
      : options_(options), table_(std::move(store), std::move(name), options) {}

  SchemaPtr ExistingSchema() override {
    if (!table_.store().Size(table_.name())) return nullptr;
    try {
      return ReadSchema(table_, options_.files);
    } catch (const std::exception&) {
      // A file that cannot be read can still be replaced.
      return arrow::schema(arrow::FieldVector{});
    }
  }

  std::string State() override { return {}; }

  void Scan(const ScanSink& sink) override {
    const TableLayout layout = ReadLayout();
    FileScanner{table_.store(), layout, options_.stop}.Scan(File(), layout.schema, sink);
  }

  int64_t CountRows(const RowScope& scope) override {
    const TableLayout layout = ReadLayout();
    return FileScanner{table_.store(), layout, options_.stop}.CountRows(File(), scope);
  }

  Capabilities CapabilitiesAsWritten(Capabilities capabilities) override {
    if (IsCompatible()) return MakeCompatible(std::move(capabilities));
    return capabilities;
  }

  std::unique_ptr<Stage> NewStage(SchemaPtr schema, const std::vector<std::string>& key) override {
    if (IsCompatible()) schema = MarkedCompatible(*schema);
    return std::make_unique<FileStage>(table_, std::move(schema), key, options_);
  }

 private:
  bool IsCompatible() {
    if (!is_compatible_) is_compatible_ = WritesCompatible(options_.files, ExistingSchema());
    return *is_compatible_;
  }
  DataFile File() const { return {.path = table_.name(), .kind = KindOf(options_.files)}; }
  TableLayout ReadLayout() const { return LayoutFor(ReadSchema(table_, options_.files), options_.files); }

  const DestinationOptions& options_;
  LockedTable table_;
  std::optional<bool> is_compatible_;
};

}  // namespace

std::unique_ptr<Target> NewFileTarget(std::shared_ptr<Store> store, std::string name,
                                      const DestinationOptions& options) {
  return std::make_unique<FileTarget>(std::move(store), std::move(name), options);
}

}  // namespace headrace::files
