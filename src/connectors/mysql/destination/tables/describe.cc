#include "connectors/mysql/destination/tables/describe.h"

#include <fmt/format.h>

#include <utility>

#include "api/provenance.h"
#include "base/option_names.h"
#include "base/strings.h"
#include "connectors/mysql/destination/tables/foreign_keys.h"
#include "connectors/mysql/destination/tables/identity.h"
#include "connectors/mysql/dialect/catalog.h"

namespace headrace::mysql {
namespace {

using database::LiveTable;
using database::TableColumn;

bool Contains(const TextCell& text, std::string_view part) {
  return text && Lower(*text).find(part) != std::string::npos;
}

void SetOnce(std::string& field, const std::string& value) {
  if (field.empty()) field = value;
}

class Describer {
 public:
  Describer(Connection& connection, const TableName& name, const Server& server)
      : connection_(connection), server_(server), table_{.name = name, .may_alter = true} {}

  std::optional<LiveTable> Describe(ServerTypes& types, Rights& rights) {
    if (!ReadTable()) return std::nullopt;
    const TextRows checks = Checks();
    ReadColumns(types, checks);
    if (table_.refusal.empty()) {
      ReadChecks(checks);
      ReadIndexes();
      ReadForeignKeys();
      ReadTriggers(rights);
    }
    table_.native = std::move(native_);
    return std::move(table_);
  }

 private:
  // The catalog may compare names in any case. Each row starts with the table's schema and name.
  TextRows OfThisTable(TextRows rows) const {
    std::erase_if(rows, [&](const TextRow& row) {
      return !server_.folds_table_names && (row.at(0) != table_.name.schema || row.at(1) != table_.name.name);
    });
    for (TextRow& row : rows) row.erase(row.begin(), row.begin() + 2);
    return rows;
  }

  TextRows About(std::string_view list, std::string_view view, std::string_view rest = "") const {
    return OfThisTable(AskAbout(connection_, {&table_.name, 1}, list, view, rest));
  }

  // The rows of a query in which {0} is the table's schema and {1} its name.
  TextRows Ask(std::string_view query) const {
    return OfThisTable(connection_.Execute(
        fmt::format(fmt::runtime(query), QuoteText(table_.name.schema), QuoteText(table_.name.name))));
  }

  template <typename Visit>
  void ForColumn(std::string_view name, Visit visit) {
    for (TableColumn& column : table_.columns) {
      if (EqualIgnoringCase(column.name, name)) visit(column);
    }
  }

  // The server prints each column of an expression between backticks.
  void NoteUses(const std::string& expression, const std::string& user) {
    for (TableColumn& column : table_.columns) {
      if (expression.find(QuoteName(column.name)) == std::string::npos) continue;
      SetOnce(column.limits_type, user);
      SetOnce(column.dependent, user);
    }
  }

  bool ReadTable() {
    const TextRows rows =
        About("TABLE_TYPE, ENGINE, TABLE_COMMENT, UNIX_TIMESTAMP(CREATE_TIME), CREATE_OPTIONS", "TABLES");
    if (rows.empty()) return false;
    const TextRow& row = rows[0];
    native_.comment = row.at(2).value_or("");
    table_.identity = MarkedIdentity(native_.comment);
    if (table_.identity.empty()) {
      native_.created = IntegerIn(row.at(3));
      table_.identity_is_stable = false;
      table_.identity = native_.created ? fmt::format("made at {}", *native_.created) : RandomId();
    }
    if (Contains(row[0], "view") || Contains(row[0], "sequence")) {
      table_.refusal = Contains(row[0], "view") ? "a view" : "a sequence";
      table_.refusal_hint = fmt::format("name a table with {}", OptionName("into"));
    } else if (row.at(1) != "InnoDB") {
      table_.refusal =
          fmt::format("a table of the engine {}, in which a failed load could not be rolled back",
                      row[1].value_or("unknown"));
      table_.refusal_hint = fmt::format("run: ALTER TABLE {} ENGINE = InnoDB", QuoteTable(table_.name));
    }
    if (Contains(row[0], "versioned")) table_.obstacle = "its system versioning";
    if (Contains(row.at(4), "partitioned")) SetOnce(table_.obstacle, "its partitions");
    return true;
  }

