#pragma once

#include <any>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sql/names.h"
#include "values/types.h"

namespace headrace {

class ColumnProtection;

// A table or view in a source's catalog.
struct TableInfo {
  TableName name;
  std::string kind = "table";  // Or "view", "materialized view", "partitioned table", "foreign table".
  std::optional<int64_t> estimated_rows;
  std::vector<TableName> parents;  // The tables that also return these rows: a partition's or a child's.
  // A text that a rename keeps, and that few other tables share. Empty if the source has none.
  std::string identity;
};

// A column that is added to each row, worked out by the source from that row alone.
struct ComputedColumn {
  std::string name;
  std::string expression;
  std::string label;  // What an error calls the expression, if that is not `name`.
};

// What to read: a table or a query, narrowed at the source. The SQL fragments are in the source's dialect.
struct Selection {
  std::optional<TableName> table;
  std::string query;
  std::string select;  // A select list. Empty for every column.
  std::string where;
  std::optional<int64_t> limit;
  std::vector<ComputedColumn> computed;
  std::string without_children;  // A condition from `SqlText::WithoutChildren`.
  // The user's own ranges. They narrow nothing here, but the snapshot must cover what they read.
  bool split_by_hand = false;
  std::vector<std::string> predicates;
  std::shared_ptr<const ColumnProtection> protection;  // Null if every column may arrive as it is.
};

// How much of a column leaves the source. Where several apply, the last one holds.
enum class Exposure { kClear, kHashed, kExcluded };

// A column that a pattern of the selection's protection matches.
struct ProtectedColumn {
  std::string name;
  std::string pattern;  // As it was typed.
  Exposure exposure = Exposure::kClear;

  bool operator==(const ProtectedColumn&) const = default;
};

struct Column {
  std::string name;
  std::string source_type;  // The type as the source writes it.
  TypePtr type;             // The nearest type, from the catalog alone.
  // The source declares no usable scale. The decimal in `type` is (38,0), and the values decide the rest.
  bool open_scale = false;
  std::string expression;  // SQL for the value, such as the quoted name.
  std::any native;         // The dialect's own description of the type, for its decoders.
  Exposure exposure = Exposure::kClear;
  bool not_null = false;  // The source declares the column NOT NULL.
};

std::vector<std::string> NamesOf(std::span<const Column> columns);

// A selection, described within the run's snapshot.
struct Relation {
  Selection selection;
  std::string from;  // SQL for the rows, to follow FROM.
  std::vector<Column> columns;
  std::vector<std::string> primary_key;
  std::vector<std::string> unselected;  // The columns that the select list leaves out.
  // The rows of the whole table. `estimated_bytes` is of the whole table too.
  std::optional<int64_t> estimated_rows;
  int64_t estimated_bytes = 0;
  bool whole_table = false;          // `from` is the table itself, not a query over it.
  std::vector<std::string> notices;  // Lines for the summary, such as that row security hides rows.

  std::vector<ProtectedColumn> protected_columns;  // Whether or not they are selected.
  std::vector<size_t> excluded_places;             // Where `columns` would have those that are excluded.
  bool key_is_protected = false;                   // Some column of the table's primary key is.
};

// The notice that row security hides rows of a table. Stored fingerprints hold its words.
std::string RowSecurityNotice(const TableName& table);

// A part of a relation's rows that one worker reads at once. Plain text, so that it can be sent elsewhere.
struct Range {
  std::string from;       // SQL to read in place of `Relation::from`, such as one partition. May be empty.
  std::string condition;  // Empty for all rows.
  // The range's rows in the source's own terms, for a connection that reads them without SQL. Only the source
  // that made the range knows what it means. Empty in a range that the user asked for.
  std::string payload;
};

// The positions from `first` to before `end`, as the payload of a range. A missing bound is open.
struct RangeBounds {
  std::optional<int64_t> first;
  std::optional<int64_t> end;

  std::string Payload() const;
  // The bounds of a range that has such a payload or covers all rows. Nothing for one that only SQL
  // describes.
  static std::optional<RangeBounds> Of(const Range& range);
};

// The form in which a column is asked of the source.
enum class Form {
  kNative,  // As `Column::type`.
  kText,    // As utf8: the source's own exact text for each value.
  kBytes,   // As binary: the bytes of a binary value, or those of that text.
};

struct ColumnRead {
  Column column;
  Form form = Form::kNative;
  // The type to decode into. For kNative it is `column.type`, except that a decimal in it may have another
  // precision and scale.
  TypePtr type;
  bool open_scale = false;  // See `ColumnBuilder`.

  static ColumnRead Of(const Column& column, Form form = Form::kNative);
};

}  // namespace headrace
