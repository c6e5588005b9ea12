#include "copy/options/named_types.h"

#include <arrow/type.h>
#include <fmt/format.h>

#include <map>

#include "base/error.h"
#include "base/strings.h"
#include "sql/names.h"
#include "sql/tokenizer.h"

namespace headrace {
namespace {

constexpr int kDeepestNesting = 32;

const std::map<std::string, TypePtr>& PlainTypes() {
  static const auto types = [] {
    std::map<std::string, TypePtr> by_word;
    const auto add = [&](const TypePtr& type, std::initializer_list<const char*> words) {
      for (const char* word : words) by_word[word] = type;
    };
    add(arrow::boolean(), {"boolean", "bool"});
    add(arrow::int8(), {"byte", "byteint", "tinyint"});
    add(arrow::int16(), {"short", "smallint"});
    add(arrow::int32(), {"int", "integer"});
    add(arrow::int64(), {"long", "bigint"});
    add(arrow::uint8(), {"utinyint"});
    add(arrow::uint16(), {"usmallint"});
    add(arrow::uint32(), {"uinteger"});
    add(arrow::uint64(), {"ubigint"});
    add(arrow::float32(), {"real"});
    add(arrow::float64(), {"float", "double"});
    add(DecimalOf(kMaxDecimalDigits, 0), {"decimal", "number", "numeric"});
    add(arrow::utf8(), {"string", "str", "varchar", "text", "char", "decfloat", "geography", "geometry"});
    add(arrow::binary(), {"binary", "blob", "bytea"});
    add(arrow::date32(), {"date"});
    add(TimeType(), {"time"});
    add(TimestampType(), {"timestamp", "timestamp_ntz", "datetime"});
    add(arrow::timestamp(arrow::TimeUnit::NANO), {"timestamp_ns"});
    add(TimestampTzType(), {"timestamp_tz", "timestamp_ltz", "timestamptz"});
    add(arrow::month_day_nano_interval(), {"interval", "interval_year_to_month", "interval_day_to_second"});
    add(JsonType(), {"json", "variant", "object", "array"});
    add(UuidType(), {"uuid"});
    return by_word;
  }();
  return types;
}

class SchemaParser {
 public:
  explicit SchemaParser(std::string_view text) : tokens_(TokenizeSql(text, {})) {}

  std::vector<NamedType> Schema() {
    const bool as_snowpark = Opens("snowpark") && tokens_.back() == ">";
    if (as_snowpark) tokens_.pop_back();
    const bool wrapped = Opens("struct");
    std::vector<NamedType> fields = Fields(0);
    if (wrapped) Expect(">");
    if (next_ < tokens_.size()) Refuse("a comma");
    for (NamedType& field : fields) field.as_snowpark = as_snowpark;
    return fields;
  }

 private:
  std::string_view Peek() const { return next_ < tokens_.size() ? tokens_[next_] : ""; }

  bool Accept(std::string_view word) {
    const bool found = EqualIgnoringCase(Peek(), word);
    next_ += found ? 1 : 0;
    return found;
  }

  bool Opens(std::string_view word) {
    return next_ + 1 < tokens_.size() && tokens_[next_ + 1] == "<" && Accept(word) && Accept("<");
  }

  void Expect(std::string_view word) {
    if (!Accept(word)) Refuse(word);
  }

  [[noreturn]] void Refuse(std::string_view expected, const std::string& hint = {}) const {
    throw Error(ErrorKind::kUsage,
                fmt::format("expected {} at {}", expected, Peek().empty() ? "the end" : Excerpt(Peek())),
                hint.empty() ? "write it like 'id bigint, price decimal(12,2), note string'" : hint);
  }

  int Number(int least, int most) {
    const std::optional<int64_t> number = ToInteger(Peek());
    if (!number || *number < least || *number > most)
      Refuse(fmt::format("a number from {} to {}", least, most));
    ++next_;
    return static_cast<int>(*number);
  }

  std::vector<NamedType> Fields(int depth) {
    std::vector<NamedType> fields;
    do {
      if (Peek().empty()) Refuse("a column's name");
      NamedType& field = fields.emplace_back(std::string(tokens_[next_++]));
      Accept(":");
      const std::string word = Lower(Peek());
      field.type = Type(depth);
      if (word == "timestamp" && field.type->id() == arrow::Type::TIMESTAMP) {
        field.in_family = [](const arrow::DataType& type) { return type.id() == arrow::Type::TIMESTAMP; };
      } else if (word == "array" && IsJson(*field.type)) {
        field.in_family = [](const arrow::DataType& type) { return type.id() == arrow::Type::LIST; };
      }
      field.not_null = Accept("not");
      if (field.not_null) Expect("null");
    } while (Accept(","));
    return fields;
  }

  TypePtr Type(int depth) {
    if (depth > kDeepestNesting) Refuse(fmt::format("at most {} levels of nesting", kDeepestNesting));
    const std::string_view after = next_ + 1 < tokens_.size() ? tokens_[next_ + 1] : "";
    const bool is_nested = after == "<" || (after == "(" && IsAnyWord(Peek(), {"struct", "map"}));
    TypePtr type = is_nested ? Nested(depth + 1) : Plain();
    for (; depth < kDeepestNesting && Accept("["); ++depth) {
      Expect("]");
      type = ListOf(type);
    }
    return type;
  }

  // Round brackets are DuckDB's spelling, in which messages show types.
  TypePtr Nested(int depth) {
    const bool is_round = tokens_[next_ + 1] == "(";
    const std::string_view opening = is_round ? "(" : "<";
    TypePtr type;
    if (Accept("array") && Accept("<")) {
      type = ListOf(Type(depth));
    } else if (Accept("map") && Accept(opening)) {
      const TypePtr key = Type(depth);
      Expect(",");
      type = arrow::map(key, Type(depth));
    } else {
      Expect("struct");
      Expect(opening);
      arrow::FieldVector fields;
      for (const NamedType& field : Fields(depth))
        fields.push_back(arrow::field(ParseName(field.column)[0].text, field.type));
      type = arrow::struct_(fields);
    }
    Expect(is_round ? ")" : ">");
    return type;
  }

  TypePtr Plain() {
    const auto found = PlainTypes().find(Lower(Peek()));
    if (found == PlainTypes().end()) {
      std::vector<std::string> words;
      for (const auto& [word, type] : PlainTypes()) words.push_back(word);
      Refuse("a type", Suggest(Peek(), words));
    }
    ++next_;
    TypePtr type = found->second;
    if (found->first == "double") Accept("precision");
    if (!Accept("(")) return type;
    if (type->id() == arrow::Type::DECIMAL128) {
      const int precision = Number(1, kMaxDecimalDigits);
      type = DecimalOf(precision, Accept(",") ? Number(0, precision) : 0);
    } else {
      Number(0, std::numeric_limits<int>::max());  // A length, which no destination needs.
    }
    Expect(")");
    return type;
  }

  std::vector<std::string_view> tokens_;
  size_t next_ = 0;
};

}  // namespace

std::vector<NamedType> ParseNamedTypes(std::string_view text) { return SchemaParser(text).Schema(); }

}  // namespace headrace
