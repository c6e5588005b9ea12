#include "connectors/oracle/dialect.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/error.h"
#include "base/option_names.h"
#include "base/strings.h"
#include "connectors/oracle/catalog.h"
#include "connectors/oracle/outside_rows.h"
#include "connectors/oracle/policies.h"
#include "connectors/oracle/snapshot.h"
#include "connectors/oracle/text.h"
#include "source/named_tables.h"
#include "source/sql_relation.h"
#include "source/unless_refused.h"
#include "sql/statement_kind.h"

namespace headrace::oracle {
namespace {

constexpr std::string_view kInOwnersTransaction =
    "the rows were read in the connection's open transaction, where each statement may see another instant";

constexpr int64_t kLeastRowsInRange = 50'000;
constexpr int64_t kRangesPerWorker = 4;

bool IsLegalName(const std::string& name) {
  return name.size() <= 128 && name.find('"') == std::string::npos;
}

// The ROWIDs at which `count` parts of about equal size start, from a sample of the table's blocks.
TextRows SampleStarts(Connection& connection, const Relation& relation, int64_t count) {
  const double percent =
      std::clamp(100.0 * kLeastRowsInRange / static_cast<double>(*relation.estimated_rows), 0.0001, 25.0);
  const std::string query = fmt::format(
      "SELECT ROWIDTOCHAR(MIN(place)) FROM (SELECT ROWID AS place, NTILE({}) OVER (ORDER BY ROWID) "
      "AS part FROM {} SAMPLE BLOCK ({:.4f})) GROUP BY part ORDER BY part",
      count, relation.from, percent);
  // An external table has no blocks.
  return UnlessRefused([&] { return connection.Execute(query); }).value_or(TextRows());
}

class OracleDialect final : public Dialect {
 public:
  explicit OracleDialect(ExactNumbers exact) : exact_(exact) {}

  SqlSyntax syntax() const override { return kSyntax; }

  using SqlText::Quote;
  std::string Quote(const TableName& table) const override { return Quoted(table); }

  std::string Literal(std::string_view text, const arrow::DataType& type) const override {
    return oracle::Literal(text, type);
  }

  bool Matches(const NamePart& typed, std::string_view name) const override {
    return (typed.quoted ? typed.text : Upper(typed.text)) == name;
  }

  std::string Derived(const std::string& query, std::span<const std::string> names) const override {
    return well_named_.contains(query) ? InlineView(query) : Renamed(query, names);
  }

  std::string Limited(const std::string& query, int64_t rows) const override {
    return oracle::Limited(query, rows);
  }

  std::string SelectExpression(const ColumnRead& read) const override {
    return oracle::SelectExpression(read.column, exact_);
  }

  std::vector<TableInfo> ListTables(Connection& connection) override {
    return oracle::ListTables(connection);
  }

  std::optional<TableName> FindTable(Connection& connection, std::span<const NamePart> typed) override {
    return oracle::FindTable(connection, typed);
  }

  std::vector<Relation> DescribeTables(Connection& connection, std::span<const TableName> tables) override {
    const std::vector<TableName> targets = BehindSynonyms(connection, tables);
    auto invisible = InvisibleColumns(connection, targets);
    auto policies = PoliciesOf(connection, tables);
    std::vector<Relation> relations;
    for (const TableName& table : tables) {
      const TableName& target = targets[relations.size()];
      Relation& relation = relations.emplace_back(Relation{.from = Quote(table)});
      AppendNotices(policies[table], relation.notices);
      NoteOutsideRows(table, relation.notices);
      const auto add = [&](std::string_view list) {
        for (const ResultColumn& described :
             connection.Describe(fmt::format("SELECT {} FROM {}", list, relation.from))) {
          relation.columns.emplace_back(MapType(described)).expression = Quote(described.name);
        }
      };
      try {
        add("*");
        for (const std::string& name : invisible[target]) add(Quote(name));
      } catch (const Error& error) {
        throw error.At(table.Display());
      }
    }
    const std::set<TableName> heaps = AddTableFacts(connection, targets, relations);
    for (size_t i = 0; i < tables.size(); ++i) {
      if (heaps.contains(targets[i])) heaps_.insert(tables[i]);
      // Redaction and column-level security may give NULL for any value.
      if (!policies[tables[i]].empty()) AllowNulls(relations[i]);
    }
    return relations;
  }

