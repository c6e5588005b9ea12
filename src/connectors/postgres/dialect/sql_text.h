#pragma once

#include <string>
#include <string_view>

#include "api/sql_text.h"

namespace headrace::postgres {

// A literal that means the same whatever standard_conforming_strings is.
std::string TextLiteral(std::string_view text);

// How PostgreSQL spells SQL, as a source and as a destination.
class PostgresSqlText : public virtual SqlText {
 public:
  SqlSyntax syntax() const override;
  std::string TextLiteral(std::string_view text) const override { return postgres::TextLiteral(text); }
  std::string Literal(std::string_view text, const arrow::DataType& type) const override;
  bool Matches(const NamePart& typed, std::string_view name) const override;
  std::string IsNoTime(const Column& column) const override;
  std::string SelectExpression(const ColumnRead& read) const override;
};

// The spelling, for code that has no dialect.
std::string Quote(std::string_view name);
std::string Quote(const TableName& table);
std::string QuoteAll(std::span<const std::string> names);

}  // namespace headrace::postgres
