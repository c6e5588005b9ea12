#include "connectors/postgres/destination/types/column_type.h"

#include <arrow/buffer.h>
#include <arrow/type.h>

#include <unordered_map>
#include <utility>

#include "connectors/postgres/destination/types/limits.h"
#include "values/column_builder.h"
#include "values/geometry/geometry.h"
#include "values/geometry/geometry_values.h"
#include "values/remove_values.h"

namespace headrace::postgres {
namespace {

// The innermost type of a list, and its depth.
std::pair<const arrow::DataType*, int> ElementOf(const arrow::DataType& type) {
  if (type.id() != arrow::Type::LIST) return {&type, 0};
  const auto [element, depth] = ElementOf(*type.field(0)->type());
  return {element, depth + 1};
}

// Applies `fit` to an array, or to the innermost elements of its lists. Those of other rows are left out.
ArrayDataPtr FitElements(const ArrayDataPtr& array,
                         const std::function<ArrayDataPtr(const ArrayDataPtr&)>& fit) {
  if (array->type->id() != arrow::Type::LIST || array->length == 0)
    return array->length == 0 ? array : fit(array);
  const int64_t begin = ElementsAt(*array, 0).begin;
  const int64_t end = ElementsAt(*array, array->length - 1).end;
  const ArrayDataPtr elements = array->child_data[0]->Slice(begin, end - begin);
  const ArrayDataPtr fitted = FitElements(elements, fit);
  if (fitted == elements) return array;
  std::vector<int32_t> offsets(array->offset + array->length + 1);
  for (int64_t row = 0; row < array->length; ++row)
    offsets[array->offset + row + 1] = static_cast<int32_t>(ElementsAt(*array, row).end - begin);
  ArrayDataPtr lists = array->Copy();
  lists->buffers[1] = arrow::Buffer::FromVector(std::move(offsets));
  lists->child_data[0] = fitted;
  return lists;
}

database::TypeFacts TextFacts(const CatalogType& declared, const DestinationFacts& server,
                              ServerValues& values) {
  database::TypeFacts facts{.sql = declared.sql, .type = arrow::utf8(), .limits = TextLimits(server, values)};
  // That type's input keeps the first byte of any text.
  if (declared.native().base.oid == oid::kOneChar && declared.native().dimensions == 0)
    facts.limits.most_bytes = 1;
  return facts;
}

}  // namespace

PostgresType::PostgresType(CatalogType declared, const DestinationFacts& server, ServerValues& values)
    : LimitedType(FactsOf(declared, server, values)),
      declared_(std::move(declared)),
      text_(TextFacts(declared_, server, values)),
      values_(values) {}

UploadForm PostgresType::UploadOf(const arrow::DataType& carrier) const {
  const auto [element, dimensions] = ElementOf(carrier);
  const NativeType& own = native();
  const std::string brackets = dimensions > 0 ? "[]" : "";
  if (IsGeometry(carrier)) return {};
  if (dimensions == own.dimensions && own.cast == Cast::kNumeric && element->id() != arrow::Type::STRING)
    return {{WireType::kNumeric, oid::kNumeric}, "pg_catalog.numeric" + brackets};
  const bool takes_text =
      own.wire == WireType::kBytes || own.wire == WireType::kJsonb || own.wire == WireType::kNumeric;
  if (dimensions == own.dimensions && own.cast == Cast::kNone &&
      (takes_text || element->id() != arrow::Type::STRING))
    return {.format = {own.wire, declared_.element_oid}};
  return {{WireType::kBytes, oid::kText}, "pg_catalog.text" + brackets};
}

TypePtr PostgresType::CarrierFor(const TypePtr& incoming, const Arrival& arrival) const {
  const NativeType& own = native();
  if (const GeometryType* geometry = AsGeometry(*incoming);
      geometry != nullptr && own.spatial != Spatial::kNone) {
    const GeoReference& reference = geometry->reference();
    const uint32_t srid = reference.crs.srid();
    const bool is_geography = own.spatial == Spatial::kGeography;
    const bool is_named = srid != 0 || (!reference.crs.known() && !is_geography);
    const bool means_the_same = is_named && DeclaredSrid(own.base.modifier).value_or(srid) == srid &&
                                reference.edges == (is_geography ? "spherical" : "") && !reference.epoch;
    return means_the_same ? incoming : nullptr;
  }
  const bool is_literal = own.dimensions > 0 || (arrival.is_own && has_values_beyond_carrier());
  if (is_literal && incoming->id() == arrow::Type::STRING) return incoming;
  return LimitedType::CarrierFor(incoming, arrival);
}

ArrayDataPtr PostgresType::Fit(const ArrayDataPtr& array, const Arrival& arrival, Unfit& unfit) const {
  if (IsGeometry(*array->type)) return arrival.is_own ? array : FitGeometries(array, unfit);
  const UploadForm form = UploadOf(*array->type);
  const bool is_parsed = !form.staged_as.empty() && form.format.wire == WireType::kBytes;
  // The same declaration may count characters at the source, and bytes here.
  const Arrival checked{.is_own = arrival.is_own && !facts().limits.most_bytes,
                        .is_compared = arrival.is_compared};
  ArrayDataPtr fitted = is_parsed ? array : LimitedType::Fit(array, checked, unfit);
  const auto [element, dimensions] = ElementOf(*array->type);
  if (is_parsed) {
    fitted = FitElements(fitted, [&](const ArrayDataPtr& texts) { return text_.Fit(texts, arrival, unfit); });
  }
  const bool is_odd = IsOddLongNumber(declared_) && element->id() == arrow::Type::STRING;
  if ((is_parsed || is_odd) && (!arrival.is_own || arrival.is_compared)) {
    fitted = FitElements(
        fitted, [&](const ArrayDataPtr& texts) { return FitByServer(texts, dimensions > 0, unfit); });
  }
  if (arrival.is_own) return fitted;
  if (element->id() == arrow::Type::INTERVAL_MONTH_DAY_NANO) {
    fitted = FitElements(fitted, [&](const ArrayDataPtr& intervals) {
      return FitIntervals(intervals, native().base.modifier, CannotHold(), unfit);
    });
  }
  return dimensions > 1 ? FitShapes(fitted, unfit) : fitted;
}

std::vector<TextCell> PostgresType::Spell(const arrow::ArrayData& texts, const BaseType& type) const {
  std::unordered_map<std::string_view, size_t> places;
  std::vector<std::string_view> distinct;
  for (int64_t row = 0; row < texts.length; ++row) {
    if (!IsNull(texts, row) && places.emplace(BytesAt(texts, row), distinct.size()).second)
      distinct.push_back(BytesAt(texts, row));
  }
  const std::vector<TextCell> answers = values_.Spell(distinct, type);
  std::vector<TextCell> spelled(texts.length);
  for (int64_t row = 0; row < texts.length; ++row) {
    if (!IsNull(texts, row)) spelled[row] = answers.at(places.at(BytesAt(texts, row)));
  }
  return spelled;
}

ArrayDataPtr PostgresType::FitByServer(const ArrayDataPtr& texts, bool are_elements, Unfit& unfit) const {
  const std::vector<TextCell> spelled = Spell(*texts, are_elements ? declared_.element_base : declared_.base);
  ColumnBuilder out(arrow::utf8(), unfit);
  for (int64_t row = 0; row < texts->length; ++row) {
    if (const TextCell& text = spelled[row]) {
      out.AppendBytes(*text);
    } else if (IsNull(*texts, row)) {
      out.AppendNull();
    } else {
      out.Reject(BytesAt(*texts, row), CannotHold());
    }
  }
  return out.Finish();
}

// PostGIS refuses a ring that is open, and without a word makes a shape multiple or moves a point onto the
// globe.
ArrayDataPtr PostgresType::FitGeometries(const ArrayDataPtr& geometries, Unfit& unfit) const {
  const ArrayDataPtr texts = InPlainForm(*geometries, arrow::utf8());
  const std::vector<TextCell> spelled = Spell(*texts, declared_.base);
  return RemoveValues(geometries, {0, geometries->length}, CannotHold(), unfit,
                      [&](int64_t row) { return spelled[row] != BytesAt(*texts, row); });
}

}  // namespace headrace::postgres
