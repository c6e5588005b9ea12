#include "source/standard_dialect.h"

#include <arrow/type.h>
#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <utility>

#include "base/error.h"
#include "base/strings.h"
#include "sql/statement_kind.h"

namespace headrace {
namespace {

using NameCase = StandardTraits::NameCase;
using RowLimit = StandardTraits::RowLimit;

bool IsWord(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '$' || c == '#' || c > 127;
  });
}

class StandardDialect final : public Dialect {
 public:
  explicit StandardDialect(StandardTraits traits) : traits_(std::move(traits)) {}

  SqlSyntax syntax() const override {
    return {.backslash_escapes = traits_.backslash_escapes, .backtick_names = traits_.quote == '`'};
  }

  std::string Quote(std::string_view name) const override { return Enclose(name, traits_.quote); }

  std::string Quote(const TableName& table) const override {
    const auto typed = as_typed_.find(table);
    return typed == as_typed_.end() ? SqlText::Quote(table) : typed->second;
  }

  std::string TextLiteral(std::string_view text) const override {
    std::string escaped;
    for (const char c : text) escaped.append(c == '\\' && traits_.backslash_escapes ? 2 : 1, c);
    return Enclose(escaped, '\'');
  }

  std::string Literal(std::string_view text, const arrow::DataType& type) const override {
    const bool is_date = type.id() == arrow::Type::DATE32;
    if (!is_date && type.id() != arrow::Type::TIMESTAMP) return SqlText::Literal(text, type);
    if (traits_.odbc_escapes) return fmt::format("{{{} {}}}", is_date ? "d" : "ts", TextLiteral(text));
    return (is_date ? "DATE " : "TIMESTAMP ") + TextLiteral(text);
  }

  bool Matches(const NamePart& typed, std::string_view name) const override {
    if (typed.quoted || traits_.name_case == NameCase::kExact) return typed.text == name;
    const auto is_other_case = [&](unsigned char c) {
      return (traits_.name_case == NameCase::kUpper && std::islower(c) != 0) ||
             (traits_.name_case == NameCase::kLower && std::isupper(c) != 0);
    };
    return EqualIgnoringCase(typed.text, name) && std::ranges::none_of(name, is_other_case);
  }

  // Not every server takes AS or a list of names. AS is optional, and the list is left out where it can be.
  std::string Derived(const std::string& query, std::span<const std::string> names) const override {
    const bool renames = !std::ranges::equal(names, last_described_);
    return fmt::format("({}) headrace_query{}", query, renames ? " (" + QuoteAll(names) + ")" : "");
  }

  std::string Limited(const std::string& query, int64_t rows) const override {
    if (traits_.row_limit == RowLimit::kLimit) return SqlText::Limited(query, rows);
    if (traits_.row_limit == RowLimit::kTop)
      return fmt::format("SELECT TOP {}{}", rows, query.substr(query.find(' ')));
    return fmt::format("{} FETCH FIRST {} ROWS ONLY", query, rows);
  }

  std::string SelectExpression(const ColumnRead& read) const override {
    return traits_.select_expression ? traits_.select_expression(read.column) : read.column.expression;
  }

  std::vector<TableInfo> ListTables(Connection& connection) override {
    if (DriverServices* driver = connection.services()) return listed_.emplace(driver->ListTables());
    std::vector<TableInfo> tables;
    const char* query = "SELECT table_schema, table_name, table_type FROM information_schema.tables";
    for (const TextRow& row : connection.Execute(query)) {
      const bool is_view = Lower(row.at(2).value_or("")).find("view") != std::string::npos;
      tables.push_back({.name = TableName{row[0].value_or(""), *row[1]}, .kind = is_view ? "view" : "table"});
    }
    return tables;
  }

  std::optional<TableName> FindTable(Connection& connection, std::span<const NamePart> typed) override {
    if (connection.services() == nullptr) return KeepAsTyped(typed);
    return FindListed(connection, typed);
  }

