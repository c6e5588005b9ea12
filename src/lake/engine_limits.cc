#include "lake/engine_limits.h"

#include <arrow/array/data.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "base/option_names.h"
#include "base/strings.h"
#include "lake/ddl.h"
#include "lake/hive_path.h"
#include "lake/partition/partition_columns.h"
#include "values/array_view.h"
#include "values/calendar.h"
#include "values/columns.h"
#include "values/widening.h"

namespace headrace::files {
namespace {

// Athena takes the bits of an unsigned integer for a signed one.
TypePtr Signed(const TypePtr& type) {
  return arrow::is_unsigned_integer(type->id()) ? CommonType(type, arrow::int8()) : WithParts(type, Signed);
}

bool HasTimestamp(const arrow::DataType& type) {
  return type.id() == arrow::Type::TIMESTAMP ||
         std::ranges::any_of(type.fields(), [](const auto& part) { return HasTimestamp(*part->type()); });
}

bool HasDateBc(const arrow::ArrayData& array) {
  if (array.type->id() != arrow::Type::DATE32)
    return std::ranges::any_of(array.child_data, [](const ArrayDataPtr& part) { return HasDateBc(*part); });
  return std::ranges::any_of(std::views::iota(int64_t{0}, array.length), [&](int64_t row) {
    return !IsNull(array, row) && DateOf(array.GetValues<int32_t>(1)[row]).year < 1;
  });
}

bool HasText(const arrow::ArrayData& array, std::string_view text) {
  return StorageOf(*array.type).id() == arrow::Type::STRING &&
         std::ranges::any_of(std::views::iota(int64_t{0}, array.length),
                             [&](int64_t row) { return !IsNull(array, row) && BytesAt(array, row) == text; });
}

std::string_view EngineName(DdlDialect engine) { return engine == DdlDialect::kAthena ? "Athena" : "Spark"; }

class CheckedPrinter final : public RowPrinter {
 public:
  CheckedPrinter(std::unique_ptr<RowPrinter> printer, const TableLayout& layout, DdlDialect engine)
      : printer_(std::move(printer)), format_(layout.format), csv_(layout.csv), engine_(engine) {}

  std::string Header() const override { return printer_->Header(); }

  void Print(const arrow::RecordBatch& batch, int64_t first, int64_t rows, std::string& out) const override {
    const size_t start = out.size();
    printer_->Print(batch, first, rows, out);
    const std::string_view misread = Misread(*batch.Slice(first, rows), std::string_view(out).substr(start));
    if (misread.empty()) return;
    throw Error(
        ErrorKind::kValue,
        fmt::format("the rows hold {}, which {} misreads in this format", misread, EngineName(engine_)),
        fmt::format("write them with {}", OptionSetting("format", "parquet")));
  }

 private:
  // Names what the engine would misread in these rows, or is empty. A look at the printed text spares most
  // rows a look at their values.
  std::string_view Misread(const arrow::RecordBatch& rows, std::string_view text) const {
    const auto has = [&](std::string_view part) { return text.find(part) != std::string_view::npos; };
    const auto any_column = [&](auto test) {
      return std::ranges::any_of(rows.column_data(),
                                 [&](const ArrayDataPtr& column) { return test(*column); });
    };
    if (has(" BC") && any_column(HasDateBc)) return "a date before the year 1";
    if (format_ != FileFormat::kCsv) return "";
    if (engine_ == DdlDialect::kAthena) {
      if (has("\\")) return "a backslash";
      return has("\r") || std::ranges::count(text, '\n') != rows.num_rows() ? "a line break within a value"
                                                                            : "";
    }
    if (csv_.null.empty() && rows.num_columns() == 1 && rows.column_data(0)->GetNullCount() > 0)
      return "a NULL in their only column";
    const std::string_view null = SparkNullMarker(csv_);
    const auto has_marker = [&](const arrow::ArrayData& column) { return HasText(column, null); };
    return has(null) && any_column(has_marker) ? "a text that equals the marker of NULL" : "";
  }

  std::unique_ptr<RowPrinter> printer_;
  FileFormat format_;
  CsvOptions csv_;
  DdlDialect engine_;
};

}  // namespace

void CheckPartitions(const arrow::Schema& schema, std::span<const DataFile> files, DdlDialect engine) {
  for (const DataFile& file : files) {
    const std::vector<PartitionValue> values = *ParsePartitionPath(file.partition);
    for (const auto& [column, value] : values) {
      const bool is_text = schema.GetFieldByName(column)->type()->id() == arrow::Type::STRING;
      if (!value || (is_text ? !value->empty() : !value->ends_with(" BC"))) continue;
      throw Error(ErrorKind::kValue,
                  fmt::format("column {} holds {}, which {} cannot have as a partition", column,
                              is_text ? "empty text" : *value, EngineName(engine)),
                  is_text ? EmptyTextHint(column)
                          : fmt::format("make the column text with {}", OptionName("custom_schema")));
    }
  }
}

void LimitToEngine(const FileOptions& files, Capabilities& capabilities) {
  if (!files.ddl) return;
  capabilities.names_ignore_case = true;
  capabilities.infinite_times = false;
  capabilities.name += fmt::format(" for {}", EngineName(*files.ddl));
  if (files.ddl == DdlDialect::kAthena && files.format == FileFormat::kParquet)
    capabilities.stored_type = Signed;
}

std::unique_ptr<RowPrinter> CheckedForEngine(std::unique_ptr<RowPrinter> printer, const TableLayout& layout,
                                             DdlDialect engine) {
  return std::make_unique<CheckedPrinter>(std::move(printer), layout, engine);
}

std::vector<std::string> CheckForEngine(const TableLayout& layout, std::span<const DataFile> files,
                                        DdlDialect engine) {
  CheckPartitions(*layout.schema, files, engine);
  if (engine != DdlDialect::kAthena || layout.format == FileFormat::kJsonLines) return {};
  if (layout.format == FileFormat::kCsv) {
    return {fmt::format("Athena reads each NULL in CSV as text; {} keeps the two apart",
                        OptionSetting("format", "parquet"))};
  }
  std::vector<std::string> timestamps;
  const SchemaPtr stored = layout.StoredSchema();
  for (const auto& field : stored->fields()) {
    if (HasTimestamp(*field->type())) timestamps.push_back(field->name());
    if (SameType(*Signed(field->type()), *field->type())) continue;
    throw Error(
        ErrorKind::kValue,
        fmt::format("column {} is {} in the table's files, which Athena misreads", field->name(),
                    TypeName(*field->type())),
        fmt::format("copy the table's folder into a new one with {}", OptionSetting("ddl", "athena")));
  }
  if (timestamps.empty()) return {};
  return {
      fmt::format("Athena shows the timestamps of {} to the millisecond, though the files have every digit; "
                  "{} can make them text",
                  Join(timestamps, ", "), OptionName("custom_schema"))};
}

}  // namespace headrace::files
