#include "connectors/postgres/dialect/sql_text.h"

#include <arrow/type.h>

#include "base/strings.h"
#include "connectors/postgres/dialect/session.h"
#include "connectors/postgres/types.h"

namespace headrace::postgres {

std::string TextLiteral(std::string_view text) {
  if (text.find('\\') == std::string_view::npos) return Enclose(text, '\'');
  std::string escaped;
  for (const char c : text) escaped.append(c == '\\' ? 2 : 1, c);
  return 'E' + Enclose(escaped, '\'');
}

SqlSyntax PostgresSqlText::syntax() const { return kSyntax; }

// A bare 0.7 is a numeric, which the real 0.7 does not equal.
std::string PostgresSqlText::Literal(std::string_view text, const arrow::DataType& type) const {
  return type.id() == arrow::Type::FLOAT ? TextLiteral(text) : SqlText::Literal(text, type);
}

bool PostgresSqlText::Matches(const NamePart& typed, std::string_view name) const {
  return (typed.quoted ? typed.text : Lower(typed.text)) == name;
}

std::string PostgresSqlText::IsNoTime(const Column& column) const {
  return column.type->id() != arrow::Type::STRING ? column.expression + " = '-infinity'" : "";
}

std::string PostgresSqlText::SelectExpression(const ColumnRead& read) const {
  return postgres::SelectExpression(read);
}

std::string Quote(std::string_view name) { return PostgresSqlText().Quote(name); }
std::string Quote(const TableName& table) { return PostgresSqlText().Quote(table); }
std::string QuoteAll(std::span<const std::string> names) { return PostgresSqlText().QuoteAll(names); }

}  // namespace headrace::postgres
