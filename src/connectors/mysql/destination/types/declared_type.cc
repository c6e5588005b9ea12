#include "connectors/mysql/destination/types/declared_type.h"

#include <arrow/type.h>

#include <cmath>
#include <utility>

#include "connectors/mysql/destination/types/holds.h"
#include "connectors/mysql/destination/types/value_checks.h"
#include "connectors/mysql/types.h"
#include "values/calendar.h"
#include "values/column_builder.h"
#include "values/remove_values.h"

namespace headrace::mysql {
namespace {

using arrow::Type;
using database::ValueLimits;

constexpr int64_t kMicrosPerSecond = 1'000'000;
constexpr int kDeepestJson = 100;
constexpr int64_t kUuidLength = 36;

bool IsMoment(const TypeSpec& type) { return type.Is({Kind::kDate, Kind::kDateTime, Kind::kTimestamp}); }

void LimitTimes(const TypeSpec& type, const Server& server, ValueLimits& limits) {
  const int64_t first_day = DaysOf({1, 1, 1});
  const int64_t last_day = DaysOf({9999, 12, 31});
  limits.takes_infinity = false;
  if (type.kind == Kind::kDate) {
    limits.least = first_day;
    limits.most = last_day;
    return;
  }
  limits.step = static_cast<int64_t>(PowerOfTen(6 - static_cast<int>(std::min<int64_t>(type.size, 6))));
  if (type.kind == Kind::kDateTime) {
    limits.least = first_day * kMicrosPerDay;
    limits.most = (last_day + 1) * kMicrosPerDay - 1;
  } else if (type.kind == Kind::kTimestamp) {
    const int64_t last_second = server.mariadb && server.version >= 11'05'00 ? UINT32_MAX : INT32_MAX;
    limits.least = kMicrosPerSecond;
    limits.most = (last_second + 1) * kMicrosPerSecond - 1;
  } else {
    constexpr int64_t kAfterLastHour = int64_t{839} * 3600 * kMicrosPerSecond;
    const int64_t most = kAfterLastHour - (server.mariadb ? 1 : kMicrosPerSecond);
    limits.least = -most;
    limits.most = most;
  }
}

ValueLimits LimitsOf(const TypeSpec& type, const Server& server) {
  ValueLimits limits;
  switch (type.kind) {
    case Kind::kInteger:
    case Kind::kYear:
    case Kind::kBit:
      limits.least = RangeOf(type).least;
      limits.most = RangeOf(type).most;
      break;
    case Kind::kDecimal:
      if (type.is_unsigned) limits.least = 0;
      if (type.size > kMaxDecimalDigits)
        limits.long_number = {static_cast<int>(type.size) - type.scale.value_or(0), type.scale.value_or(0)};
      break;
    case Kind::kFloat:
      limits.takes_infinity = false;
      limits.takes_negative_zero = !server.mariadb;
      break;
    case Kind::kDate:
    case Kind::kDateTime:
    case Kind::kTimestamp:
    case Kind::kTime: LimitTimes(type, server, limits); break;
    case Kind::kChar: limits.padding = database::Padding::kTrimmed; [[fallthrough]];
    case Kind::kVarchar: limits.most_characters = type.size; break;
    case Kind::kText:
      if (type.stores_utf8()) limits.most_bytes = type.size;
      break;
    case Kind::kEnum: limits.labels = type.labels; break;
    case Kind::kBinary: limits.least_bytes = type.size; [[fallthrough]];
    case Kind::kVarbinary:
    case Kind::kBlob: limits.most_bytes = type.size; break;
    case Kind::kVector:
      limits.most_bytes = type.size * int64_t{sizeof(float)};
      limits.least_bytes = server.mariadb ? limits.most_bytes : sizeof(float);
      break;
    case Kind::kJson:
      limits.parsed_json = {.numbers_are_doubles = server.rounds_json_numbers, .deepest = kDeepestJson};
      break;
    default: break;
  }
  return limits;
}

database::TypeFacts FactsOf(const TypeSpec& type, const Server& server) {
  const Column column = SourceColumnOf(type);
  return {.sql = type.Sql(),
          .type = column.open_scale          ? arrow::utf8()
                  : type.kind == Kind::kTime ? TimeType()
                                             : column.type,
          .limits = LimitsOf(type, server),
          .has_values_beyond_carrier = IsMoment(type)};
}

// A text without another spelling is unfit.
template <typename Respell>
ArrayDataPtr Respelled(const ArrayDataPtr& array, const std::string& reason, Unfit& unfit, Respell respell) {
  ColumnBuilder out(array->type, unfit);
  for (int64_t row = 0; row < array->length; ++row) {
    if (IsNull(*array, row)) {
      out.AppendNull();
    } else if (const std::optional<std::string> text = respell(BytesAt(*array, row))) {
      out.AppendBytes(*text);
    } else {
      out.Reject(BytesAt(*array, row), reason);
    }
  }
  return out.Finish();
}

}  // namespace

Column SourceColumnOf(const TypeSpec& type) {
  Column column = ColumnOf("", type.Name(), type.character_set());
  if (type.mark == kUtcMark) column.type = TimestampTzType();
  if (type.mark == kJsonMark) column.type = JsonType();
  return column;
}

bool IsToldBySrid(const GeoReference& reference) {
  const Crs& crs = reference.crs;
  const bool is_public = crs.srid() != 0 && (crs.name().starts_with("EPSG:") || crs == Crs::Default());
  return (is_public || !crs.known()) && reference.edges.empty() && !reference.epoch;
}

DeclaredType::DeclaredType(TypeSpec spec, const Server& server,
                           std::shared_ptr<const CharacterSet> characters)
    : LimitedType(FactsOf(spec, server)),
      spec_(std::move(spec)),
      nearest_(spec_.is_bool() ? arrow::boolean() : facts().type),
      characters_(std::move(characters)) {}

bool DeclaredType::Holds(const ColumnType& other) const { return mysql::Holds(spec_, SpecOf(other)); }

TypePtr DeclaredType::CarrierFor(const TypePtr& incoming, const Arrival& arrival) const {
  const Type::type id = incoming->id();
  const GeometryType* geometry = AsGeometry(*incoming);
  if (spec_.kind == Kind::kUnknown) return nullptr;
  if (spec_.kind == Kind::kGeometry) {
    const bool suits = geometry == nullptr
                           ? SameType(*incoming, *type())
                           : IsToldBySrid(geometry->reference()) &&
                                 (!spec_.srid || spec_.srid == geometry->reference().crs.srid());
    return suits ? incoming : nullptr;
  }
  if (spec_.kind == Kind::kDateTime && IsZoned(*incoming)) return TimestampTzType();
  const bool travels_as_it_is = (id == Type::BOOL && spec_.kind == Kind::kInteger) ||
                                (id == Type::INTERVAL_MONTH_DAY_NANO && spec_.kind == Kind::kTime) ||
                                (id == Type::STRING && IsMoment(spec_) && arrival.is_own) ||
                                (IsUuid(*incoming) && spec_.kind == Kind::kChar && spec_.size == kUuidLength);
  return travels_as_it_is ? incoming : LimitedType::CarrierFor(incoming, arrival);
}

// MySQL and MariaDB have other ranges and other zeros, so even a type's own numbers and times are checked.
ArrayDataPtr DeclaredType::Fit(const ArrayDataPtr& array, const Arrival& arrival, Unfit& unfit) const {
  if (spec_.kind == Kind::kGeometry) return FitGeometries(array, arrival, unfit);
  if (StorageOf(*array->type).id() == Type::STRING) return FitTexts(array, arrival, unfit);
  return FitNumbers(LimitedType::Fit(array, {.is_compared = arrival.is_compared}, unfit), unfit);
}

ArrayDataPtr DeclaredType::FitNumbers(const ArrayDataPtr& array, Unfit& unfit) const {
  const auto remove = [&](const auto& is_unfit) {
    return RemoveValues(array, {0, array->length}, CannotHold(), unfit, is_unfit);
  };
  if (spec_.kind == Kind::kYear) {
    const auto* years = array->GetValues<int16_t>(1);
    return remove([&](int64_t row) { return years[row] > 0 && years[row] <= 1900; });
  }
  if (spec_.kind != Kind::kFloat || (!spec_.scale && !spec_.is_unsigned)) return array;
  const bool is_single = array->type->id() == Type::FLOAT;
  return remove([&](int64_t row) {
    const double value = is_single ? array->GetValues<float>(1)[row] : array->GetValues<double>(1)[row];
    return (spec_.is_unsigned && value < 0) || (spec_.scale && !SurvivesRounding(value, spec_));
  });
}

ArrayDataPtr DeclaredType::FitTexts(const ArrayDataPtr& array, const Arrival& arrival, Unfit& unfit) const {
  if (IsMoment(spec_)) {
    return Respelled(array, CannotHold(), unfit,
                     [&](std::string_view text) { return WithDigitsOf(text, spec_); });
  }
  if (spec_.kind == Kind::kAddress && !arrival.is_own) {
    return Respelled(array, CannotHold(), unfit,
                     [&](std::string_view text) { return CanonicalAddress(text, spec_.base == "inet6"); });
  }
  const std::optional<database::ParsedJson>& json = facts().limits.parsed_json;
  const bool is_own = arrival.is_own && !(json && json->numbers_are_doubles);
  ArrayDataPtr fitted =
      LimitedType::Fit(array, {.is_own = is_own, .is_compared = arrival.is_compared}, unfit);
  if (json && arrival.is_own && arrival.is_compared)
    fitted = Respelled(fitted, CannotHold(), unfit, WithoutTrailingZeros);
  if (!json && spec_.kind != Kind::kSet && !characters_) return fitted;
  const int64_t most_bytes = spec_.kind == Kind::kText ? spec_.size : INT64_MAX - 1;
  return RemoveValues(fitted, {0, fitted->length}, CannotHold(), unfit, [&](int64_t row) {
    const std::string_view text = BytesAt(*fitted, row);
    if (spec_.kind == Kind::kSet) return !IsCanonicalSet(text, spec_.labels);
    return json ? !HasOnlyDoubles(text) : characters_->Size(text).value_or(INT64_MAX) > most_bytes;
  });
}

ArrayDataPtr DeclaredType::FitGeometries(const ArrayDataPtr& array, const Arrival& arrival,
                                         Unfit& unfit) const {
  if (arrival.is_own) return array;
  return RemoveValues(array, {0, array->length}, CannotHold(), unfit, [&](int64_t row) {
    if (IsGeometry(*array->type)) return !IsStorableGeometry(BytesAt(*array, row), spec_.base);
    const arrow::ArrayData& srids = *array->child_data[0];
    const arrow::ArrayData& shapes = *array->child_data[1];
    const int64_t at = array->offset + row;
    return IsNull(srids, at) || IsNull(shapes, at) ||
           (spec_.srid && spec_.srid != srids.GetValues<uint32_t>(1)[at]) ||
           !IsStorableGeometry(BytesAt(shapes, at), spec_.base);
  });
}

}  // namespace headrace::mysql
