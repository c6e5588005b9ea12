#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "connectors/postgres/destination/types/column_types.h"
#include "database/live_table.h"

namespace headrace::postgres {

// An index or a constraint of a table.
struct TablePartDefinition {
  std::string name;
  char kind = 'i';                   // `pg_constraint.contype`, or i for an index that no constraint has.
  std::string sql;                   // As pg_get_constraintdef or pg_get_indexdef gives it.
  std::vector<std::string> columns;  // All that it needs.
  std::string index_options;         // To follow SET, without the parentheses. May be empty.
  TextCell comment;
  TextCell index_comment;

  bool has_index() const { return kind != 'c' && kind != 'n'; }
};

struct ColumnDefinition {
  TextCell default_sql;
  TextCell comment;
};

struct Grant {
  std::string grantee;  // Quoted, or PUBLIC.
  std::string privilege;
  TextCell column;
  bool is_grantable = false;
};

// A sequence that gives a column its default.
struct ColumnSequence {
  std::string column;
  int64_t oid = 0;
  std::string sql;  // Its quoted name.
  bool is_identity = false;
  bool counts_up = true;
  int64_t least = 0;
  int64_t most = 0;
};

// A trigger of the user's that fires in an ordinary session, on the table or on one of its partitions.
struct Trigger {
  std::string table;  // Quoted.
  std::string name;
  bool fires_always = false;
};

// This system's `LiveTable::native`.
struct NativeTable {
  std::string owner;  // Quoted.
  TextCell comment;
  std::string options;  // The storage parameters, to follow SET, without the parentheses. May be empty.
  std::vector<ColumnDefinition> columns;  // In the order of `LiveTable::columns`.
  std::vector<TablePartDefinition> parts;
  bool has_grants = false;  // Otherwise `grants` are those that any owner starts with.
  std::vector<Grant> grants;
  std::vector<ColumnSequence> sequences;
  std::vector<Trigger> triggers;
  std::string definition;  // A text that changes with any of the above, and with the columns.
};

inline const NativeTable& NativeOf(const database::LiveTable& table) {
  return std::any_cast<const NativeTable&>(table.native);
}

// Whether a load that writes the sequence's column moves it past the values. A default may also make text of
// it.
bool IsMovedOn(const database::LiveTable& table, const ColumnSequence& sequence);

// Implements `database::Catalog::Describe`, in two round trips once the types are known.
std::optional<database::LiveTable> DescribeLiveTable(Connection& connection, const TableName& table,
                                                     const DestinationFacts& server, PostgresTypes& types);

}  // namespace headrace::postgres
