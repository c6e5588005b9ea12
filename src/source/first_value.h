#pragma once

#include <optional>
#include <string>

#include "api/connection.h"
#include "api/sql_text.h"

namespace headrace {

// The text of `expression` for any one selected row in which `column` is not NULL. Nothing if there is none.
inline std::optional<std::string> FirstValue(const Relation& relation, const Column& column,
                                             const std::string& expression, const SqlText& dialect,
                                             Connection& connection) {
  const Selection& selection = relation.selection;
  const TextRows rows = connection.Execute(dialect.Limited(
      SelectQuery(expression, relation.from,
                  {{selection.where, selection.without_children, column.expression + " IS NOT NULL"}}),
      1));
  return rows.empty() ? std::nullopt : rows[0].at(0);
}

}  // namespace headrace
