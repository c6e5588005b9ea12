#include "clients/odbc/connection.h"

#include <fmt/format.h>

#include <exception>
#include <optional>

#include "base/strings.h"
#include "base/threads/cancel.h"
#include "clients/odbc/standard_types.h"
#include "clients/odbc/wide.h"

namespace headrace::odbc {

std::string OpenHandle::Text(SQLUSMALLINT item) const {
  return Narrow(WideResult(256, [&](SQLWCHAR* buffer, SQLSMALLINT units) {
    SQLSMALLINT length = 0;
    api.SQLGetInfoW(handle, item, buffer, units, &length);
  }));
}

uint32_t OpenHandle::Number(SQLUSMALLINT item) const {
  uint32_t number = 0;  // Some items fill only its lower half.
  api.SQLGetInfoW(handle, item, &number, sizeof(number), nullptr);
  return number;
}

bool OpenHandle::HasDriver(std::string_view word) const {
  return Lower(Text(SQL_DRIVER_NAME)).find(word) != std::string::npos;
}

void OpenHandle::EndAutocommit() const {
  api.SQLSetConnectAttrW(handle, SQL_ATTR_AUTOCOMMIT, AsPointer(SQL_AUTOCOMMIT_OFF), 0);
}

void OpenHandle::RollBack() const { api.SQLEndTran(SQL_HANDLE_DBC, handle, SQL_ROLLBACK); }

OdbcConnection::OdbcConnection(OpenHandle link, SessionOptions options, Traits traits, Explainer explain)
    : link_(std::move(link)), options_(std::move(options)), traits_(traits), explain_(std::move(explain)) {}

void OdbcConnection::Run(const std::function<void(const Statement&)>& use) {
  ThrowIfStopped(options_.stop);
  const Statement statement(link_.api, link_.handle, explain_);
  const auto cancel = [&] { link_.api.SQLCancel(statement.get()); };
  Watchdog watchdog(options_, cancel);
  watchdog_ = &watchdog;
  try {
    use(statement);
  } catch (...) {
    // Freeing the statement would otherwise read the rest of its result.
    cancel();
    watchdog.ThrowIfFired();
    throw;
  }
  // A driver may answer a cancellation by ending the result early.
  watchdog.ThrowIfFired();
}

TextRows OdbcConnection::TextResult(const Statement& statement, std::span<const DriverColumn> columns) const {
  std::vector<Binding> bindings;
  for (const DriverColumn& column : columns) bindings.push_back(TextTransfer(column, traits_));
  Fetcher fetcher(statement, bindings, /*can_revisit=*/false, /*most_rows=*/1);
  TextRows rows;
  while (fetcher.Next(1, 1) > 0) {
    watchdog_->ThrowIfFired();
    TextRow& row = rows.emplace_back(columns.size());
    for (size_t i = 0; i < columns.size(); ++i) {
      if (const Cell cell = fetcher.cells(i)[0]; !cell.null()) row[i] = TextOf(cell, bindings[i]);
    }
  }
  return rows;
}

TextRows OdbcConnection::LastResult(const Statement& statement) const {
  TextRows rows;
  do {
    if (const std::vector<DriverColumn> columns = statement.Columns(); !columns.empty()) {
      rows = TextResult(statement, columns);
    }
  } while (statement.NextResult());
  return rows;
}

TextRows OdbcConnection::Execute(const std::string& sql) {
  TextRows rows;
  Run([&](const Statement& statement) {
    statement.Execute(sql);
    rows = LastResult(statement);
  });
  return rows;
}

TextRows OdbcConnection::Ask(const std::function<SQLRETURN(const Api&, SQLHSTMT)>& function) {
  TextRows rows;
  Run([&](const Statement& statement) {
    statement.Check(function(link_.api, statement.get()));
    rows = LastResult(statement);
  });
  return rows;
}

std::vector<ResultColumn> OdbcConnection::Describe(const std::string& query) {
  std::vector<ResultColumn> described;
  Run([&](const Statement& statement) {
    statement.Prepare(query);
    last_described_ = statement.Columns();
    for (const DriverColumn& column : last_described_) {
      const size_t index = described.size();
      described.push_back(StandardColumn(column, statement.TypeName(index), statement.IsUnsigned(index)));
    }
  });
  return described;
}

void OdbcConnection::Read(const ReadRequest& request, BatchLimits limits, const BatchSink& sink) {
  BatchBuilder batch(request.columns, limits, sink);
  std::vector<Decoder> decoders;
  const auto plan = [&](std::span<const DriverColumn> described) {
    if (described.size() != request.columns.size())
      throw Error(ErrorKind::kSource, "the columns changed during the run");
    std::vector<Binding> bindings;
    for (size_t i = 0; i < request.columns.size(); ++i) {
      ColumnDecoder planned = PlanColumn(described[i], *request.columns[i].type, traits_);
      bindings.push_back(planned.binding);
      decoders.push_back(std::move(planned.decode));
    }
    return bindings;
  };
  Stream(request.sql, limits, plan, [&](const Fetcher& block, int64_t rows) {
    for (size_t i = 0; i < request.columns.size(); ++i) decoders[i](block.cells(i), batch.column(i));
    batch.EndRows(rows, block.bytes());
    return batch.rows_left();
  });
  batch.Flush();
}

void OdbcConnection::Stream(const std::string& query, BatchLimits limits, const Planner& plan,
                            const BlockSink& take) {
  Run([&](const Statement& statement) {
    Watchdog silence = Watchdog::ForStalls(options_, [&] { link_.api.SQLCancel(statement.get()); });
    try {
      ReadResult(statement, query, limits, plan, [&](const Fetcher& block, int64_t rows) {
        silence.AwaitRows(false);
        silence.ThrowIfFired();  // The watchdog might otherwise hang up on the destination.
        const int64_t most_rows = take(block, rows);
        silence.AwaitRows(true);
        return most_rows;
      });
    } catch (...) {
      silence.ThrowIfFired();
      throw;
    }
    silence.ThrowIfFired();
  });
}

void OdbcConnection::ReadResult(const Statement& statement, const std::string& query, BatchLimits limits,
                                const Planner& plan, const BlockSink& take) const {
  const int64_t most_bytes = limits.bytes / 2;
  std::optional<Fetcher> fetcher;
  int64_t most_rows = limits.rows;
  const auto drain = [&] {
    if (!fetcher) fetcher.emplace(statement, plan(statement.Columns()), traits_.can_revisit, limits.rows);
    std::pair<int64_t, int64_t> total;
    fetcher->Restart();
    while (const int64_t rows = fetcher->Next(most_rows, most_bytes)) {
      watchdog_->ThrowIfFired();
      most_rows = take(*fetcher, rows);
      total = {total.first + rows, total.second + fetcher->bytes()};
    }
    return total;
  };
  if (traits_.needs_cursor) return ThroughCursor(statement, query, most_bytes, drain);
  statement.Execute(query);
  drain();
  fetcher.reset();
  while (statement.NextResult()) {
    if (!statement.Columns().empty()) throw Error(ErrorKind::kSource, "the query has more than one result");
  }
}

void OdbcConnection::ThroughCursor(const Statement& statement, const std::string& query, int64_t most_bytes,
                                   const std::function<std::pair<int64_t, int64_t>()>& drain) const {
  statement.Execute("DECLARE headrace_rows CURSOR FOR " + query);
  std::exception_ptr failure;
  for (int64_t wanted = 1; wanted > 0 && !failure;) {
    Again(statement, fmt::format("FETCH {} FROM headrace_rows", wanted));
    try {
      const auto [rows, bytes] = drain();
      wanted = rows < wanted ? 0 : NextFetchSize(rows, bytes, most_bytes);
    } catch (...) {
      failure = std::current_exception();  // The session may be used again, so the cursor is closed first.
    }
  }
  Again(statement, "CLOSE headrace_rows");
  if (failure) std::rethrow_exception(failure);
}

void OdbcConnection::Again(const Statement& statement, const std::string& sql) const {
  watchdog_->ThrowIfFired();
  statement.Check(statement.api().SQLFreeStmt(statement.get(), SQL_CLOSE));
  statement.Execute(sql);
}

}  // namespace headrace::odbc
