#include "copy/increment/increment.h"

#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/option_names.h"
#include "base/strings.h"
#include "copy/increment/cursor_position.h"
#include "copy/increment/volatile_sql.h"
#include "copy/state/fingerprint.h"
#include "source/sql_relation.h"
#include "values/integer_form.h"

namespace headrace {
namespace {

std::string HintForAnother(std::string_view what, const Options& options) {
  std::string hint = fmt::format("to go on with this {} and keep the table's rows, run once with {}", what,
                                 OptionSetting("lookback", "all"));
  if (what == "filter" && options.mode == Mode::kMerge) {
    hint = fmt::format("for a backfill, leave out {}{}, which merges these rows and keeps the position; {}",
                       OptionName("cursor"),
                       options.lookback.empty() ? "" : fmt::format(" and {}", OptionName("lookback")), hint);
  }
  return hint +
         fmt::format("; {} would lose every row that this run does not read", OptionName("full_refresh"));
}

// The first thing in which two loads differ.
struct Difference {
  std::string_view what;
  std::string then;
  std::string now;

  std::string Text() const {
    return fmt::format("the saved position belongs to another {}: {}, not {}", what,
                       then.empty() ? "none" : Excerpt(then), now.empty() ? "none" : Excerpt(now));
  }
};

std::optional<Difference> DifferenceOf(const CursorState& saved, const CursorState& given) {
  // The same server may be reached by another address, and the same address may lead to its successor.
  if (saved.address != given.address && (saved.system.empty() || saved.system != given.system))
    return Difference{"source", saved.address, given.address};
  if (saved.database != given.database) return Difference{"source database", saved.database, given.database};
  if (saved.table != given.table) return Difference{"table or query", saved.table, given.table};
  if (saved.filter != given.filter) return Difference{"filter", saved.filter, given.filter};
  if (saved.cursor != given.cursor) return Difference{"cursor", saved.cursor, given.cursor};
  return std::nullopt;
}

class Planner {
 public:
  Planner(const IncrementInputs& inputs, Source& source)
      : in_(inputs),
        cursor_(inputs.cursor),
        scale_(*cursor_.scale()),
        source_(source),
        rules_(cursor_.scale(), ReadsAll(inputs.options) ? "" : inputs.options.lookback, inputs.provenance) {}

  Increment Plan(CursorState identity) {
    Increment increment{.next = std::move(identity)};
    CursorState& next = increment.next;
    const std::optional<CursorState>& previous = in_.saved.cursor;
    if (previous) increment.reread = WhyNotToGoOn(*previous);
    cursor_.RequireOneOffset(in_.relation,
                             previous && increment.reread.empty() && !previous->checkpoints.empty()
                                 ? previous->checkpoints.back().newest
                                 : "",
                             source_);
    std::optional<std::string> start;
    if (previous && increment.reread.empty()) start = rules_.StartOf(*previous);
    const std::optional<std::string> newest = FindNewest(start, increment.reread);

    const bool goes_on = previous && increment.reread.empty();
    if (previous) {
      next.uncompared_columns = previous->uncompared_columns;
      next.added_columns = previous->added_columns;
      if (previous->system == next.system) next.transactions = previous->transactions;
    }
    if (goes_on) {
      next.start = previous->start;
      next.ordinary = previous->ordinary;
      next.checkpoints = previous->checkpoints;
    }
    const std::string reason = rules_.Advance(next, newest, in_.activity);
    next.rule = reason;
    const bool always_counts = RowsMayAppearBehind();
    CountRowsBehind(goes_on && (always_counts || HasNoMargin(*previous)) ? &*previous : nullptr,
                    always_counts || HasNoMargin(next), increment);
    if (start && increment.reread.empty()) increment.condition = cursor_.From(*start);
    increment.explanation =
        next.start ? fmt::format(
                         "the next run reads from {} ({}), and will miss a change that leaves the cursor "
                         "behind that",
                         *next.start, reason)
                   : fmt::format("the next run reads from the beginning ({})", reason);
    return increment;
  }

