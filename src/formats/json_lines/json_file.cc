#include <arrow/type.h>
#include <fmt/format.h>

#include <algorithm>

#include "formats/json_lines/json_columns.h"
#include "formats/json_lines/json_value.h"
#include "formats/json_lines/lenient_json.h"
#include "formats/text/text_columns.h"

namespace headrace::files {
namespace {

constexpr std::string_view kNull = "null";

// A file of JSON Lines, or of JSON in any layout. A split starts before a document, or at a marked row.
class JsonFile final : public InputFile {
 public:
  explicit JsonFile(const FileAccess& access) : access_(access) {}

  FileSummary Inspect(int threads) override {
    JsonInput input(access_);
    const int64_t begin = input.position();
    layout_ = FindLayout(access_, input);
    JsonSummary summary = SummarizeJson(access_, input, layout_, threads);
    JsonColumns found = ColumnsOf(summary, layout_);
    for (const FileColumn& column : found.columns) names_.push_back(column.name);
    nan_is_null_ = std::move(found.nan_is_null);
    keys_ = std::move(summary.keys);
    if (CanSeek(access_)) marks_ = std::move(summary.marks);
    return {std::move(found.columns), SplitsFrom(begin), summary.rows, std::move(found.notices)};
  }

  void Read(const FileSplit& split, const arrow::FieldVector& wanted, const ColumnSink& sink) const override {
    JsonInput input(access_, split.begin, split.end);
    const int64_t end = CanSeek(access_) ? split.end : JsonInput::kNowhere;
    RowCursor cursor(input, layout_, std::ranges::binary_search(marks_, split.begin));
    Keys keys = keys_;
    RowReader reader(input, layout_, keys);
    TextColumns columns(names_, wanted, sink);
    std::vector<std::string_view> values(names_.size());
    while (cursor.Next() && input.position() < end) {
      const std::string_view row = reader.Take();
      if (keys.size() > values.size())
        throw Error(ErrorKind::kSource, "it has a key that it did not have before");
      std::ranges::fill(values, kNull);
      for (const auto& [index, value, irregularities] : reader.fields())
        values[index] = irregularities == kNan && nan_is_null_[index] ? kNull : value;
      for (const TextColumns::Target& target : columns.targets()) Append(values[target.index], target);
      columns.EndRows(1, std::ssize(row));
    }
    columns.Flush();
  }

 private:
  static void Append(std::string_view value, const TextColumns::Target& target) {
    if (target.type->id() != arrow::Type::EXTENSION || value == kNull) {
      AppendJsonValue(value, target.parse, *target.out);
    } else if (IsNonFinite(value)) {
      target.out->AppendBytes(fmt::format("\"{}\"", value));
    } else {
      target.out->AppendBytes(value);
    }
  }

  std::vector<FileSplit> SplitsFrom(int64_t begin) const {
    const int64_t size = access_.entry.size;
    if (!CanSeek(access_)) return {{begin, 0, size}};
    std::vector<FileSplit> splits;
    for (const int64_t mark : marks_) {
      splits.push_back({begin, mark, mark - begin});
      begin = mark;
    }
    if (begin < size) splits.push_back({begin, size, size - begin});
    return splits;
  }

  FileAccess access_;
  JsonLayout layout_;
  Keys keys_;
  std::vector<std::string> names_;
  std::vector<bool> nan_is_null_;
  std::vector<int64_t> marks_;
};

}  // namespace

std::unique_ptr<InputFile> NewJsonLinesFile(const FileAccess& access) {
  return std::make_unique<JsonFile>(access);
}

}  // namespace headrace::files
