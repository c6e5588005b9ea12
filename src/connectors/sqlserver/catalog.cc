#include "connectors/sqlserver/catalog.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/strings.h"
#include "connectors/sqlserver/text.h"
#include "connectors/sqlserver/types.h"
#include "source/named_tables.h"
#include "source/unless_refused.h"
#include "sql/tokenizer.h"

namespace headrace::sqlserver {
namespace {

// The columns of sp_describe_first_result_set.
enum Described { kName = 2, kNullable = 3, kTypeName = 5, kPrecision = 7, kScale = 8, kUserTypeName = 13 };

std::string SystemSchema(const std::string& database) {
  return database.empty() ? "sys" : Bracketed(database) + ".sys";
}

// Takes off brackets, and rejoins the parts that a dot inside brackets has split.
std::vector<std::string> PlainParts(std::span<const NamePart> typed) {
  std::vector<std::string> parts;
  bool open = false;
  for (const NamePart& part : typed) {
    const bool opens = !open && !part.quoted && part.text.starts_with('[');
    if (open) {
      parts.back() += '.';
    } else {
      parts.emplace_back();
    }
    open = open || opens;
    for (size_t i = opens ? 1 : 0; i < part.text.size(); ++i) {
      if (open && part.text[i] == ']') ++i;  // It closes the name, or is doubled.
      if (i == part.text.size()) {
        open = false;
      } else {
        parts.back() += part.text[i];
      }
    }
  }
  return parts;
}

// Runs a query that only makes a summary better, from views that some versions and editions lack.
TextRows IfAvailable(Connection& connection, const std::string& query) {
  return UnlessRefused([&] { return connection.Execute(query); }).value_or(TextRows());
}

std::string RowsQuery(const std::string& sys, const std::string& condition) {
  return fmt::format(
      "SELECT object_id, SUM([rows]) FROM {}.partitions WHERE index_id IN (0, 1) AND {} GROUP BY object_id",
      sys, condition);
}

// A star passes over the hidden columns of temporal and ledger tables. Those of graph tables cannot be read.
std::string EveryColumn(Connection& connection, const std::string& sys, const std::string& id) {
  const std::string hidden = fmt::format(
      "SELECT name FROM {}.columns WHERE object_id = {} AND is_hidden = 1 AND generated_always_type > 0 "
      "ORDER BY column_id",
      sys, id);
  std::string list = "*";
  for (const TextRow& row : IfAvailable(connection, hidden)) list += ", " + Bracketed(*row.at(0));
  return list;
}

// The server describes a json column as text without a limit, and only the catalog tells them apart.
void RecognizeJson(Connection& connection, const std::string& sys, const std::string& id,
                   std::vector<Column>& columns) {
  constexpr int kJsonType = 244;
  const auto may_be_json = [](const Column& column) { return column.source_type.ends_with("varchar(max)"); };
  if (std::ranges::none_of(columns, may_be_json)) return;
  const TextRows names = IfAvailable(
      connection, fmt::format("SELECT name FROM {}.columns WHERE object_id = {} AND system_type_id = {}", sys,
                              id, kJsonType));
  for (Column& column : columns) {
    if (std::ranges::count(names, TextRow{column.name}) == 0) continue;
    Column json = MapType("json", 0, 0);
    json.name = column.name;
    json.not_null = column.not_null;
    column = std::move(json);
  }
}

std::vector<Column> DescribeResult(Connection& connection, const std::string& query, bool is_of_table) {
  std::vector<Column> columns;
  for (const TextRow& row :
       connection.Execute("EXEC sys.sp_describe_first_result_set " + NationalText(query))) {
    // Types such as geography are no system type.
    const std::string declared = row.at(kTypeName).value_or(row.at(kUserTypeName).value_or(""));
    columns.push_back(MapType(declared, static_cast<int>(IntegerOrZero(row[kPrecision])),
                              static_cast<int>(IntegerOrZero(row[kScale]))));
    columns.back().name = row[kName].value_or("");
    // Python's drivers give a bit as a boolean.
    columns.back().not_null = is_of_table && IsAnyWord(row[kNullable].value_or(""), {"0", "false"});
  }
  if (columns.empty()) throw Error(ErrorKind::kSource, "the statement has no result", "give a SELECT");
  return columns;
}

// `hint` follows the name of the view of objects.
std::vector<TableInfo> ListObjects(Connection& connection, std::string_view hint, const TextRows& estimates) {
  std::map<std::optional<std::string>, std::optional<int64_t>> rows;
  for (const TextRow& row : estimates) rows[row.at(0)] = IntegerIn(row.at(1));
  std::vector<TableInfo> tables;
  for (const TextRow& row : connection.Execute(
           fmt::format("SELECT o.object_id, s.name, o.name, o.type FROM sys.objects o{} "
                       "JOIN sys.schemas s ON s.schema_id = o.schema_id "
                       "WHERE o.type IN ('U', 'V') AND o.is_ms_shipped = 0 ORDER BY s.name, o.name",
                       hint))) {
    tables.push_back({.name = TableName{*row.at(1), *row.at(2)},
                      .kind = row.at(3)->starts_with('V') ? "view" : "table",
                      .estimated_rows = rows[row[0]],
                      .identity = row[0].value_or("")});
  }
  return tables;
}

}  // namespace

// Uncommitted DDL on one table blocks the catalog's views. That table is to fail alone, when it is described.
std::vector<TableInfo> ListTables(Connection& connection) {
  try {
    return ListObjects(connection, "", IfAvailable(connection, RowsQuery("sys", "1 = 1")));
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kTimeout) throw;
    return ListObjects(connection, " WITH (NOLOCK)", {});
  }
}