 private:
  std::string WhyNotToGoOn(const CursorState& previous) const {
    if (ReadsAll(in_.options)) return fmt::format("{} is all", OptionName("lookback"));
    if (!in_.drift.empty()) return in_.drift;
    if (in_.provenance.policies_vary)
      return "row security depends on more than the row, so older rows may have come into view";
    if (in_.provenance.hides_definitions)
      return "this user may not see how the view is defined (GRANT SHOW VIEW), nor whether that has changed";
    if (in_.activity.after.next_transaction < previous.next_transaction)
      return "the source is behind where it was at the last run, as after a restore";
    const std::optional<std::string> start = rules_.StartOf(previous);
    if (start &&
        NewPartsHaveRows(in_.relation, in_.provenance, in_.saved.fingerprint, Behind(*start), source_))
      return "a new partition or file may have rows from before the position";
    return {};
  }

  // Whether rows may appear behind the position with no change in the fingerprint and no backdated row.
  bool RowsMayAppearBehind() const {
    const Provenance& provenance = in_.provenance;
    const auto looks_beyond = [&](const std::string& sql) {
      return DependsOnMoreThanTheRow(sql, source_.dialect().syntax());
    };
    return !provenance.tracks_storage || provenance.joins || cursor_.is_counting_text() ||
           looks_beyond(in_.options.query) || looks_beyond(in_.options.where) ||
           std::ranges::any_of(provenance.views, looks_beyond);
  }

  // Whether the position is a single writer's first. It has no earlier run to look back to, so a count guards
  // it in place of that. Files need none, since each new one is searched.
  bool HasNoMargin(const CursorState& state) const {
    return in_.provenance.single_writer && !in_.provenance.deliveries && state.by_lookback &&
           !IsMoment(scale_) && state.checkpoints.size() == 1;
  }

  std::string Behind(const std::string& start) const { return fmt::format("NOT ({})", cursor_.From(start)); }

  // A value in the future is read, but never becomes the position: everything before it would be missed.
  std::optional<std::string> FindNewest(const std::optional<std::string>& start, std::string& reread) const {
    Relation relation = in_.relation;
    if (IsMoment(scale_)) {
      const std::string now = FormatIntegerForm(IntegerFormOf(in_.activity.after.now, scale_), scale_);
      Narrow(relation.selection, fmt::format("{} <= {}", cursor_.column().expression, cursor_.Literal(now)));
    }
    std::vector<std::string> aggregates{cursor_.Newest()};
    if (start)
      aggregates.push_back(
          fmt::format("CASE WHEN {} < {} THEN 1 ELSE 0 END", aggregates[0], cursor_.Literal(*start)));
    const TextRow row = source_.Aggregate(relation, aggregates);
    if (start && row.at(1) == "1") reread = fmt::format("the cursor has gone back behind {}", *start);
    return row.at(0);
  }

  // Rows can only leave what lies behind a position. So their number cannot rise, nor their least cursor
  // fall, and while their number stays, so does all else.
  void CountRowsBehind(const CursorState* previous, bool records, Increment& increment) const {
    CursorState& next = increment.next;
    const OrdinaryStart then = previous != nullptr ? CountToCheck(*previous) : OrdinaryStart();
    std::optional<RowsBehind> now;
    std::vector<std::optional<RowsBehind>*> counts;
    std::vector<std::string> aggregates;
    int64_t width = 0;
    const auto count = [&](const std::optional<std::string>& start, std::optional<RowsBehind>& rows) {
      if (!start) return;
      width = static_cast<int64_t>(AddAggregates(Behind(*start), aggregates));
      counts.push_back(&rows);
    };
    if (then.behind) count(then.start, now);
    if (records) count(next.start, next.behind);
    if (records && next.ordinary) count(next.ordinary->start, next.ordinary->behind);
    if (counts.empty()) return;

    const TextRow row = source_.Aggregate(in_.relation, aggregates);
    for (auto own = row.begin(); std::optional<RowsBehind>* rows : counts) {
      *rows = RowsBehind{IntegerOrZero(own[0]), own[1].value_or(""),
                         DigestOf(TextOfRows({TextRow(own + 1, own + width)}))};
      own += width;
    }
    if (then.start && then.behind && now && HasGrown(*then.behind, *now))
      increment.reread = fmt::format("rows have appeared behind the position {}", *then.start);
  }

