#include "connectors/postgres/destination/constraints.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/strings.h"
#include "base/try_to_clean_up.h"
#include "connectors/postgres/destination/ddl.h"
#include "connectors/postgres/destination/table_queries.h"
#include "connectors/postgres/dialect/sql_text.h"

namespace headrace::postgres {
namespace {

constexpr const char* kProofOfNotNull = "_headrace_not_null";

// What an error says against a B-tree on the key. Empty if it is about something else.
std::string FaultOfKey(const Error& error) {
  if (error.code() == "54000") return "its values are too long for an index";
  if (error.code() == "54011") return "it has too many columns for an index";
  if (error.code() == "42704") return "its type has no order";
  return error.code() == "0A000" ? "the table's partitioning does not allow it" : "";
}

class Constrainer {
 public:
  Constrainer(Connection& connection, const TableName& table, bool is_published,
              const DestinationFacts& server)
      : connection_(connection), table_(table), is_published_(is_published), server_(server) {}

  // One ALTER checks all columns in one scan.
  void Add(std::vector<std::string> not_null, std::span<const std::string> primary_key) {
    for (const std::string& column : primary_key) {
      if (std::ranges::count(not_null, column) == 0) not_null.push_back(column);
    }
    if (is_published_) return AddBesideReaders(WithNulls(not_null), primary_key);
    std::vector<std::string> actions = SettingNotNull(not_null);
    if (!primary_key.empty()) actions.push_back(fmt::format("ADD PRIMARY KEY ({})", QuoteAll(primary_key)));
    Statements statements = ForIndexing();
    AddAlter(statements, table_, actions);
    if (!actions.empty()) connection_.ExecuteAll(statements);
  }

  // Returns whether the server could make such an index.
  bool TryIndex(std::span<const std::string> columns, std::string_view method) {
    Statements statements = ForIndexing();
    if (is_published_) Append(statements, BriefLock(table_, "SHARE"));
    statements.push_back(
        fmt::format("CREATE INDEX ON {} USING {} ({})", Quote(table_), method, QuoteAll(columns)));
    try {
      connection_.ExecuteAll(statements);
      return true;
    } catch (const Error& error) {
      if (FaultOfKey(error).empty()) throw;
      return false;
    }
  }

 private:
  static std::vector<std::string> SettingNotNull(std::span<const std::string> columns) {
    std::vector<std::string> actions;
    for (const std::string& column : columns)
      actions.push_back(fmt::format("ALTER {} SET NOT NULL", Quote(column)));
    return actions;
  }

  // Those of the columns that allow NULL.
  std::vector<std::string> WithNulls(std::vector<std::string> columns) {
    for (const TextRow& row : connection_.Execute(
             fmt::format("SELECT attname FROM pg_catalog.pg_attribute WHERE attrelid = {} AND attnotnull",
                         OidOf(table_))))
      std::erase(columns, row[0].value_or(""));
    return columns;
  }

  // Readers wait for an ALTER, so the rows are read before it: for the index, and for a check from which the
  // server concludes that there is no NULL.
  void AddBesideReaders(std::span<const std::string> not_null, std::span<const std::string> primary_key) {
    const bool proves = !not_null.empty() && server_.version >= 12;
    const std::string drop_proof = fmt::format("DROP CONSTRAINT IF EXISTS {}", kProofOfNotNull);
    Statements statements = ForIndexing();
    std::vector<std::string> actions = SettingNotNull(not_null);
    if (!primary_key.empty()) {
      const std::string index = Quote(UsualIndexName(connection_, table_, primary_key, "pkey"));
      Append(statements, BriefLock(table_, "SHARE"));
      statements.push_back(
          fmt::format("CREATE UNIQUE INDEX {} ON {} ({})", index, Quote(table_), QuoteAll(primary_key)));
      actions.push_back("ADD PRIMARY KEY USING INDEX " + index);
    }
    if (actions.empty()) return;
    Append(statements, BriefLock(table_, "ACCESS EXCLUSIVE"));
    AddAlter(statements, table_, actions);
    if (!proves) return connection_.ExecuteAll(statements);
    AddAlter(statements, table_, {&drop_proof, 1});
    std::vector<std::string> conditions;
    for (const std::string& column : not_null) conditions.push_back(Quote(column) + " IS NOT NULL");
    AlterBriefly({drop_proof, fmt::format("ADD CONSTRAINT {} CHECK ({}) NOT VALID", kProofOfNotNull,
                                          Join(conditions, " AND "))});
    try {
      connection_.Execute(
          fmt::format("ALTER TABLE {} VALIDATE CONSTRAINT {}", Quote(table_), kProofOfNotNull));
      connection_.ExecuteAll(statements);
    } catch (const Error&) {
      TryToCleanUp([&] { AlterBriefly({drop_proof}); });
      throw;
    }
  }

  void AlterBriefly(const std::vector<std::string>& actions) {
    Statements statements = BriefLock(table_, "ACCESS EXCLUSIVE");
    AddAlter(statements, table_, actions);
    connection_.ExecuteAll(statements);
  }

  Connection& connection_;
  const TableName& table_;
  bool is_published_;
  const DestinationFacts& server_;
};

}  // namespace

std::string Constrain(Connection& connection, const TableName& table, bool is_published,
                      const Constraints& constraints, const DestinationFacts& server) {
  Constrainer constrainer(connection, table, is_published, server);
  const std::span<const std::string> key = constraints.key;
  std::string fault;
  if (constraints.is_primary && !key.empty()) {
    try {
      constrainer.Add(constraints.not_null, key);
      return {};
    } catch (const Error& error) {
      fault = FaultOfKey(error);
      if (fault.empty()) throw;
    }
  }
  constrainer.Add(constraints.not_null, {});
  // A hash index takes values of any length, of one column.
  if (!key.empty() && (!fault.empty() || !constrainer.TryIndex(key, "btree")))
    constrainer.TryIndex(key.first(1), "hash");
  return fault;
}

}  // namespace headrace::postgres
