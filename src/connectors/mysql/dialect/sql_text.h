#pragma once

#include "api/sql_text.h"
#include "connectors/mysql/dialect/session.h"

namespace headrace::mysql {

// The spelling that sources and destinations share. It means the same under any sql_mode.
class MySqlText : public virtual SqlText {
 public:
  std::string Quote(std::string_view name) const override { return QuoteName(name); }
  std::string Quote(const TableName& table) const override { return QuoteTable(table); }
  std::string TextLiteral(std::string_view text) const override { return QuoteText(text); }
  std::string Literal(std::string_view text, const arrow::DataType& type) const override;
};

}  // namespace headrace::mysql
