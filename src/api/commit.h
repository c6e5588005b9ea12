#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/error.h"

// What one commit does to one table. Every destination takes the same request, and applies it in one step:
// the rows that are new or changed, the rows that are gone, and the state of the load.
namespace headrace {

// How the user wants a table loaded.
enum class Mode { kCreate, kReplace, kAppend, kMerge, kReplacePartitions, kSync };

// What a sync keeps of the rows that the source has deleted or changed.
enum class Keep { kNothing, kDeleted, kHistory };

// A reference to staged rows, in their own destination's terms. In a warehouse, this is SQL to follow FROM.
struct StageReference {
  std::string text;
};

// The rule by which an append leaves out rows that the table already has. Each row of the table cancels one
// staged row that equals it on `columns`.
struct Overlap {
  std::vector<std::string> columns;
  // The cursor column, or empty. If it is named, only the table's rows where it is NULL, or at least its
  // least staged value, can match.
  std::string cursor;
  // Groups of columns that were added to the table later, oldest first. A row of the table is also compared
  // on those up to the last group in which it has a value. Rows with more groups cancel first, and each
  // prefers a staged row that is NULL in the other groups.
  std::vector<std::vector<std::string>> added;
  // `approve`, if set, is called before anything changes, and may throw to refuse. It gets a function that
  // counts the staged rows which an overlap would cancel.
  using Counter = std::function<int64_t(const Overlap&)>;
  std::function<void(const Counter&)> approve;
};

// The rule that tells which of two rows with one key is the newer.
struct RowVersion {
  std::vector<std::string> columns;  // The version is the first of these that is not NULL.
  bool longer_is_newer = false;      // The version is a counter in text, where 10 follows 9.
  // Rows arrive in any order, and NULL is the oldest. A staged row that is older than the table's is left
  // out, unless the upsert has `source_keys`, and so mirrors the source.
  bool any_order = false;
};

// The part of a table that mirrors one source as it is now. By default it is the whole table.
struct RowScope {
  // A text column, and its value in the rows of this source. Both are empty if the table has no shards.
  std::string shard_column;
  std::string shard;
  // A timestamp column that is NULL in the rows that the source still has. Empty if no others are kept.
  std::string ended_column;
};

// The most rows that a table may lose in one commit: a number, or a percentage of those that it has.
struct DeleteLimit {
  double amount = 0;
  bool is_percentage = false;

  // Throws kValue, with a hint, if losing `deleted` of `rows` is more than the limit.
  void Check(int64_t deleted, int64_t rows) const;
};

// The table's rows that have one of these texts in a column, as those of a file that has changed do.
struct OutdatedRows {
  std::string column;
  std::vector<std::string> values;  // At least one.
};

// The operations differ in what becomes of the table's rows. Each makes a table that is missing.
namespace op {

// Makes the table, which must not exist.
struct Create {};

// Defines the table anew, and drops all its rows.
struct Replace {
  // The staged rows are the table's own, rewritten. So it keeps its partitions and properties, as far as
  // their columns stay, unless the request names other partitions.
  bool keeps_layout = false;
};

// Adds the staged rows, and keeps the table's.
struct Append {
  std::optional<Overlap> overlap;
};

// Each staged row takes the place of the table's rows with its key.
struct Upsert {
  // Keys that are gone. Their rows are deleted.
  std::optional<StageReference> deleted_keys;
  // Whether the deleted keys come back among the staged rows, spelled differently, and their rows count
  // as replaced. After the key's columns, `deleted_keys` then has the new spelling of each that is text,
  // named by `RespelledName`.
  bool respelled = false;
  // All keys that the source has, none of the deleted ones among them. Rows with any other are deleted.
  std::optional<StageReference> source_keys;
  // Columns that are NULL in the stage, and keep their values in the rows that are replaced.
  std::vector<std::string> untouched;
  // Columns that keep their values in replaced rows, but whose staged values go into new rows. They are
  // staged in the table's own types.
  std::vector<std::string> insert_only;
};

// Makes the rows in the request's scope equal to the source's. A row of the table that equals its staged row
// is not written. Rows are matched by the request's key, or without one by all their values, copy for copy.
// The stage already has the columns that Headrace adds, with the values that a new row gets.
struct Sync {
  // Whether the staged rows are all that the source has, so that any other row is gone. Always so without a
  // key.
  bool complete = true;
  // Whether complete rows do without the key if it is NULL or repeated, as a primary key of SQLite or
  // Snowflake may be.
  bool key_is_optional = false;
  // Keys that are gone, if the rows are not complete. None is among the staged rows. It may read the table.
  std::optional<StageReference> deleted_keys;
  // Columns that the source lacks. They are NULL in the stage, are not compared, and keep their values.
  std::vector<std::string> untouched;
  // A column that tells when a row was written, or empty. It is not compared. If the table lacks it, every
  // row in the scope gets its staged value, and does not count as updated for that.
  std::string loaded_at_column;

