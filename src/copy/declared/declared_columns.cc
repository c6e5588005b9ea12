#include "copy/declared/declared_columns.h"

#include <arrow/type.h>
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "api/untyped.h"
#include "base/error.h"
#include "base/option_names.h"
#include "base/strings.h"
#include "copy/plan/own_columns.h"
#include "copy/plan/untyped_columns.h"
#include "values/geometry/geometry.h"
#include "values/number_types.h"
#include "values/widening.h"

namespace headrace {
namespace {

bool IsText(const TypePtr& type) { return type->id() == arrow::Type::STRING; }
bool IsTextOrBytes(const TypePtr& type) { return IsText(type) || type->id() == arrow::Type::BINARY; }

int TextsInKey(const std::vector<ColumnPlan>& plan, const std::function<bool(const ColumnPlan&)>& is_key) {
  const auto texts = std::ranges::count_if(plan, [&](const ColumnPlan& column) {
    return is_key(column) && !IsNumber(*column.type) && !arrow::is_temporal(column.type->id());
  });
  return static_cast<int>(texts);
}

ColumnTypePtr HeldType(ColumnTypes& types, const Declaration& held, const TypePtr& type) {
  return held.sql.empty() ? types.DefaultFor({.type = type}) : types.Named(held.sql);
}

bool IsLongNumber(const ColumnType& type) {
  const TypePtr carrier = IsText(type.type()) ? type.CarrierFor(DecimalOf(1, 0), {}) : nullptr;
  return carrier && IsNumber(*carrier);
}

// The type that holds the table's rows and takes the new ones. Null if there is none.
ColumnTypePtr JointType(ColumnTypes& types, const ColumnTypePtr& held, const ColumnTypePtr& natural,
                        const NewColumn& column) {
  if (held->Holds(*natural)) return held;
  if (IsLongNumber(*held) && !IsLongNumber(*natural) && !IsNumber(*natural->type())) return nullptr;
  if (natural->Holds(*held)) return natural;
  if (IsLongNumber(*held)) return held;
  std::vector<NewColumn> candidates;
  if (IsTextOrBytes(held->type()))
    candidates.push_back({.type = held->type(), .texts_in_key = column.texts_in_key});
  if (const TypePtr common = CommonType(held->type(), natural->type()))
    candidates.push_back({.type = common, .texts_in_key = column.texts_in_key});
  if (IsExact(*held->type()) && IsExact(*natural->type()))
    candidates.push_back({.type = DecimalOf(kMaxDecimalDigits, 0), .open_scale = true});
  for (const NewColumn& candidate : candidates) {
    if (ColumnTypePtr joint = types.DefaultFor(candidate); joint->Holds(*held)) return joint;
  }
  return IsTextOrBytes(held->type()) ? held : nullptr;
}

class Declarer {
 public:
  Declarer(ColumnPlan& column, const DeclaringInputs& in, int texts_in_key)
      : column_(column),
        in_(in),
        source_(column.read.value().column),
        own_(column.named || column.hasher ? nullptr : in.types.OwnTypeOf(source_)),
        texts_in_key_(texts_in_key) {
    if (!column.existing) return;
    declared_.held = Declaration::Of(*in.existing->GetFieldByName(column.name));
    held_ = HeldType(in.types, declared_.held, column.existing);
  }

  // Returns false if the column cannot take the values.
  bool Declare(std::vector<std::string>& notices) {
    if (IsGeometry(*column_.type)) SettleGeometry(notices);
    if (in_.fate != Existing::kCompared) RefuseSpelledBytes();
    const ColumnTypePtr chosen = Choose();
    if (!chosen) return false;
    declared_.types = &in_.types;
    declared_.type = chosen;
    declared_.arrival = {.is_own = own_ && chosen->Holds(*own_),
                         .is_compared = in_.fate == Existing::kCompared || in_.options.verify};
    const TypePtr carrier = chosen->CarrierFor(Incoming(), declared_.arrival);
    if (!carrier || (column_.hasher && !IsText(carrier))) return false;
    if (column_.open_scale || !SameType(*carrier, *column_.type)) column_.ReadAs(source_, carrier);
    declared_.may_try_text =
        declared_.arrival.is_own && chosen->has_values_beyond_carrier() && !IsText(carrier);
    column_.declared = declared_;
    return true;
  }

