#include "lake/compatibility.h"

#include <arrow/io/interfaces.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <arrow/util/key_value_metadata.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <parquet/file_reader.h>
#include <parquet/metadata.h>

#include <algorithm>
#include <map>

#include "api/compatible_parquet.h"
#include "base/error.h"
#include "base/option_names.h"
#include "base/strings.h"
#include "values/columns.h"

namespace headrace::files {
namespace {

constexpr const char* kMarkKey = "headrace.compatible";
constexpr const char* kMarkVersion = "1";
constexpr const char* kPartitionsKey = "headrace.partitions";

bool HasMark(const std::shared_ptr<const arrow::KeyValueMetadata>& metadata) {
  return metadata && metadata->Contains(kMarkKey);
}

std::string Described(const arrow::Field& field) {
  return fmt::format("{} ({})", field.name(), TypeName(*field.type()));
}

std::string ColumnList(const std::vector<std::string>& columns) {
  return fmt::format("column{} {}", columns.size() == 1 ? "" : "s", Join(columns, ", "));
}

// The dtype that pandas must be told for a column, or nothing. Unless told, it rounds integers to floats if
// one is NULL, and makes a category of a partition column, which fails if one is NULL.
std::string PandasDtype(const arrow::DataType& type, bool is_partition, bool is_compatible) {
  const bool is_integer = arrow::is_integer(type.id()) && type.id() != arrow::Type::UINT64;
  if (!is_partition) return is_compatible && is_integer ? fmt::format("Int{}", type.bit_width()) : "";
  if (is_compatible && type.id() == arrow::Type::DATE32) return "date32[day][pyarrow]";
  return is_integer ? "int64[pyarrow]" : "large_string[pyarrow]";
}

// The metadata that pandas documents for Parquet, for the columns that need it. Empty if none does.
std::string PandasMetadata(const TableLayout& layout) {
  nlohmann::json columns = nlohmann::json::array();
  for (const auto& field : layout.schema->fields()) {
    const bool is_partition = std::ranges::count(layout.partition_by, field->name()) > 0;
    const std::string dtype = PandasDtype(*field->type(), is_partition, IsMarkedCompatible(*layout.schema));
    if (dtype.empty()) continue;
    columns.push_back({{"name", field->name()},
                       {"field_name", field->name()},
                       {"pandas_type", dtype.starts_with("Int") ? Lower(dtype) : "object"},
                       {"numpy_type", dtype},
                       {"metadata", nullptr}});
  }
  if (columns.empty()) return "";
  const nlohmann::json none = nlohmann::json::array();
  return nlohmann::json{{"index_columns", none}, {"column_indexes", none}, {"columns", columns}}.dump();
}

// The fields that Spark cannot read, for their types or since their names differ only in case.
std::vector<std::string> UnreadableInSpark(const arrow::FieldVector& fields) {
  std::map<std::string, int> names;
  for (const auto& field : fields) ++names[Lower(field->name())];
  std::vector<std::string> unreadable;
  for (const auto& field : fields) {
    const arrow::DataType& type = *field->type();
    const bool has_nanos = type.id() == arrow::Type::TIMESTAMP &&
                           static_cast<const arrow::TimestampType&>(type).unit() == arrow::TimeUnit::NANO;
    if (names[Lower(field->name())] > 1) {
      unreadable.push_back(field->name() + " (only case tells it from another)");
    } else if (IsUuid(type) || type.id() == arrow::Type::TIME64 || has_nanos ||
               !UnreadableInSpark(type.fields()).empty()) {
      unreadable.push_back(Described(*field));
    }
  }
  return unreadable;
}

}  // namespace

bool WritesCompatible(const FileOptions& files, const SchemaPtr& existing) {
  if (files.format != FileFormat::kParquet) return false;
  return files.compatible || (existing ? IsMarkedCompatible(*existing) : files.ddl.has_value());
}

SchemaPtr MarkedCompatible(const arrow::Schema& schema) {
  return schema.WithMetadata(arrow::key_value_metadata({kMarkKey}, {kMarkVersion}));
}

bool IsMarkedCompatible(const arrow::Schema& schema) { return HasMark(schema.metadata()); }

SchemaPtr WithMarkOf(const InputPtr& file, SchemaPtr schema) {
  if (HasMark(parquet::ReadMetaData(file)->key_value_metadata())) return MarkedCompatible(*schema);
  return schema;
}

void RequireCompatibleTypes(const arrow::Schema& table) {
  std::vector<std::string> columns;
  for (const auto& field : table.fields()) {
    if (!SameType(*CompatibleType(field->type()), *field->type())) columns.push_back(Described(*field));
  }
  if (columns.empty()) return;
  throw Error(ErrorKind::kValue,
              fmt::format("the table was written without {}, and the rows that it keeps have the {}",
                          OptionName("compatible"), ColumnList(columns)),
              fmt::format("leave {} out, or copy into another table with {}; {} would change the types, but "
                          "lose the rows that this run does not read",
                          OptionName("compatible"), OptionName("into"), OptionSetting("mode", "replace")));
}

SchemaPtr SchemaForFooter(const TableLayout& layout) {
  const auto metadata = std::make_shared<arrow::KeyValueMetadata>();
  if (IsMarkedCompatible(*layout.schema)) metadata->Append(kMarkKey, kMarkVersion);
  if (std::string pandas = PandasMetadata(layout); !pandas.empty())
    metadata->Append("pandas", std::move(pandas));
  arrow::FieldVector partitions;
  for (const std::string& name : layout.partition_by)
    partitions.push_back(layout.schema->GetFieldByName(name));
  if (!partitions.empty()) metadata->Append(kPartitionsKey, SchemaToText(arrow::Schema(partitions)));
  const SchemaPtr stored = layout.StoredSchema();
  return metadata->size() > 0 ? stored->WithMetadata(metadata) : stored;
}

SchemaPtr PartitionsInFooter(const InputPtr& file) {
  const auto metadata = parquet::ReadMetaData(file)->key_value_metadata();
  const int place = metadata ? metadata->FindKey(kPartitionsKey) : -1;
  return place < 0 ? arrow::schema(arrow::FieldVector{}) : SchemaFromText(metadata->value(place));
}

bool NeedsNewFooters(const arrow::Schema& old, const TableLayout& layout) {
  return !IsMarkedCompatible(old) && IsMarkedCompatible(*layout.schema) && !PandasMetadata(layout).empty();
}

std::vector<std::string> SparkNotices(const TableLayout& layout) {
  if (layout.format != FileFormat::kParquet) return {};
  const std::vector<std::string> columns = UnreadableInSpark(layout.StoredSchema()->fields());
  if (columns.empty()) return {};
  return {
      fmt::format("Spark cannot open these files, because of the {}; it opens a table that is made with {}",
                  ColumnList(columns), OptionName("compatible"))};
}

}  // namespace headrace::files