  // The name and the condition of each check.
  TextRows Checks() const {
    if (server_.mariadb) {
      return Ask(
          "SELECT CONSTRAINT_SCHEMA, TABLE_NAME, CONSTRAINT_NAME, CHECK_CLAUSE FROM "
          "information_schema.CHECK_CONSTRAINTS WHERE CONSTRAINT_SCHEMA = {0} AND TABLE_NAME = {1}");
    }
    return Ask(
        "SELECT TABLE_SCHEMA, TABLE_NAME, CONSTRAINT_NAME, CHECK_CLAUSE FROM "
        "information_schema.TABLE_CONSTRAINTS JOIN information_schema.CHECK_CONSTRAINTS USING "
        "(CONSTRAINT_SCHEMA, CONSTRAINT_NAME) WHERE TABLE_SCHEMA = {0} AND TABLE_NAME = {1} AND "
        "CONSTRAINT_TYPE = 'CHECK' ORDER BY 3");
  }

  void ReadColumns(ServerTypes& types, const TextRows& checks) {
    const TextRows rows = About(
        fmt::format(
            "COLUMN_NAME, COLUMN_TYPE, COLLATION_NAME, COLUMN_COMMENT, IS_NULLABLE, COLUMN_DEFAULT, EXTRA, "
            "GENERATION_EXPRESSION, {}",
            server_.mariadb ? "NULL" : "SRS_ID"),
        "COLUMNS", "ORDER BY ORDINAL_POSITION");
    native_.definition += TextOfRows(rows);
    for (const TextRow& row : rows) {
      const std::string name = row.at(0).value_or("");
      native_.has_surrogate_key |= name == kSurrogateKey;
      if (name == kSurrogateKey) continue;
      // MariaDB's JSON is a text with this check.
      const std::string validity = fmt::format("json_valid({})", QuoteName(name));
      const bool is_json =
          std::ranges::any_of(checks, [&](const TextRow& check) { return check.at(1) == validity; });
      TypeSpec spec = TypeSpec::Parse(row.at(1).value_or(""), row.at(2).value_or(""),
                                      is_json ? std::string(kJsonMark) : row.at(3).value_or(""));
      if (const std::optional<int64_t> srid = IntegerIn(row.at(8))) spec.srid = static_cast<uint32_t>(*srid);
      TableColumn& column = table_.columns.emplace_back(name, types.Of(spec, connection_));
      column.not_null = row.at(4) == "NO";
      column.is_generated = !row.at(7).value_or("").empty();
      column.is_numbered = Contains(row.at(6), "auto_increment");
      column.has_default = column.is_numbered || (row.at(5) && !(server_.mariadb && row[5] == "NULL"));
      if (column.has_default) column.limits_type = "its default";
      column.updates_itself = Contains(row[6], "on update");
      if (column.updates_itself) column.limits_type = "its ON UPDATE";
    }
    for (const TextRow& row : rows) {
      NoteUses(row[7].value_or(""), "the generated column " + row[0].value_or(""));
      NoteUses(row[5].value_or(""), "the default of column " + row[0].value_or(""));
    }
  }

  void ReadChecks(const TextRows& checks) {
    native_.definition += TextOfRows(checks);
    for (const TextRow& check : checks) {
      const std::string name = "check " + check.at(0).value_or("");
      NoteUses(check.at(1).value_or(""), name);
      if (!server_.mariadb) SetOnce(table_.obstacle, name);  // A copy of the table gets other names for them.
    }
  }

