#include "copy/plan/table_plan.h"

#include <arrow/type.h>
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/option_names.h"
#include "base/strings.h"
#include "copy/declared/declared_columns.h"
#include "copy/increment/increment.h"
#include "copy/increment/overlap.h"
#include "copy/increment/repeat_plan.h"
#include "copy/plan/own_columns.h"
#include "copy/sync/sync_columns.h"
#include "source/sql_relation.h"

namespace headrace {
namespace {

std::string OtherModes(const Capabilities& destination, Mode refused) {
  std::vector<std::string> names;
  for (const Mode mode : destination.modes) {
    if (mode != refused && mode != Mode::kCreate && mode != Mode::kSync)
      names.push_back(OptionSetting("mode", ModeName(mode)));
  }
  if (names.empty()) return fmt::format("leave {} out", OptionName("mode"));
  const bool offers_replace =
      refused != Mode::kReplace && std::ranges::count(destination.modes, Mode::kReplace) > 0;
  return "use " + Alternatives(names) +
         (offers_replace ? " (replacing loses the rows that are there now)" : "");
}

// `reads_all` is whether every row of the source is read.
void AddColumnNotices(const std::vector<ColumnPlan>& plan, const CommitRequest& request, bool reads_all,
                      const Capabilities& destination, std::vector<std::string>& notices) {
  const std::string_view filling = destination.column_types != nullptr ? "has its default" : "is NULL";
  const auto* upsert = request.As<op::Upsert>();
  const bool merges = upsert != nullptr;
  for (const ColumnPlan& column : plan) {
    if (column.own || (column.read && request.As<op::Sync>() != nullptr)) continue;
    if (!column.existing) {
      notices.push_back(
          fmt::format("column {} is new, and is NULL in {}", column.name,
                      merges && reads_all ? "any rows that the source no longer has" : "earlier rows"));
    } else if (!column.read) {
      const bool kept = !merges || std::ranges::count(upsert->untouched, column.name) > 0;
      notices.push_back(
          fmt::format("column {} {}", column.name,
                      kept ? fmt::format("is not in the source, and {} in new rows", filling)
                           : "is no longer selected, and is now NULL in every row that was read"));
    } else if (column.type->id() == arrow::Type::STRING && !column.hasher && !column.declared &&
               MayBecomeText(*column.existing)) {
      notices.push_back(fmt::format("column {} was {}, and is now text, in earlier rows too", column.name,
                                    TypeName(*column.existing)));
    }
  }
}

std::vector<std::string> LookupColumns(const Relation& relation, const std::vector<ColumnPlan>& columns,
                                       const Options& options, const SqlText& dialect) {
  std::vector<std::string> names;
  for (const std::string& typed : options.key)
    names.push_back(
        PlanOf(columns, RequireColumn(relation.columns, typed, OptionName("key"), dialect).name).name);
  if (options.key.empty()) {
    for (const std::string& name : relation.primary_key) names.push_back(PlanOf(columns, name).name);
  }
  return names;
}

// `kept` is the schema of the table that is merged into, or null if no rows stay.
void CheckMergeKey(const std::vector<std::string>& key, const arrow::Schema* kept) {
  if (key.empty()) {
    throw Error(ErrorKind::kUsage,
                fmt::format("{} needs a key, and there is no primary key among the columns",
                            OptionSetting("mode", "merge")),
                fmt::format("name the columns that identify a row with {}", OptionName("key")));
  }
  for (const std::string& name : key) {
    if (kept != nullptr && kept->GetFieldIndex(name) < 0) {
      throw Error(ErrorKind::kValue, fmt::format("the key column {} is not at the destination", name),
                  fmt::format("if it was renamed, rename it at the destination too, or else copy into "
                              "another table with {}; {} would lose the rows that the source no longer has",
                              OptionName("into"), OptionName("full_refresh")));
    }
  }
}

// Whether the destination changes rows in place. Elsewhere a sync replaces them all.
bool Updates(const Capabilities& destination) {
  return std::ranges::count(destination.modes, Mode::kMerge) > 0;
}

void RefuseWithoutUpdates(const Options& options, const Capabilities& destination) {
  const bool keeps = options.keep != Keep::kNothing;
  if (options.mode != Mode::kSync || Updates(destination) || (!keeps && options.shard.empty())) return;
  throw Error(ErrorKind::kUsage,
              fmt::format("{} is not possible at this destination, where a sync replaces every row",
                          OptionName(keeps ? "keep" : "shard")),
              keeps ? "sync into a warehouse"
                    : fmt::format("sync into a warehouse, or give each source its own table with {}",
                                  OptionName("into")));
}

}  // namespace

Mode EffectiveMode(const Options& options) {
  return options.full_refresh && options.shard.empty() && !options.max_deletes ? Mode::kReplace
                                                                               : options.mode;
}

bool KeepsRows(const TablePlan::Inputs& in) {
  const Mode mode = EffectiveMode(in.choice.options);
  return in.existing.schema && mode != Mode::kReplace && (mode != Mode::kSync || Updates(in.destination));
}

void CheckMode(const TableChoice& choice, const Capabilities& destination, bool exists) {
  const Mode mode = choice.options.mode;
  if (std::ranges::find(destination.modes, mode) == destination.modes.end()) {
    throw Error(ErrorKind::kUsage,
                fmt::format("{} is not possible at this destination", OptionSetting("mode", ModeName(mode))),
                OtherModes(destination, mode) + (mode == Mode::kMerge ? ", or merge into a warehouse" : ""));
  }
  RefuseWithoutUpdates(choice.options, destination);
  if (exists && mode == Mode::kCreate) {
    throw Error(ErrorKind::kDestination,
                fmt::format("{} already exists at the destination",
                            destination.single_table ? "the file" : choice.destination.Display()),
                OtherModes(destination, mode));
  }
}

TablePlan::TablePlan(const Inputs& in, Relation described, Source& source, TableSummary& summary)
    : relation(std::move(described)), state(in.existing.state.OfShard(in.choice.options.shard)) {
  const Options& options = in.choice.options;
  const SqlText& dialect = source.dialect();
  const bool syncs = options.mode == Mode::kSync;
  const bool keeps_rows = KeepsRows(in);
  summary.notices.insert(summary.notices.end(), relation.notices.begin(), relation.notices.end());
  request.operation = OperationFor(EffectiveMode(options), options.replace_where);
  request.scope = OwnColumns(in.destination).Scope(options.shard, options.keep);
  request.max_deletes = options.max_deletes;
  if (syncs) CheckSyncFilter(state, in.existing.rows, options);

  std::optional<CursorState> identity;
  if (!options.cursor.empty() && (!syncs || Cursor::AppliesTo(relation, options, dialect))) {
    cursor.emplace(relation, options, source);
    identity =
        IdentifyLoad(relation, options, *cursor, syncs || options.new_files ? std::nullopt : state.cursor,
                     in.source_address, in.activity.after);
  } else if (!options.cursor.empty()) {
    summary.notices.push_back(
        fmt::format("there is no column {}, so the table has no cursor", options.cursor));
  }
  // Versions of a row must follow one another, even if the clock has been put back.
  const int64_t earlier_micros = state.sync ? state.sync->utc_micros : in.started_micros - 1;
  const int64_t utc_micros = std::max(in.started_micros, earlier_micros + 1);
  const std::string redefinition = PlanAllColumns(in, dialect, utc_micros, summary.notices);
  lookup_columns = LookupColumns(relation, columns, options, dialect);
  has_primary_key =
      std::ranges::is_permutation(lookup_columns, LookupColumns(relation, columns, {}, dialect));
  const arrow::Schema* kept = keeps_rows ? in.existing.schema.get() : nullptr;
  if (options.mode == Mode::kMerge) CheckMergeKey(lookup_columns, kept);
  // The next sync relies on the user's key, so a full refresh checks that too.
  if (options.mode == Mode::kMerge || request.As<op::Sync>() != nullptr ||
      (syncs && Updates(in.destination) && !options.key.empty()))
    request.key = lookup_columns;
  if (ColumnTypes* types = in.destination.column_types) {
    DeclareOwnColumns(columns, *types, in.existing.schema.get(), lookup_columns);
    request.constraints = ConstraintsOf(columns, lookup_columns, options, in.destination);
  }
  request.partition_columns = PartitionColumns(relation, columns, options, dialect);
  if (cursor) CheckCursor(*cursor, relation, columns, options);

  // With --new-files, the cursor has no position, and only tells which of two rows is the newer.
  const bool has_position = cursor && !options.new_files;
  const RepeatedLoad load{options,  in.choice.selection, relation,
                          columns,  lookup_columns,      has_position ? &*cursor : nullptr,
                          identity, in.activity,         keeps_rows};
  // What another mode writes is no part of the history that row versions follow.
  if (state.sync && !syncs) state.sync->versions.reset();
  if (syncs) {
    sync = Updates(in.destination) ? PlanSync(load, in.existing.rows, redefinition, source, state, summary)
                                   : SyncPlan();
    condition = sync->changed;
    CompleteSync(in, !redefinition.empty(), utc_micros, earlier_micros);
  } else if (cursor || options.mode == Mode::kMerge) {
    RepeatPlan repeat = PlanRepeat(load, source, state, request, summary);
    condition = std::move(repeat.condition);
    if (repeat.review) review.emplace(std::move(*repeat.review));
  }
  if (keeps_rows || in.existing.has_fixed_columns)
    AddColumnNotices(columns, request, condition.empty() && !IsFiltered(options), in.destination,
                     summary.notices);
}

std::string TablePlan::PlanAllColumns(const Inputs& in, const SqlText& dialect, int64_t utc_micros,
                                      std::vector<std::string>& notices) {
  const Options& options = in.choice.options;
  const bool keeps_rows = KeepsRows(in);
  const bool mirrors = IsMirror(options);
  const OwnColumns own(in.destination);
  // A source column with the name of one of Headrace's is reported as that, whatever its type.
  for (const Column& column : relation.columns) {
    if (!column.name.starts_with('_')) continue;
    std::vector<ColumnPlan> alone{ColumnPlan::Natural(column)};
    own.AddTo(alone, options, utc_micros);
  }
  MirrorColumns planned;
  if (mirrors && keeps_rows) {
    planned = PlanMirrorColumns(relation, in.existing, state.fingerprint, options, dialect, in.destination,
                                notices);
  } else {
    const bool extends = keeps_rows || in.existing.has_fixed_columns;
    planned.plan =
        PlanColumns(relation, in.existing.schema, extends ? Existing::kExtended : Existing::kReplaced,
                    options, dialect, in.destination, notices);
  }
  columns = std::move(planned.plan);
  const bool is_replaceable = mirrors && in.existing.schema && EffectiveMode(options) == Mode::kSync &&
                              !HasGeneratedColumn(*in.existing.schema);
  for (ColumnPlan& column : columns) {
    const bool is_held = column.declared && column.existing;
    column.replaceable = is_replaceable && (!is_held || column.declared->held.may_change == TypeChange::kAny);
    column.is_fixed = in.existing.has_fixed_columns;
  }
  own.AddTo(columns, options, utc_micros);
  if (keeps_rows) own.CheckKeptRows(columns, options, in.existing);
  if (options.mode == Mode::kSync && !keeps_rows && !in.existing.state.shards.empty()) {
    throw Error(ErrorKind::kValue,
                "the table holds the rows of shards, and a sync here would replace them all",
                fmt::format("use {} with {}, or copy into another table with {}",
                            OptionSetting("mode", "append"), OptionName("shard"), OptionName("into")));
  }
  return planned.redefinition;
}

void TablePlan::CompleteSync(const Inputs& in, bool redefines, int64_t utc_micros, int64_t earlier_micros) {
  const Options& options = in.choice.options;
  const OwnColumns own(in.destination);
  if (!Updates(in.destination)) {
    state.cursor.reset();
    state.fingerprint = {};
    state.sync = SyncState{.filter = FilterText(options)};
  }
  state.sync.value().utc_micros = utc_micros;
  auto* operation = std::get_if<op::Sync>(&request.operation);
  if (operation == nullptr) return;
  operation->key_is_optional = options.key.empty();
  operation->keep = options.keep;
  operation->utc_micros = utc_micros;
  operation->earlier_micros = earlier_micros;
  operation->redefines = redefines || !Updates(in.destination);
  if (options.keep == Keep::kHistory) operation->began_column = own.valid_from;
  for (const ColumnPlan& column : columns) {
    // Once --loaded-at is left out, a row that is written gets NULL there, and not a time that is no longer
    // true.
    if (column.name == own.loaded_at && !column.read) {
      operation->loaded_at_column = column.name;
    } else if (!column.read && !column.own) {
      operation->untouched.push_back(column.name);
    }
  }
}

}  // namespace headrace
