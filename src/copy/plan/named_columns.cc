#include "copy/plan/named_columns.h"

#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/option_names.h"
#include "base/strings.h"
#include "copy/options/named_types.h"
#include "copy/privacy/protected_uses.h"
#include "source/sql_relation.h"
#include "sql/names.h"
#include "values/convert.h"

namespace headrace {
namespace {

// Snowpark matches these names in any case.
const Column* ColumnCalled(const Relation& relation, const std::string& typed, const SqlText& dialect) {
  if (const Column* column = FindColumn(relation.columns, typed, dialect)) return column;
  const auto same_letters = std::ranges::find_if(
      relation.columns, [&](const Column& column) { return EqualIgnoringCase(column.name, typed); });
  return same_letters != relation.columns.end() ? &*same_letters : nullptr;
}

// Whether each field can stand for the column in its place: it has that column's name, or one of its own.
bool LinesUp(const std::vector<NamedType>& fields, const Relation& relation, const SqlText& dialect) {
  return std::ranges::equal(fields, relation.columns, [&](const NamedType& field, const Column& in_place) {
    const Column* called = ColumnCalled(relation, field.column, dialect);
    return called == nullptr || called == &in_place;
  });
}

void TakeAsSnowparkDoes(const Column& source, ColumnPlan& planned) {
  const arrow::Type::type named = planned.type->id();
  planned.takes_nearest = named == arrow::Type::DOUBLE;
  if (!arrow::is_signed_integer(named)) return;
  if (!arrow::is_signed_integer(source.type->id())) {
    planned.wider = DecimalOf(kMaxDecimalDigits, 0);
  } else if (named != arrow::Type::INT64) {
    planned.wider = arrow::int64();
  }
}

}  // namespace

void NameTypes(const Relation& relation, const Options& options, const SqlText& dialect,
               std::vector<ColumnPlan>& plan, std::vector<std::string>& notices) {
  if (options.custom_schema.empty()) return;
  std::vector<NamedType> fields = ParseNamedTypes(options.custom_schema);
  std::erase_if(fields, [&](const NamedType& field) {
    return ColumnCalled(relation, field.column, dialect) == nullptr &&
           FindProtected(field.column, relation, dialect);
  });
  const bool may_rename = options.rename_columns && LinesUp(fields, relation, dialect);
  for (const NamedType& field : fields) {
    const Column* called = ColumnCalled(relation, field.column, dialect);
    if (called == nullptr && may_rename) {
      const auto place = &field - fields.data();
      called = &relation.columns[place];
      plan[place].name = ParseName(field.column).back().text;
      notices.push_back(fmt::format("column {} is called {}, since that is in its place in {}", called->name,
                                    plan[place].name, OptionName("custom_schema")));
    }
    const Column& column = called != nullptr ? *called
                                             : RequireColumn(relation.columns, field.column,
                                                             OptionName("custom_schema"), dialect);
    ColumnPlan& planned = plan[&column - relation.columns.data()];
    if (planned.named)
      throw Error(ErrorKind::kUsage,
                  fmt::format("{} names {} twice", OptionName("custom_schema"), column.name));
    planned.named = true;
    planned.not_null = field.not_null;
    planned.ReadAs(column, field.For(column.type));
    if (field.as_snowpark) TakeAsSnowparkDoes(column, planned);
    if (!CanConvert(*planned.read->type, *planned.type)) {
      throw Error(ErrorKind::kUsage,
                  fmt::format("{}: {} is {}, which cannot become {}", OptionName("custom_schema"),
                              column.name, column.source_type, TypeName(*planned.type)),
                  fmt::format("convert it at the source with {}", OptionName("select")));
    }
  }
}

}  // namespace headrace
