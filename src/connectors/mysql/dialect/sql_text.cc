#include "connectors/mysql/dialect/sql_text.h"

#include <arrow/type.h>

namespace headrace::mysql {

// A TIMESTAMP's expression is in UTC, and has no zone.
std::string MySqlText::Literal(std::string_view text, const arrow::DataType& type) const {
  constexpr std::string_view kUtc = "+00:00";
  if (type.id() == arrow::Type::TIMESTAMP && text.ends_with(kUtc)) text.remove_suffix(kUtc.size());
  return SqlText::Literal(text, type);
}

}  // namespace headrace::mysql
