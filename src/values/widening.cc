#include "values/widening.h"

#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <algorithm>
#include <optional>

#include "values/decimal.h"
#include "values/geometry/geometry.h"

namespace headrace {
namespace {

struct Digits {
  int whole;
  int scale;
};

std::optional<Digits> DigitsOf(const arrow::DataType& type) {
  if (const arrow::DecimalType* decimal = AsDecimal(type))
    return Digits{decimal->precision() - decimal->scale(), decimal->scale()};
  if (!arrow::is_integer(type.id())) return std::nullopt;
  return Digits{DigitCount(Int128{1} << (type.bit_width() - (arrow::is_signed_integer(type.id()) ? 1 : 0))),
                0};
}

TypePtr CommonInteger(const TypePtr& a, const TypePtr& b) {
  const bool a_signed = arrow::is_signed_integer(a->id());
  if (a_signed == arrow::is_signed_integer(b->id())) return a->bit_width() > b->bit_width() ? a : b;
  const int bits = std::max(a->bit_width() * (a_signed ? 1 : 2), b->bit_width() * (a_signed ? 2 : 1));
  for (const TypePtr& type : {arrow::int16(), arrow::int32(), arrow::int64()}) {
    if (type->bit_width() >= bits) return type;
  }
  return DecimalOf(20, 0);
}

// Whether `wide` holds every value of `narrow`, for the pairs that are not both exact numbers.
bool Holds(const arrow::DataType& wide, const arrow::DataType& narrow) {
  if (wide.id() == arrow::Type::BINARY) return IsGeometry(narrow);
  if (wide.id() == arrow::Type::DOUBLE) {
    return narrow.id() == arrow::Type::FLOAT || (arrow::is_integer(narrow.id()) && narrow.bit_width() <= 32);
  }
  return SameType(wide, *TimestampType()) && narrow.id() == arrow::Type::DATE32;
}

TypePtr CommonStruct(const arrow::DataType& a, const arrow::DataType& b) {
  if (a.num_fields() != b.num_fields()) return nullptr;
  arrow::FieldVector fields;
  for (int i = 0; i < a.num_fields(); ++i) {
    const TypePtr type = CommonType(a.field(i)->type(), b.field(i)->type());
    if (!type || a.field(i)->name() != b.field(i)->name()) return nullptr;
    fields.push_back(a.field(i)->WithType(type));
  }
  return arrow::struct_(fields);
}

}  // namespace

TypePtr CommonType(const TypePtr& a, const TypePtr& b) {
  if (SameType(*a, *b) || Holds(*a, *b)) return a;
  if (Holds(*b, *a)) return b;
  if (a->id() == arrow::Type::LIST && b->id() == arrow::Type::LIST) {
    const TypePtr element = CommonType(a->field(0)->type(), b->field(0)->type());
    return element ? ListOf(element) : nullptr;
  }
  if (a->id() == arrow::Type::STRUCT && b->id() == arrow::Type::STRUCT) return CommonStruct(*a, *b);
  if (a->id() == arrow::Type::MAP && b->id() == arrow::Type::MAP) {
    const auto part = [&](int index) {
      return CommonType(a->field(0)->type()->field(index)->type(), b->field(0)->type()->field(index)->type());
    };
    const TypePtr key = part(0);
    const TypePtr item = part(1);
    return key && item ? arrow::map(key, item) : nullptr;
  }
  if (arrow::is_integer(a->id()) && arrow::is_integer(b->id())) return CommonInteger(a, b);
  const std::optional<Digits> first = DigitsOf(*a);
  const std::optional<Digits> second = DigitsOf(*b);
  if (!first || !second) return nullptr;
  const int scale = std::max(first->scale, second->scale);
  const int precision = std::max(first->whole, second->whole) + scale;
  return precision <= kMaxDecimalDigits ? DecimalOf(precision, scale) : nullptr;
}

TypePtr LeafOf(const TypePtr& type) {
  return type->id() == arrow::Type::LIST ? LeafOf(type->field(0)->type()) : type;
}

TypePtr WithLeaf(const TypePtr& type, TypePtr leaf) {
  return type->id() == arrow::Type::LIST ? ListOf(WithLeaf(type->field(0)->type(), std::move(leaf))) : leaf;
}

}  // namespace headrace
