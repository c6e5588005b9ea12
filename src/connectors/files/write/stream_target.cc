#include "connectors/files/write/stream_target.h"

#include "api/compatible_parquet.h"
#include "base/error.h"
#include "lake/compatibility.h"
#include "lake/pending_files.h"
#include "lake/shared_file.h"
#include "storage/local/file_output.h"

namespace headrace::files {
namespace {

[[noreturn]] void CannotReadBack() {
  throw Error(ErrorKind::kUsage, "standard output cannot be read back to verify it", "write to a file");
}

class StreamStage final : public Stage {
 public:
  StreamStage(SchemaPtr schema, const std::vector<std::string>& key, const DestinationOptions& options)
      : layout_(LayoutFor(std::move(schema), options.files)),
        format_(FormatFor(layout_, key, options)),
        stream_(*format_, NewStandardOutput(options.stop), EncoderMemory(options)) {}

  std::unique_ptr<Writer> NewWriter() override { return stream_.NewWriter(); }
  // Every row that went out counts, so that a writer that gave up halfway cannot go unnoticed.
  int64_t CountRows() override {
    int64_t rows = 0;
    for (const SharedFile::Block& block : stream_.blocks()) rows += block.rows;
    return rows;
  }
  void Scan(const ScanSink& /*sink*/) override { CannotReadBack(); }
  CommitResult Commit(const CommitRequest& /*request*/) override {
    stream_.Close();
    return {.notices = SparkNotices(layout_)};
  }

 private:
  TableLayout layout_;
  std::unique_ptr<Format> format_;
  SharedFile stream_;
};

class StreamTarget final : public Target {
 public:
  explicit StreamTarget(const DestinationOptions& options) : options_(options) {}

  SchemaPtr ExistingSchema() override { return nullptr; }
  std::string State() override { return {}; }
  void Scan(const ScanSink& /*sink*/) override { CannotReadBack(); }
  Capabilities CapabilitiesAsWritten(Capabilities capabilities) override {
    if (options_.files.compatible) return MakeCompatible(std::move(capabilities));
    return capabilities;
  }
  std::unique_ptr<Stage> NewStage(SchemaPtr schema, const std::vector<std::string>& key) override {
    if (options_.files.compatible) schema = MarkedCompatible(*schema);
    return std::make_unique<StreamStage>(std::move(schema), key, options_);
  }

 private:
  const DestinationOptions& options_;
};

}  // namespace

std::unique_ptr<Target> NewStreamTarget(const DestinationOptions& options) {
  return std::make_unique<StreamTarget>(options);
}

}  // namespace headrace::files