  Error Conflict() const {
    const std::string name = Enclose(source_.name, '"');
    const std::string& obstacle = declared_.held.obstacle;
    const bool would_follow = !obstacle.empty() && (in_.fate == Existing::kReplaced || IsMirror(in_.options));
    if (!held_ || column_.hasher) {
      return {ErrorKind::kValue,
              fmt::format("column {} is {}, which the destination cannot take", column_.name,
                          column_.Describe().type),
              fmt::format("copy into another table with {}", OptionName("into"))};
    }
    return {
        ErrorKind::kValue,
        fmt::format("column {} is {} at the source and {} at the destination, {}", column_.name,
                    IsUntyped(source_) ? TypeName(*source_.type) : source_.source_type, held_->sql(),
                    would_follow ? "and cannot take the new type because of " + obstacle
                                 : "and neither holds the other"),
        fmt::format("change the column's type at the destination, or copy into another table with {}; {} "
                    "converts each value exactly, or fails",
                    OptionName("into"),
                    OptionSetting("custom_schema", fmt::format("'{} {}'", name, TypeName(*held_->type()))))};
  }

 private:
  // No one decimal holds the values of an open scale, so they are offered as their text.
  TypePtr Incoming() const {
    return column_.open_scale ? WithLeaf(column_.type, arrow::utf8()) : column_.type;
  }

  NewColumn AsNew() const {
    return {.type = column_.type, .open_scale = column_.open_scale, .texts_in_key = texts_in_key_};
  }

  // A text file can only spell bytes, in one of several ways.
  void RefuseSpelledBytes() const {
    const bool takes_bytes = declared_.held.is_users && column_.existing->id() == arrow::Type::BINARY;
    if (!takes_bytes || !IsUntyped(source_) || column_.named || column_.hasher) return;
    throw Error(
        ErrorKind::kValue,
        fmt::format("column {} holds bytes at the destination, and the files have text for it", column_.name),
        fmt::format(
            "decode text such as \\x00ff by selecting * REPLACE (unhex(substr({0}, 3)) AS {0}) with {1}, or "
            "store the text's own bytes with {2}",
            source_.expression, OptionName("select"),
            OptionSetting("custom_schema", fmt::format("'{} binary'", Enclose(source_.name, '"')))));
  }

  void SettleGeometry(std::vector<std::string>& notices) {
    const TypePtr geometry = column_.type;
    const ColumnTypePtr target = held_ ? held_ : own_ ? own_ : in_.types.DefaultFor(AsNew());
    const bool is_own = own_ && target->Holds(*own_);
    const TypePtr carrier = is_own ? nullptr : target->CarrierFor(geometry, {});
    if (carrier && IsGeometry(*carrier)) return;
    column_.ReadAs(source_, WithoutGeometry(geometry));
    if (is_own || held_ || in_.fate == Existing::kCompared) return;
    notices.push_back(
        fmt::format("column {} is not copied as a geometry, because the destination cannot hold {}",
                    column_.name, TypeName(*geometry)));
  }

  ColumnTypePtr Choose() {
    ColumnTypePtr natural = own_ ? own_ : in_.types.DefaultFor(AsNew());
    if (!held_) return natural;
    const TypeChange may_change = declared_.held.may_change;
    if (in_.fate == Existing::kCompared || declared_.held.is_users) return held_;
    if (in_.fate == Existing::kReplaced && may_change == TypeChange::kAny) return natural;
    const ColumnTypePtr joint = JointType(in_.types, held_, natural, AsNew());
    if (IsUntyped(source_) && !column_.named && !column_.hasher) {
      if (TriesExistingType(column_) && may_change != TypeChange::kNone && joint && joint != held_)
        column_.wider = joint->type();
      if (TriesExistingType(column_) || (TakesExistingType(column_) && (!joint || IsText(column_.type))))
        return held_;
    }
    if (!joint) return column_.named ? held_ : nullptr;
    return may_change == TypeChange::kNone ? held_ : joint;
  }

