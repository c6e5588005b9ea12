#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "copy/options/options.h"
#include "copy/plan/column_plan.h"
#include "values/unfit.h"

// The rule for values that a column's planned type cannot hold. Whoever finds such values, in batches or with
// SQL at a server, asks here what follows.
namespace headrace {

enum class UnfitAction {
  kNone,       // Every value fits.
  kWriteNull,  // The column keeps its type, and has NULL in their place.
  kUseText,    // The column is read again in a type that holds more: as a rule text, or else bytes.
};

// Decides what follows from a column's unfit values, or throws kValue if the policy or the column allows
// neither action. `too_late` says why no column can change its type any more, if that is so.
UnfitAction DecideUnfit(const ColumnPlan& column, const Unfit& unfit, OnUnfit policy,
                        std::string_view too_late = {});

// Decides for all of a column's values, changes its plan to suit, and adds the summary's notice.
UnfitAction SettleUnfit(ColumnPlan& column, const Unfit& unfit, OnUnfit policy,
                        std::vector<std::string>& notices);

// What the summary says of a column after kWriteNull.
std::string NulledNotice(const ColumnPlan& column, const Unfit& nulled);

// The error for a NULL in a column that --custom-schema declares NOT NULL.
Error NullNotAllowed(const ColumnPlan& column);

}  // namespace headrace
