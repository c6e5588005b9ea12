#include <arrow/type.h>
#include <fmt/format.h>

#include <set>

#include "base/error.h"
#include "formats/input_file.h"
#include "formats/parquet/read/parquet_reader.h"

namespace headrace::files {
namespace {

class ParquetFile final : public InputFile {
 public:
  explicit ParquetFile(const FileAccess& access) : access_(access) {}

  FileSummary Inspect(int /*threads*/) override {
    const ParquetReader reader(access_.store.Open(access_.entry.path), access_.options.session.stop);
    int96_unit_ = reader.int96_unit();
    FileSummary summary{.rows = reader.rows(), .notices = reader.Notices()};
    for (int group = 0; group < reader.row_groups(); ++group) {
      summary.splits.push_back({group, group + 1, access_.entry.size / reader.row_groups()});
    }
    for (const auto& field : reader.schema()->fields()) {
      if (reader.schema()->GetFieldIndex(field->name()) < 0) {
        throw Error(ErrorKind::kSource, fmt::format("it has two columns called {}", field->name()));
      }
      summary.columns.push_back({field->name(), field->type()});
    }
    return summary;
  }

  void Read(const FileSplit& split, const arrow::FieldVector& wanted, const ColumnSink& sink) const override {
    ParquetReader reader(access_.store.Open(access_.entry.path), {}, int96_unit_);
    std::set<int> found;
    for (const auto& field : wanted) found.insert(reader.schema()->GetFieldIndex(field->name()));
    found.erase(-1);
    if (found.empty()) found.insert(0);  // Something has to count the rows.
    const std::vector fields(found.begin(), found.end());
    for (auto group = static_cast<int>(split.begin); group < split.end; ++group) {
      reader.Read(group, fields, [&](const BatchPtr& batch) { SendWanted(*batch, wanted, sink); });
    }
  }

 private:
  FileAccess access_;
  arrow::TimeUnit::type int96_unit_ = arrow::TimeUnit::MICRO;
};

}  // namespace

std::unique_ptr<InputFile> NewParquetFile(const FileAccess& access) {
  return std::make_unique<ParquetFile>(access);
}

}  // namespace headrace::files
