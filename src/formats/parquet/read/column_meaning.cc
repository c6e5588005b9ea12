#include "formats/parquet/read/column_meaning.h"

#include <arrow/buffer.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <arrow/util/key_value_metadata.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <parquet/arrow/schema.h>
#include <parquet/metadata.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/option_names.h"
#include "formats/parquet/bytes.h"
#include "formats/parquet/parquet_schema.h"
#include "formats/parquet/read/geometry_columns.h"
#include "formats/parquet/read/legacy_calendar.h"
#include "formats/parquet/read/variant.h"
#include "values/array_view.h"
#include "values/column_builder.h"
#include "values/extensions.h"

namespace headrace::files {
namespace {

using arrow::ArrayData;
using nlohmann::json;
using parquet::arrow::SchemaField;
using Interval = arrow::MonthDayNanoIntervalType::MonthDayNanos;

// Returns an array's buffers under another type.
ArrayDataPtr Relabelled(const ArrayDataPtr& array, TypePtr type) {
  ArrayDataPtr result = array->Copy();
  result->type = std::move(type);
  return result;
}

ColumnMeaning StoredAs(const TypePtr& type) {
  return {type, [type](const ArrayDataPtr& array) { return Relabelled(array, type); }};
}

// `read` gives the stored value of a row that is not NULL.
template <typename Read>
ColumnMeaning ValueByValue(const TypePtr& type, Read read) {
  return {type, [type, read](const ArrayDataPtr& array) {
            Unfit unfit;
            ColumnBuilder out(type, unfit);
            for (int64_t row = 0; row < array->length; ++row) {
              if (IsNull(*array, row)) {
                out.AppendNull();
              } else {
                out.Append(read(*array, row));
              }
            }
            return out.Finish();
          }};
}

ColumnMeaning Refused(const TypePtr& type, const std::string& name) {
  return {type, [name](const ArrayDataPtr&) -> ArrayDataPtr {
            throw Error(ErrorKind::kValue, fmt::format("its type is {}, which Headrace cannot read", name),
                        fmt::format("write it as text or in a plain type, or leave it out with {}",
                                    OptionName("select")));
          }};
}

Interval FromIntervalGroup(const ArrayData& group, int64_t row) {
  const auto& parts = group.child_data;
  row += group.offset;
  return {parts[0]->GetValues<int32_t>(1)[row], parts[1]->GetValues<int32_t>(1)[row],
          static_cast<int64_t>(parts[2]->GetValues<uint64_t>(1)[row] * 1000)};
}

// Reads Parquet's own interval: months, days and milliseconds.
Interval FromParquetInterval(const ArrayData& array, int64_t row) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(FixedAt(array, row, 12).data());
  return {Load<int32_t>(bytes), Load<int32_t>(bytes + 4), int64_t{Load<uint32_t>(bytes + 8)} * 1'000'000};
}

// Returns a member of an object, or null if there is no such member.
const json& Member(const json& object, const std::string& name) {
  static const json kNothing;
  const auto found = object.find(name);
  return found == object.end() ? kNothing : *found;
}

bool StartsWith(const json& text, std::string_view prefix) {
  return text.is_string() && text.get_ref<const std::string&>().starts_with(prefix);
}

// The element of `list` with this name. The one at `likely` is tried first.
const json& Named(const json& list, const std::string& name, size_t likely) {
  static const json kNothing;
  if (!list.is_array()) return kNothing;
  const auto has_name = [&](const json& element) { return Member(element, "name") == name; };
  if (likely < list.size() && has_name(list[likely])) return list[likely];
  const auto found = std::ranges::find_if(list, has_name);
  return found == list.end() ? kNothing : *found;
}

json FooterJson(const parquet::FileMetaData& footer, std::string_view key) {
  const auto& entries = footer.key_value_metadata();
  const int index = entries ? entries->FindKey(key) : -1;
  return index < 0 ? json() : json::parse(entries->value(index), nullptr, /*allow_exceptions=*/false);
}

// A nested type of the same kind with other parts.
TypePtr WithFields(const arrow::DataType& type, const arrow::FieldVector& parts) {
  switch (type.id()) {
    case arrow::Type::LIST: return arrow::list(parts[0]);
    case arrow::Type::LARGE_LIST: return arrow::large_list(parts[0]);
    case arrow::Type::LIST_VIEW: return arrow::list_view(parts[0]);
    case arrow::Type::LARGE_LIST_VIEW: return arrow::large_list_view(parts[0]);
    case arrow::Type::FIXED_SIZE_LIST:
      return arrow::fixed_size_list(parts[0], static_cast<const arrow::FixedSizeListType&>(type).list_size());
    case arrow::Type::MAP: return std::make_shared<arrow::MapType>(parts[0]);
    default: return arrow::struct_(parts);
  }
}

class Interpreter {
 public:
  explicit Interpreter(const parquet::FileMetaData& footer)
      : columns_(*footer.schema()),
        calendars_(CalendarsOf(footer)),
        by_duckdb_(footer.created_by().starts_with("DuckDB")) {}

