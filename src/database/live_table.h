#pragma once

#include <any>
#include <cstdint>
#include <string>
#include <vector>

#include "api/column_types.h"
#include "sql/names.h"

// A table of an operational database, with what hangs on it. Texts that name such a thing complete "because
// of ...", as in "view sales.report".
namespace headrace::database {

struct TableColumn {
  std::string name;
  ColumnTypePtr type;
  bool not_null = false;
  bool has_default = false;      // An insert that leaves the column out gives it a value.
  bool is_generated = false;     // It is worked out from other columns, and takes no values.
  bool is_numbered = false;      // A sequence or AUTO_INCREMENT gives its default.
  bool refuses_updates = false;  // GENERATED ALWAYS AS IDENTITY.

  bool updates_itself = false;  // ON UPDATE CURRENT_TIMESTAMP.
  int64_t number =
      0;  // It differs for a column that is dropped and added again, if the server has such a number.

  // Each of these is empty, or names one thing. The primary key does not count.
  std::string fixes_type;   // It lets the type not even be widened, as a view does in PostgreSQL.
  std::string limits_type;  // It would not survive another kind of type: a check, a default or an expression.
  std::string dependent;    // It would be lost or broken if the column were dropped.
};

struct ForeignKey {
  std::string name;
  TableName child;
  TableName parent;
  std::vector<std::string> child_columns;
  std::vector<std::string> parent_columns;
  bool cascades = false;          // Deleting a parent deletes or changes its children.
  bool cascades_updates = false;  // Changing the columns that they refer to changes them.
  bool sees_children = true;      // The login may read all rows of the child.
};

struct TriggerText {
  std::string name;
  std::string body;
};

struct LiveTable {
  TableName name;  // With its schema.
  // A text that stays while the table does, and that a later table of this name cannot have.
  std::string identity;
  bool identity_is_stable = true;  // Otherwise DDL changes it too, until `Definitions::Mark`.
  std::vector<TableColumn> columns;
  std::vector<std::string> primary_key;
  // The columns of each unique index that is whole, valid and on plain NOT NULL columns, the primary key
  // first.
  std::vector<std::vector<std::string>> unique_keys;
  // The foreign keys of which it is the parent or the child.
  std::vector<ForeignKey> foreign_keys;

  bool may_alter = false;
  bool has_triggers = false;         // Triggers or rules fire when rows are written.
  bool triggers_set_values = false;  // Some trigger fires before each row, and so may fill in its columns.
  bool hides_rows = false;           // Row security applies to the login.
  std::vector<TriggerText> trigger_texts;
  // What keeps another table from taking its place without loss. Empty if nothing does.
  std::string obstacle;
  // Why it takes no loads, to complete "TABLE is ...", as in "a view"; and the next step. Empty if it does.
  std::string refusal;
  std::string refusal_hint;

  std::any native;  // What the system's own code needs besides.

  // Null if there is no such column.
  const TableColumn* Find(const std::string& column) const {
    for (const TableColumn& held : columns) {
      if (held.name == column) return &held;
    }
    return nullptr;
  }
};

// A column of a table that Headrace makes.
struct ColumnSpec {
  std::string name;
  ColumnTypePtr type;
  TypePtr carrier;  // The Arrow type in which its values are uploaded. Null if none are.
};

}  // namespace headrace::database
