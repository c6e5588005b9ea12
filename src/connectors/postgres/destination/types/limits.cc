#include "connectors/postgres/destination/types/limits.h"

#include <arrow/type.h>
#include <fmt/format.h>

#include <algorithm>

#include "values/remove_values.h"

namespace headrace::postgres {
namespace {

using database::TypeFacts;
using database::ValueLimits;

constexpr int64_t kFirstDay = -2'440'588;    // 4714-11-24 BC
constexpr int64_t kLastDay = 2'145'042'905;  // 5874897-12-31
constexpr int kMostWholeDigits = 131'072;
constexpr int kMicroDigits = 6;
constexpr int kMostStepDigits = 18;
constexpr int64_t kLengthHeader = 4;  // What the modifier of a text counts besides its length.

int64_t MicrosPerStep(int64_t digits) {
  return digits < 0 || digits > kMicroDigits
             ? 1
             : static_cast<int64_t>(PowerOfTen(kMicroDigits - static_cast<int>(digits)));
}

void LimitLength(const DeclaredType& base, const DestinationFacts& server, TypeFacts& facts) {
  if (base.modifier < kLengthHeader) return;
  const int64_t length = base.modifier - kLengthHeader;
  facts.limits.most_characters = length;
  if (server.encoding == "SQL_ASCII") facts.limits.most_bytes = length;
  if (base.oid == oid::kPaddedChar) {
    facts.limits.padding = database::Padding::kAdded;
  } else {
    facts.family = "varchar";
    facts.size = length;
  }
}

void LimitNumber(const CatalogType& declared, const DestinationFacts& server, TypeFacts& facts) {
  const std::optional<NumericModifier> modifier = NumericModifier::Of(declared.native().base.modifier);
  ValueLimits& limits = facts.limits;
  if (declared.column.open_scale) {
    facts.type = arrow::utf8();
    for (int i = 0; i < declared.native().dimensions; ++i) facts.type = ListOf(facts.type);
    facts.is_widest = false;
    limits.long_number = {.whole_digits = kMostWholeDigits, .takes_nan = server.version >= 14};
    if (modifier) {
      limits.long_number = {.whole_digits = std::max(modifier->precision - modifier->scale, 0),
                            .fraction_digits = std::max(modifier->scale, 0)};
    }
    return;
  }
  if (!modifier) return;
  facts.has_values_beyond_carrier = true;
  facts.is_widest = modifier->scale >= 0 && modifier->scale <= modifier->precision;
  if (modifier->scale > modifier->precision) limits.most = PowerOfTen(modifier->precision) - 1;
  if (modifier->scale < 0)
    limits.step = static_cast<int64_t>(PowerOfTen(std::min(-modifier->scale, kMostStepDigits)));
  // A step cannot be as coarse as such a scale, so only zero is known to stay as it is.
  if (-modifier->scale > kMostStepDigits) limits.most = 0;
  if (limits.most) limits.least = -*limits.most;
}

void LimitTime(const DeclaredType& base, TypeFacts& facts) {
  facts.limits.step = MicrosPerStep(base.modifier);
  facts.is_widest = facts.limits.step == 1;
  facts.family = fmt::format("time {}", base.oid);
  facts.size = base.modifier < 0 ? kMicroDigits : base.modifier;
  if (base.oid == oid::kTime) return;
  facts.limits.least = kFirstDay * kMicrosPerDay;
  facts.has_values_beyond_carrier = true;
}

void LimitBase(const CatalogType& declared, const DestinationFacts& server, TypeFacts& facts) {
  const DeclaredType& base = declared.native().base;
  ValueLimits& limits = facts.limits;
  switch (base.oid) {
    case oid::kBool:
    case oid::kBytea:
    case oid::kInt2:
    case oid::kInt4:
    case oid::kInt8:
    case oid::kFloat4:
    case oid::kFloat8:
    case oid::kText:
    case oid::kJson:
    case oid::kUuid: return;
    case oid::kVarchar: return LimitLength(base, server, facts);
    case oid::kNumeric: return LimitNumber(declared, server, facts);
    case oid::kTime:
    case oid::kTimestamp:
    case oid::kTimestampTz: return LimitTime(base, facts);
    case oid::kInterval: facts.has_values_beyond_carrier = true; return;
    case oid::kDate:
      limits.least = kFirstDay;
      limits.most = kLastDay;
      return;
    case oid::kPaddedChar: LimitLength(base, server, facts); break;
    case oid::kName: limits.most_bytes = kLongestName; break;
    case oid::kJsonb: limits.parsed_json = {.takes_nul = false}; break;
    case oid::kMoney:
      limits.least = INT64_MIN;
      limits.most = INT64_MAX;
      break;
    default: limits.labels = declared.labels;
  }
  facts.is_widest = false;
}

// Whether the lists of `rows` are equally long and not empty, and so are those within them.
bool IsRectangular(const arrow::ArrayData& level, ChildRows rows) {
  if (level.type->id() != arrow::Type::LIST || rows.begin == rows.end) return true;
  const ChildRows first = ElementsAt(level, rows.begin);
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    const ChildRows list = ElementsAt(level, row);
    if (IsNull(level, row) || list.begin == list.end || list.end - list.begin != first.end - first.begin)
      return false;
  }
  return IsRectangular(*level.child_data[0], {first.begin, ElementsAt(level, rows.end - 1).end});
}

}  // namespace