  // `spark` is the field's type in Spark's schema, or null.
  ColumnMeaning Of(const SchemaField& field, const json& spark) const {
    const TypePtr& type = field.field->type();
    if (IsVariant(field, spark)) {
      // DuckDB has one null for both, and writes it as the variant's.
      return {JsonType(),
              [one_null = by_duckdb_](const ArrayDataPtr& array) { return VariantsAsJson(array, one_null); }};
    }
    const std::string extension = ExtensionOf(*field.field);
    if (extension == "arrow.bool8" && StorageOf(*type).id() == arrow::Type::INT8) {
      return ValueByValue(arrow::boolean(), [](const ArrayData& array, int64_t row) {
        return static_cast<uint8_t>(array.GetValues<int8_t>(1)[row] != 0);
      });
    }
    if (!extension.empty() && !IsPlainExtension(extension, *type)) return Refused(type, extension);
    if (IsIntervalGroup(*type)) return ValueByValue(arrow::month_day_nano_interval(), FromIntervalGroup);
    return field.is_leaf() ? OfLeaf(type, *columns_.Column(field.column_index), spark)
                           : OfNested(field, spark);
  }

 private:
  // Spark 4.0 names the type only in its own schema.
  bool IsVariant(const SchemaField& field, const json& spark) const {
    return std::ranges::any_of(field.children, [&](const SchemaField& child) {
      return child.is_leaf() && child.field->name() == "metadata" &&
             (spark == "variant" || ExtensionOf(*field.field).ends_with("parquet.variant") ||
              columns_.Column(child.column_index)->schema_node()->parent()->logical_type()->is_variant());
    });
  }

  ColumnMeaning OfLeaf(const TypePtr& type, const parquet::ColumnDescriptor& column,
                       const json& spark) const {
    const parquet::LogicalType& logical = *column.logical_type();
    if (logical.is_invalid()) return Refused(type, "a logical type of a later Parquet");
    if (logical.is_BSON()) return Refused(type, "BSON");
    if (logical.is_enum() && type->id() == arrow::Type::BINARY) return StoredAs(arrow::utf8());
    if (logical.is_interval()) return ValueByValue(arrow::month_day_nano_interval(), FromParquetInterval);
    if (StartsWith(spark, "interval") && type->id() == arrow::Type::INT32)
      return StoredAs(arrow::month_interval());
    if (StartsWith(spark, "interval") && type->id() == arrow::Type::INT64)
      return StoredAs(arrow::duration(arrow::TimeUnit::MICRO));

    const Calendar calendar = column.physical_type() == parquet::Type::INT96 ? calendars_.int96
                              : type->id() == arrow::Type::DATE32            ? calendars_.dates
                              : IsZoned(*type)                               ? calendars_.instants
                                                                             : Calendar::kGregorian;
    if (calendar == Calendar::kGregorian) return {type};
    return {type, [calendar](const ArrayDataPtr& array) { return InGregorian(array, calendar); }};
  }

