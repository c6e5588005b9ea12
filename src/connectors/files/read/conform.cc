#include "connectors/files/read/conform.h"

#include <arrow/array/data.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "values/array_view.h"
#include "values/column_builder.h"
#include "values/columns.h"
#include "values/decimal.h"
#include "values/number_types.h"
#include "values/widening.h"

namespace headrace::files {
namespace {

using arrow::DataType;
using arrow::Type;

// Up to here a double holds every integer, and prints as that integer.
constexpr int64_t kLargestExact = int64_t{1} << 53;

// Which of two types to take, if neither holds all values of the other.
enum class Choice { kFiner, kCoarser, kText };

// pandas has doubles for integers with gaps, and nanoseconds for any time. Text is least, since that is also
// the type of a column without values.
int Fineness(const DataType& type) {
  if (type.id() == Type::STRING) return 0;
  if (arrow::is_integer(type.id()) || type.Equals(TimestampType()) || type.Equals(TimestampTzType()))
    return 1;
  return arrow::is_floating(type.id()) ? 2 : 3;
}

TypePtr Unite(const TypePtr& a, const TypePtr& b, Choice choice);

TypePtr UniteStructs(const DataType& a, const DataType& b, Choice choice) {
  arrow::FieldVector fields = a.fields();
  for (const auto& field : b.fields()) {
    const int index = static_cast<const arrow::StructType&>(a).GetFieldIndex(field->name());
    if (index < 0) {
      fields.push_back(field);
    } else {
      fields[index] = field->WithType(Unite(fields[index]->type(), field->type(), choice));
    }
  }
  return arrow::struct_(fields);
}

TypePtr Unite(const TypePtr& a, const TypePtr& b, Choice choice) {
  if (TypePtr common = CommonType(a, b)) return common;
  if (a->id() == b->id() && a->id() == Type::STRUCT) return UniteStructs(*a, *b, choice);
  if (a->id() == b->id() && (a->id() == Type::LIST || a->id() == Type::MAP)) {
    const TypePtr part = Unite(a->field(0)->type(), b->field(0)->type(), choice);
    return a->id() == Type::LIST ? ListOf(part) : arrow::map(part->field(0)->type(), part->field(1)->type());
  }
  if (choice == Choice::kText) {
    const bool has_bytes = StorageOf(*a).id() == Type::BINARY || StorageOf(*b).id() == Type::BINARY;
    return has_bytes ? arrow::binary() : arrow::utf8();
  }
  const auto [coarser, finer] = Fineness(*a) <= Fineness(*b) ? std::pair(a, b) : std::pair(b, a);
  if (Fineness(*coarser) == 0) return finer;
  if (choice == Choice::kCoarser) return coarser;
  return finer->id() == Type::FLOAT ? arrow::float64() : finer;
}

bool IsMoment(const DataType& type) { return type.id() == Type::TIMESTAMP || type.id() == Type::DATE32; }

bool KeepsMeaning(const DataType& from, const DataType& to) {
  if (to.id() == Type::STRING || to.id() == Type::BINARY) return true;
  const TypePtr common = CommonType(to.GetSharedPtr(), from.GetSharedPtr());
  return (common && SameType(*common, to)) || (IsExact(from) && IsExact(to)) ||
         (IsMoment(from) && IsMoment(to) && IsZoned(from) == IsZoned(to));
}

[[noreturn]] void Refuse(const DataType& from, const arrow::Field& field) {
  throw Error(ErrorKind::kValue, fmt::format("column {} has values of {} that {} cannot hold", field.name(),
                                             TypeName(from), TypeName(*field.type())));
}

// Turns integers into doubles, or back. Text would take a double for any integer that it prints as.
template <typename From, typename To>
ArrayDataPtr CastWholeNumbers(const arrow::ArrayData& array, const TypePtr& type, const arrow::Field& field) {
  Unfit unfit;
  ColumnBuilder out(type, unfit);
  const From* values = array.GetValues<From>(1);
  for (int64_t row = 0; row < array.length; ++row) {
    if (IsNull(array, row)) {
      out.AppendNull();
      continue;
    }
    const From value = values[row];
    const bool is_near = value >= -kLargestExact && value <= kLargestExact;
    if (!is_near || static_cast<From>(static_cast<To>(value)) != value || (value == 0 && std::signbit(value)))
      Refuse(*array.type, field);
    out.Append(static_cast<To>(value));
  }
  return out.Finish();
}

ArrayDataPtr ConformParts(const ArrayDataPtr& array, const arrow::Field& field) {
  const DataType& type = *field.type();
  ArrayDataPtr result = array->Copy();
  result->type = field.type();
  result->child_data.clear();
  int found = 0;
  for (const auto& part : type.fields()) {
    const arrow::Field named(field.name(), part->type());
    const int index = type.id() == Type::STRUCT
                          ? static_cast<const arrow::StructType&>(*array->type).GetFieldIndex(part->name())
                          : 0;
    found += index < 0 ? 0 : 1;
    result->child_data.push_back(index < 0
                                     ? ConstantColumn(std::nullopt, named, array->offset + array->length)
                                     : Conform(array->child_data[index], named));
  }
  if (found < array->type->num_fields()) Refuse(*array->type, field);
  return result;
}

}  // namespace

std::vector<TypePtr> CandidateTypes(std::span<const TypePtr> types) {
  std::vector<TypePtr> candidates;
  for (const Choice choice : {Choice::kFiner, Choice::kCoarser, Choice::kText}) {
    TypePtr united = types.front();
    for (const TypePtr& type : types) united = Unite(united, type, choice);
    if (candidates.empty() || !SameType(*candidates.back(), *united)) candidates.push_back(united);
  }
  return candidates;
}

ArrayDataPtr Conform(const ArrayDataPtr& array, const arrow::Field& field) {
  const DataType& from = *array->type;
  const DataType& to = *field.type();
  if (from.Equals(to)) return array;
  if (array->GetNullCount() == array->length) return ConstantColumn(std::nullopt, field, array->length);
  if (from.id() == to.id() && arrow::is_nested(to.id())) return ConformParts(array, field);
  if (KeepsMeaning(from, to)) return ConvertExactly(array, field);
  if (arrow::is_integer(from.id()) && to.id() == Type::DOUBLE) {
    const ArrayDataPtr integers = ConvertExactly(array, arrow::Field(field.name(), arrow::int64()));
    return CastWholeNumbers<int64_t, double>(*integers, field.type(), field);
  }
  if (arrow::is_floating(from.id()) && arrow::is_integer(to.id())) {
    const ArrayDataPtr doubles = ConvertExactly(array, arrow::Field(field.name(), arrow::float64()));
    return ConvertExactly(CastWholeNumbers<double, int64_t>(*doubles, arrow::int64(), field), field);
  }
  Refuse(from, field);
}

}  // namespace headrace::files
