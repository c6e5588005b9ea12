#include "connectors/postgres/destination/types/column_type.h"

#include <arrow/buffer.h>
#include <arrow/type.h>

#include <algorithm>
#include <array>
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

// Whether the type's parser drops or rounds a part of a time or a float without a word.
bool MayLoseDigits(const CatalogType& type) {
  const auto is_named = [&](std::string_view part) { return type.base.bare.find(part) != std::string::npos; };
  return std::ranges::any_of(
      std::array{"date", "time", "tsrange", "tstzrange", "tsmultirange", "tstzmultirange", "float4", "real"},
      is_named);
}

// Whether a time in the text has an offset.
bool HasZone(std::string_view text) {
  for (size_t colon = text.find(':'); colon != std::string_view::npos; colon = text.find(':', colon + 1)) {
    const size_t end = text.find_first_not_of("0123456789:. ", colon);
    if (end != std::string_view::npos && std::string_view("+-Z").find(text[end]) != std::string_view::npos)
      return true;
  }
  return false;
}

// Whether the server's spelling of a text has its digits, but for zeros, and has neither gained nor lost a
// zone. A time with an offset may be shown in another zone, so there only the fractions are compared.
bool SaysTheSame(std::string_view given, std::string_view spelled) {
  const bool has_zone = HasZone(given);
  const auto digits = [&](std::string_view text) {
    std::string kept;
    bool is_fraction = false;
    for (const char c : text) {
      is_fraction = c == '.' || (is_fraction && c >= '0' && c <= '9');
      if (c > '0' && c <= '9' && (is_fraction || !has_zone)) kept += c;
    }
    return kept;
  };
  return has_zone == HasZone(spelled) && digits(given) == digits(spelled);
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
  // Only an array's own text has the scale of each number.
  const bool has_own_scales = arrival.is_own && declared_.column.open_scale && own.dimensions > 0;
  if (has_own_scales && SameType(*incoming, *type())) return arrow::utf8();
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
  if ((is_parsed || is_odd) && (!arrival.is_own || arrival.is_compared || declared_.has_narrow_fields)) {
    const bool are_elements = dimensions > 0;
    fitted = FitElements(fitted, [&](const ArrayDataPtr& texts) {
      return FitByServer(texts, are_elements, arrival.is_own, unfit);
    });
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

ArrayDataPtr PostgresType::FitByServer(const ArrayDataPtr& texts, bool are_elements, bool is_own,
                                       Unfit& unfit) const {
  const bool checks_digits = !is_own && MayLoseDigits(declared_);
  const std::vector<TextCell> spelled = Spell(*texts, are_elements ? declared_.element_base : declared_.base);
  ColumnBuilder out(arrow::utf8(), unfit);
  for (int64_t row = 0; row < texts->length; ++row) {
    const TextCell& text = spelled[row];
    const auto is_kept = [&](std::string_view given) {
      return *text == given ||
             (!declared_.has_narrow_fields && (!checks_digits || SaysTheSame(given, *text)));
    };
    if (text && is_kept(BytesAt(*texts, row))) {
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