  void ReadIndexes() {
    const TextRows rows = About(fmt::format("INDEX_NAME, COLUMN_NAME, NON_UNIQUE, SUB_PART, NULLABLE, {}",
                                            server_.mariadb ? "NULL" : "EXPRESSION"),
                                "STATISTICS", "ORDER BY INDEX_NAME <> 'PRIMARY', INDEX_NAME, SEQ_IN_INDEX");
    native_.definition += TextOfRows(rows);
    for (auto first = rows.begin(); first != rows.end();) {
      const auto end =
          std::find_if(first, rows.end(), [&](const TextRow& row) { return row[0] != (*first)[0]; });
      if (std::string name = first->at(0).value_or(""); name.starts_with(kLookupPrefix)) {
        native_.lookups.push_back(std::move(name));
      } else if (first->at(1) != kSurrogateKey) {
        ReadIndex({first, end});
      }
      first = end;
    }
  }

  void ReadIndex(std::span<const TextRow> parts) {
    const bool is_primary = parts[0].at(0) == "PRIMARY";
    const std::string name = "index " + parts[0][0].value_or("");
    std::vector<std::string> columns;
    bool identifies_rows = true;
    for (const TextRow& part : parts) {
      columns.push_back(part.at(1).value_or(""));
      identifies_rows &= part[1] && part.at(2) == "0" && !part.at(3) && part.at(4) != "YES";
      NoteUses(part.at(5).value_or(""), name);
      if (is_primary) continue;
      ForColumn(columns.back(), [&](TableColumn& column) { SetOnce(column.dependent, name); });
    }
    native_.indexed.push_back(columns[0]);
    if (is_primary) table_.primary_key = columns;
    if (identifies_rows) table_.unique_keys.push_back(std::move(columns));
  }

  void ReadForeignKeys() {
    table_.foreign_keys = ForeignKeysOf(connection_, table_.name, server_);
    for (const database::ForeignKey& key : table_.foreign_keys) {
      const std::string name = fmt::format("foreign key {} of {}", key.name, key.child.Display());
      native_.definition += name;
      SetOnce(table_.obstacle, name);
      const auto fix = [&](TableColumn& column) { column.fixes_type = column.dependent = name; };
      for (size_t i = 0; i < key.child_columns.size(); ++i) {
        if (key.child == table_.name) ForColumn(key.child_columns[i], fix);
        if (key.parent == table_.name) ForColumn(key.parent_columns[i], fix);
      }
    }
  }

  void ReadTriggers(Rights& rights) {
    const TextRows rows = Ask(
        "SELECT EVENT_OBJECT_SCHEMA, EVENT_OBJECT_TABLE, TRIGGER_NAME, ACTION_TIMING, ACTION_STATEMENT FROM "
        "information_schema.TRIGGERS WHERE EVENT_OBJECT_SCHEMA = {0} AND EVENT_OBJECT_TABLE = {1} ORDER BY "
        "3");
    native_.definition += TextOfRows(rows);
    for (const TextRow& row : rows) {
      const std::string name = "trigger " + row.at(0).value_or("");
      table_.has_triggers = true;
      table_.trigger_texts.push_back({row.at(0).value_or(""), row.at(2).value_or("")});
      table_.triggers_set_values |= row.at(1) == "BEFORE";
      SetOnce(table_.obstacle, name);
      const std::string body = Lower(row.at(2).value_or(""));
      for (TableColumn& column : table_.columns) {
        if (body.find("." + Lower(column.name)) != std::string::npos ||
            body.find("." + Lower(QuoteName(column.name))) != std::string::npos)
          SetOnce(column.dependent, name);
      }
    }
    if (rights.SeesTriggers(connection_, table_.name.schema)) return;
    table_.has_triggers = table_.triggers_set_values = true;
    const std::string unseen =
        "any triggers, which the login cannot see without the privilege TRIGGER on the database";
    SetOnce(table_.obstacle, unseen);
    for (TableColumn& column : table_.columns) SetOnce(column.dependent, unseen);
  }

  Connection& connection_;
  const Server& server_;
  LiveTable table_;
  NativeTable native_;
};

}  // namespace

std::optional<LiveTable> DescribeTable(Connection& connection, const TableName& table, const Server& server,
                                       ServerTypes& types, Rights& rights) {
  return Describer(connection, table, server).Describe(types, rights);
}

}  // namespace headrace::mysql
