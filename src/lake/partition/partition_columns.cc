#include "lake/partition/partition_columns.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <map>
#include <set>

#include "base/error.h"
#include "base/option_names.h"
#include "base/strings.h"
#include "lake/hive_path.h"
#include "values/array_view.h"
#include "values/calendar.h"
#include "values/columns.h"
#include "values/decimal.h"
#include "values/format_value.h"

namespace headrace::files {
namespace {

std::string ComputeHint() {
  return fmt::format("make another column of it, with {}", OptionSetting("partition_by", "NAME=EXPRESSION"));
}

const arrow::Field& FindColumn(const arrow::Schema& schema, const std::string& typed) {
  if (const int exact = schema.GetFieldIndex(typed); exact >= 0) return *schema.field(exact);
  for (const auto& field : schema.fields()) {
    if (EqualIgnoringCase(field->name(), typed)) return *field;
  }
  throw Error(ErrorKind::kUsage, fmt::format("{}: there is no column {}", OptionName("partition_by"), typed),
              Suggest(typed, schema.field_names()));
}

std::string FolderFor(const std::string& column, const arrow::ArrayData& array, int64_t row) {
  PartitionValue partition{column};
  if (!IsNull(array, row)) partition.value = FormatValue(array, row);
  // However this text is escaped, pyarrow reads it as NULL, and Spark's catalog keeps only one of
  // the two partitions.
  if (partition.value == kNullPartition) {
    throw Error(ErrorKind::kValue,
                fmt::format("column {} holds the text {}, which in a folder's name means NULL", column,
                            kNullPartition),
                ComputeHint());
  }
  std::string folder = PartitionFolder(partition);
  if (folder.size() > kMaxNameSize) {
    throw Error(ErrorKind::kValue,
                fmt::format("column {} holds {}, which is too long for the name of a folder", column,
                            Excerpt(partition.value.value_or("NULL"))),
                ComputeHint());
  }
  return folder;
}

// Readers that guess take a number with a fraction for a float, and keep a timestamp's microseconds.
bool LosesDigitsInFolder(const arrow::DataType& type, const std::string& value) {
  if (arrow::is_floating(type.id()) || value.find('.') == std::string::npos) return false;
  if (const std::optional<Decimal> number = ParseDecimal(value))
    return DigitCount(number->unscaled) > std::numeric_limits<double>::digits10;
  const std::optional<DateTime> time = ParseDateTime(value);
  return time && time->nanos % 1000 != 0;
}

// One spelling for all the texts in which readers that guess see one number, time or boolean.
std::string GuessedValue(const std::string& text) {
  if (const std::optional<Decimal> number = ParseDecimal(text))
    return fmt::format("{}e{}", number->unscaled, -number->scale);
  if (const std::optional<DateTime> time = ParseDateTime(text))
    return fmt::format("{}T{}+{}", time->days, time->nanos, time->offset_seconds.value_or(0));
  return EqualIgnoringCase(text, "true") || EqualIgnoringCase(text, "false") ? Lower(text) : text;
}

}  // namespace

std::vector<std::string> ResolvePartitionColumns(const arrow::Schema& schema,
                                                 std::span<const std::string> typed) {
  std::vector<std::string> names;
  for (const std::string& name : typed) {
    const arrow::Field& field = FindColumn(schema, name);
    const auto refuse = [&](std::string_view why, std::string_view hint) {
      throw Error(ErrorKind::kUsage,
                  fmt::format("{}: column {} {}", OptionName("partition_by"), field.name(), why), hint);
    };
    const arrow::DataType& type = *field.type();
    if (type.num_fields() > 0 || StorageOf(type).id() == arrow::Type::BINARY || IsJson(type)) {
      refuse(fmt::format("is {}, which cannot name a folder", TypeName(type)), ComputeHint());
    }
    if (IsHidden(field.name())) refuse("would make folders that readers pass over", ComputeHint());
    if (std::ranges::find(names, field.name()) != names.end()) refuse("is named twice", "");
    names.push_back(field.name());
  }
  if (!names.empty() && std::ssize(names) == schema.num_fields()) {
    throw Error(
        ErrorKind::kUsage,
        fmt::format("{} names every column, which leaves none for the files", OptionName("partition_by")),
        ComputeHint());
  }
  return names;
}

std::string PartitionPathOf(const arrow::RecordBatch& batch, std::span<const int> columns, int64_t row) {
  std::string path;
  for (const int column : columns) {
    path = JoinPath(path, FolderFor(batch.column_name(column), *batch.column_data()[column], row));
  }
  return path;
}

std::string RespellPartition(const std::string& path, const arrow::Schema& from, const arrow::Schema& to) {
  const std::vector<PartitionValue> values = *ParsePartitionPath(path);
  std::string result;
  for (const auto& [column, value] : values) {
    const ArrayDataPtr array =
        ConvertExactly(ConstantColumn(value, *from.GetFieldByName(column), 1), *to.GetFieldByName(column));
    result = JoinPath(result, FolderFor(column, *array, 0));
  }
  return result;
}

std::string GuessedValuesOf(const std::string& path) {
  std::vector<PartitionValue> values = ParsePartitionPath(path).value();
  std::string result;
  for (PartitionValue& partition : values) {
    if (partition.value) partition.value = GuessedValue(*partition.value);
    result = JoinPath(result, PartitionFolder(partition));
  }
  return result;
}

std::vector<std::string> PartitionNotices(std::span<const DataFile> files, const arrow::Schema& schema) {
  std::set<std::string> notices;
  std::map<std::string, std::string> codes;  // By column, a text that would not come back from a number.
  std::map<std::string, std::string> rounded;
  std::set<std::string> worded;  // The columns in which no reader can see numbers.
  for (const DataFile& file : files) {
    const std::vector<PartitionValue> values = *ParsePartitionPath(file.partition);
    for (const auto& [column, value] : values) {
      const auto field = schema.GetFieldByName(column);
      if (const std::string level = PartitionFolder({column, ""}); level != column + '=') {
        notices.insert(
            fmt::format("DuckDB and Polars call column {} as its folders do, {}; to avoid that, {}", column,
                        level.substr(0, level.size() - 1), ComputeHint()));
      }
      if (!value || !field) continue;
      if (LosesDigitsInFolder(*field->type(), *value)) rounded.emplace(column, *value);
      if (field->type()->id() != arrow::Type::STRING) continue;
      if (value->empty()) {
        notices.insert(
            fmt::format("column {} holds empty text, which is in the folder {}/: DuckDB and pyarrow read "
                        "that back, but Spark and Hive do not; for them, {}",
                        column, PartitionFolder({column, value}), EmptyTextHint(column)));
      } else if (!ParseDecimal(*value)) {
        worded.insert(column);
      } else if (std::to_string(ToInteger(*value).value_or(0)) != *value) {
        codes.emplace(column, *value);
      }
    }
  }
  for (const auto& [column, code] : codes) {
    if (worded.contains(column)) continue;
    notices.insert(
        fmt::format("column {} holds the text {}, which readers that guess the types of partitions take for "
                    "a number; tell them that it is text, as {} does",
                    column, Excerpt(code), OptionName("ddl")));
  }
  for (const auto& [column, value] : rounded) {
    notices.insert(
        fmt::format("column {} holds {}, which readers that guess the types of partitions round; tell them "
                    "its type, as {} does",
                    column, value, OptionName("ddl")));
  }
  return {notices.begin(), notices.end()};
}

std::vector<std::string> NullPartitionNotices(std::span<const DataFile> files, const TableLayout& layout) {
  if (layout.format != FileFormat::kParquet) return {};
  std::map<std::string, bool> has_value;
  for (const DataFile& file : files) {
    const std::vector<PartitionValue> values = ParsePartitionPath(file.partition).value();
    for (const auto& [column, value] : values) has_value[column] |= value.has_value();
  }
  std::vector<std::string> notices;
  for (const auto& [column, found] : has_value) {
    if (found) continue;
    notices.push_back(fmt::format(
        "column {} is NULL in every partition, and pandas cannot open the folder until it has a value",
        column));
  }
  return notices;
}

std::string EmptyTextHint(const std::string& column) {
  return fmt::format("give {}, which keeps {} in the files",
                     OptionSetting("partition_by", fmt::format("\"{0}_folder=NULLIF({0}, '')\"", column)),
                     column);
}

}  // namespace headrace::files
