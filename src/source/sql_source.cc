#include "source/sql_source.h"

#include <algorithm>
#include <chrono>
#include <map>
#include <numeric>
#include <utility>

#include "base/error.h"
#include "base/hidden_values.h"
#include "source/fault_search.h"
#include "source/sql_relation.h"
#include "source/unless_refused.h"

namespace headrace {
namespace {

// How long the locked tables are given once the snapshot has waited out a whole lock timeout.
constexpr std::chrono::milliseconds kLastWait{1000};

std::vector<Selection> SelectionsOf(Group group, const std::vector<Selection>& all) {
  std::vector<Selection> selections;
  for (const size_t index : group) selections.push_back(all[index]);
  return selections;
}

class SqlReader final : public Reader {
 public:
  SqlReader(const Dialect& dialect, std::unique_ptr<Connection> connection, const SessionOptions& options)
      : dialect_(dialect), connection_(std::move(connection)), options_(options) {}

  bool renewed() const { return renewed_; }

  // Throws kConnection if a failed statement has left the session unusable.
  Connection& connection() {
    if (std::exchange(failed_, false)) {
      try {
        if (dialect_.RenewIfEnded(*connection_, options_) && has_read_) renewed_ = true;
        dialect_.Recover(*connection_);
      } catch (const Error& error) {
        failed_ = true;
        if (error.kind() == ErrorKind::kCancelled) throw;
        throw Error(ErrorKind::kConnection, error.what(), error.hint());
      }
    }
    return *connection_;
  }

  template <typename Use>
  auto Guarded(Use use) {
    Connection& usable = connection();
    try {
      return use(usable);
    } catch (...) {
      failed_ = true;
      throw;
    }
  }

  void Read(const Relation& relation, const Range& range, std::span<const ColumnRead> columns,
            BatchLimits limits, const BatchSink& sink) override {
    Guarded([&](Connection& usable) {
      const Range proven = usable.proves_reads() ? range : Proven(range, dialect_);
      const ReadRequest request{dialect_.ReadQuery(relation, proven, columns), columns, &relation, &proven};
      if (++reads_ % kReadsBetweenRecoveries == 0) dialect_.Recover(usable);
      usable.Read(request, limits, sink);
      dialect_.ConfirmRead(usable, relation);
      has_read_ = true;
    });
  }

 private:
  static constexpr int kReadsBetweenRecoveries = 32;

  const Dialect& dialect_;
  std::unique_ptr<Connection> connection_;
  const SessionOptions& options_;
  bool failed_ = false;
  bool has_read_ = false;
  bool renewed_ = false;
  int64_t reads_ = 0;
};

class SqlSource final : public Source {
 public:
  SqlSource(std::unique_ptr<Dialect> dialect, ConnectionFactory connect, SessionOptions options)
      : dialect_(std::move(dialect)),
        connect_(std::move(connect)),
        options_(std::move(options)),
        main_(*dialect_, Started(connect_(options_)), options_) {}

  const Dialect& dialect() const override { return *dialect_; }

  std::vector<TableInfo> ListTables() override { return dialect_->ListTables(main_.connection()); }

  std::optional<std::vector<TableInfo>> ListSomeTables(std::span<const TableName> wanted) override {
    return dialect_->ListSomeTables(main_.connection(), wanted);
  }

  std::optional<TableName> FindTable(std::span<const NamePart> typed) override {
    return dialect_->FindTable(main_.connection(), typed);
  }

  Activity CurrentActivity() override { return dialect_->CurrentActivity(main_.connection()); }

  std::vector<Relation> Begin(std::vector<Selection> selections) override {
    for (Selection& selection : selections) selection = Embeddable(std::move(selection), *dialect_);
    TakeSnapshot(selections);
    return Describe(std::move(selections));
  }

  std::vector<RelationOrError> BeginEach(std::vector<Selection> selections) override {
    std::vector<RelationOrError> results(selections.size());
    std::vector<size_t> left(selections.size());
    std::iota(left.begin(), left.end(), 0);
    const auto drop = [&](const Faults& faults) {
      for (const auto& [index, error] : faults) results[index] = error;
      std::erase_if(left, [&](size_t index) { return faults.contains(index); });
    };
    const std::vector<Selection> given = selections;
    drop(FindFaults(left, [&](Group group) {
      for (const size_t index : group) selections[index] = Embeddable(given[index], *dialect_);
    }));
    for (bool may_retry = true; !left.empty();) {
      const std::optional<Faults> faults = TrySnapshot(left, selections, may_retry);
      if (!faults) break;
      drop(*faults);
      may_retry = may_retry && !faults->empty();
    }
    drop(FindFaults(left, [&](Group group) {
      std::vector<Relation> relations = Describe(SelectionsOf(group, selections));
      for (size_t i = 0; i < group.size(); ++i) results[group[i]] = std::move(relations[i]);
    }));
    return results;
  }

  bool SnapshotWasRenewed() const override { return renewed_; }

  // A failure of the last read renews the transaction here, where nothing follows.
  void End() override {
    renewed_ = main_.renewed();
    dialect_->EndSnapshot(main_.connection());
  }

  Provenance ProvenanceOf(const Selection& selection) override {
    return main_.Guarded(
        [&](Connection& connection) { return TraceSelection(selection, *dialect_, connection); });
  }

  bool SeesMark(const std::string& mark) override {
    if (!marks_.contains(mark))
      marks_[mark] =
          main_.Guarded([&](Connection& connection) { return dialect_->SeesMark(connection, mark); });
    return marks_[mark];
  }