std::vector<Column> DescribeQuery(Connection& connection, const std::string& query) {
  return DescribeResult(connection, query, false);
}

std::optional<TableName> Catalog::Find(Connection& connection, std::span<const NamePart> typed) {
  const std::vector<std::string> parts = PlainParts(typed);
  if (parts.size() > 3) return std::nullopt;
  if (parts.back().starts_with('#')) {
    const std::string temporary = NationalText("tempdb.." + Bracketed(parts.back()));
    if (connection.Execute(fmt::format("SELECT OBJECT_ID({})", temporary)).at(0).at(0))
      return TableName{"", parts.back()};
  }
  std::vector<std::string> quoted;
  for (const std::string& part : parts) quoted.push_back(part.empty() ? "" : Bracketed(part));
  const std::string database = parts.size() == 3 ? parts[0] : "";
  // The server applies its own collation and the user's default schema.
  const TextRows found = connection.Execute(fmt::format(
      "SELECT s.name, o.name, DB_NAME() FROM {0}.objects o JOIN {0}.schemas s ON s.schema_id = o.schema_id "
      "WHERE o.object_id = OBJECT_ID({1}) AND o.type IN ('U', 'V', 'SN', 'ET')",
      SystemSchema(database), NationalText(Join(quoted, "."))));
  if (found.empty()) return std::nullopt;
  TableName table{*found[0].at(0), *found[0].at(1)};
  if (!database.empty() && database != found[0].at(2)) {
    table.schema = database + '.' + table.schema;
    databases_[table] = database;
  }
  return table;
}

const Catalog::Object& Catalog::ObjectOf(Connection& connection, const TableName& table) {
  if (const auto known = objects_.find(table); known != objects_.end()) return known->second;
  const Entry entry = EntryOf(table);
  const TextRows rows = IfAvailable(
      connection,
      fmt::format("SELECT o.type, CAST(t.is_memory_optimized AS int), y.base_object_name FROM {0}.objects o "
                  "LEFT JOIN {0}.tables t ON t.object_id = o.object_id "
                  "LEFT JOIN {0}.synonyms y ON y.object_id = o.object_id WHERE o.object_id = {1}",
                  entry.sys, entry.id));
  Object& object = objects_[table] = {.name = table};
  for (const TextRow& row : rows) {
    object.is_view = row.at(0)->starts_with('V');
    object.in_memory = row.at(1) == "1";
    for (std::vector<NamePart> base : NamesAfterFrom("FROM " + row.at(2).value_or(""), kSyntax)) {
      if (const std::string database = DatabaseOf(table); !database.empty() && base.size() < 3) {
        base.insert(base.begin(), 3 - base.size(), NamePart());
        base[0] = {database, true};
      }
      const auto found = UnlessRefused([&] { return Find(connection, base); });
      if (found && *found) object = ObjectOf(connection, **found);
    }
  }
  return object;
}

Relation Catalog::Describe(Connection& connection, const TableName& table) {
  const Object& object = ObjectOf(connection, table);
  // A transaction may read a memory-optimized table only with a hint.
  Relation relation{.from = Quote(table) + (object.in_memory ? " WITH (SNAPSHOT)" : "")};
  const auto [sys, id] = EntryOf(object.name);
  relation.columns = DescribeResult(
      connection, fmt::format("SELECT {} FROM {}", EveryColumn(connection, sys, id), relation.from),
      !object.is_view);
  RecognizeJson(connection, sys, id, relation.columns);
  for (Column& column : relation.columns) column.expression = Bracketed(column.name);
  if (table.schema.empty()) return relation;

  for (const TextRow& row : connection.Execute(fmt::format(
           "SELECT c.name FROM {0}.indexes i "
           "JOIN {0}.index_columns k ON k.object_id = i.object_id AND k.index_id = i.index_id "
           "JOIN {0}.columns c ON c.object_id = k.object_id AND c.column_id = k.column_id "
           "WHERE i.object_id = {1} AND i.is_primary_key = 1 AND k.key_ordinal > 0 ORDER BY k.key_ordinal",
           sys, id))) {
    relation.primary_key.push_back(*row.at(0));
  }
  for (const TextRow& row : IfAvailable(connection, RowsQuery(sys, "object_id = " + id))) {
    relation.estimated_rows = IntegerIn(row.at(1));
  }
  AppendNotices(PoliciesOf(connection, table), relation.notices);
  return relation;
}