  ColumnPlan& column_;
  const DeclaringInputs& in_;
  const Column source_;
  const ColumnTypePtr own_;
  const int texts_in_key_;
  ColumnTypePtr held_;
  DeclaredColumn declared_;
};

// The table's columns keep their order, and new ones follow.
void OrderAsTable(std::vector<ColumnPlan>& plan, const arrow::Schema& existing) {
  std::ranges::stable_sort(plan, {}, [&](const ColumnPlan& column) {
    return column.existing ? existing.GetFieldIndex(column.name) : existing.num_fields();
  });
}

void RefuseUnrelatedTable(const std::vector<ColumnPlan>& plan, const arrow::Schema& existing) {
  const auto is_users = [](const auto& field) { return Declaration::Of(*field).is_users; };
  if (std::ranges::any_of(plan, [](const ColumnPlan& column) { return column.existing != nullptr; }) ||
      !std::ranges::all_of(existing.fields(), is_users))
    return;
  throw Error(ErrorKind::kValue, "the table at the destination has none of the source's columns",
              fmt::format("check {}, or give the columns the table's names with {}", OptionName("into"),
                          OptionName("select")));
}

}  // namespace

void DeclareColumns(std::vector<ColumnPlan>& plan, const DeclaringInputs& in,
                    std::vector<std::string>& notices) {
  const auto is_key = [&](const ColumnPlan& column) {
    return std::ranges::count(in.key, column.read.value().column.name) > 0;
  };
  const int texts = std::max(1, TextsInKey(plan, is_key) + (in.options.shard.empty() ? 0 : 1));
  for (ColumnPlan& column : plan) {
    if (in.fate == Existing::kCompared && !column.existing) continue;
    Declarer declarer(column, in, is_key(column) ? texts : 0);
    if (!declarer.Declare(notices) && in.fate != Existing::kCompared) throw declarer.Conflict();
  }
  std::erase_if(plan, [](const ColumnPlan& column) { return !column.declared; });
  if (in.existing == nullptr || in.fate != Existing::kReplaced) return;
  RefuseUnrelatedTable(plan, *in.existing);
  OrderAsTable(plan, *in.existing);
}

void DeclareOwnColumns(std::vector<ColumnPlan>& plan, ColumnTypes& types, const arrow::Schema* existing,
                       const std::vector<std::string>& key) {
  const int texts =
      TextsInKey(plan, [&](const ColumnPlan& column) { return std::ranges::count(key, column.name) > 0; });
  for (ColumnPlan& column : plan) {
    if (!column.own) continue;
    const std::shared_ptr<arrow::Field> field =
        existing != nullptr ? existing->GetFieldByName(column.name) : nullptr;
    DeclaredColumn& declared = column.declared.emplace(DeclaredColumn{.types = &types});
    if (field && SameType(*field->type(), *column.type)) {
      declared.held = Declaration::Of(*field);
      declared.type = HeldType(types, declared.held, field->type());
    } else {
      declared.type = types.DefaultFor({.type = column.type, .texts_in_key = texts + 1});
    }
  }
}

void Redeclare(ColumnPlan& column) {
  if (!column.declared) return;
  DeclaredColumn& declared = *column.declared;
  declared.type = declared.types->DefaultFor({.type = column.type});
  declared.arrival.is_own = declared.may_try_text = false;
  const TypePtr carrier = declared.type->CarrierFor(column.type, declared.arrival);
  if (carrier && !SameType(*carrier, *column.type))
    column.ReadAs(Column(column.read.value().column), carrier);
}

std::string ObstacleToRedeclaring(const ColumnPlan& column, const TypePtr& fallback) {
  const DeclaredColumn& declared = column.declared.value();
  if (!column.existing || column.replaceable) return {};
  if (declared.held.sql == declared.types->DefaultFor({.type = fallback})->sql() &&
      declared.held.sql != declared.type->sql())
    return {};
  const std::string& obstacle = declared.held.obstacle;
  return fmt::format("it is {} at the destination{}", declared.held.sql,
                     obstacle.empty() ? "" : ", which stays because of " + obstacle);
}

std::shared_ptr<arrow::Field> DeclaredField(const ColumnPlan& column) {
  if (!column.declared) return Declaration{.is_unwritten = true}.Field(column.name, column.type);
  const DeclaredColumn& declared = *column.declared;
  return Declaration{.sql = declared.type->sql(),
                     .is_own = declared.arrival.is_own,
                     .reprints_json = declared.type->reprints_json() && !declared.arrival.is_own,
                     .is_load_time = column.constant && IsZoned(*column.type)}
      .Field(column.name, column.type);
}

Constraints ConstraintsOf(const std::vector<ColumnPlan>& plan, std::vector<std::string> key,
                          const Options& options, const Capabilities& destination) {
  const OwnColumns own(destination);
  if (!key.empty() && !options.shard.empty()) key.push_back(own.shard);
  if (!key.empty() && options.keep == Keep::kHistory) key.push_back(own.valid_from);
  // An increment appends each version of a row.
  const bool repeats_keys = options.mode == Mode::kAppend && (!options.cursor.empty() || options.new_files);
  Constraints constraints{.key = std::move(key), .is_primary = !repeats_keys};
  for (const ColumnPlan& column : plan) {
    if (column.not_null || (column.read && column.read->column.not_null))
      constraints.not_null.push_back(column.name);
  }
  return constraints;
}

}  // namespace headrace
