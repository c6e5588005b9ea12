#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "api/connection.h"
#include "api/relation.h"

namespace headrace {

// How loosely the source may compare texts, such as keys. Each level includes those before it.
enum class TextEquality {
  kExact,
  kIgnoresCase,  // ASCII texts that differ only in case and trailing blanks, and any that are not ASCII.
  kUnknown,
};

// A part that can be added to a table with rows already in it, such as a partition or a file.
struct TablePart {
  bool empty = false;
  // The range that reads the part alone, if it is a part of the selection's own table.
  std::optional<Range> rows;
};

// What the source's catalog says of the tables that a selection reads, beneath its views too. The texts are
// only compared with those of an earlier run.
struct Provenance {
  std::string storage;  // A text that changes when a table is made anew, truncated or rewritten.
  // Whether `storage` is sure to change then. If not, an increment looks for the signs in the rows.
  bool tracks_storage = false;
  std::string objects;  // A text that changes only when a table is made anew, if the source has one.
  std::string columns;  // The facts about columns that `Column` does not show, such as defaults.
  // The part of `columns`, by column, that changes when an ALTER may have changed the column's values.
  std::map<std::string, std::string> column_versions;
  std::vector<std::string> views;  // The SQL of the views.
  bool hides_definitions = false;  // The user may not see the SQL of some view.
  // All else that changes values without touching a row: functions, labels, masks, the zone.
  std::string definitions;
  std::map<std::string, TablePart> parts;  // By a name that changes as `storage` does.

  // The rows of the selection's own table, if `RowVersions` finds every change to them. Its conditions hold
  // in this range, and in those of `Source::Split` that are not the whole relation.
  std::optional<Range> versioned_rows;
  std::string why_unversioned;  // Why there is no such range, from a source that has row versions.

  // The tables and views that are read, with their schemas. Only for a source that can see a mark.
  std::vector<TableName> tables;
  bool joins = false;  // Several tables are read, so a change to one can bring rows of another into view.

  // Either the source has no row security, or the next three fields describe it.
  bool shows_row_security = false;
  bool hides_rows = false;  // Row security applies to this user.
  std::string policies;
  bool policies_vary = false;  // The visible rows can change while `policies` does not, as with a subquery.

  // The server's list of open transactions says nothing of these rows, as with a foreign table.
  bool written_elsewhere = false;
  bool single_writer = false;  // Transactions that write never overlap.
  // The rows are deliveries, which may arrive in any order, and not the present state of a table.
  bool deliveries = false;
  TextEquality text_equality = TextEquality::kIgnoresCase;
  // Unique indexes that compare otherwise than their columns: for each column, what to write after a
  // comparison.
  std::vector<std::map<std::string, std::string>> index_collations;
};

// A policy of the server's that changes what this user reads of a table.
struct AccessPolicy {
  enum class Effect { kHidesRows, kMasksValues };

  Effect effect;
  std::string notice;  // A line for the summary. Stored fingerprints hold its words too.
};

void AppendNotices(std::span<const AccessPolicy> policies, std::vector<std::string>& notices);

// The provenance from a source that shows that there are such policies, and not what they say.
Provenance ProvenanceFromPolicies(std::span<const AccessPolicy> policies);

// Joins rows of a catalog into a text for `Provenance`.
std::string TextOfRows(const TextRows& rows);

}  // namespace headrace
