#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/mysql/destination/types/type_spec.h"

namespace headrace::mysql {

// What is to change about a column.
struct ColumnChange {
  const TypeSpec* type = nullptr;
  std::optional<bool> not_null;
  std::optional<std::string> true_default;  // The text that stays the default, if the server misprints it.
};

// The definitions of a table's columns, as its own server prints them. MODIFY drops whatever it does not say
// again, and only this text has it all: defaults, ON UPDATE, checks, comments and visibility.
class ColumnClauses {
 public:
  // Takes the text of SHOW CREATE TABLE.
  ColumnClauses(const std::string& create_table, bool mariadb);

  // The MODIFY clause for a column, whose present type is `held`.
  std::string Modify(const std::string& column, const TypeSpec& held, const ColumnChange& change) const;

 private:
  std::map<std::string, std::string> clauses_;  // By the column's quoted name.
  bool mariadb_;
};

}  // namespace headrace::mysql
