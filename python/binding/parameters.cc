#include "binding/parameters.h"

#include <arrow/array/data.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <fmt/format.h>

#include "base/strings.h"
#include "binding/frames/object_columns.h"
#include "values/column_builder.h"
#include "values/format_value.h"
#include "values/parse_value.h"

namespace headrace::python {
namespace {

bool IsMySql(const Warehouse& warehouse) {
  return IsAnyWord(warehouse.capabilities().name, {"MySQL", "MariaDB"});
}

std::string IntervalLiteral(const arrow::ArrayData& value, const Warehouse& warehouse) {
  const auto [months, days, nanos] = value.GetValues<arrow::MonthDayNanoIntervalType::MonthDayNanos>(1)[0];
  if (nanos % 1000 != 0) throw Error(ErrorKind::kValue, "an interval cannot be finer than a microsecond");
  const Int128 micros = Int128{days} * kMicrosPerDay + nanos / 1000;
  return IsMySql(warehouse) ? fmt::format("INTERVAL {} MICROSECOND", micros)
                            : fmt::format("INTERVAL '{} microseconds'", micros);
}

// The text is parsed and printed again, so that nothing but a value of the type reaches the SQL.
std::string LiteralOf(const Parameter& parameter, const Warehouse& warehouse) {
  const WarehouseDialect& dialect = warehouse.dialect();
  const auto& [words, given] = parameter;
  if (!given) return "NULL";
  const TypePtr type = TypeCalled(words);
  Unfit unfit;
  ColumnBuilder out(type, unfit);
  ParserFor (*type)(*given, out);
  if (unfit.count > 0)
    throw Error(ErrorKind::kValue, fmt::format("it is {}, which {}", unfit.value, unfit.reason));
  const ArrayDataPtr value = out.Finish();
  if (type->id() == arrow::Type::INTERVAL_MONTH_DAY_NANO) return IntervalLiteral(*value, warehouse);
  std::string text = FormatValue(*value, 0);
  if (type->id() == arrow::Type::BOOL) return text;
  std::string literal = dialect.Literal(text, *type);
  // MySQL keeps a UUID as text, and PostgreSQL spells bytes as it does a text.
  const bool needs_cast =
      arrow::is_temporal(type->id()) || (IsUuid(*type) && !IsMySql(warehouse)) ||
      (type->id() == arrow::Type::BINARY && warehouse.capabilities().name == "PostgreSQL");
  if (IsMySql(warehouse) && type->id() == arrow::Type::TIMESTAMP)
    return fmt::format("CAST({} AS DATETIME(6))", literal);
  if (needs_cast) return fmt::format("CAST({} AS {})", literal, dialect.TypeSql(*type));
  return literal.starts_with('-') ? fmt::format("({})", literal) : literal;
}

}  // namespace

std::string WithParameters(const std::string& sql, const std::vector<Parameter>& parameters,
                           const Warehouse& warehouse) {
  std::vector<std::string_view> marks = TokenizeSql(sql, warehouse.dialect().syntax());
  std::erase_if(marks, [](std::string_view token) { return token != "?"; });
  if (marks.size() != parameters.size()) {
    throw Error(
        ErrorKind::kUsage,
        fmt::format("the query has {}, and params has {}", Counted(std::ssize(marks), "question mark"),
                    Counted(std::ssize(parameters), "value")),
        "write one ? for each value, without quotes around it");
  }
  std::string bound;
  const char* copied = sql.data();
  for (size_t i = 0; i < marks.size(); ++i) {
    try {
      bound.append(copied, marks[i].begin()).append(fmt::format(" {} ", LiteralOf(parameters[i], warehouse)));
    } catch (const Error& error) {
      throw error.At(fmt::format("params[{}]", i));
    }
    copied = marks[i].end();
  }
  return bound.append(copied, sql.data() + sql.size());
}

}  // namespace headrace::python