  // With kDeleted, a row that is gone gets `utc_micros` in the scope's `ended_column`, and if its key comes
  // back, the staged row takes its place. With kHistory, so does a row that has changed, and every ended row
  // stays.
  Keep keep = Keep::kNothing;
  std::string began_column;    // For kHistory: when a version began. The staged rows have `utc_micros` there.
  int64_t utc_micros = 0;      // Later than any time in those two columns.
  int64_t earlier_micros = 0;  // The `began_column` of rows that the table had before it had that column.

  // Whether the table is defined anew, with just the stage's columns and types, which need not hold the old
  // values. Only for complete rows, kNothing and a scope of the whole table.
  bool redefines = false;
};

// Replaces the rows of the partitions that the staged rows fill, or else the rows of the scope.
struct ReplacePartitions {
  std::string scope;  // The user's SQL on the partition columns, or empty. Every staged row must be in it.
};

// Replaces the rows that meet a condition. Only warehouses take this, and their new rows may read the table.
struct ReplaceWhere {
  std::string condition;  // SQL on the table's columns.
};

}  // namespace op

using Operation = std::variant<op::Create, op::Replace, op::Append, op::Upsert, op::Sync,
                               op::ReplacePartitions, op::ReplaceWhere>;

// The operation of a mode. `scope` is for kReplacePartitions.
Operation OperationFor(Mode mode, std::string scope = {});

inline std::string RespelledName(size_t position_in_key) {
  return "HEADRACE_RESPELLED_" + std::to_string(position_in_key);
}

// The constraints of a table that a load makes in an operational database. Other destinations make none.
struct Constraints {
  std::vector<std::string> key;  // Empty if no columns identify a row.
  bool is_primary = true;        // Otherwise rows may share the key, and it only deserves an index.
  std::vector<std::string> not_null;
};

// How staged rows become the table. The stage's schema is the table's from then on: if rows are kept, it
// lists the table's columns in order, some perhaps widened, and then any new ones.
struct CommitRequest {
  Operation operation;
  // The columns that identify a row, for an upsert and for a replacement that upserts will follow. A key that
  // is NULL or repeated is a kValue error.
  std::vector<std::string> key;
  // The rule that picks the newest of several staged rows with one key, if any. A tie is still an error.
  std::optional<RowVersion> version;
  // The rows of the table that an upsert or a sync matches, changes and deletes. Others stay as they are.
  RowScope scope;
  std::optional<DeleteLimit> max_deletes;  // For an upsert or a sync. It counts rows whose key is gone.
  // For an append without an overlap, or an upsert: rows in the scope that go, unless a staged row replaces
  // them.
  std::optional<OutdatedRows> outdated;
  std::vector<std::string> partition_columns;
  Constraints constraints;
  // The file format, for a warehouse that has a choice, such as "parquet" or "delta". Empty for the table's
  // own, or the default.
  std::string file_format;
  std::string state;  // The load's state, which takes the place of the table's earlier one. May be empty.
  // The state only tells people of the load, so no run goes wrong if it lags behind the rows.
  bool state_only_records = false;

  // The operation, or null if it is of another kind.
  template <typename Kind>
  const Kind* As() const {
    return std::get_if<Kind>(&operation);
  }
  bool keeps_rows() const { return As<op::Create>() == nullptr && As<op::Replace>() == nullptr; }
};

// What a commit did, beyond adding the staged rows.
struct CommitResult {
  int64_t rows_repeated = 0;  // Staged rows that were left out: overlapping, outdated or unchanged.
  int64_t rows_deleted = 0;   // Rows that were deleted, or marked as deleted, because their key is gone.
  int64_t rows_updated = 0;   // Staged rows that took the place of a row with their key.
  std::vector<std::string> notices;
  std::string ddl;  // Statements that register the result, if they were asked for.
};

using CommitOutcome = std::variant<CommitResult, Error>;

}  // namespace headrace