Provenance Catalog::ProvenanceOf(Connection& connection, std::span<const TableName> tables) {
  std::vector<AccessPolicy> policies;
  for (const TableName& table : tables)
    std::ranges::move(PoliciesOf(connection, table), std::back_inserter(policies));
  Provenance provenance = ProvenanceFromPolicies(policies);
  for (const TableName& table : tables) {
    const auto [sys, id] = EntryOf(ObjectOf(connection, table).name);
    const auto ask = [&](std::string_view list, std::string_view view, std::string_view rest) {
      return TextOfRows(IfAvailable(
          connection, fmt::format("SELECT {} FROM {}.{} WHERE object_id = {}{}", list, sys, view, id, rest)));
    };
    provenance.storage += ask("object_id", "objects", "");
    provenance.columns +=
        ask("column_id, default_object_id, collation_name", "columns", " ORDER BY column_id");
    provenance.views.push_back(ask("definition", "sql_modules", ""));
    // The definitions are NULL for a user without VIEW DEFINITION.
    provenance.definitions += ask("modify_date", "objects", " AND type = 'V'") +
                              ask("definition", "computed_columns", " ORDER BY column_id");
  }
  return provenance;
}

std::vector<AccessPolicy> Catalog::PoliciesOf(Connection& connection, const TableName& table) {
  const Object& object = ObjectOf(connection, table);
  std::vector<TableName> reached =
      object.is_view ? TablesBeneath(connection, object.name) : std::vector<TableName>();
  reached.push_back(object.name);
  std::vector<AccessPolicy> policies;
  for (const TableName& each : reached) {
    const auto [sys, id] = EntryOf(each);
    const std::string filters = fmt::format(
        "SELECT 1 FROM {0}.security_predicates f JOIN {0}.security_policies p ON p.object_id = f.object_id "
        "WHERE f.target_object_id = {1} AND f.predicate_type = 0 AND p.is_enabled = 1",
        sys, id);
    if (!IfAvailable(connection, filters).empty())
      policies.push_back({AccessPolicy::Effect::kHidesRows, RowSecurityNotice(each)});
    for (const TextRow& row : IfAvailable(
             connection, fmt::format("SELECT name FROM {}.masked_columns WHERE object_id = {}", sys, id))) {
      policies.push_back(
          {AccessPolicy::Effect::kMasksValues,
           fmt::format(
               "column {} of {} has a mask: its values are the real ones only if this user has UNMASK",
               *row.at(0), each.Display())});
    }
  }
  return policies;
}

// Browse mode names a view's tables to any user who may read the view. The views of dependencies
// need more rights.
std::vector<TableName> Catalog::TablesBeneath(Connection& connection, const TableName& view) {
  std::vector<TableName> tables;
  for (const TextRow& row :
       IfAvailable(connection, fmt::format("SELECT DISTINCT source_database, source_schema, source_table "
                                           "FROM sys.dm_exec_describe_first_result_set({}, NULL, 1) "
                                           "WHERE source_table IS NOT NULL AND source_server IS NULL",
                                           NationalText("SELECT * FROM " + Quote(view))))) {
    std::vector<NamePart> name;
    for (const TextCell& part : row) name.push_back({part.value_or(""), true});
    const auto found = UnlessRefused([&] { return Find(connection, name); });
    if (found && *found && **found != view) tables.push_back(**found);
  }
  return tables;
}

Catalog::Entry Catalog::EntryOf(const TableName& table) const {
  return {SystemSchema(DatabaseOf(table)), fmt::format("OBJECT_ID({})", NationalText(Quote(table)))};
}

std::string Catalog::Quote(const TableName& table) const {
  const std::string database = DatabaseOf(table);
  const std::string schema = table.schema.substr(database.empty() ? 0 : database.size() + 1);
  std::string quoted;
  for (const std::string& part : {database, schema}) {
    if (!part.empty()) quoted += Bracketed(part) + '.';
  }
  return quoted + Bracketed(table.name);
}

std::string Catalog::DatabaseOf(const TableName& table) const {
  const auto found = databases_.find(table);
  return found == databases_.end() ? "" : found->second;
}

}  // namespace headrace::sqlserver
