#include "copy/state/fingerprint.h"

#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/digest.h"
#include "base/secrets.h"
#include "base/strings.h"
#include "copy/plan/select_list.h"
#include "copy/privacy/table_protection.h"
#include "values/widening.h"

namespace headrace {
namespace {

constexpr std::string_view kConstant = "=";   // Starts the digest of a constant's SQL.
constexpr std::string_view kMixed = "mixed";  // Is no digest, so it equals none.

struct Aspect {
  const char* name;
  std::string_view reason;
  bool alters_values = false;
};

constexpr std::array kAspects = {
    Aspect{kOtherDestination, "the table at the destination has been made anew, cloned or swapped"},
    Aspect{"server", "the source is another server, or has been restored or promoted"},
    Aspect{"storage", "the source's table may have been made anew, truncated or rewritten"},
    Aspect{"columns", "the definition of a column has changed"},
    Aspect{"definitions", "a view, function, label, mask or time zone at the source has changed", true},
    Aspect{"policies", "row security has changed"},
    Aspect{"protection", "other columns are excluded or hashed, or the hash key has changed", true},
    Aspect{"selection", "other columns are selected"},
    Aspect{"options", "the options that decide the values have changed", true}};

std::string TokensOf(const std::string& sql, const SqlText& dialect) {
  std::string text;
  for (const std::string_view token : TokenizeSql(sql, dialect.syntax())) text += fmt::format("{} ", token);
  return text;
}

// The options that can give other values or rows from the same SQL.
std::string OptionsText(const Options& options) {
  std::string text;
  for (const auto& [name, values] : options.given) {
    if (name == "custom_schema" || name == "on_unfit" || name.starts_with("source_"))
      text += fmt::format("{}={}\n", name, Join(values, "\n"));
  }
  return Redact(text + Join(options.session.init_statements, "\n"));
}

const ColumnPlan& Planned(const std::vector<ColumnPlan>& plan, const std::string& name) {
  return *std::ranges::find(plan, name, &ColumnPlan::name);
}

KeyChange ChangeOfKeyColumn(const std::string& saved_type, const ColumnPlan& column) {
  const Column& source = column.read->column;
  if (saved_type == source.source_type || !column.existing) return KeyChange::kNone;
  // A hash is that of the value's text, which neither the width of an integer nor padding changes.
  if (column.hasher) {
    const bool is_plain = arrow::is_integer(source.type->id()) || source.type->id() == arrow::Type::STRING;
    return is_plain ? KeyChange::kNone : KeyChange::kOther;
  }
  if (arrow::is_integer(source.type->id()) && arrow::is_integer(column.existing->id()))
    return KeyChange::kNone;
  // The Arrow types of times and binary values do not show how many digits or bytes the source keeps.
  const arrow::Type::type id = source.type->id();
  if (SameType(*source.type, *column.existing) && (arrow::is_temporal(id) || id == arrow::Type::BINARY))
    return KeyChange::kOther;
  const TypePtr common = CommonType(source.type, column.existing);
  if (!common || !SameType(*common, *source.type)) return KeyChange::kOther;
  return IsPadded(saved_type) || IsPadded(source.source_type) ? KeyChange::kPadding : KeyChange::kNone;
}

KeyChange ChangeOfKey(const Fingerprint& saved, const Fingerprint& now, const std::vector<ColumnPlan>& plan) {
  if (now.key.empty()) return KeyChange::kNone;
  if (saved.key.empty()) return KeyChange::kUnknown;
  if (!std::ranges::is_permutation(saved.key, now.key)) return KeyChange::kOther;
  KeyChange change = KeyChange::kNone;
  for (const std::string& name : now.key)
    change = std::max(change, ChangeOfKeyColumn(saved.columns.at(name).type, Planned(plan, name)));
  return change;
}

bool HasChanged(const Fingerprint& saved, const Fingerprint& now, const char* digest) {
  // One that does not apply may be left out, so that earlier fingerprints still hold.
  if (!now.digests.contains(digest)) return saved.digests.contains(digest);
  const auto then = saved.digests.find(digest);
  return then == saved.digests.end() || then->second != now.digests.at(digest);
}

void CompareColumns(const Fingerprint& saved, const Fingerprint& now, const Relation& relation,
                    const std::vector<ColumnPlan>& plan, Drift& drift) {
  for (const ColumnPlan& column : plan) {
    const auto then = saved.columns.find(column.name);
    const auto note = [&](std::string_view what) {
      drift.reasons.push_back(fmt::format("column {} {}", column.name, what));
    };
    if (column.own) continue;
    if (!column.read) {
      const auto is_it = [&](const std::string& name) { return EqualIgnoringCase(name, column.name); };
      if (then != saved.columns.end() && std::ranges::any_of(relation.unselected, is_it))
        drift.deselected.insert(column.name);
    } else if (then == saved.columns.end() || !column.existing) {
      drift.added.insert(column.name);
      // Whoever added it to the table may have given it values.
      if (column.existing) drift.altered.insert(column.name);
      note("is new");
    } else if (const ColumnFingerprint& print = now.columns.at(column.name); print.sql != then->second.sql) {
      (then->second.sql.starts_with(kConstant) ? drift.relabelled : drift.redefined).insert(column.name);
      note("is selected with other SQL");
    } else if (print.type != then->second.type) {
      drift.altered.insert(column.name);
      note(fmt::format("has changed from {} to {}", then->second.type, print.type));
    } else if (print.version != then->second.version && !HasChanged(saved, now, "objects")) {
      drift.altered.insert(column.name);
      note("has been altered");
    } else if (print.held != then->second.held && !print.held.empty() && !then->second.held.empty()) {
      drift.altered.insert(column.name);
      note("has another type at the destination");
    }
  }
}

}  // namespace

std::string DigestOf(std::string_view text) { return text.empty() ? "" : HexDigest(text); }

Fingerprint TakeFingerprint(const Relation& relation, const std::vector<ColumnPlan>& plan,
                            const std::vector<std::string>& key, const Provenance& provenance,
                            const Activity& activity, const Options& options, const SqlText& dialect) {
  const std::vector<ColumnSql> sql = SqlOfColumns(relation, dialect);
  Fingerprint fingerprint{.key = key};
  for (size_t i = 0; i < sql.size(); ++i) {
    const Column& column = relation.columns[i];
    const ColumnPlan& planned = PlanOf(plan, column.name);
    ColumnFingerprint& print = fingerprint.columns[planned.name];
    if (planned.is_fixed && planned.existing) print.held = TypeName(*planned.existing);
    print.type = planned.read->column.source_type;
    print.sql = std::string(sql[i].IsConstant() ? kConstant : "") + DigestOf(Redact(sql[i].Text()));
    const auto version = provenance.column_versions.find(column.name);
    if (version != provenance.column_versions.end()) print.version = DigestOf(version->second);
  }
  fingerprint.digests = {{"server", DigestOf(activity.system + activity.timeline)},
                         {"storage", DigestOf(provenance.storage)},
                         {"objects", DigestOf(provenance.objects)},
                         {"columns", DigestOf(provenance.columns)},
                         {"definitions", DigestOf(Join(provenance.views, "\n") + provenance.definitions)},
                         {"policies", DigestOf(provenance.policies)},
                         {"selection", DigestOf(Redact(TokensOf(options.select, dialect)))},
                         {"options", DigestOf(OptionsText(options))}};
  if (const std::string protection = ProtectionText(relation, plan); !protection.empty())
    fingerprint.digests["protection"] = DigestOf(protection);
  for (const auto& [name, part] : provenance.parts) fingerprint.parts.insert(DigestOf(name));
  return fingerprint;
}

Fingerprint OfKeyAlone(const Fingerprint& now, const std::vector<ColumnPlan>& plan) {
  const auto is_integer = [&](const std::string& name) {
    return arrow::is_integer(Planned(plan, name).type->id());
  };
  if (std::ranges::all_of(now.key, is_integer)) return {};
  Fingerprint fingerprint{.key = now.key};
  for (const std::string& name : now.key) fingerprint.columns[name] = {.type = now.columns.at(name).type};
  return fingerprint;
}

void NoteOtherMerge(Fingerprint& saved, const Fingerprint& now) {
  if (saved.digests.empty()) return;
  for (auto& [name, column] : saved.columns) {
    const auto written = now.columns.find(name);
    if (written == now.columns.end()) {
      saved.digests["selection"] = kMixed;
    } else if (written->second.sql != column.sql && !written->second.sql.starts_with(kConstant)) {
      column.sql = kMixed;
    }
  }
  if (saved.digests["options"] != now.digests.at("options")) saved.digests["options"] = kMixed;
}

bool HasOtherOptions(const Fingerprint& saved, const Options& options) {
  const auto then = saved.digests.find("options");
  return then != saved.digests.end() && then->second != DigestOf(OptionsText(options));
}

Drift Compare(const Fingerprint& saved, const Fingerprint& now, const Relation& relation,
              const std::vector<ColumnPlan>& plan) {
  Drift drift{.key = ChangeOfKey(saved, now, plan)};
  if (saved.digests.empty()) {
    drift.reasons.emplace_back("the saved position does not record the table that it was taken on");
    return drift;
  }
  if (drift.key == KeyChange::kOther) drift.reasons.emplace_back("the key has changed");
  CompareColumns(saved, now, relation, plan, drift);
  // The same rows in the same place, and an ALTER that shows in no column: one may have been dropped and
  // added.
  bool alters_any = drift.reasons.empty() && saved.columns.size() == now.columns.size() &&
                    HasChanged(saved, now, "columns") && !HasChanged(saved, now, "storage");
  for (const Aspect& aspect : kAspects) {
    if (!HasChanged(saved, now, aspect.name)) continue;
    drift.reasons.emplace_back(aspect.reason);
    alters_any |= aspect.alters_values;
  }
  drift.alters_values = alters_any || !drift.altered.empty();
  if (alters_any) drift.altered.clear();
  return drift;
}

}  // namespace headrace
