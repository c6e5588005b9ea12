#pragma once

#include <unistd.h>

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "api/script_engine.h"
#include "binding/batches.h"
#include "binding/database/inline_views.h"
#include "binding/database/kept_rows.h"
#include "binding/parameters.h"
#include "binding/save.h"
#include "copy/options/options.h"
#include "database/scripts/session.h"

namespace headrace::python {

// An open warehouse or operational database, and one connection to it, on which statements take turns.
// Thread-safe. A forked child cannot use it, and closes nothing of it.
class WarehouseSession {
 public:
  WarehouseSession(const std::string& location, const Options& options);
  ~WarehouseSession() { Close(); }
  WarehouseSession(const WarehouseSession&) = delete;
  WarehouseSession& operator=(const WarehouseSession&) = delete;

  // Drops every hidden table.
  void Close() noexcept;

  // The result of the last statement of a script.
  Batches Run(const std::string& script, const std::stop_token& stop);
  // Saves the rows of a query as a table. `hidden_table` is the table that holds exactly those
  // rows, or empty.
  void Save(SaveRequest request, const std::string& hidden_table, const std::stop_token& stop);

  // Makes or replaces a temporary view, which lasts even if the connection is replaced. A failure leaves the
  // view as it was.
  void CreateView(const std::string& typed, const std::string& query, const std::stop_token& stop);
  // One text for all spellings of a view's name.
  std::string ViewKey(const std::string& typed);

  // The warehouse's name, as in "Snowflake".
  std::string System() { return Opened()->capabilities().name; }
  bool is_operational() const { return source_ != nullptr; }
  // See `SqlFragment`.
  std::string Fragment(const std::string& sql, const std::string& what);
  std::string WithParameters(const std::string& sql, const std::vector<Parameter>& parameters);
  // A table's name, from the user's spelling to the warehouse's.
  std::string QuoteTable(const std::string& typed);

  // The SQL name of a table that users do not see, and that a killed process leaves to be cleaned up.
  std::string NewHiddenTable();
  // A destination that makes that table.
  DestinationOpener DestinationFor(const std::string& hidden_table);
  // SQL to follow FROM, for the rows that the destination has taken.
  std::string RowsOf(const std::string& hidden_table);
  // Gives up a hidden table without waiting for a statement: the table is dropped before the next one.
  void Discard(const std::string& hidden_table);

 private:
  struct View {
    std::string key;
    std::string statement;
  };

  struct Hidden {
    TableName table;
    std::shared_ptr<const KeptRows> kept;  // In an operational database, once the rows are there.
  };

  void RequireOwnProcess() const;
  std::shared_ptr<ScriptEngine> Engine();
  std::shared_ptr<Warehouse> Opened() { return Engine()->warehouse(); }
  void WithConnection(const std::stop_token& stop,
                      const std::function<void(Warehouse&, WarehouseConnection&)>& use);
  void RestoreViews();
  void CreateInlineView(const std::string& typed, const std::string& query, const std::stop_token& stop);
  void DropDiscarded(Warehouse& warehouse) noexcept;
  // The hidden table with this SQL name, unless it has been discarded.
  std::optional<Hidden> FindHidden(const std::string& hidden_table);
  void SaveInDatabase(database::ScriptSession& session, const SaveRequest& request,
                      const std::string& hidden_table, const SessionOptions& options);
  // Makes the hidden table again, from the table that it was renamed to. See deferred_copy.h.
  void CopyBack(const TableName& saved, const std::string& hidden_table, const std::stop_token& stop);

  SessionOptions options_;
  SourceOpener source_;  // Reads an operational database. Null for a warehouse.
  const pid_t process_ = ::getpid();

  std::mutex mutex_;  // Guards the next three members. Never held for long.
  std::shared_ptr<ScriptEngine> engine_;
  std::map<std::string, Hidden> hidden_;
  std::vector<Hidden> discarded_;

  // The user's transaction in an operational database is open, and may hold locks on hidden tables.
  std::atomic<bool> may_hold_locks_ = false;

  std::timed_mutex turn_;  // Guards the other members.
  std::stop_source interrupt_;
  bool may_have_used_schema_ = false;  // Some statement may have chosen a schema or a database.
  std::unique_ptr<WarehouseConnection> connection_;
  std::vector<View> views_;   // In the order in which they were first made.
  InlineViews inline_views_;  // In an operational database, these stand in for `views_`.
};

}  // namespace headrace::python
