#pragma once

#include <span>
#include <string>
#include <vector>

#include "api/dialect.h"
#include "api/relation.h"

// Turns what the user asked for into the SQL that reads it, for any dialect.
namespace headrace {

// Checks the selection's SQL, and makes each piece safe to embed.
Selection Embeddable(Selection selection, const SqlText& dialect);

// Describes selections that went through `Embeddable`.
std::vector<Relation> DescribeSelections(std::vector<Selection> selections, Dialect& dialect,
                                         Connection& connection);

// The provenance of a selection as it was given to `Source::Begin`.
Provenance TraceSelection(const Selection& selection, Dialect& dialect, Connection& connection);

// Adds a condition to the selection's own.
void Narrow(Selection& selection, const std::string& condition);

// Takes NOT NULL off every column, for a view or another relation whose description cannot promise it.
void AllowNulls(Relation& relation);

// A copy of the range, whose statement fails outside the run's snapshot.
Range Proven(Range range, const Snapshots& snapshots);

// Whether the SQL has this name in it, in any case, and with or without quotes.
bool MentionsName(std::string_view sql, std::string_view name, const SqlText& dialect);

// The column that the source would take `typed` to mean, or else the one with exactly that name. Null if
// none.
const Column* FindColumn(std::span<const Column> columns, std::string_view typed, const SqlText& dialect);
// The column that `FindColumn` finds. Throws kUsage, naming `option`, if there is none.
const Column& RequireColumn(std::span<const Column> columns, std::string_view typed, std::string_view option,
                            const SqlText& dialect);

}  // namespace headrace