  std::vector<Column> DescribeQuery(Connection& connection, const std::string& query) override {
    // The server runs DDL as it parses it.
    if (!SqlStatement(query, kSyntax).IsQuery()) {
      throw Error(ErrorKind::kSource, "the statement is not a query",
                  fmt::format("a source is only read; statements that prepare the session go in {}",
                              OptionName("session_init_statement")));
    }
    const std::vector<ResultColumn> described = connection.Describe(query);
    if (HasSelectableNames(described)) well_named_.insert(query);
    std::vector<Column> columns;
    for (const ResultColumn& result : described) {
      Column& column = columns.emplace_back(MapType(result));
      if (!IsLegalName(column.name)) column.name.clear();
    }
    return columns;
  }

  // TRUNCATE gives a table another data object. A view or a partitioned table has none of its own.
  Provenance ProvenanceOf(Connection& connection, std::span<const TableName> tables) override {
    std::vector<AccessPolicy> policies;
    for (const auto& [table, own] : PoliciesOf(connection, tables))
      policies.insert(policies.end(), own.begin(), own.end());
    Provenance provenance = ProvenanceFromPolicies(policies);
    const std::vector<TableName> targets = BehindSynonyms(connection, tables);
    const auto ask = [&] {
      return AskAbout(
          connection, targets,
          "SELECT object_id, data_object_id, CASE object_type WHEN 'VIEW' THEN last_ddl_time END FROM "
          "all_objects "
          "WHERE (owner, object_name) IN ({}) AND object_type IN ('TABLE', 'VIEW') ORDER BY object_id");
    };
    const TextRows objects = UnlessRefused(ask).value_or(TextRows());
    provenance.storage = TextOfRows(objects);
    provenance.tracks_storage = !objects.empty() && std::ranges::all_of(objects, [](const TextRow& row) {
      return row.at(1).has_value();
    });
    return provenance;
  }

  Activity CurrentActivity(Connection& connection) override {
    const TextRow row =
        connection.Execute("SELECT SYS_CONTEXT('USERENV', 'DB_NAME'), SYSTIMESTAMP, SYSDATE FROM dual").at(0);
    const int64_t utc = MicrosIn(row.at(1));
    return {.database = row[0].value_or(""), .now = {utc, std::min(utc, MicrosIn(row.at(2)))}};
  }

  Snapshot BeginSnapshot(Connection& connection, std::span<const Selection> selections,
                         const SessionOptions& options) override {
    const std::vector<TableName> queried = TablesInQueries(selections, *this, connection);
    std::vector<TableName> tables = queried;
    for (const Selection& selection : selections) {
      if (selection.table) tables.push_back(*selection.table);
    }
    beneath_ = ObjectsBeneath(connection, tables);
    const std::vector<TableName> objects = AllReached(beneath_);
    outside_ = FindOutsideRows(connection, objects);
    AwaitSettledTables(connection, objects, options);
    const bool names_link = std::ranges::any_of(
        selections, [](const Selection& selection) { return NamesLink(UsersSql(selection)); });
    // Flashback mode refuses distributed operations.
    if (!names_link && std::ranges::none_of(outside_, &OutsideRows::through_link))
      TryFlashback(connection, selections, objects);
    Snapshot snapshot = scn_.empty() ? BeginTransaction(connection) : Snapshot{.token = scn_};
    if (names_link) snapshot.notices.emplace_back(kLinkInQuery);
    for (const TableName& table : queried) NoteOutsideRows(table, snapshot.notices);
    for (const auto& [table, policies] : PoliciesOf(connection, queried))
      AppendNotices(policies, snapshot.notices);
    return snapshot;
  }