  // The last run's count at the place where this run starts, or else its ordinary one.
  OrdinaryStart CountToCheck(const CursorState& previous) const {
    if (previous.ordinary && previous.ordinary->behind && rules_.StartOf(previous) != previous.start)
      return *previous.ordinary;
    return {previous.start, previous.behind};
  }

  // Adds the count, the least cursor, and the bounds of a key of integers. Returns how many it added.
  size_t AddAggregates(const std::string& condition, std::vector<std::string>& aggregates) const {
    const size_t before = aggregates.size();
    const auto add = [&](std::string_view function, const Column& column) {
      aggregates.push_back(
          fmt::format("{}(CASE WHEN {} THEN {} END)", function, condition, column.expression));
    };
    add("COUNT", cursor_.column());
    add("MIN", cursor_.column());
    const std::vector<std::string>& key = in_.relation.primary_key;
    const auto first = std::ranges::find(in_.relation.columns, key.empty() ? "" : key[0], &Column::name);
    if (first != in_.relation.columns.end() && arrow::is_integer(first->type->id()) &&
        first->exposure == Exposure::kClear) {
      add("MIN", *first);
      add("MAX", *first);
    }
    return aggregates.size() - before;
  }

  bool HasGrown(const RowsBehind& then, const RowsBehind& now) const {
    if (now.count >= then.count) return now.count > then.count || now.digest != then.digest;
    return now.count > 0 && HasIntegerForm(scale_) &&
           ParseIntegerForm(now.least, scale_) < ParseIntegerForm(then.least, scale_);
  }

  const IncrementInputs& in_;
  const Cursor& cursor_;
  const arrow::DataType& scale_;
  Source& source_;
  const CursorRules rules_;
};

}  // namespace

CursorState IdentifyLoad(const Relation& relation, const Options& options, const Cursor& cursor,
                         const std::optional<CursorState>& previous, const std::string& address,
                         const Activity& activity) {
  CursorState identity{.address = address,
                       .database = activity.database,
                       .system = activity.system,
                       .table = relation.selection.table ? relation.selection.table->Display()
                                                         : std::string(Trim(options.query)),
                       .filter = FilterText(options),
                       .cursor = cursor.name(),
                       .next_transaction = activity.next_transaction};
  if (!previous || ReadsAll(options)) return identity;
  if (const std::optional<Difference> difference = DifferenceOf(*previous, identity))
    throw Error(ErrorKind::kValue, difference->Text(), HintForAnother(difference->what, options));
  return identity;
}

std::string WhyAnotherLoad(const CursorState& saved, const CursorState& given) {
  const std::optional<Difference> difference = DifferenceOf(saved, given);
  return difference ? difference->Text() : "";
}

std::string FilterText(const Options& options) {
  std::vector<std::string> filters = options.predicates;
  if (!options.where.empty()) filters.push_back(options.where);
  if (options.limit) filters.push_back(fmt::format("LIMIT {}", *options.limit));
  return Join(filters, "; ");
}

bool NewPartsHaveRows(const Relation& relation, const Provenance& provenance, const Fingerprint& saved,
                      const std::string& condition, Source& source) {
  std::map<std::string, std::vector<std::string>> conditions;  // By what they read from.
  for (const auto& [name, part] : provenance.parts) {
    if (part.empty || saved.parts.contains(DigestOf(name))) continue;
    if (!part.rows || !relation.whole_table) return true;
    conditions[part.rows->from].push_back(part.rows->condition.empty() ? "1 = 1" : part.rows->condition);
  }
  return std::ranges::any_of(conditions, [&](const auto& entry) {
    Relation part = relation;
    part.from = entry.first;
    Narrow(part.selection, Join(entry.second, " OR "));
    Narrow(part.selection, condition);
    return IntegerOrZero(source.Aggregate(part, {{"COUNT(*)"}}).at(0)) > 0;
  });
}

Increment PlanIncrement(const IncrementInputs& inputs, CursorState identity, Source& source) {
  return Planner(inputs, source).Plan(std::move(identity));
}

}  // namespace headrace
