#include "copy/unload.h"

#include <arrow/type.h>
#include <fmt/format.h>

#include <memory>
#include <utility>

#include "base/option_names.h"
#include "copy/plan/table_choice.h"
#include "copy/plan/unfit_rule.h"
#include "copy/privacy/protected_uses.h"
#include "copy/run/roster.h"
#include "copy/state/job_memory.h"
#include "copy/table_report.h"

namespace headrace {
namespace {

struct Table {
  TableChoice choice;
  std::unique_ptr<TableUnload> unload;
  std::vector<ColumnPlan> plan;
  TableSummary report;

  const TableSummary& summary() const { return report; }
  static ExistingTable existing() { return {}; }
};

// Files that the server writes can only be made equal to a table by writing them all again.
Mode ModeOf(const Options& options) { return options.mode == Mode::kSync ? Mode::kReplace : options.mode; }

bool CanRepeat(const Options& options) {
  return ModeOf(options) == Mode::kReplace || options.mode == Mode::kReplacePartitions;
}

void RefuseOptionsForRows(const Options& options, const Capabilities& destination) {
  const std::pair<bool, std::string> given[] = {
      {options.mode == Mode::kMerge, OptionSetting("mode", "merge")},
      {!options.cursor.empty(), OptionName("cursor")},
      {!options.column.empty(), OptionName("column")},
      {!options.predicates.empty(), OptionName("predicates")},
      {!options.exclude_columns.empty(), OptionName("exclude_column")},
      {!options.hash_columns.empty(), OptionName("hash_column")},
      {options.keep != Keep::kNothing, OptionName("keep")},
      {!options.shard.empty(), OptionName("shard")},
      {options.max_deletes.has_value(), OptionName("max_deletes")},
      {options.loaded_at, OptionName("loaded_at")},
      {options.new_files, OptionName("new_files")},
      {options.files.compatible, OptionName("compatible")},
      // A pipeline resumes by itself after a failure, only so that no row is added twice.
      {options.resume && (options.resume_since.time_since_epoch().count() <= 0 || !CanRepeat(options)),
       OptionName("resume")},
      {options.verify, OptionName("verify")}};
  for (const auto& [is_given, option] : given) {
    if (!is_given) continue;
    throw Error(ErrorKind::kUsage,
                fmt::format("{} is not possible for {}, which the server writes", option, destination.name),
                "leave it out, or write to a folder or to s3://");
  }
}

void Plan(Table& table, const Relation& relation, const SqlText& dialect, const Capabilities& destination) {
  TableSummary& summary = table.report;
  const Options& options = table.choice.options;
  summary.notices.insert(summary.notices.end(), relation.notices.begin(), relation.notices.end());
  RefuseHashedColumns(relation, "for " + destination.name);
  table.plan =
      PlanColumns(relation, nullptr, Existing::kReplaced, options, dialect, destination, summary.notices);
  for (const ColumnPlan& column : table.plan) {
    if (column.name == column.read->column.name) continue;
    throw Error(ErrorKind::kUsage,
                fmt::format("{} is not possible for {}, which the server writes",
                            OptionName("rename_columns"), destination.name),
                fmt::format("rename the columns with {}", OptionName("select")));
  }
  CommitRequest request{.operation = OperationFor(ModeOf(options), options.replace_where)};
  request.partition_columns = PartitionColumns(relation, table.plan, options, dialect);
  std::vector<std::string> statements = table.unload->Plan(relation, *SchemaOf(table.plan), request);
  summary.ranges = 1;
  if (options.dry_run) ReportPlanned(summary, table.plan, std::move(statements));
}

void Write(Table& table) {
  TableSummary& summary = table.report;
  const std::vector<TableUnload::SurveyedColumn> surveyed = table.unload->Gather();
  for (size_t i = 0; i < surveyed.size(); ++i) {
    ColumnPlan& column = table.plan[i];
    if (column.not_null && surveyed[i].has_nulls) throw NullNotAllowed(column);
    column.existing = surveyed[i].existing;
    if (column.existing && !column.named) column.type = column.existing;
    // The survey is of the column's own type. Text holds every value.
    if (column.type->id() != arrow::Type::STRING)
      SettleUnfit(column, surveyed[i].unfit, table.choice.options.on_unfit, summary.notices);
  }
  CommitResult published = table.unload->Commit(*SchemaOf(table.plan));
  ReportCommitted(summary, table.unload->rows(), std::move(published));
}

}  // namespace

Summary RunUnload(const Endpoints& endpoints, Destination& destination, Unloader& unloader,
                  const Options& options) {
  const Capabilities& capabilities = destination.capabilities();
  if (options.config.empty()) RefuseOptionsForRows(options, capabilities);
  Reading reading(endpoints, options);
  Source& source = reading.source();
  unloader.Attach(source);
  JobMemory memory(destination, options, endpoints.source_address);
  Summary summary{.readers = 1};
  std::vector<TableChoice> choices = ChooseTables(source, options, capabilities, memory, summary.notices);
  for (const TableChoice& choice : choices) {
    if (!choice.refusal) RefuseOptionsForRows(choice.options, capabilities);
  }
  Roster<Table> tables(std::move(choices));
  tables.Acquire(destination, [&](const TableChoice& choice) {
    auto table = std::make_unique<Table>(Table{.choice = choice, .report = SummaryOf(choice)});
    table->unload = unloader.Hold(choice.destination, ModeOf(choice.options), choice.options.files);
    return table;
  });

  std::vector<Selection> selections;
  tables.ForEachActive([&](const Table& table) { selections.push_back(table.choice.selection); });
  const std::vector<Relation> relations = tables.Begin(source, std::move(selections));
  auto relation = relations.begin();
  tables.ForEachActive([&](Table& table) { Plan(table, *relation++, source.dialect(), capabilities); });
  for (Table* table : tables.Active()) {
    try {
      if (!options.dry_run) Write(*table);
    } catch (...) {
      ReportFailed(table->report, table->choice, Error::Current());
    }
    table->unload.reset();
  }

  bool can_repeat = true;
  tables.ForEachOutcome([&](const TableChoice& choice, TableSummary outcome, const Table*) {
    memory.Record(choice, outcome.outcome);
    can_repeat = can_repeat && (outcome.outcome != Outcome::kPublished || CanRepeat(choice.options));
    summary.tables.push_back(std::move(outcome));
  });
  memory.Save(summary.notices);
  summary.remedy = can_repeat ? "run the same command again for the rest"
                              : fmt::format("name only the rest with {}", OptionName("table"));
  summary.error = CauseOfFailure(summary.tables);
  return summary;
}

}  // namespace headrace