  ColumnMeaning OfNested(const SchemaField& field, const json& spark) const {
    const arrow::DataType& stored = StorageOf(*field.field->type());
    std::vector<ColumnMeaning> parts;
    arrow::FieldVector fields;
    for (size_t i = 0; i < field.children.size(); ++i) {
      // Arrow has a struct of key and value within each map, and Spark has not.
      parts.push_back(
          Of(field.children[i], stored.id() == arrow::Type::MAP ? spark : SparkPart(spark, stored, i)));
      fields.push_back(stored.field(static_cast<int>(i))->WithType(parts.back().type));
    }
    if (std::ranges::none_of(parts, [](const ColumnMeaning& part) { return part.decode != nullptr; }))
      return {field.field->type()};
    const TypePtr type = WithFields(stored, fields);
    return {type, [type, parts = std::move(parts)](const ArrayDataPtr& array) {
              ArrayDataPtr result = Relabelled(array, type);
              for (size_t i = 0; i < parts.size(); ++i) {
                if (parts[i].decode) result->child_data[i] = parts[i].decode(result->child_data[i]);
              }
              return result;
            }};
  }

  static const json& SparkPart(const json& spark, const arrow::DataType& whole, size_t index) {
    if (whole.id() != arrow::Type::STRUCT) return Member(spark, "elementType");
    if (Member(spark, "type") == "map") return Member(spark, index == 0 ? "keyType" : "valueType");
    return Member(Named(Member(spark, "fields"), whole.field(static_cast<int>(index))->name(), index),
                  "type");
  }

  const parquet::SchemaDescriptor& columns_;
  Calendars calendars_;
  bool by_duckdb_;
};

}  // namespace

std::vector<ColumnMeaning> MeaningsOf(const parquet::arrow::SchemaManifest& manifest,
                                      const parquet::FileMetaData& footer) {
  const Interpreter interpreter(footer);
  const json spark = FooterJson(footer, "org.apache.spark.sql.parquet.row.metadata");
  const json pandas = FooterJson(footer, "pandas");
  const GeometryColumns geometries(footer);
  std::vector<ColumnMeaning> meanings;
  for (const SchemaField& field : manifest.schema_fields) {
    if (const TypePtr geometry = geometries.TypeOf(*field.field)) {
      meanings.push_back(StoredAs(geometry));
      continue;
    }
    const size_t index = meanings.size();
    const std::string& name = field.field->name();
    // fastparquet writes a timedelta as a time of day.
    const bool is_timedelta =
        field.field->type()->Equals(TimeType()) &&
        StartsWith(Member(Named(Member(pandas, "columns"), name, index), "numpy_type"), "timedelta");
    meanings.push_back(
        is_timedelta ? StoredAs(arrow::duration(arrow::TimeUnit::MICRO))
                     : interpreter.Of(field, Member(Named(Member(spark, "fields"), name, index), "type")));
    meanings.back().notice = geometries.NoticeFor(*field.field);
  }
  return meanings;
}

std::optional<RangeIndex> RangeIndexOf(const parquet::FileMetaData& footer) {
  const json pandas = FooterJson(footer, "pandas");
  const json indexes = Member(pandas, "index_columns");
  if (!indexes.is_array() || indexes.size() != 1) return std::nullopt;
  const json& index = indexes[0];
  const auto is_integer = [&](const char* member) { return Member(index, member).is_number_integer(); };
  if (!Member(index, "name").is_string() ||
      !std::ranges::all_of(std::array{"start", "stop", "step"}, is_integer))
    return std::nullopt;
  RangeIndex range{index["name"], index["start"], index["step"]};
  const Int128 span = Int128{index["stop"].get<int64_t>()} - range.start;
  if (range.step == 0 || (span + range.step - (range.step > 0 ? 1 : -1)) / range.step != footer.num_rows())
    return std::nullopt;
  return range;
}

}  // namespace headrace::files
