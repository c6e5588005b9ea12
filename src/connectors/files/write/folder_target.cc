#include "connectors/files/write/folder_target.h"

#include <fmt/format.h>

#include <atomic>

#include "api/compatible_parquet.h"
#include "base/error.h"
#include "base/threads/parallel.h"
#include "connectors/files/write/folder_stage.h"
#include "lake/compatibility.h"

namespace headrace::files {
namespace {

bool KeepsRows(Mode mode) { return mode != Mode::kCreate && mode != Mode::kReplace && mode != Mode::kSync; }

class FolderTarget final : public Target {
 public:
  FolderTarget(std::unique_ptr<TableLog> log, std::string name, Mode mode, const DestinationOptions& options)
      : log_(std::move(log)), name_(std::move(name)), mode_(mode), options_(options) {}

  SchemaPtr ExistingSchema() override {
    const TableSnapshot& table = log_->Load();
    if (KeepsRows(mode_)) table.CheckReadable();
    return table.layout.schema;
  }

  std::string State() override { return log_->Load().state; }

  void Scan(const ScanSink& sink) override {
    const TableSnapshot& table = log_->Load();
    table.CheckReadable();
    const std::vector<std::string> untracked = log_->FindUntrackedFiles(table.layout.format);
    if (!untracked.empty()) {
      throw Error(ErrorKind::kValue,
                  fmt::format("readers would also count {}", DescribeUntrackedFiles(untracked)),
                  "move such files out of the table's folder");
    }
    const FileScanner scanner{log_->store(), table.layout, options_.stop};
    for (const DataFile& file : table.files) scanner.Scan(file, table.layout.schema, sink);
  }

  Capabilities CapabilitiesAsWritten(Capabilities capabilities) override {
    const TableSnapshot& table = log_->Load();
    const bool is_replaced = mode_ == Mode::kReplace || mode_ == Mode::kSync;
    FileOptions files = options_.files;
    if (table.exists() && !is_replaced && table.layout.format != files.format) {
      files.format = table.layout.format;
      capabilities.infinite_times = capabilities.end_of_day = files.format != FileFormat::kParquet;
    }
    if (!WritesCompatible(files, table.layout.schema)) return capabilities;
    if (table.exists() && KeepsRows(mode_)) RequireCompatibleTypes(*table.layout.schema);
    return MakeCompatible(std::move(capabilities));
  }

  void ExpectRecord(const std::string& state) override { record_ = state; }

  int64_t CountRows(const RowScope& scope) override {
    const TableSnapshot& table = log_->Load();
    table.CheckReadable();
    const FileScanner scanner{log_->store(), table.layout, options_.stop};
    std::atomic<int64_t> rows = 0;
    ForEachInParallel(table.files.size(), log_->store().concurrency(),
                      [&](size_t i) { rows += scanner.CountRows(table.files[i], scope); });
    return rows;
  }

  std::unique_ptr<Stage> NewStage(SchemaPtr schema, const std::vector<std::string>& key) override {
    if (WritesCompatible(options_.files, log_->Load().layout.schema)) schema = MarkedCompatible(*schema);
    TableLayout layout = LayoutFor(std::move(schema), options_.files);
    if (layout.format == FileFormat::kParquet && layout.partition_by.empty()) layout.record = record_;
    if (KeepsRows(mode_)) CheckCanCommit(*log_, layout, mode_);
    return std::make_unique<FolderStage>(*log_, name_, mode_, std::move(layout), key, options_);
  }

 private:
  std::unique_ptr<TableLog> log_;
  std::string name_;
  Mode mode_;
  const DestinationOptions& options_;
  std::string record_;
};

}  // namespace

std::unique_ptr<Target> NewFolderTarget(std::unique_ptr<TableLog> log, std::string name, Mode mode,
                                        const DestinationOptions& options) {
  return std::make_unique<FolderTarget>(std::move(log), std::move(name), mode, options);
}

}  // namespace headrace::files