ValueLimits TextLimits(const DestinationFacts& server, ServerValues& values) {
  ValueLimits limits{.takes_nul = false};
  if (server.encoding != "UTF8" && server.encoding != "SQL_ASCII")
    limits.has_character = [&values](char32_t character) { return values.HasCharacter(character); };
  return limits;
}

TypeFacts FactsOf(const CatalogType& declared, const DestinationFacts& server, ServerValues& values) {
  const NativeType& native = declared.native();
  const bool is_text =
      (native.wire == WireType::kBytes || native.wire == WireType::kJsonb) && native.base.oid != oid::kBytea;
  TypeFacts facts{.sql = declared.sql,
                  .type = declared.column.type,
                  .limits = is_text ? TextLimits(server, values) : ValueLimits(),
                  .is_widest = native.base.modifier < 0,
                  .has_values_beyond_carrier = native.dimensions > 0 || native.spatial != Spatial::kNone};
  LimitBase(declared, server, facts);
  if (!facts.family.empty()) facts.family += std::string(native.dimensions, '[');
  // A domain's checks may refuse any value.
  if (declared.has_domain) {
    facts.is_widest = false;
    facts.family.clear();
  }
  return facts;
}

bool IsOddLongNumber(const CatalogType& declared) {
  if (!declared.column.open_scale) return false;
  const std::optional<NumericModifier> modifier = NumericModifier::Of(declared.native().base.modifier);
  return modifier && (modifier->scale < 0 || modifier->scale > modifier->precision);
}

// The modifier has a bit for each field above the digits of the seconds. The least field decides.
ArrayDataPtr FitIntervals(const ArrayDataPtr& intervals, int64_t modifier, std::string_view reason,
                          Unfit& unfit) {
  enum Field { kMonth = 1, kDay = 3, kHour = 10, kMinute = 11, kSecond = 12 };
  const auto has = [&](Field field) { return modifier < 0 || (modifier >> (16 + field) & 1) != 0; };
  const int64_t micros = has(kSecond)   ? MicrosPerStep(modifier & 0xFFFF)
                         : has(kMinute) ? 60'000'000
                                        : 3'600'000'000;
  const bool has_time = has(kSecond) || has(kMinute) || has(kHour);
  const bool has_days = has_time || has(kDay);
  const bool has_months = has_days || has(kMonth);
  const auto* values = intervals->GetValues<arrow::MonthDayNanoIntervalType::MonthDayNanos>(1);
  return RemoveValues(intervals, {0, intervals->length}, reason, unfit, [&](int64_t row) {
    const auto [months, days, nanos] = values[row];
    return (has_time ? nanos % (micros * 1000) : nanos) != 0 || (!has_days && days != 0) ||
           (!has_months && months % 12 != 0);
  });
}

ArrayDataPtr FitShapes(const ArrayDataPtr& lists, Unfit& unfit) {
  return RemoveValues(
      lists, {0, lists->length}, "is not rectangular, as an array must be", unfit,
      [&](int64_t row) { return !IsRectangular(*lists->child_data[0], ElementsAt(*lists, row)); });
}

}  // namespace headrace::postgres
