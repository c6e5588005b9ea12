#include "copy/plan/unfit_rule.h"

#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <fmt/format.h>

#include <utility>

#include "base/error.h"
#include "base/option_names.h"
#include "base/strings.h"
#include "copy/declared/declared_columns.h"
#include "copy/privacy/hashed_text.h"

namespace headrace {
namespace {

TypePtr FallbackFor(const Unfit& unfit) { return unfit.not_text ? arrow::binary() : arrow::utf8(); }

bool ExistsInOtherType(const ColumnPlan& column, const Unfit& unfit) {
  return column.existing && !column.replaceable && !SameType(*column.existing, *FallbackFor(unfit));
}

// Why the column cannot become text. Empty if it can.
std::string ObstacleToText(const ColumnPlan& column, const Unfit& unfit, std::string_view too_late) {
  if (column.named) return fmt::format("{} names its type", OptionName("custom_schema"));
  if (column.hasher) return too_late.empty() ? "it is hashed" : std::string(too_late);
  if (column.declared) {
    if (std::string obstacle = ObstacleToRedeclaring(column, FallbackFor(unfit)); !obstacle.empty())
      return obstacle;
  } else if (ExistsInOtherType(column, unfit)) {
    return fmt::format("it is {} at the destination", TypeName(*column.existing));
  }
  return std::string(too_late);
}

// Whether a hashed column can be read again in a form that holds more, and gives the same hashes. The
// source's text for a list would not.
bool HashesAnyValue(const ColumnPlan& column) {
  return column.hasher && !column.named && column.read->form != Form::kBytes &&
         !arrow::is_nested(column.read->column.type->id());
}

bool MayTryText(const ColumnPlan& column) { return column.declared && column.declared->may_try_text; }

Error Refusal(const ColumnPlan& column, const Unfit& unfit, const std::string& obstacle) {
  const std::string message = fmt::format("column {} holds {}, which {}{}{}", column.name, unfit.value,
                                          unfit.reason, obstacle.empty() ? "" : ", and ", obstacle);
  if (column.declared && column.existing) {
    return {ErrorKind::kValue, message,
            fmt::format("change the column at the destination to a type that holds the value, or copy into "
                        "another table with {}; {} writes NULL in place of such values",
                        OptionName("into"), OptionSetting("on_unfit", "null"))};
  }
  const bool needs_new_table =
      ExistsInOtherType(column, unfit) && (unfit.not_text || !MayBecomeText(*column.existing));
  return Error(
      ErrorKind::kValue, message,
      fmt::format(
          "keep every value with {}{}; {} writes NULL in place of such values",
          OptionSetting("custom_schema", fmt::format("'{} {}'", Enclose(column.read->column.name, '"'),
                                                     unfit.not_text ? "binary" : "string")),
          needs_new_table
              ? fmt::format(" in another table ({}), or in a run with {}, which discards its rows",
                            OptionName("into"), OptionSetting("mode", "replace"))
              : "",
          OptionSetting("on_unfit", "null")));
}

}  // namespace

UnfitAction DecideUnfit(const ColumnPlan& column, const Unfit& unfit, OnUnfit policy,
                        std::string_view too_late) {
  if (unfit.count == 0) return UnfitAction::kNone;
  const bool has_other_form =
      HashesAnyValue(column) || MayTryText(column) || (column.wider && !column.hasher);
  if (has_other_form && too_late.empty()) return UnfitAction::kUseText;
  if (policy == OnUnfit::kNull) {
    // In a list or a struct only the unfit part becomes NULL.
    if (column.not_null && !arrow::is_nested(column.type->id())) throw NullNotAllowed(column);
    return UnfitAction::kWriteNull;
  }
  const std::string obstacle = ObstacleToText(column, unfit, too_late);
  if (policy == OnUnfit::kError || !obstacle.empty()) throw Refusal(column, unfit, obstacle);
  return UnfitAction::kUseText;
}

UnfitAction SettleUnfit(ColumnPlan& column, const Unfit& unfit, OnUnfit policy,
                        std::vector<std::string>& notices) {
  const UnfitAction action = DecideUnfit(column, unfit, policy);
  if (action == UnfitAction::kWriteNull) notices.push_back(NulledNotice(column, unfit));
  if (action != UnfitAction::kUseText) return action;
  const Column source = column.read->column;
  if (column.hasher) {
    const bool as_bytes = unfit.not_text || column.read->form == Form::kText || HoldsBytes(*source.type);
    column.read = ColumnRead::Of(source, as_bytes ? Form::kBytes : Form::kText);
    return action;
  }
  if (column.declared && std::exchange(column.declared->may_try_text, false)) {
    column.ReadAs(source, arrow::utf8());
    return action;
  }
  if (const TypePtr wider = std::exchange(column.wider, nullptr)) {
    column.ReadAs(source, wider);
    Redeclare(column);
    return action;
  }
  column.ReadAs(source, FallbackFor(unfit));
  Redeclare(column);
  // Bytes are asked for even of a binary column, whose own decoder has just refused a value.
  if (unfit.not_text) column.read = ColumnRead::Of(source, Form::kBytes);
  notices.push_back(fmt::format("column {} is copied as {}, because it holds {}, which {}", column.name,
                                unfit.not_text ? "bytes" : "text", unfit.value, unfit.reason));
  return action;
}

std::string NulledNotice(const ColumnPlan& column, const Unfit& nulled) {
  return fmt::format("column {} has NULL in place of {}, such as {}, which {}", column.name,
                     Counted(nulled.count, "unfit value"), nulled.value, nulled.reason);
}

Error NullNotAllowed(const ColumnPlan& column) {
  return Error(ErrorKind::kValue, fmt::format("column {} holds NULL", column.name),
               fmt::format("take NOT NULL out of {}, or leave such rows out with {}",
                           OptionName("custom_schema"), OptionName("where")));
}

}  // namespace headrace
