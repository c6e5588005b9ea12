#include "copy/plan/column_uses.h"

#include <arrow/type.h>

#include <algorithm>

#include "api/file_catalog.h"
#include "base/strings.h"
#include "copy/options/named_types.h"
#include "source/column_protection.h"
#include "source/sql_relation.h"
#include "sql/tokenizer.h"
#include "values/integer_form.h"

namespace headrace {
namespace {

// What the user's SQL does with one column, as far as its tokens show.
struct SqlUse {
  bool is_mentioned = false;
  bool is_redefined = false;  // Its name is given to an expression.
  bool needs_text = false;
  std::string alias;  // Another name under which it is passed on as it is.
};

std::string Unquoted(std::string_view token) {
  return std::string(token.size() > 2 && token.starts_with('"') ? token.substr(1, token.size() - 2) : token);
}

SqlUse UseIn(const std::string& sql, const std::string& name, const SqlText& dialect) {
  const std::vector<std::string_view> tokens = TokenizeSql(sql, dialect.syntax());
  const auto at = [&](int64_t i) {
    return i >= 0 && i < std::ssize(tokens) ? tokens[i] : std::string_view();
  };
  const std::string quoted = dialect.Quote(name);
  const auto is_name = [&](int64_t i) { return IsAnyWord(at(i), {name, quoted}); };
  const auto starts_item = [&](int64_t i) { return IsAnyWord(at(i - 1), {"", ",", "select", "distinct"}); };
  SqlUse use;
  for (int64_t i = 0; i < std::ssize(tokens); ++i) {
    if (!is_name(i)) continue;
    if (IsAnyWord(at(i - 1), {"as"})) {
      const bool is_cast = at(i + 1) == ")" && IsAnyWord(at(i), {"date", "time", "timestamp", "text"});
      use.is_redefined |= !is_cast && !(is_name(i - 2) && starts_item(i - 2));
      continue;
    }
    use.is_mentioned = true;
    if (starts_item(i) && IsAnyWord(at(i + 1), {"as"})) use.alias = Unquoted(at(i + 2));
    // DuckDB has these only for text.
    use.needs_text |= IsAnyWord(at(i + 1), {"like", "ilike"}) ||
                      (IsAnyWord(at(i + 1), {"not"}) && IsAnyWord(at(i + 2), {"like", "ilike"})) ||
                      (at(i - 1) == "(" &&
                       IsAnyWord(at(i - 2), {"strptime", "try_strptime", "replace", "trim", "substr",
                                             "substring", "left", "right", "split_part", "regexp_replace"}));
    // So is a comparison with the word for a missing value, as in nullif(n, 'NA') and n <> 'NA'.
    const int64_t other = i + (IsAnyWord(at(i + 1), {"<", "!"}) ? 3 : 2);
    use.needs_text |= (at(i + 1) != "," || IsAnyWord(at(i - 2), {"nullif"})) &&
                      IsAnyWord(at(other), {"'NA'", "'N/A'", "'NULL'"});
  }
  return use;
}

class Uses {
 public:
  Uses(const Selection& selection, const Options& options, SchemaPtr kept, const SqlText& dialect)
      : output_(selection.select.empty() ? selection.query : selection.select),
        protection_(selection.protection),
        key_(options.key),
        kept_(std::move(kept)),
        dialect_(&dialect) {
    if (!options.custom_schema.empty()) named_ = ParseNamedTypes(options.custom_schema);
    std::vector<std::string> pieces = selection.predicates;
    pieces.insert(pieces.end(), {selection.query, selection.select, selection.where});
    for (const ComputedColumn& column : selection.computed) pieces.push_back(column.expression);
    sql_ = Join(pieces, "\n;");
  }

  ColumnUse operator()(const std::string& name) const {
    const bool is_protected = protection_ && protection_->ExposureOf(name) != Exposure::kClear;
    if (is_protected || UseIn(sql_, name, *dialect_).needs_text) return {arrow::utf8()};
    const SqlUse use = UseIn(output_, name, *dialect_);
    if (!use.alias.empty() && !MentionsName(output_, "*", *dialect_)) return UseOf(use.alias);
    const bool is_passed = output_.empty() || use.is_mentioned || MentionsName(output_, "*", *dialect_);
    return is_passed && !use.is_redefined ? UseOf(name) : ColumnUse();
  }

 private:
  // The use of the copy's column with this name.
  ColumnUse UseOf(const std::string& name) const {
    const auto is_it = [&](const std::string& typed) {
      return IsAnyWord(Trim(typed), {name, dialect_->Quote(name)});
    };
    ColumnUse use{.is_key = std::ranges::any_of(key_, is_it)};
    if (const auto named = std::ranges::find_if(named_, is_it, &NamedType::column); named != named_.end()) {
      use.named = named->type;
      // For other types, SQL goes on seeing the guess.
      if (named->type->id() == arrow::Type::STRING || IsMoment(*named->type)) use.type = named->type;
    } else if (kept_) {
      use.type = KeptType(name);
    }
    return use;
  }

  TypePtr KeptType(const std::string& name) const {
    if (const auto field = kept_->GetFieldByName(name)) return field->type();
    const auto other_case = std::ranges::find_if(
        kept_->fields(), [&](const auto& field) { return EqualIgnoringCase(field->name(), name); });
    return other_case != kept_->fields().end() ? (*other_case)->type() : nullptr;
  }

  std::string output_;  // The SQL that makes the copy's columns.
  std::string sql_;
  std::shared_ptr<const ColumnProtection> protection_;
  std::vector<std::string> key_;
  std::vector<NamedType> named_;
  SchemaPtr kept_;
  const SqlText* dialect_;
};

}  // namespace

void AnnounceColumnUses(const Selection& selection, const Options& options, const SchemaPtr& kept,
                        const Dialect& dialect) {
  if (FileCatalog* files = dialect.file_catalog())
    files->Expect(selection.table, Uses(selection, options, kept, dialect));
}

}  // namespace headrace
