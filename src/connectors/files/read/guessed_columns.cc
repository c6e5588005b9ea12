#include "connectors/files/read/guessed_columns.h"

#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/hidden_values.h"
#include "base/option_names.h"
#include "base/strings.h"
#include "values/decimal.h"
#include "values/number_types.h"

namespace headrace::files {
namespace {

constexpr size_t kMostNamedColumns = 8;

bool IsText(const TypePtr& type) { return type->id() == arrow::Type::STRING; }

// As a number, the key 1.10 would replace the row of 1.1.
void RefuseToJoinKeys(const std::string& name, const ColumnGuess& guess, const arrow::DataType& type) {
  const NumberGuess* numbers = guess.numbers();
  if (numbers == nullptr || !numbers->has_version()) return;
  const arrow::DecimalType* decimal = AsDecimal(type);
  if (!numbers->has_uneven_zeros() && (decimal == nullptr || decimal->scale() >= numbers->scale())) return;
  const auto schema = [&](const std::string& word) {
    return OptionSetting("custom_schema", fmt::format("'{} {}'", Enclose(name, '"'), word));
  };
  throw Error(
      ErrorKind::kSource,
      fmt::format("the key column {} is {} at the destination, where keys such as 1.10 and 1.1 are one", name,
                  TypeName(type)),
      fmt::format("keep them apart with {} in another table, named with {}; {} says that they are numbers",
                  schema("string"), OptionName("into"), schema(TypeName(type))));
}

// Whether a column of this type is meant for numbers like 1.234.
bool HasThreeDecimals(const arrow::DataType& type) {
  const arrow::DecimalType* decimal = AsDecimal(type);
  return decimal != nullptr ? decimal->scale() >= 3 : arrow::is_floating(type.id());
}

void RefuseOpenQuestion(const std::string& name, const ColumnGuess& guess, const arrow::DataType& type) {
  if (const std::optional<ColumnGuess::Doubt> doubt = guess.OpenQuestion()) {
    throw Error(ErrorKind::kSource,
                fmt::format("column {} has to be {}, but {}", name, TypeName(type), doubt->question),
                doubt->hint);
  }
}

// The type in which to read values that a column of `type` may not hold. A decimal widens that column, where
// a double or text would be unfit. Beside integers, 1.10 and 1.9 may still be versions.
TypePtr TypeToWiden(const TableColumn& column, const arrow::DataType& type) {
  const NumberGuess* numbers = column.guess.numbers();
  const bool may_widen = column.type->id() == arrow::Type::DOUBLE
                             ? IsExact(type)
                             : IsText(column.type) && AsDecimal(type) != nullptr;
  const TypePtr decimal = numbers != nullptr && may_widen ? numbers->DecimalBeyond(type) : nullptr;
  return decimal ? decimal : column.type;
}

TypePtr TypeFor(TableColumn column, ColumnGuess own, const ColumnUse& use) {
  const ColumnGuess& guess = column.guess;
  if (const TypePtr type = use.named ? use.named : use.type; type && own.MayHaveThousandsPoints()) {
    if (HasThreeDecimals(*type)) {
      own.AssumeDecimalPoints();
      column.guess.AssumeDecimalPoints();
      column.type = guess.Type();
    } else if (IsExact(*type)) {
      RefuseOpenQuestion(column.name, own, *type);
    }
  }
  if (!use.type) {
    const bool may_join_keys = use.is_key && !use.named && guess.IsRecognised() &&
                               guess.numbers() != nullptr && guess.numbers()->has_uneven_zeros();
    return may_join_keys ? arrow::utf8() : column.type;
  }
  // SQL, cursors and hashes then see the text that the table has.
  if (IsText(use.type) || use.type->id() == arrow::Type::BINARY)
    return own.IsRecognised() || guess.IsRecognised() ? arrow::utf8() : column.type;
  RefuseOpenQuestion(column.name, own, *use.type);
  // As text, every value would be unfit, and not just that one.
  if (const std::optional<std::string> stray = own.StrayText()) {
    throw Error(
        ErrorKind::kSource,
        fmt::format("column {} has to be {}, but holds {}", column.name, TypeName(*use.type),
                    DataExcerpt(*stray)),
        fmt::format("mend that value; if it stands for NULL, name it with {}, and add {} for empty fields",
                    OptionName("source_null"), OptionSetting("source_null", "''")));
  }
  if (use.is_key) RefuseToJoinKeys(column.name, own, *use.type);
  return guess.Fits(*use.type) ? use.type : TypeToWiden(column, *use.type);
}

std::string Listed(std::vector<std::string> names) {
  const size_t count = names.size();
  names.resize(std::min(count, kMostNamedColumns));
  return Join(names, ", ") + (count > names.size() ? fmt::format(" and {} more", count - names.size()) : "");
}

}  // namespace

void GuessedColumns::Take(std::vector<TableColumn>& columns, std::span<const TableColumn> earlier) {
  std::map<std::string_view, const ColumnGuess*> earlier_guesses;
  for (const TableColumn& column : earlier) earlier_guesses[column.name] = &column.guess;
  for (TableColumn& column : columns) {
    if (!column.guessed) continue;
    Own& own = own_[column.name];
    own.why_text = column.guess.WhyText();
    if (const auto found = earlier_guesses.find(column.name); found != earlier_guesses.end()) {
      column.guess.Learn(*found->second);
      column.type = column.guess.Type();
    }
    own.guess = column.guess;
    spellings_[column.name] = column.guess.spelling();
  }
}

void GuessedColumns::Settle(const ColumnUses& uses, std::vector<TableColumn>& columns,
                            std::vector<std::string>& notices) const {
  std::map<std::string, std::vector<std::string>> recognised;
  for (TableColumn& column : columns) {
    if (!column.guessed) continue;
    const auto found = own_.find(column.name);
    const Own own = found != own_.end() ? found->second : Own();
    const ColumnUse use = uses ? uses(column.name) : ColumnUse();
    column.type = TypeFor(column, own.guess, use);
    if (use.type || use.named || !IsText(column.type))
      std::erase(notices, fmt::format("column {} is read as text {}", column.name, own.why_text));
    if (const std::string what = own.guess.Recognised(); !what.empty() && !IsText(column.type))
      recognised[what].push_back(column.name);
  }
  std::vector<std::string> parts;
  for (const auto& [what, names] : recognised) parts.push_back(fmt::format("{} in {}", what, Listed(names)));
  if (!parts.empty()) notices.push_back("recognised " + Join(parts, "; "));
}

}  // namespace headrace::files
