#include "copy/plan/untyped_columns.h"

#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <algorithm>

#include "api/untyped.h"
#include "values/convert.h"
#include "values/number_types.h"

namespace headrace {
namespace {

using arrow::DataType;
using arrow::Type;

bool MayStandFor(const DataType& from, const DataType& to) {
  if (from.id() == Type::STRING || SameType(from, to)) return true;
  if (IsNumber(from)) return IsNumber(to) || to.id() == Type::BOOL;
  if (from.id() == Type::TIMESTAMP)
    return (to.id() == Type::TIMESTAMP || to.id() == Type::DATE32) && IsZoned(from) == IsZoned(to);
  return arrow::is_nested(from.id()) && from.id() == to.id() &&
         std::ranges::equal(from.fields(), to.fields(), [](const auto& part, const auto& held) {
           return MayStandFor(*part->type(), *held->type());
         });
}

}  // namespace

bool TakesExistingType(const ColumnPlan& column) {
  return !column.named && IsUntyped(column.read.value().column) &&
         CanConvert(*column.type, *column.existing) && MayStandFor(*column.type, *column.existing);
}

bool TriesExistingType(const ColumnPlan& column) {
  const bool may_be_narrower =
      (arrow::is_floating(column.type->id()) && IsExact(*column.existing)) ||
      (column.type->id() == Type::TIMESTAMP && column.existing->id() == Type::DATE32);
  return may_be_narrower && TakesExistingType(column);
}

}  // namespace headrace
