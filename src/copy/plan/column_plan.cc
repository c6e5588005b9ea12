#include "copy/plan/column_plan.h"

#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <map>
#include <set>

#include "api/generated_column.h"
#include "api/untyped.h"
#include "base/error.h"
#include "base/option_names.h"
#include "base/strings.h"
#include "copy/declared/declared_columns.h"
#include "copy/options/named_types.h"
#include "copy/plan/case_twins.h"
#include "copy/plan/geometry_plan.h"
#include "copy/plan/named_columns.h"
#include "copy/plan/untyped_columns.h"
#include "copy/privacy/column_hasher.h"
#include "copy/privacy/protected_uses.h"
#include "source/column_protection.h"
#include "source/sql_relation.h"
#include "values/convert.h"
#include "values/decimal.h"
#include "values/number_types.h"
#include "values/widening.h"

namespace headrace {
namespace {

bool IsText(const TypePtr& type) { return type->id() == arrow::Type::STRING; }
bool IsBinary(const TypePtr& type) { return type->id() == arrow::Type::BINARY; }

// Whether `a` and `b` differ at most in the precision and scale of a decimal.
bool BothDecimal(const TypePtr& a, const TypePtr& b) {
  return AsDecimal(*LeafOf(a)) != nullptr && AsDecimal(*LeafOf(b)) != nullptr &&
         SameType(*WithLeaf(a, LeafOf(b)), *b);
}

// Whether `wanted` is the same kind of timestamp as `type`, in microseconds where that has nanoseconds.
bool HasMoreYears(const arrow::DataType& wanted, const arrow::DataType& type) {
  return (wanted.Equals(TimestampType()) && type.Equals(arrow::timestamp(arrow::TimeUnit::NANO))) ||
         (wanted.Equals(TimestampTzType()) && type.Equals(arrow::timestamp(arrow::TimeUnit::NANO, "UTC")));
}

// A hash does not depend on the destination. A number of open scale comes as text, which has all its digits.
void PlanHash(ColumnPlan& column, const ColumnProtection& protection) {
  const Column source = column.read->column;
  if (!column.named) {
    const bool as_text = source.open_scale && AsDecimal(*source.type) != nullptr;
    column.type = source.type;
    column.read = ColumnRead::Of(source, as_text ? Form::kText : Form::kNative);
  }
  column.hasher =
      std::make_shared<ColumnHasher>(protection.hash_key(), column.type, IsPadded(source.source_type));
  column.type = arrow::utf8();
  column.open_scale = false;
}

// Matches the planned columns to the existing ones by exact name, or else in any letter case: many readers
// could not tell such columns apart.
void MatchExisting(std::vector<ColumnPlan>& plan, const arrow::Schema& existing, bool keeps_names) {
  std::set<std::string> incoming;
  for (const ColumnPlan& column : plan) incoming.insert(column.name);
  std::map<std::string, int> unclaimed;
  for (int i = 0; i < existing.num_fields(); ++i) {
    if (!incoming.contains(existing.field(i)->name())) unclaimed.emplace(Lower(existing.field(i)->name()), i);
  }
  for (ColumnPlan& column : plan) {
    int index = existing.GetFieldIndex(column.name);
    if (index < 0) {
      const auto other_case = unclaimed.extract(Lower(column.name));
      if (other_case.empty()) continue;
      index = other_case.mapped();
    }
    column.existing = existing.field(index)->type();
    if (keeps_names) column.name = existing.field(index)->name();
  }
}

// Lets an open scale start from that of the existing column. False if that is no decimal of 38 digits.
bool AdoptScale(ColumnPlan& column, Existing fate) {
  if (!column.open_scale || !BothDecimal(column.type, column.existing)) return false;
  const arrow::DecimalType& decimal = *AsDecimal(*LeafOf(column.existing));
  if (decimal.precision() != kMaxDecimalDigits) return false;
  column.type = column.existing;
  column.least_scale = fate == Existing::kExtended ? decimal.scale() : 0;
  return true;
}

// The type that holds the table's rows and the new ones. Null if only a lossy change would.
TypePtr JointType(const ColumnPlan& column) {
  const TypePtr& incoming = column.type;
  const TypePtr& existing = column.existing;
  if (column.named && IsText(incoming) && MayBecomeText(*existing)) return incoming;
  // The table's own values never become text unasked: the source's text for them cannot be known here.
  if (IsBinary(existing) || (IsText(existing) && !IsBinary(incoming))) return existing;
  if (TakesAsGeometry(*existing, *incoming)) return existing;
  // The source promises no size, so each value is checked against the column.
  if (column.open_scale && BothDecimal(incoming, existing)) return existing;
  // Each timestamp is checked against a column in nanoseconds, which has fewer years.
  if (incoming->id() == arrow::Type::TIMESTAMP &&
      existing->Equals(arrow::timestamp(arrow::TimeUnit::NANO,
                                        static_cast<const arrow::TimestampType&>(*incoming).timezone()))) {
    return existing;
  }
  return CommonType(existing, incoming);
}

// The type for a column whose two types have none in common, or null. A mirror rather follows its source by
// defining the table anew.
TypePtr TypeDespiteConflict(const ColumnPlan& column, const Options& options) {
  if (TakesExistingType(column)) return column.existing;
  const bool has_become_text = IsText(column.type) && MayBecomeText(*column.existing);
  return has_become_text && !IsMirror(options) ? column.type : nullptr;
}

// A key of JSON Lines with values of several kinds is JSON, whose strings have quotes. The strings of earlier
// files have none.
void RefuseQuotedStrings(const ColumnPlan& column) {
  const Column& source = column.read->column;
  if (!IsUntyped(source) || !IsJson(*column.type) || !IsText(column.existing)) return;
  throw Error(
      ErrorKind::kValue,
      fmt::format("column {} is text at the destination, and has other values than strings in the files",
                  column.name),
      fmt::format("read each value as text by selecting * REPLACE ({0} ->> '$' AS {0}) with {1}",
                  source.expression, OptionName("select")));
}

// A column holds bytes if earlier runs met text that is not UTF-8. The converted text would be other bytes.
void RefuseConvertedBytes(const ColumnPlan& column) {
  if (!IsBinary(column.existing) || !IsText(column.type) || column.named) return;
  throw Error(
      ErrorKind::kValue,
      fmt::format("column {} holds bytes at the destination, which {} would mix with converted text",
                  column.name, OptionName("source_encoding")),
      fmt::format("copy into another table with {}; {} would lose the rows that the source no longer has",
                  OptionName("into"), OptionSetting("mode", "replace")));
}

void RefuseMixedForms(const ColumnPlan& column, const Options& options) {
  if (!options.source_files.encoding.empty()) RefuseConvertedBytes(column);
  if (!column.hasher) RefuseQuotedStrings(column);
}

void Extend(ColumnPlan& column, const Options& options) {
  RefuseMixedForms(column, options);
  if (column.hasher) return;  // Hashes are text, whatever the table has.
  if (AdoptScale(column, Existing::kExtended)) return;
  if (column.open_scale && AsDecimal(*column.type) != nullptr && arrow::is_integer(column.existing->id()))
    return;
  TypePtr joint = JointType(column);
  if (TriesExistingType(column)) {
    column.wider = joint ? joint : IsMirror(options) ? column.type : nullptr;
    joint = column.existing;
  }
  if (!joint) joint = TypeDespiteConflict(column, options);
  if (!joint) {
    throw Error(
        ErrorKind::kValue,
        fmt::format("column {} is {} at the source and {} at the destination, and neither holds the other",
                    column.name, TypeName(*column.type), TypeName(*column.existing)),
        fmt::format(
            "keep every value with {}{}; {} converts each value exactly, or fails",
            OptionSetting("custom_schema",
                          fmt::format("'{} string'", Enclose(column.read->column.name, '"'))),
            MayBecomeText(*column.existing)
                ? ""
                : fmt::format(" in another table, named with {}", OptionName("into")),
            OptionSetting("custom_schema", fmt::format("'{} {}'", Enclose(column.read->column.name, '"'),
                                                       TypeName(*column.existing)))));
  }
  if (!SameType(*joint, *column.type)) column.ReadAs(Column(column.read->column), joint);
}

// Whether a copy could have given the column its type unasked. Otherwise 7 would pass for a copy of '007'.
bool IsComparable(const ColumnPlan& column) {
  if (!column.existing) return false;
  const TypePtr joint = JointType(column);
  return (IsExact(*column.type) && IsExact(*column.existing)) || BothDecimal(column.type, column.existing) ||
         TriesExistingType(column) ||
         (joint ? SameType(*joint, *column.existing) : TakesExistingType(column));
}

std::vector<ColumnPlan> InExistingOrder(std::vector<ColumnPlan> incoming, const arrow::Schema& existing,
                                        const Options& options) {
  std::vector<ColumnPlan> plan;
  for (const auto& field : existing.fields())
    plan.push_back({.name = field->name(), .type = field->type(), .existing = field->type()});
  if (std::ranges::none_of(incoming, [](const ColumnPlan& column) { return column.existing != nullptr; })) {
    throw Error(ErrorKind::kValue, "the table at the destination has none of the source's columns",
                fmt::format("check {}; {} would lose the table's rows", OptionName("into"),
                            OptionSetting("mode", "replace")));
  }
  for (ColumnPlan& column : incoming) {
    if (column.existing) {
      if (!column.declared) Extend(column, options);
      plan[existing.GetFieldIndex(column.name)] = std::move(column);
    } else {
      plan.push_back(std::move(column));
    }
  }
  std::erase_if(plan, [&](const ColumnPlan& column) {
    return !column.read && IsGenerated(*existing.GetFieldByName(column.name));
  });
  return plan;
}

// Completes a plan for a destination that has declared types.
std::vector<ColumnPlan> Declared(std::vector<ColumnPlan> plan, DeclaringInputs in, const Relation& relation,
                                 const SqlText& dialect, std::vector<std::string>& notices) {
  if (in.options.key.empty()) in.key = relation.primary_key;
  for (const std::string& typed : in.options.key)
    in.key.push_back(RequireColumn(relation.columns, typed, OptionName("key"), dialect).name);
  if (in.existing != nullptr) MatchExisting(plan, *in.existing, /*keeps_names=*/true);
  for (const ColumnPlan& column : plan) {
    if (column.existing && in.fate == Existing::kExtended) RefuseMixedForms(column, in.options);
  }
  DeclareColumns(plan, in, notices);
  if (in.existing == nullptr || in.fate != Existing::kExtended) return plan;
  return InExistingOrder(std::move(plan), *in.existing, in.options);
}

// Gives the columns their names at the destination, which must differ there.
void StoreNames(std::vector<ColumnPlan>& plan, const SchemaPtr& existing, const Capabilities& destination,
                std::vector<std::string>& notices) {
  const auto stored = [&](const std::string& name) {
    return destination.stored_name != nullptr ? destination.stored_name(name) : name;
  };
  const auto folded = [&](const std::string& name) {
    return destination.names_ignore_case ? Lower(name) : stored(name);
  };
  if (folded("a") == folded("A")) NumberCaseTwins(plan, existing, folded, notices);
  std::map<std::string, std::string> by_folded_name;
  for (ColumnPlan& column : plan) {
    if (!IsUtf8(column.name)) {
      throw Error(ErrorKind::kValue, fmt::format("the name of column {} is not UTF-8", Excerpt(column.name)),
                  fmt::format("rename it at the source, or leave it out with {}", OptionName("select")));
    }
    if (const auto [other, is_new] = by_folded_name.emplace(folded(column.name), column.name); !is_new) {
      throw Error(ErrorKind::kValue,
                  fmt::format("the columns {} and {} would have the same name in {}", other->second,
                              column.name, destination.name),
                  fmt::format("rename one with {}", OptionName("select")));
    }
    column.name = stored(column.name);
  }
}

}  // namespace

ColumnPlan ColumnPlan::Natural(const Column& column) {
  return {.name = column.name,
          .type = column.type,
          .read = ColumnRead::Of(column),
          .open_scale = column.open_scale};
}

void ColumnPlan::ReadAs(const Column& source, const TypePtr& wanted) {
  if (hasher) return;
  const Column column = ColumnToRead(source, *wanted);
  type = wanted;
  open_scale = false;
  // A decimal's decoder would refuse NaN and long numbers, and one of nanoseconds far years, which the wanted
  // type may hold. A guess has no such values, and its text may be in another spelling.
  const bool through_text = IsText(wanted) ||
                            (AsDecimal(*column.type) != nullptr && AsDecimal(*wanted) == nullptr &&
                             !(IsUntyped(column) && IsNumber(*wanted))) ||
                            (named && HasMoreYears(*wanted, *column.type));
  if (SameType(*column.type, *wanted) || BothDecimal(column.type, wanted)) {
    read = {.column = column, .type = wanted};
  } else {
    read = ColumnRead::Of(column, IsBinary(wanted) ? Form::kBytes
                                  : through_text   ? Form::kText
                                                   : Form::kNative);
  }
}

PlannedColumn ColumnPlan::Describe() const {
  std::string type_name = declared ? declared->type->sql() : TypeName(*type);
  if (open_scale) type_name = "DECIMAL(38,s)" + type_name.substr(type_name.find(')') + 1);
  if (hasher) type_name += " (hashed)";
  return {name, read ? read->column.source_type : "", type_name};
}

std::vector<ColumnPlan> PlanColumns(const Relation& relation, const SchemaPtr& existing, Existing fate,
                                    const Options& options, const SqlText& dialect,
                                    const Capabilities& destination, std::vector<std::string>& notices) {
  CheckProtectedUses(relation, options, dialect);
  if (relation.columns.empty())
    throw Error(ErrorKind::kValue, "there are no columns to copy",
                fmt::format("leave the table out with {}", OptionName("exclude")));
  std::vector<ColumnPlan> plan;
  for (const Column& column : relation.columns) {
    plan.push_back(ColumnPlan::Natural(column));
    if (!destination.zoned_nanoseconds &&
        LeafOf(column.type)->Equals(arrow::timestamp(arrow::TimeUnit::NANO, "UTC"))) {
      plan.back().ReadAs(column, WithLeaf(column.type, TimestampTzType()));
    }
  }
  NameTypes(relation, options, dialect, plan, notices);
  StoreNames(plan, existing, destination, notices);
  for (ColumnPlan& column : plan) {
    const bool is_hashed = column.read->column.exposure == Exposure::kHashed;
    if (is_hashed || destination.column_types == nullptr)
      SettleGeometry(column, existing.get(), fate, destination, notices);
    if (is_hashed) PlanHash(column, *relation.selection.protection);
    const TypePtr type =
        destination.stored_type != nullptr ? destination.stored_type(column.type) : column.type;
    if (!SameType(*type, *column.type)) column.ReadAs(Column(column.read->column), type);
  }
  if (ColumnTypes* types = destination.column_types)
    return Declared(std::move(plan), {*types, existing.get(), fate, options}, relation, dialect, notices);
  if (!existing) return plan;

  MatchExisting(plan, *existing, /*keeps_names=*/fate != Existing::kReplaced);
  if (fate == Existing::kExtended) return InExistingOrder(std::move(plan), *existing, options);
  if (fate == Existing::kCompared) std::erase_if(plan, std::not_fn(IsComparable));
  for (ColumnPlan& column : plan) {
    if (fate == Existing::kCompared) column.ReadAs(Column(column.read->column), column.existing);
    if (fate == Existing::kReplaced && column.existing) AdoptScale(column, fate);
  }
  return plan;
}

bool IsMirror(const Options& options) {
  return options.mode == Mode::kSync && options.keep == Keep::kNothing && options.shard.empty();
}

bool HasGeneratedColumn(const arrow::Schema& existing) {
  return std::ranges::any_of(existing.fields(), [](const auto& field) { return IsGenerated(*field); });
}

void RefuseToRedefineGenerated(const arrow::Schema& existing, const std::string& reason) {
  if (!HasGeneratedColumn(existing)) return;
  throw Error(
      ErrorKind::kDestination,
      fmt::format("{}, and the table cannot be defined anew without losing its generated columns", reason),
      fmt::format("drop the generated columns, or change the table in that way yourself, or copy into "
                  "another table with {}",
                  OptionName("into")));
}

bool IsPadded(const std::string& source_type) {
  const std::string type = Lower(source_type);
  const std::string_view name = std::string_view(type).substr(0, type.find('('));
  return name == "char" || name == "character" || name == "nchar" || name == "bpchar";
}

bool MayBecomeText(const arrow::DataType& existing) { return arrow::is_integer(existing.id()); }

const ColumnPlan& PlanOf(const std::vector<ColumnPlan>& plan, const std::string& source_name) {
  const auto found = std::ranges::find_if(
      plan, [&](const ColumnPlan& column) { return column.read && column.read->column.name == source_name; });
  if (found == plan.end())
    throw Error(ErrorKind::kValue, fmt::format("column {} is not at the destination", source_name));
  return *found;
}

std::vector<ColumnPlan> ColumnsCalled(const std::vector<ColumnPlan>& plan,
                                      const std::vector<std::string>& names) {
  std::vector<ColumnPlan> columns;
  for (const std::string& name : names) columns.push_back(*std::ranges::find(plan, name, &ColumnPlan::name));
  return columns;
}

std::vector<std::string> PartitionColumns(const Relation& relation, const std::vector<ColumnPlan>& plan,
                                          const Options& options, const SqlText& dialect) {
  std::vector<std::string> names;
  for (const ComputedColumn& column : options.partition_by)
    names.push_back(
        PlanOf(plan, RequireColumn(relation.columns, column.name, OptionName("partition_by"), dialect).name)
            .name);
  return names;
}

SchemaPtr SchemaOf(const std::vector<ColumnPlan>& plan) {
  arrow::FieldVector fields;
  const bool declares =
      std::ranges::any_of(plan, [](const ColumnPlan& column) { return column.declared.has_value(); });
  for (const ColumnPlan& column : plan)
    fields.push_back(declares ? DeclaredField(column) : arrow::field(column.name, column.type));
  return arrow::schema(std::move(fields));
}

}  // namespace headrace