  const RowVersions* row_versions() override {
    if (!row_versions_) {
      const auto read = [&](Connection& connection) { return dialect_->ReadRowVersions(connection); };
      row_versions_ = UnlessRefused([&] { return main_.Guarded(read); }).value_or(nullptr);
    }
    return row_versions_->get();
  }

  std::vector<Range> Split(const Relation& relation, int workers) override {
    if (!SharesSnapshot() || !relation.whole_table || relation.selection.limit) return {Range{}};
    return main_.Guarded(
        [&](Connection& connection) { return dialect_->Split(connection, relation, workers); });
  }

  std::string Explain(const Relation& relation, const Range& range,
                      std::span<const ColumnRead> columns) const override {
    // A table may be split at values of its key.
    Range shown = range;
    if (relation.key_is_protected && !relation.selection.split_by_hand && !range.condition.empty())
      shown.condition = kHiddenValue;
    return dialect_->ReadQuery(relation, shown, columns);
  }

  TextRow Aggregate(const Relation& relation, std::span<const std::string> expressions) override {
    Relation unlimited = relation;
    unlimited.selection.limit.reset();
    // Each expression is asked once, since not every server keeps two columns of one name apart.
    std::vector<std::string> distinct;
    std::vector<size_t> places;
    for (const std::string& expression : expressions) {
      places.push_back(std::ranges::find(distinct, expression) - distinct.begin());
      if (places.back() == distinct.size()) distinct.push_back(expression);
    }
    const std::string query = RangeQuery(unlimited, Proven({}, *dialect_), distinct, *dialect_);
    return main_.Guarded([&](Connection& connection) {
      const TextRow answers = connection.Execute(query).at(0);
      dialect_->ConfirmRead(connection, relation);
      TextRow row;
      for (const size_t place : places) row.push_back(answers.at(place));
      return row;
    });
  }

  bool SharesSnapshot() const override { return !snapshot_.token.empty(); }

  std::unique_ptr<Reader> NewReader() override {
    if (snapshot_.private_to_session) return nullptr;
    std::unique_ptr<Connection> connection = connect_(options_);
    if (!connection || !(connection->has_joined_snapshot() || EnterSnapshot(*connection))) return nullptr;
    return std::make_unique<SqlReader>(*dialect_, std::move(connection), options_);
  }

  Reader& MainReader() override { return main_; }

  std::string ExportSnapshot() const override {
    return SharesSnapshot() ? dialect_->ExportSnapshot(snapshot_) : "";
  }

  void ImportSnapshot(const std::string& exported) override { imported_ = exported; }

 private:
  void TakeSnapshot(std::span<const Selection> selections) {
    snapshot_ = imported_.empty()
                    ? dialect_->BeginSnapshot(main_.connection(), selections, options_)
                    : dialect_->ImportSnapshot(main_.connection(), selections, imported_, options_);
  }

  // Takes the snapshot and returns nothing, or else returns the selections that prevent it. There are none if
  // the cause has passed, or lies elsewhere; the error is then thrown, unless `may_retry`.
  std::optional<Faults> TrySnapshot(Group group, const std::vector<Selection>& selections, bool may_retry) {
    try {
      TakeSnapshot(SelectionsOf(group, selections));
      return std::nullopt;
    } catch (const Error& error) {
      if (EndsRun(error)) throw;
      if (group.size() == 1) return Faults{{group[0], error}};
      const auto rehearse = [&](Group part) {
        dialect_->Rehearse(main_.connection(), SelectionsOf(part, selections), options_);
      };
      const bool has_waited = error.kind() == ErrorKind::kTimeout;
      Faults faults = FindLastingFaults(
          group, rehearse, has_waited ? std::min(options_.lock_timeout, kLastWait) : options_.lock_timeout,
          options_.stop);
      if (faults.empty() && !may_retry) throw;
      return faults;
    }
  }

  std::vector<Relation> Describe(std::vector<Selection> selections) {
    std::vector<Relation> relations = main_.Guarded([&](Connection& connection) {
      return DescribeSelections(std::move(selections), *dialect_, connection);
    });
    for (Relation& relation : relations) {
      relation.notices.insert(relation.notices.end(), snapshot_.notices.begin(), snapshot_.notices.end());
    }
    return relations;
  }

  std::unique_ptr<Connection> Started(std::unique_ptr<Connection> connection) const {
    dialect_->StartSession(*connection, options_);
    return connection;
  }

  // Prepares a worker's connection for reading. False if it cannot see the run's snapshot.
  bool EnterSnapshot(Connection& connection) const {
    dialect_->StartSession(connection, options_);
    if (SharesSnapshot()) return dialect_->JoinSnapshot(connection, snapshot_, options_);
    dialect_->BeginAlone(connection, options_);
    return true;
  }

  std::unique_ptr<Dialect> dialect_;
  ConnectionFactory connect_;
  SessionOptions options_;
  SqlReader main_;
  Snapshot snapshot_;
  std::string imported_;
  bool renewed_ = false;
  std::optional<std::unique_ptr<RowVersions>> row_versions_;  // Nothing until they are asked for.
  std::map<std::string, bool> marks_;                         // The answers of `SeesMark`.
};

}  // namespace

std::unique_ptr<Source> OpenSqlSource(std::unique_ptr<Dialect> dialect, ConnectionFactory connect,
                                      SessionOptions options) {
  return std::make_unique<SqlSource>(std::move(dialect), std::move(connect), std::move(options));
}

}  // namespace headrace
