#include "connectors/postgres/destination/exchange.h"

#include <fmt/format.h>

#include <algorithm>

#include "api/warehouse_dialect.h"
#include "base/digest.h"
#include "base/strings.h"
#include "connectors/postgres/destination/ddl.h"
#include "connectors/postgres/dialect/sql_text.h"

namespace headrace::postgres {
namespace {

using database::LiveTable;
using database::TableChange;

bool Has(std::span<const std::string> names, const std::string& name) {
  return std::ranges::count(names, name) > 0;
}

TableName ShadowIndex(const TableName& shadow, const TablePartDefinition& part) {
  return {shadow.schema, std::string(kStagingPrefix) + HexDigest(shadow.name + part.name)};
}

bool Survives(const TablePartDefinition& part, const TableChange& change) {
  if (part.kind == 'p' && change.drops_key) return false;
  return std::ranges::none_of(part.columns, [&](const std::string& column) {
    return Has(change.dropped, column) || (part.kind == 'n' && Has(change.nullable, column));
  });
}

void AddComment(Statements& statements, const std::string& object, const TextCell& comment) {
  if (comment) statements.push_back(fmt::format("COMMENT ON {} IS {}", object, TextLiteral(*comment)));
}

std::string AddingConstraint(const TablePartDefinition& part, const TableName& shadow) {
  return fmt::format("ADD CONSTRAINT {} {}",
                     Quote(part.has_index() ? ShadowIndex(shadow, part).name : part.name), part.sql);
}

// The definition reads CREATE [UNIQUE] INDEX name ON table USING ..., where a name that is a keyword has
// quotes.
std::string CreatingIndex(const TablePartDefinition& part, const TableName& shadow) {
  const std::vector<std::string_view> tokens = TokenizeSql(part.sql, kSyntax);
  const auto rest = std::ranges::find(tokens, "USING");
  if (rest == tokens.end())
    throw Error(ErrorKind::kDestination, "the server's definition of an index is unknown");
  return fmt::format("CREATE {}INDEX {} ON {} {}", tokens[1] == "UNIQUE" ? "UNIQUE " : "",
                     Quote(ShadowIndex(shadow, part).name), Quote(shadow),
                     part.sql.substr(rest->data() - part.sql.data()));
}

void AddIndex(Connection& connection, const TablePartDefinition& part, const TableName& shadow) {
  const std::string index = Quote(ShadowIndex(shadow, part));
  Statements statements = ForIndexing();
  if (part.kind == 'i') {
    statements.push_back(CreatingIndex(part, shadow));
  } else {
    AddAlter(statements, shadow, {{AddingConstraint(part, shadow)}});
    // The definition of a key leaves them out.
    if (!part.index_options.empty())
      statements.push_back(fmt::format("ALTER INDEX {} SET ({})", index, part.index_options));
    AddComment(statements,
               fmt::format("CONSTRAINT {} ON {}", Quote(ShadowIndex(shadow, part).name), Quote(shadow)),
               part.comment);
  }
  AddComment(statements, "INDEX " + index, part.index_comment);
  try {
    connection.ExecuteAll(statements);
  } catch (const Error& error) {
    throw error.At(fmt::format("{} {}", part.kind == 'i' ? "index" : "constraint", part.name));
  }
}

// Defaults, NOT NULL, checks and comments. One ALTER checks the rows against them all in one scan.
Statements ColumnsAndChecks(const LiveTable& table, const TableChange& change, const TableName& shadow) {
  const NativeTable& native = NativeOf(table);
  std::vector<std::string> actions;
  Statements comments;
  std::vector<std::string> named_not_null;
  for (const TablePartDefinition& part : native.parts) {
    if (part.has_index() || !Survives(part, change)) continue;
    actions.push_back(AddingConstraint(part, shadow));
    if (part.kind == 'n') Append(named_not_null, part.columns);
    AddComment(comments, fmt::format("CONSTRAINT {} ON {}", Quote(part.name), Quote(shadow)), part.comment);
  }
  for (size_t i = 0; i < table.columns.size(); ++i) {
    const database::TableColumn& column = table.columns[i];
    if (Has(change.dropped, column.name)) continue;
    const std::string name = Quote(column.name);
    if (column.not_null && !Has(change.nullable, column.name) && !Has(named_not_null, column.name))
      actions.push_back(fmt::format("ALTER {} SET NOT NULL", name));
    if (const TextCell& value = native.columns[i].default_sql)
      actions.push_back(fmt::format("ALTER {} SET DEFAULT {}", name, *value));
    AddComment(comments, fmt::format("COLUMN {}.{}", Quote(shadow), name), native.columns[i].comment);
  }
  Statements statements = {fmt::format("ALTER TABLE {} SET LOGGED", Quote(shadow))};
  AddAlter(statements, shadow, actions);
  Append(statements, comments);
  AddComment(statements, "TABLE " + Quote(shadow), native.comment);
  return statements;
}

Statements OwnerAndGrants(Connection& connection, const LiveTable& table, const TableChange& change,
                          const TableName& shadow) {
  const NativeTable& native = NativeOf(table);
  Statements statements = RevokeFromOthers(connection, shadow);
  statements.push_back(fmt::format("ALTER TABLE {} OWNER TO {}", Quote(shadow), native.owner));
  if (statements.size() == 1 && !native.has_grants) return statements;
  statements.push_back(fmt::format("REVOKE ALL ON {} FROM {}", Quote(shadow), native.owner));
  for (const Grant& grant : native.grants) {
    if (grant.column && Has(change.dropped, *grant.column)) continue;
    statements.push_back(fmt::format("GRANT {}{} ON {} TO {}{}", grant.privilege,
                                     grant.column ? fmt::format(" ({})", Quote(*grant.column)) : "",
                                     Quote(shadow), grant.grantee,
                                     grant.is_grantable ? " WITH GRANT OPTION" : ""));
  }
  return statements;
}

Statements Renaming(const TableName& staging, const TableName& table) {
  return {fmt::format("ALTER TABLE {} SET LOGGED, RESET (autovacuum_enabled)", Quote(staging)),
          fmt::format("ALTER TABLE {} RENAME TO {}", Quote(staging), Quote(table.name))};
}

}  // namespace

void CompleteShadow(Connection& connection, const LiveTable& table, const TableChange& change,
                    const TableName& shadow) {
  connection.ExecuteAll(ColumnsAndChecks(table, change, shadow));
  for (const TablePartDefinition& part : NativeOf(table).parts) {
    if (part.has_index() && Survives(part, change)) AddIndex(connection, part, shadow);
  }
  // The table's readers go on at once, and their plans need statistics.
  Statements statements = {"ANALYZE " + Quote(shadow)};
  Append(statements, OwnerAndGrants(connection, table, change, shadow));
  connection.ExecuteAll(statements);
}

void Exchange(Connection& transaction, const LiveTable& table, const TableName& shadow,
              const DestinationFacts& server, PostgresTypes& types) {
  const NativeTable& native = NativeOf(table);
  LockBriefly(transaction, table.name, "ACCESS EXCLUSIVE");
  const std::optional<LiveTable> now = DescribeLiveTable(transaction, table.name, server, types);
  if (!now || NativeOf(*now).definition != native.definition) {
    throw Error(ErrorKind::kDestination, fmt::format("{} was altered during the load", table.name.Display()),
                "its rows are unchanged; run again");
  }
  Statements statements = {"DROP TABLE " + Quote(table.name)};
  Append(statements, Renaming(shadow, table.name));
  if (!native.options.empty()) AddAlter(statements, table.name, {{fmt::format("SET ({})", native.options)}});
  for (const TablePartDefinition& part : native.parts) {
    if (!part.has_index()) continue;
    statements.push_back(fmt::format("ALTER INDEX IF EXISTS {} RENAME TO {}",
                                     Quote(ShadowIndex(shadow, part)), Quote(part.name)));
  }
  transaction.ExecuteAll(statements);
  transaction.ExecuteAll(UsualNames(transaction, table.name));
}

void Publish(Connection& transaction, const TableName& staging, const TableName& table) {
  transaction.ExecuteAll(Renaming(staging, table));
  transaction.ExecuteAll(UsualNames(transaction, table));
}

}  // namespace headrace::postgres