  bool JoinSnapshot(Connection& connection, const Snapshot& snapshot,
                    const SessionOptions& /*options*/) const override {
    try {
      FlashBack(connection, snapshot.token);
      return true;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kSource) throw;
      return false;
    }
  }

  void BeginAlone(Connection& connection, const SessionOptions& /*options*/) const override {
    BeginReadOnly(connection);
  }

  void EndSnapshot(Connection& connection) const override {
    if (!scn_.empty()) EndFlashback(connection);
    if (began_) Dialect::EndSnapshot(connection);
  }

  std::string ExportSnapshot(const Snapshot& snapshot) const override { return snapshot.token; }

  Snapshot ImportSnapshot(Connection& connection, std::span<const Selection> /*selections*/,
                          const std::string& exported, const SessionOptions& /*options*/) override {
    FlashBack(connection, exported);
    scn_ = exported;
    return {.token = scn_};
  }

  // The first and last ranges are open, so a poor sample costs time and no rows.
  std::vector<Range> Split(Connection& connection, const Relation& relation, int workers) override {
    const int64_t count =
        std::min(relation.estimated_rows.value_or(0) / kLeastRowsInRange, workers * kRangesPerWorker);
    if (workers < 2 || count < 2 || !heaps_.contains(*relation.selection.table)) return {Range{}};
    const TextRows starts = SampleStarts(connection, relation, count);
    std::vector<Range> ranges(1);
    for (size_t i = 1; i < starts.size(); ++i) {
      const std::string start = fmt::format("CHARTOROWID({})", TextLiteral(starts[i].at(0).value()));
      ranges.back().condition += fmt::format("{}ROWID < {}", i == 1 ? "" : " AND ", start);
      ranges.push_back({.condition = "ROWID >= " + start});
    }
    return ranges;
  }

 private:
  void NoteOutsideRows(const TableName& table, std::vector<std::string>& notices) {
    for (const OutsideRows& rows : outside_) {
      if (beneath_[table].contains(rows.object)) notices.push_back(rows.Notice());
    }
  }

  // Sets `scn_`, unless the server refuses flashback mode or could not give the selections' values in it.
  void TryFlashback(Connection& connection, std::span<const Selection> selections,
                    std::span<const TableName> objects) {
    scn_ = FlashBackToNow(connection);
    const auto computes = [](const Selection& selection) {
      return !selection.table || !selection.select.empty();
    };
    if (scn_.empty() || MakesTemporaryLobs(connection)) return;
    if (std::ranges::none_of(selections, computes) && !HasPrintedColumns(connection, objects)) return;
    EndFlashback(connection);
    scn_.clear();
  }

  Snapshot BeginTransaction(Connection& connection) {
    const Transaction transaction = BeginReadOnly(connection);
    if (transaction == Transaction::kAlreadyOpen)
      return {.private_to_session = true, .notices = {std::string(kInOwnersTransaction)}};
    began_ = transaction == Transaction::kReadOnly;
    const std::string reason = began_ ? WhySnapshotsDiffer(connection) : "";
    if (reason.empty()) return {};
    return {.notices = {fmt::format("the source gave no single instant, since {}", reason)}};
  }

  ExactNumbers exact_;
  std::set<std::string> well_named_;  // Queries whose columns need no new names.
  std::set<TableName> heaps_;
  std::map<TableName, std::set<TableName>> beneath_;  // For each table that the run names.
  std::vector<OutsideRows> outside_;
  std::string scn_;
  bool began_ = false;
};

}  // namespace

std::unique_ptr<Dialect> NewDialect(ExactNumbers exact) { return std::make_unique<OracleDialect>(exact); }

}  // namespace headrace::oracle
