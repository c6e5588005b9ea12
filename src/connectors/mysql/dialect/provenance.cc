#include "connectors/mysql/dialect/provenance.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/strings.h"
#include "connectors/mysql/dialect/catalog.h"
#include "source/named_tables.h"
#include "source/unless_refused.h"

namespace headrace::mysql {
namespace {

class Tracer {
 public:
  Tracer(Connection& connection, const ServerFacts& server, std::span<const ReachedTable> tables)
      : connection_(connection), server_(server), tables_(tables) {}

  Provenance Trace() {
    for (const ReachedTable& table : tables_) Add(table);
    provenance_.definitions = server_.zone;
    return std::move(provenance_);
  }

 private:
  // The rows of `AskAbout` for exactly this table, without the columns that name it.
  TextRows About(const TableName& table, std::string_view list, std::string_view view,
                 std::string_view rest = "") const {
    TextRows rows = AskAbout(connection_, {&table, 1}, list, view, rest);
    std::erase_if(rows, [&](const TextRow& row) { return TableName{*row.at(0), *row.at(1)} != table; });
    for (TextRow& row : rows) row.erase(row.begin(), row.begin() + 2);
    return rows;
  }

  void Add(const ReachedTable& reached) {
    const TableName& table = reached.name;
    provenance_.tables.push_back(table);
    const TextRows columns = About(
        table, "COLUMN_NAME, COLUMN_TYPE, COLUMN_DEFAULT, COLLATION_NAME, IS_NULLABLE, GENERATION_EXPRESSION",
        "COLUMNS", "ORDER BY ORDINAL_POSITION");
    provenance_.columns += TextOfRows(columns);
    for (const TextRow& column : columns)
      provenance_.column_versions.emplace(*column[0], TextOfRows({column}));
    const TextRows facts =
        About(table, "TABLE_TYPE, ENGINE, UNIX_TIMESTAMP(CREATE_TIME), UNIX_TIMESTAMP()", "TABLES");
    if (!facts.empty() && facts[0][0] == "VIEW") return AddView(reached);
    provenance_.joins = std::exchange(has_table_, true);
    if (facts.empty() || facts[0][1] != "InnoDB" || server_.product != Product::kMySql)
      return NoteUnknownWriters();
    const size_t parts = provenance_.parts.size();
    if (!AddIds(table)) provenance_.tracks_storage = false;
    // Any ALTER changes this time. So does a new partition, which its id shows better.
    if (provenance_.parts.size() > parts) return;
    std::string& changes = provenance_.tracks_storage ? provenance_.columns : provenance_.storage;
    changes += facts[0][2].value_or("") + ' ';
    // A change within the same second would have the same time.
    if (facts[0][2] == facts[0][3]) connection_.Execute("DO SLEEP(1 - MICROSECOND(NOW(6)) / 1e6)");
  }

  void NoteUnknownWriters() {
    provenance_.written_elsewhere = true;
    provenance_.tracks_storage = false;
  }

  void AddView(const ReachedTable& view) {
    provenance_.views.push_back(view.definition);
    provenance_.hides_definitions |= view.definition.empty();
    if (view.beneath.empty()) NoteUnknownWriters();
  }

  // InnoDB escapes unusual names, so those are not found. A partition is called TABLE#p#NAME, and the rest of
  // its row shows columns that were added or dropped in place.
  bool AddIds(const TableName& table) {
    const std::string name = table.schema + '/' + table.name;
    const std::optional<TextRows> ids = UnlessRefused([&] {
      return connection_.Execute(fmt::format(
          "SELECT TABLE_ID, NAME, t.* FROM information_schema.{} AS t WHERE SUBSTRING_INDEX(NAME, '#', 1) "
          "= {} ORDER BY NAME",
          server_.mariadb || server_.major_version < 8 ? "INNODB_SYS_TABLES" : "INNODB_TABLES",
          QuoteText(name)));
    });
    if (!ids || ids->empty()) return false;
    for (const TextRow& row : *ids) {
      const size_t mark = row[1]->find('#');
      if (mark == std::string::npos) {
        provenance_.storage += *row[0] + ' ';
        continue;
      }
      TablePart& part = provenance_.parts[TextOfRows({row})];
      const std::string partition = row[1]->substr(row[1]->rfind('#') + 1);
      if (table == tables_[0].name && partition.find('@') == std::string::npos)
        part.rows = {.from = fmt::format("{} PARTITION ({})", QuoteTable(table), QuoteName(partition))};
    }
    return true;
  }

  Connection& connection_;
  const ServerFacts& server_;
  std::span<const ReachedTable> tables_;
  bool has_table_ = false;
  Provenance provenance_{.tracks_storage = true, .shows_row_security = true};
};

// Bodies call other functions by name, which no catalog records. So one function stands for all.
std::string FunctionsText(Connection& connection, std::span<const std::string> names) {
  const TextRows functions = connection.Execute(
      "SELECT LOWER(ROUTINE_NAME), ROUTINE_SCHEMA, UNIX_TIMESTAMP(LAST_ALTERED), ROUTINE_DEFINITION "
      "FROM information_schema.ROUTINES WHERE ROUTINE_TYPE = 'FUNCTION' AND ROUTINE_SCHEMA <> 'sys' ORDER BY "
      "1, 2");
  const auto is_called = [&](const TextRow& row) { return std::ranges::find(names, *row[0]) != names.end(); };
  return std::ranges::any_of(functions, is_called) ? TextOfRows(functions) : "";
}

}  // namespace

Provenance ProvenanceOf(Connection& connection, const ServerFacts& server,
                        std::span<const ReachedTable> tables) {
  return Tracer(connection, server, tables).Trace();
}

std::string ContextOf(Connection& connection, const std::string& sql, const SqlSyntax& syntax) {
  std::vector<std::string> variables;
  const std::vector<std::string_view> tokens = TokenizeSql(sql, syntax);
  for (size_t i = 0; i + 1 < tokens.size(); ++i) {
    const bool is_system = tokens[i + 1] == "@" || (i > 0 && tokens[i - 1] == "@");
    if (tokens[i] == "@" && !is_system) variables.push_back(fmt::format("HEX(CONCAT(@{}))", tokens[i + 1]));
  }
  const std::vector<std::string> functions = FunctionsCalled(sql, syntax);
  return (functions.empty() ? "" : FunctionsText(connection, functions)) +
         (variables.empty() ? "" : TextOfRows(connection.Execute("SELECT " + Join(variables, ", "))));
}

}  // namespace headrace::mysql
