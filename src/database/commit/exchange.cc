#include "database/commit/exchange.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "base/option_names.h"
#include "base/strings.h"
#include "base/threads/backoff.h"
#include "database/commit/commit_point.h"
#include "database/commit/new_table.h"
#include "database/rows/row_writer.h"

namespace headrace::database {
namespace {

using namespace std::chrono_literals;

// Longer than most statements, and short beside changing the rows in place.
constexpr std::chrono::milliseconds kWaitForReaders = 2s;

class Exchange {
 public:
  explicit Exchange(const TableWrite& write)
      : rows_(*write.rows),
        database_(rows_.database()),
        definitions_(database_.definitions()),
        connection_(rows_.connection()),
        options_(connection_.options()),
        table_(*write.table),
        live_(table_.live),
        change_(write.planned.change),
        must_exchange_(write.planned.loses_values),
        replaces_(rows_.request().As<op::Replace>() != nullptr) {}

  std::optional<CommitResult> Commit() {
    if (!live_.obstacle.empty()) return std::nullopt;
    if (replaces_ && definitions_.replaces_by_exchange() && IsAdoptable())
      return Publish(rows_.staged().table(), connection_, {});
    return must_exchange_ || WouldRewrite() ? Rebuild() : std::nullopt;
  }

 private:
  bool IsAdoptable() const {
    std::vector<std::string> names;
    for (const TableColumn& column : live_.columns) {
      if (std::ranges::count(change_.dropped, column.name) == 0) names.push_back(column.name);
    }
    for (const ColumnSpec& column : change_.added) names.push_back(column.name);
    return rows_.staged().use() == StagingUse::kTable && names == NamesOf(rows_.staged().columns());
  }

  // A type that only has a greater size is changed in the catalog alone.
  bool WouldRewrite() const {
    const auto is_stored_otherwise = [&](const ColumnSpec& column) {
      return !SameType(*column.type->type(), *live_.Find(column.name)->type->type());
    };
    return definitions_.replaces_by_exchange() && std::ranges::any_of(change_.retyped, is_stored_otherwise);
  }

  std::optional<CommitResult> Rebuild() {
    database_.ledger().Ensure(connection_, live_.name.schema);
    StagingTable shadow(database_, options_, NewStagingName(live_.name, live_.name.schema));
    const std::unique_ptr<PooledConnection> holder =
        !replaces_ && definitions_.can_keep_writers_out() ? KeepWritersOut() : nullptr;
    definitions_.CreateShadow(connection_, live_, change_, shadow.name());
    if (!replaces_) CopyRows(shadow);
    definitions_.PrepareLookups(connection_, shadow.name(), {});

    const LiveTable copy = database_.catalog().Describe(connection_, shadow.name()).value();
    RowWriter writer(
        {database_, connection_, copy, rows_.staged(), rows_.request(), NamesOf(change_.added), {}});
    CommitResult result;
    try {
      connection_.Begin();
      writer.RemoveUnreferenced();
      writer.Write();
      writer.RemoveRest();
      result = writer.Finish();
      connection_.Commit();
    } catch (...) {
      connection_.Rollback();
      throw;
    }
    return Publish(shadow, holder ? *holder : connection_, std::move(result));
  }

  std::unique_ptr<PooledConnection> KeepWritersOut() const {
    std::unique_ptr<PooledConnection> holder;
    RetryWhileLocked(options_, live_.name, [&] {
      holder.reset();
      std::unique_ptr<PooledConnection> connection = database_.Connect(options_);
      connection->Begin();
      definitions_.KeepWritersOut(*connection, live_.name);
      holder = std::move(connection);
    });
    return holder;
  }

  // A column whose new type does not hold its values is left NULL, and gets the staged ones.
  void CopyRows(const StagingTable& shadow) const {
    const DatabaseDialect& dialect = database_.dialect();
    std::vector<std::string> names;
    std::vector<std::string> values;
    for (const TableColumn& column : live_.columns) {
      const auto retyped = std::ranges::find(change_.retyped, column.name, &ColumnSpec::name);
      const bool stays = retyped == change_.retyped.end();
      if (column.is_generated || std::ranges::count(change_.dropped, column.name) > 0) continue;
      const std::string value = dialect.Quote(column.name);
      names.push_back(column.name);
      values.push_back(stays ? value
                       : retyped->type->Holds(*column.type)
                           ? dialect.Widened({value, column.type}, *retyped->type)
                           : "NULL");
    }
    if (names.empty()) return;
    connection_.Change(
        dialect.InsertSql(shadow.quoted(), dialect.QuoteAll(names),
                          fmt::format("SELECT {} FROM {}", Join(values, ", "), dialect.Quote(live_.name))));
  }

  std::optional<CommitResult> Publish(StagingTable& shadow, PooledConnection& exchanging,
                                      CommitResult result) {
    const std::vector<std::string> readers = database_.catalog().OpenSnapshots(connection_);
    definitions_.CompleteShadow(connection_, live_, change_, shadow.name());
    LedgerEntry entry{.state = rows_.request().state, .own = AfterChange(table_.entry.own, change_)};
    result.notices = NoticesOf(live_, change_);
    result.rows_repeated += rows_.outdated();
    RestoreConstraints(shadow.name(), entry.own, result.notices);
    if (!HaveEnded(readers)) {
      if (!must_exchange_) return std::nullopt;
      throw Error(
          ErrorKind::kTimeout,
          "a column must change its type, and transactions that began earlier would find the table empty",
          fmt::format("the table is unchanged; try again when they have ended, or raise {}",
                      OptionName("lock_timeout")));
    }
    PublishWithEntry(rows_, exchanging, shadow, std::move(entry), [&] {
      RetryWhileLocked(options_, live_.name,
                       [&] { definitions_.Exchange(exchanging, live_, shadow.name()); });
    });
    return result;
  }

  // A column that was left NULL for its new type gets back what it had.
  void RestoreConstraints(const TableName& shadow, OwnDefinition& own,
                          std::vector<std::string>& notices) const {
    Constraints constraints = rows_.request().constraints;
    if (!change_.drops_key) constraints.key.clear();
    std::erase_if(constraints.not_null,
                  [&](const std::string& name) { return std::ranges::count(change_.nullable, name) == 0; });
    if (!constraints.key.empty() || !constraints.not_null.empty())
      rows_.Constrain(shadow, constraints, own, notices);
  }

  bool HaveEnded(const std::vector<std::string>& readers) const {
    const auto timeout =
        must_exchange_ ? options_.lock_timeout : std::min(options_.lock_timeout, kWaitForReaders);
    Backoff backoff({.first = 5ms, .longest = 200ms, .timeout = timeout});
    while (!readers.empty()) {
      const std::vector<std::string> open = database_.catalog().OpenSnapshots(connection_);
      if (std::ranges::find_first_of(open, readers) == open.end()) break;
      if (!backoff.Wait(options_.stop)) return false;
    }
    return true;
  }

  CheckedRows& rows_;
  Database& database_;
  const Definitions& definitions_;
  PooledConnection& connection_;
  const SessionOptions& options_;
  const KnownTable& table_;
  const LiveTable& live_;
  const TableChange& change_;
  const bool must_exchange_;
  const bool replaces_;
};

}  // namespace

std::optional<CommitResult> CommitByExchange(const TableWrite& write) { return Exchange(write).Commit(); }

}  // namespace headrace::database