  std::vector<Relation> DescribeTables(Connection& connection, std::span<const TableName> tables) override {
    DriverServices* driver = connection.services();
    if (driver == nullptr) return Dialect::DescribeTables(connection, tables);
    const auto* nullability = dynamic_cast<const Nullability*>(driver);
    std::vector<Relation> relations;
    for (const TableName& table : tables) {
      Relation& relation = relations.emplace_back(Dialect::DescribeTables(connection, {&table, 1}).at(0));
      if (nullability != nullptr && IsListedAsTable(table)) {
        for (size_t i = 0; Column& column : relation.columns) column.not_null = nullability->IsNotNull(i++);
      }
      relation.primary_key = driver->PrimaryKey(table);
    }
    return relations;
  }

  std::vector<Column> DescribeQuery(Connection& connection, const std::string& query) override {
    if (traits_.describes_by_running) RequireQuery(query);
    std::vector<Column> columns = Dialect::DescribeQuery(connection, query);
    last_described_ = NamesOf(columns);
    return columns;
  }

  // The init statements come first, so that they commit by themselves.
  void StartSession(Connection& connection, const SessionOptions& options) const override {
    Dialect::StartSession(connection, options);
    if (DriverServices* driver = connection.services()) driver->BeginReadOnly();
  }

  Snapshot BeginSnapshot(Connection& /*connection*/, std::span<const Selection> selections,
                         const SessionOptions& /*options*/) override {
    if (!traits_.notices.empty() || !NeedsSeveralStatements(selections)) return {.notices = traits_.notices};
    return {.notices = {
                "the tables or ranges gave no single instant, unless the connection's own transaction does"}};
  }

  // Some servers refuse every statement of a transaction after one has failed.
  bool RenewIfEnded(Connection& connection, const SessionOptions& /*options*/) const override {
    DriverServices* driver = connection.services();
    if (driver != nullptr) driver->RollBack();
    return driver != nullptr;
  }

  void EndSnapshot(Connection& connection) const override {
    if (DriverServices* driver = connection.services()) driver->RollBack();
  }

 private:
  void RequireQuery(const std::string& query) const {
    const SqlStatement statement(query, syntax());
    if (statement.IsQuery()) return;
    if (statement.OpensWith({"with", "select", "from", "values", "table"}))
      throw Error(ErrorKind::kSource, "the statement writes, and is no query");
    const std::string first = Lower(SqlTokenizer(query, syntax()).Next());
    throw Error(ErrorKind::kSource, fmt::format("the statement starts with {}, and is no query", first));
  }

  // A name without a schema may stand for that of any schema.
  bool IsListedAsTable(const TableName& name) const {
    if (!listed_) return false;
    return std::ranges::none_of(*listed_, [&](const TableInfo& listed) {
      return listed.kind != "table" && listed.name.name == name.name &&
             (name.schema.empty() || listed.name.schema == name.schema);
    });
  }

  // A name without a schema stays without, so that the server looks where it always does.
  std::optional<TableName> FindListed(Connection& connection, std::span<const NamePart> typed) {
    if (typed.size() > 2) return std::nullopt;
    if (!listed_) listed_ = ListTables(connection);
    for (const bool exactly : {false, true}) {
      const auto is = [&](const NamePart& part, const std::string& name) {
        return exactly ? part.text == name : Matches(part, name);
      };
      for (const TableInfo& table : *listed_) {
        if (!is(typed.back(), table.name.name)) continue;
        if (typed.size() == 1) return TableName{"", table.name.name};
        if (is(typed[0], table.name.schema)) return table.name;
      }
    }
    return std::nullopt;
  }

  // Plain words stay unquoted, so that the server folds their case in its own way.
  TableName KeepAsTyped(std::span<const NamePart> typed) {
    std::vector<std::string> names;
    std::vector<std::string> sql;
    for (const NamePart& given : typed) {
      const NamePart part = Unquoted(Unquoted(given, '`', '`'), '[', ']');
      names.push_back(part.text);
      sql.push_back(!part.quoted && IsWord(part.text) ? part.text : Quote(part.text));
    }
    TableName table{Join(std::span(names).first(names.size() - 1), "."), names.back()};
    as_typed_[table] = Join(sql, ".");
    return table;
  }

  StandardTraits traits_;
  std::optional<std::vector<TableInfo>> listed_;
  std::map<TableName, std::string> as_typed_;
  std::vector<std::string> last_described_;
};

}  // namespace

std::unique_ptr<Dialect> NewStandardDialect(StandardTraits traits) {
  return std::make_unique<StandardDialect>(std::move(traits));
}

}  // namespace headrace
