#include "database/types/limited_type.h"

#include <arrow/type.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "database/types/value_fitter.h"
#include "values/convert.h"
#include "values/number_types.h"
#include "values/widening.h"

namespace headrace::database {
namespace {

using arrow::Type;

// The digits of an exact number. Nothing for any other type.
std::optional<LongNumber> DigitsOf(const TypePtr& type) {
  if (!IsExact(*type)) return std::nullopt;
  const TypePtr exact = AsDecimal(*type) != nullptr ? type : CommonType(type, DecimalOf(1, 0));
  const arrow::DecimalType& decimal = *AsDecimal(*exact);
  return LongNumber{.whole_digits = decimal.precision() - decimal.scale(),
                    .fraction_digits = decimal.scale()};
}

bool HasDigitsFor(const LongNumber& wide, const LongNumber& narrow) {
  constexpr int kAny = std::numeric_limits<int>::max();
  return wide.whole_digits.value_or(kAny) >= narrow.whole_digits.value_or(kAny) &&
         wide.fraction_digits.value_or(kAny) >= narrow.fraction_digits.value_or(kAny);
}

int DepthOf(const arrow::DataType& type) {
  return type.id() == Type::LIST ? 1 + DepthOf(*type.field(0)->type()) : 0;
}

// Whether converting values keeps their meaning, as far as it succeeds.
bool KeepsMeaning(const TypePtr& from, const TypePtr& to) {
  const arrow::DataType& value = *LeafOf(from);
  const arrow::DataType& held = *LeafOf(to);
  if (value.id() == Type::BINARY) return held.id() == Type::BINARY;
  const auto is_moment = [](const arrow::DataType& type) {
    return type.id() == Type::TIMESTAMP || type.id() == Type::DATE32;
  };
  if (is_moment(value) && is_moment(held) && IsZoned(value) != IsZoned(held)) return false;
  return CanConvert(*from, *to);
}

}  // namespace

LimitedType::LimitedType(TypeFacts facts) : facts_(std::move(facts)) {}

bool LimitedType::Holds(const ColumnType& other) const {
  const TypeFacts& narrow = static_cast<const LimitedType&>(other).facts_;
  if (narrow.sql == facts_.sql) return true;
  const ValueLimits& limits = facts_.limits;
  if (!facts_.family.empty() && facts_.family == narrow.family) {
    if (!limits.labels || !narrow.limits.labels) return facts_.size >= narrow.size;
    return std::ranges::mismatch(*narrow.limits.labels, *limits.labels).in1 == narrow.limits.labels->end();
  }
  if (limits.long_number) {
    const std::optional<LongNumber> digits =
        narrow.limits.long_number ? narrow.limits.long_number : DigitsOf(LeafOf(narrow.type));
    return digits && DepthOf(*facts_.type) == DepthOf(*narrow.type) &&
           HasDigitsFor(*limits.long_number, *digits) &&
           (!limits.least || narrow.limits.least == limits.least);
  }
  if (!facts_.is_widest) return false;
  if (facts_.type->id() == Type::STRING && arrow::is_integer(narrow.type->id())) return true;
  const TypePtr common = CommonType(facts_.type, narrow.type);
  return common && SameType(*common, *facts_.type);
}

TypePtr LimitedType::CarrierFor(const TypePtr& incoming, const Arrival& /*arrival*/) const {
  if (const std::optional<LongNumber>& number = facts_.limits.long_number) {
    const TypePtr leaf = LeafOf(incoming);
    if (DepthOf(*incoming) != DepthOf(*facts_.type) || (!IsNumber(*leaf) && leaf->id() != Type::STRING))
      return nullptr;
    const std::optional<LongNumber> digits = DigitsOf(leaf);
    if (!digits || !HasDigitsFor(*number, *digits)) return facts_.type;
    const int scale = digits->fraction_digits.value_or(0);
    return WithLeaf(incoming, DecimalOf(digits->whole_digits.value_or(0) + scale, scale));
  }
  return SameType(*incoming, *facts_.type) || KeepsMeaning(incoming, facts_.type) ? facts_.type : nullptr;
}

ArrayDataPtr LimitedType::Fit(const ArrayDataPtr& array, const Arrival& arrival, Unfit& unfit) const {
  return FitWithin(facts_.limits, array, arrival, CannotHold(), unfit);
}

}  // namespace headrace::database
