#include "copy/privacy/table_protection.h"

#include <arrow/type.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/option_names.h"
#include "base/strings.h"
#include "copy/plan/own_columns.h"
#include "copy/privacy/column_patterns.h"
#include "copy/privacy/protected_uses.h"
#include "source/column_protection.h"

namespace headrace {
namespace {

bool IsAmong(const std::string& name, const std::vector<std::string>& names) {
  return std::ranges::any_of(names, [&](const std::string& other) { return EqualIgnoringCase(name, other); });
}

// The source's columns as a new table would have them.
std::vector<ColumnPlan> PlanOfSource(const TableProtection::Inputs& in, const SqlText& dialect) {
  Relation relation = in.relation;
  // A cursor's expression is described as a column, but is none.
  std::erase_if(relation.columns, [](const Column& column) { return column.name == FlagOf("cursor"); });
  std::vector<std::string> repeated_by_the_load;
  return PlanColumns(relation, nullptr, Existing::kReplaced, in.choice.options, dialect, in.destination,
                     repeated_by_the_load);
}

// The plan that fills a column of the table, matched as `PlanColumns` does. Null if there is none.
const ColumnPlan* FindPlanned(const std::vector<ColumnPlan>& plan, const arrow::Schema& existing, int place) {
  const std::string& name = existing.field(place)->name();
  auto found = std::ranges::find(plan, name, &ColumnPlan::name);
  if (found == plan.end()) {
    found = std::ranges::find_if(plan, [&](const ColumnPlan& column) {
      return EqualIgnoringCase(column.name, name) && existing.GetFieldIndex(column.name) < 0;
    });
  }
  return found == plan.end() ? nullptr : &*found;
}

Error StoppedMatching(const PatternMatch& earlier, const std::vector<std::string>& gone,
                      const std::vector<std::string>& left, const Options& options) {
  const Exposure exposure = std::ranges::count(options.exclude_columns, earlier.pattern) > 0
                                ? Exposure::kExcluded
                                : Exposure::kHashed;
  return Error(
      ErrorKind::kSource,
      fmt::format("{} no longer matches {}, whose values could arrive under another name",
                  PatternSetting(earlier.pattern, exposure), Join(gone, ", ")),
      fmt::format("if the column was renamed, give a pattern for its new name; if it was dropped, copy "
                  "this table alone once, {}",
                  left.empty() ? "without that pattern"
                               : fmt::format("with {} in place of that pattern", Join(left, " and "))));
}

// A position holds values of its cursor.
void ForgetProtectedPositions(TableState& state, const Relation& relation, const SqlText& dialect) {
  if (state.cursor && FindProtected(state.cursor->cursor, relation, dialect)) state.cursor.reset();
  for (TableState& shard : state.shards) ForgetProtectedPositions(shard, relation, dialect);
}

// Rewritten rows are no longer those that a sync made of its files.
void ForgetMirrors(TableState& state) {
  if (state.files) state.files->mirror.clear();
  for (TableState& shard : state.shards) ForgetMirrors(shard);
}

// A table that keeps its columns also keeps its own spelling of their names.
void Respell(std::map<std::string, std::string>& by_column, const arrow::Schema& table) {
  for (const std::string& name : table.field_names()) {
    const auto other = std::ranges::find_if(by_column, [&](const auto& entry) {
      return EqualIgnoringCase(entry.first, name) && table.GetFieldIndex(entry.first) < 0;
    });
    if (other != by_column.end()) by_column.emplace(name, by_column.extract(other).mapped());
  }
}

}  // namespace

TableProtection::TableProtection(const Inputs& in, Target& target, Source& source)
    : options_(in.choice.options),
      target_(target),
      existing_(in.existing),
      schema_(in.existing),
      keeps_names_(in.destination.column_types != nullptr) {
  const ProtectionState& saved = in.saved.protection;
  if (!in.relation.selection.protection && saved == ProtectionState()) return;
  const std::vector<ColumnPlan> plan = PlanOfSource(in, source.dialect());
  RecordMatches(in, plan);
  std::set<const ColumnPlan*> in_table;
  if (in.keeps_rows) {
    ForgetProtectedPositions(rewritten_state_.emplace(in.saved), in.relation, source.dialect());
    for (int place = 0; place < existing_->num_fields(); ++place) {
      const ColumnPlan* planned = FindPlanned(plan, *existing_, place);
      in_table.insert(planned);
      PlanColumn(in, place, planned, source);
    }
    schema_ = RewrittenSchema(*existing_, columns_);
    if (!dropped_.empty() || !hashed_.empty()) ForgetMirrors(*rewritten_state_);
  }
  for (const ColumnPlan& column : plan) {
    if (column.hasher && !in_table.contains(&column)) state_.hashed[column.name] = column.hasher->key_check();
  }
}

void TableProtection::RecordMatches(const Inputs& in, const std::vector<ColumnPlan>& plan) {
  const std::shared_ptr<const ColumnProtection>& protection = in.relation.selection.protection;
  const std::vector<std::string> in_table = existing_ ? existing_->field_names() : std::vector<std::string>();
  std::map<std::string, std::vector<std::string>> matches;
  for (const ProtectedColumn& column : in.relation.protected_columns)
    matches[column.pattern].push_back(column.name);
  for (size_t i = 0; protection && i < in_table.size(); ++i) {
    for (const ProtectedColumn& column : protection->Matches(in_table[i])) matches[column.pattern];
  }

  std::vector<PatternMatch> earlier;
  std::vector<std::string> known;
  for (const PatternMatch& match : in.saved.protection.matches) {
    if (match.shard != options_.shard) {
      if (in.keeps_rows) state_.matches.push_back(match);
      continue;
    }
    known.insert(known.end(), match.columns.begin(), match.columns.end());
    if (GivesPattern(options_, match.pattern)) earlier.push_back(match);
  }
  const bool has_new_clear = std::ranges::any_of(
      plan, [&](const ColumnPlan& column) { return !column.hasher && !IsAmong(column.name, in_table); });
  const bool has_new_protected =
      std::ranges::any_of(in.relation.protected_columns,
                          [&](const ProtectedColumn& column) { return !IsAmong(column.name, known); });
  for (const PatternMatch& match : earlier) {
    const std::vector<std::string>& left = matches[match.pattern];
    std::vector<std::string> gone = match.columns;
    std::erase_if(gone, [&](const std::string& name) { return IsAmong(name, left); });
    if (!gone.empty() && (has_new_clear || (left.empty() && !has_new_protected)))
      throw StoppedMatching(match, gone, left, options_);
  }
  for (auto& [pattern, columns] : matches)
    state_.matches.push_back({options_.shard, pattern, std::move(columns)});
  std::ranges::sort(state_.matches);
}

void TableProtection::PlanColumn(const Inputs& in, int place, const ColumnPlan* planned, Source& source) {
  const arrow::Field& field = *existing_->field(place);
  const std::string& name = field.name();
  const std::shared_ptr<const ColumnProtection>& protection = in.relation.selection.protection;
  RewrittenColumn column{.place = place, .hasher = planned != nullptr ? planned->hasher : nullptr};
  // A column that the source no longer gives has no plan, but may still have values.
  if (planned == nullptr && protection && !OwnColumns(in.destination).Has(name)) {
    // In an operational database, a column that no load made belongs to the application.
    const Exposure exposure =
        Declaration::Of(field).is_users ? Exposure::kClear : protection->ExposureOf(name);
    if (exposure == Exposure::kExcluded) {
      dropped_.push_back(name);
      rewritten_state_->protection.hashed.erase(name);
      return;
    }
    if (exposure == Exposure::kHashed)
      column.hasher = std::make_shared<ColumnHasher>(protection->hash_key(), field.type(), /*padded=*/false);
  }

  const std::map<std::string, std::string>& recorded = in.saved.protection.hashed;
  const auto check = field.type()->id() == arrow::Type::STRING ? recorded.find(name) : recorded.end();
  if (check == recorded.end() || (check->second.empty() && column.hasher)) {
    if (column.hasher) PlanHashing(in, column, planned, source);
    columns_.push_back(std::move(column));
    return;
  }
  columns_.push_back({.place = place});
  if (planned == nullptr) {
    state_.hashed.insert(*check);
  } else if (!column.hasher) {
    AvoidMixing(in, fmt::format("column {} is no longer hashed", name),
                "add " + PatternSetting(planned->read->column.name, Exposure::kHashed));
  } else {
    state_.hashed[name] = column.hasher->key_check();
    if (state_.hashed[name] == check->second) return;
    AvoidMixing(in, fmt::format("column {} holds hashes that another hash.key made", name),
                "set the secret hash.key back to that key");
  }
}

void TableProtection::PlanHashing(const Inputs& in, RewrittenColumn& column, const ColumnPlan* planned,
                                  Source& source) {
  const arrow::Field& field = *existing_->field(column.place);
  state_.hashed[field.name()] = column.hasher->key_check();
  const Lookalikes found = field.type()->id() != arrow::Type::STRING
                               ? Lookalikes::kNone
                               : JudgeLookalikes(target_, column.place, *column.hasher, in.relation,
                                                 planned != nullptr ? &*planned->read : nullptr, source);
  if (found == Lookalikes::kUnknown) {
    AvoidMixing(in, fmt::format("column {} holds what looks like hashes of an unknown key", field.name()),
                fmt::format("check the secret hash.key; or drop the column with one run that has {} in "
                            "place of {}",
                            PatternSetting(field.name(), Exposure::kExcluded), OptionName("hash_column")));
    column.hasher = nullptr;
    return;
  }
  column.keep_hashes = found == Lookalikes::kHashes;
  hashed_.push_back(field.name());
  rewritten_state_->protection.hashed[field.name()] = column.hasher->key_check();
}

void TableProtection::AvoidMixing(const Inputs& in, const std::string& problem, const std::string& way_on) {
  const bool mirrors = options_.mode == Mode::kSync && options_.keep == Keep::kNothing &&
                       options_.shard.empty() && in.saved.shards.empty();
  if (!mirrors) {
    throw Error(
        ErrorKind::kValue, problem + ", and the rows that stay would be mixed with others",
        fmt::format(
            "{}; or copy into another table with {}; {} would lose the rows that this run does not read",
            way_on, OptionName("into"), OptionSetting("mode", "replace")));
  }
  redefinition_ = problem;
}

void TableProtection::Apply(ExistingTable& table) const {
  table.schema = schema_;
  if (rewritten_state_) table.state = *rewritten_state_;
  table.state.protection = state_;
  if (table.has_fixed_columns || (schema_ && keeps_names_)) Respell(table.state.protection.hashed, *schema_);
  table.redefinition = redefinition_;
}

void TableProtection::Rewrite(const std::vector<std::string>& key,
                              const std::vector<std::string>& partition_columns,
                              std::vector<std::string>& notices) {
  std::vector<std::string> changes;
  if (!dropped_.empty()) changes.push_back("without " + Join(dropped_, ", "));
  if (!hashed_.empty()) changes.push_back("with hashes in " + Join(hashed_, ", "));
  if (changes.empty()) return;
  RefuseToRedefineGenerated(*existing_, "its rows must be rewritten " + Join(changes, " and "));
  notices.push_back(fmt::format("the rows that the table had {} {}",
                                options_.dry_run ? "would be rewritten" : "were rewritten",
                                Join(changes, " and ")));
  if (options_.dry_run) return;
  const auto present = [&](std::vector<std::string> names) {
    std::erase_if(names, [&](const std::string& name) { return schema_->GetFieldIndex(name) < 0; });
    return names;
  };
  CommitRequest request{.operation = op::Replace{.keeps_layout = true}};
  request.partition_columns = present(partition_columns);
  request.state = rewritten_state_->Text();
  const CommitResult result =
      RewriteTable(target_, *existing_, columns_, present(key), request, options_.session.stop);
  notices.insert(notices.end(), result.notices.begin(), result.notices.end());
}

ProtectionState ProtectionIfReadable(Target& target) {
  const std::string text = target.State();
  try {
    return TableState::Parse(text).protection;
  } catch (const Error&) {
    return {};
  }
}

void RequireProtected(const ColumnProtection& protection, const ExistingTable& table) {
  if (!table.schema) return;
  for (const std::string& name : table.schema->field_names()) {
    const Exposure exposure = protection.ExposureOf(name);
    if (exposure == Exposure::kClear || table.state.protection.hashed.contains(name)) continue;
    const auto was_given = [&](const ProtectedColumn& column) {
      return std::ranges::count(table.state.protection.matches, column.pattern, &PatternMatch::pattern) > 0;
    };
    if (std::ranges::any_of(protection.Matches(name), was_given)) continue;
    throw Error(ErrorKind::kValue,
                fmt::format("the run to resume has published column {} with its clear values", name),
                fmt::format("the next run without {} rewrites the table", OptionName("resume")));
  }
}

std::string ProtectionText(const Relation& relation, const std::vector<ColumnPlan>& plan) {
  std::set<std::string> lines;
  for (const ProtectedColumn& column : relation.protected_columns) {
    if (column.exposure == Exposure::kExcluded) lines.insert("\nexcluded " + column.name);
  }
  for (const ColumnPlan& column : plan) {
    if (column.hasher) lines.insert(fmt::format("\nhashed {} {}", column.hasher->key_check(), column.name));
  }
  return Join(std::vector(lines.begin(), lines.end()), "");
}

}  // namespace headrace
