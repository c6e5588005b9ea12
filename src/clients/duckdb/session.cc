#include "clients/duckdb/session.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "base/option_names.h"
#include "base/strings.h"
#include "base/threads/cancel.h"
#include "clients/common/watchdog.h"
#include "clients/duckdb/decode.h"
#include "clients/duckdb/geometry.h"
#include "clients/duckdb/library_search.h"
#include "values/array_view.h"
#include "values/format_value.h"

namespace headrace::duckdb {
namespace {

using c::api;

constexpr std::string_view kInterrupt = "INTERRUPT";
constexpr std::string_view kLineMark = "\n\nLINE ";

// Takes part in a statement until it has a result, or fails. Left to do this itself, DuckDB spins on a core
// for as long as its other threads hold all the tasks.
bool WorkOn(c::Pending pending) {
  static constexpr int kYields = 32;
  for (int idle = 0;;) {
    const c::PendingState state = api().pending_execute_task(pending);
    if (state == c::PendingState::kReady || state == c::PendingState::kError)
      return state == c::PendingState::kReady;
    idle = state == c::PendingState::kNoTasks ? std::min(idle + 1, kYields + 100) : 0;
    if (idle > kYields) {
      std::this_thread::sleep_for(std::chrono::microseconds(10 * (idle - kYields)));
    } else if (idle > 0) {
      std::this_thread::yield();
    }
  }
}

// A column that needs a cast has the type to cast it to as its `type_name`.
std::vector<ResultColumn> ColumnsOf(c::Prepared statement) {
  std::vector<ResultColumn> columns;
  for (c::Index i = 0; i < api().prepared_column_count(statement); ++i) {
    const NativeType type = Inspect(*c::OwnedType(api().prepared_column_type(statement, i)));
    columns.push_back({.name = c::TakeText(api().prepared_column_name(statement, i)),
                       .type_name = type.needs_cast ? DecodableSql(type) : "",
                       .type_id = static_cast<int64_t>(type.id),
                       .arrow_type = type.nearest,
                       .needs_cast = type.needs_cast});
  }
  return columns;
}

std::vector<NativeType> TypesOf(c::OwnedResult& result) {
  std::vector<NativeType> types;
  for (c::Index i = 0; i < api().column_count(result.address()); ++i) {
    types.push_back(Inspect(*c::OwnedType(api().column_type(result.address(), i))));
  }
  return types;
}

std::string WithCasts(const std::string& query, std::span<const ResultColumn> columns) {
  std::vector<std::string> list;
  for (const ResultColumn& column : columns) {
    std::string value = fmt::format("#{}", list.size() + 1);
    if (column.needs_cast) value = fmt::format("CAST({} AS {})", value, column.type_name);
    list.push_back(fmt::format("{} AS {}", value, Enclose(column.name, '"')));
  }
  return fmt::format("SELECT {} FROM query({})", Join(list, ", "), Enclose(query, '\''));
}

void RefuseUnfit(const arrow::Schema& schema, std::span<const Unfit> unfit) {
  for (int i = 0; const Unfit& values : unfit) {
    const std::string& name = schema.field(i++)->name();
    if (values.count == 0) continue;
    throw Error(ErrorKind::kValue,
                fmt::format("column {} holds {}, which {}", name, values.value, values.reason),
                "cast it to VARCHAR");
  }
}

}  // namespace

Error ErrorFrom(std::string_view message, ErrorKind kind) {
  const std::string code(message.substr(0, message.find(" Error: ")));
  if (code == "Out of Memory") {
    return Error(kind, message.substr(0, message.find('\n')),
                 fmt::format("raise {}", OptionName("memory_limit")))
        .WithCode(code);
  }
  std::string text(
      Trim(message.substr(0, std::min(message.find(kLineMark), message.find("\n\nStack Trace")))));
  std::ranges::replace(text, '\n', ' ');
  size_t line = 0;
  if (const size_t at = message.find(kLineMark); at != std::string_view::npos) {
    const std::string_view rest = message.substr(at + kLineMark.size());
    line = ToInteger(rest.substr(0, rest.find(':'))).value_or(0);
  }
  if (text.find("read a database file with version number 999") != std::string::npos) {
    return Error(kind, "the statement reads a file that needs DuckDB 2.0 or later",
                 "first ATTACH that file, with its path in single quotes")
        .WithCode(code);
  }
  const bool full = text.find("No space left") != std::string::npos;
  return Error(kind, text, full ? "free some disk space and run again" : "")
      .WithCode(code)
      .OnStatementLine(line > 1 ? line : 0);
}

Error DatabaseWasClosed() {
  return {ErrorKind::kDestination, "the database could not be opened again in a newer DuckDB",
          "close every session on it, and open it again"};
}

DuckDbSession::DuckDbSession(const c::Library& library, c::Database database,
                             std::shared_ptr<SessionHost> host, SessionOptions options, ErrorKind kind)
    : host_(std::move(host)), options_(std::move(options)), kind_(kind), library_(&library) {
  Connect(database);
}

void DuckDbSession::Connect(c::Database database) {
  const c::Using library(library_);
  if (api().connect(database, connection_.emplace().address()) != c::State::kSuccess)
    Fail("cannot connect to DuckDB");
}

c::Connection DuckDbSession::handle() const {
  if (!connection_) throw DatabaseWasClosed();
  return **connection_;
}

c::Using DuckDbSession::Enter(std::string_view sql) {
  if (!host_) return c::Using(library_);
  for (const std::filesystem::path& file : DatabaseFilesIn(sql)) {
    const FileFormat format = FormatOf(file);
    if (format.needs <= library_->version()) continue;
    const c::Library& newer = LibraryFor(file, format, kind_);
    try {
      MoveTo(newer);
    } catch (const Error& error) {
      throw error.At(fmt::format("{} needs DuckDB {}", file.string(), format.needs.Text()));
    }
  }
  return c::Using(library_);
}

void DuckDbSession::MoveTo(const c::Library& library) {
  if (const std::string obstacle = state_.Obstacle(*this); !obstacle.empty()) {
    throw Error(kind_, "the session cannot change to that version, since " + obstacle,
                "ATTACH the file at the start of the session");
  }
  c::Database database = host_->Reopen(library, options_, [this] { connection_.reset(); });
  library_ = &library;
  Connect(database);
  try {
    const SessionState earlier = std::exchange(state_, {});
    for (const std::string& statement : earlier.statements()) Change(statement);
  } catch (const Error&) {
    connection_.reset();  // The session must not go on with only some of its settings.
    throw;
  }
}

TextRows DuckDbSession::Execute(const std::string& sql) {
  TextRows rows;
  Run(sql, [&](const BatchPtr& batch) {
    const size_t first = rows.size();
    rows.resize(first + batch->num_rows());
    for (const ArrayDataPtr& column : batch->column_data()) {
      const Formatter format = FormatterFor(*column->type);
      for (int64_t row = 0; row < column->length; ++row) {
        std::optional<std::string>& value = rows[first + row].emplace_back();
        if (!IsNull(*column, row)) format(*column, row, value.emplace());
      }
    }
  });
  return rows;
}

std::vector<ResultColumn> DuckDbSession::Describe(const std::string& query) {
  const c::Using library = Enter(query);
  std::vector<ResultColumn> columns = ColumnsOf(*Prepare(query));
  DescribeGeometries(*this, query, columns);
  return columns;
}

std::vector<c::OwnedType> DuckDbSession::ColumnTypes(const std::string& query) {
  const c::Using library = Enter(query);
  const c::OwnedPrepared statement = Prepare(query);
  std::vector<c::OwnedType> types;
  for (c::Index i = 0; i < api().prepared_column_count(*statement); ++i) {
    types.emplace_back(api().prepared_column_type(*statement, i));
  }
  return types;
}

bool DuckDbSession::Lacks(const std::string& catalog, const TableName& table) {
  if ((table.schema + table.name).find('\0') != std::string::npos) return false;
  const c::Using library(library_);
  c::Owned<c::TableDescription, &c::Api::destroy_table_description> description;
  api().describe_table(handle(), catalog.c_str(), table.schema.c_str(), table.name.c_str(),
                       description.address());
  const char* error = api().table_description_error(*description);
  if (error == nullptr || !std::string_view(error).starts_with("No table with that")) return false;
  // From 2.0 on, DuckDB says that of a view too.
  return version() < c::kVersion2 ||
         Execute(fmt::format("SELECT 1 FROM duckdb_views() WHERE lower(view_name) = lower({})",
                             Enclose(table.name, '\'')))
             .empty();
}

void DuckDbSession::Read(const ReadRequest& request, BatchLimits limits, const BatchSink& sink) {
  const c::Using library = Enter(request.sql);
  Perform(*Prepare(request.sql), [&](c::OwnedResult& result) {
    // The types may have changed, as when a view's file is replaced during the run. Decoding would then
    // read memory wrongly.
    const auto fits = [](const NativeType& type, const ColumnRead& read) {
      if (type.id == kGeometryId && read.form == Form::kBytes) return true;
      return !type.needs_cast &&
             SameType(*type.nearest,
                      read.form == Form::kNative ? *FetchedType(read.column.type) : *read.type);
    };
    if (!std::ranges::equal(TypesOf(result), request.columns, fits))
      Fail("the columns' types changed during the run");
    BatchBuilder batch(request.columns, limits, [&](const BatchPtr& rows, std::span<const Unfit> unfit) {
      const c::Using outside(nullptr);
      sink(rows, unfit);
    });
    Fetch(request.sql, result, batch);
  });
}

void DuckDbSession::Run(const std::string& statement, const ScanSink& sink) {
  const c::Using library = Enter(statement);
  const c::OwnedPrepared prepared = Prepare(statement);
  if (*prepared == nullptr) return;
  RunPrepared(statement, *prepared, [&](const BatchPtr& batch) {
    const c::Using outside(nullptr);
    sink(batch);
  });
  state_.Note(statement);
}

void DuckDbSession::RunPrepared(const std::string& statement, c::Prepared prepared, const ScanSink& sink) {
  const std::vector<ResultColumn> columns = ColumnsOf(prepared);
  const auto foreign = std::ranges::find_if(columns, &ResultColumn::needs_cast);
  if (foreign == columns.end()) return Stream(statement, prepared, sink);
  if (api().prepared_type(prepared) != c::StatementType::kSelect) {
    throw Error(
        kind_,
        fmt::format("the statement would return column {} in a type that only a query can", foreign->name),
        "cast it to VARCHAR");
  }
  Stream(statement, *Prepare(WithCasts(statement, columns)), sink);
}

int64_t DuckDbSession::Change(const std::string& statement) {
  const c::Using library = Enter(statement);
  int64_t rows = 0;
  Perform(*Prepare(statement), [&](c::OwnedResult& result) {
    rows = static_cast<int64_t>(api().rows_changed(result.address()));
    // CREATE TABLE AS has a count too, though DuckDB says that it returns nothing.
    if (api().result_return_type(*result) != c::ResultType::kNothing ||
        api().column_count(result.address()) != 1 ||
        std::string_view(api().column_name(result.address(), 0)) != "Count") {
      return;
    }
    const c::OwnedChunk chunk(api().fetch_chunk(*result));
    if (*chunk != nullptr && api().chunk_size(*chunk) > 0) {
      rows = *static_cast<const int64_t*>(api().vector_data(api().chunk_vector(*chunk, 0)));
    }
  });
  state_.Note(statement);
  return rows;
}

void DuckDbSession::Begin() {
  if (!in_transaction_) Change("BEGIN");
  in_transaction_ = true;
}

void DuckDbSession::Commit() {
  ThrowIfStopped(options_.stop);
  if (host_) host_->RequireFile();
  in_transaction_ = false;
  const c::Using library(library_);
  c::OwnedResult result;
  if (api().query(handle(), "COMMIT", result.address()) != c::State::kSuccess) {
    throw ErrorFrom(api().result_error(result.address()), kind_);
  }
}

void DuckDbSession::Rollback() noexcept {
  if (std::exchange(in_transaction_, false)) Try("ROLLBACK");
}

bool DuckDbSession::Try(const std::string& sql) const noexcept {
  const c::Using library(library_);
  return connection_ &&
         api().query(**connection_, sql.c_str(), c::OwnedResult().address()) == c::State::kSuccess;
}

c::OwnedPrepared DuckDbSession::Prepare(const std::string& sql) {
  ThrowIfStopped(options_.stop);
  if (sql.find('\0') != std::string::npos) Fail("a name or a statement holds a NUL character");
  c::Owned<c::Statements, &c::Api::destroy_extracted> statements;
  const c::Index count = api().extract_statements(handle(), sql.c_str(), statements.address());
  if (const char* message = api().extract_statements_error(*statements)) Fail(message);
  for (c::Index i = 0; i < count; ++i) {
    c::OwnedPrepared statement;
    if (api().prepare_extracted(handle(), *statements, i, statement.address()) != c::State::kSuccess) {
      Fail(api().prepare_error(*statement));
    }
    if (i + 1 == count) return statement;
    Stream("", *statement, [](const BatchPtr&) {});
  }
  return c::OwnedPrepared();
}

void DuckDbSession::Perform(c::Prepared statement, const std::function<void(c::OwnedResult&)>& consume) {
  const c::StatementType type = api().prepared_type(statement);
  const bool attaches = host_ && (type == c::StatementType::kAttach || type == c::StatementType::kDetach);
  if (host_ && type != c::StatementType::kSelect) host_->RequireFile();
  if (attaches) host_->LockAttachedFiles(*this);  // A rollback may have detached one.
  c::Owned<c::Pending, &c::Api::destroy_pending> pending;
  if (api().pending_streaming(statement, pending.address()) != c::State::kSuccess) {
    Fail(api().pending_error(*pending));
  }
  // Interrupts are set up only now, because DuckDB forgets an interrupt when a statement starts.
  const auto interrupt = [this] { library_->functions().interrupt(handle()); };
  const std::stop_callback on_stop(options_.stop, interrupt);
  clock_ = StatementClock(options_);
  const std::jthread timer = CancelWhenLate(clock_, interrupt);
  if (!WorkOn(*pending)) Fail(api().pending_error(*pending));
  c::OwnedResult result;
  if (api().execute_pending(*pending, result.address()) != c::State::kSuccess) {
    Fail(api().result_error(result.address()));
  }
  consume(result);
  if (attaches) host_->LockAttachedFiles(*this);
}

void DuckDbSession::Fetch(const std::string& sql, c::OwnedResult& result, BatchBuilder& batch) {
  const std::vector<NativeType> types = TypesOf(result);
  while (true) {
    const c::OwnedChunk chunk(api().fetch_chunk(*result));
    if (*chunk == nullptr) break;
    DecodeChunk(*chunk, types, batch);
  }
  const char* message = api().result_error(result.address());
  if (message == nullptr) return batch.Flush();
  // When another of its threads fails in mid-stream, DuckDB may report only an interrupt. The same query
  // without a stream gives the cause.
  if (ErrorFrom(message, kind_).code() == kInterrupt && !clock_.IsLate() && !sql.empty()) {
    ThrowIfStopped(options_.stop);
    Try("ROLLBACK");
    Change(fmt::format("SELECT max(hash(COLUMNS(*))) FROM query({})", Enclose(sql, '\'')));
  }
  Fail(message);
}

void DuckDbSession::Stream(const std::string& sql, c::Prepared statement, const ScanSink& sink) {
  Perform(statement, [&](c::OwnedResult& result) {
    if (api().result_return_type(*result) != c::ResultType::kQueryResult) return;
    std::vector<ColumnRead> columns;
    arrow::FieldVector fields;
    for (const NativeType& type : TypesOf(result)) {
      fields.push_back(arrow::field(api().column_name(result.address(), fields.size()), type.nearest));
      if (type.needs_cast)
        Fail(fmt::format("cast column {} to VARCHAR to see it", fields.back()->name()).c_str());
      columns.push_back(ColumnRead::Of({.name = fields.back()->name(), .type = type.nearest}));
    }
    bool empty = true;
    BatchBuilder builder(columns, {}, [&](const BatchPtr& batch, std::span<const Unfit> unfit) {
      RefuseUnfit(*batch->schema(), unfit);
      empty = false;
      sink(batch);
    });
    Fetch(sql, result, builder);
    if (!empty) return;
    arrow::ArrayDataVector arrays;
    for (size_t i = 0; i < columns.size(); ++i) arrays.push_back(builder.column(i).Finish());
    sink(arrow::RecordBatch::Make(arrow::schema(fields), 0, std::move(arrays)));
  });
}

void DuckDbSession::Fail(const char* message) const {
  ThrowIfStopped(options_.stop);
  const Error error = ErrorFrom(message == nullptr ? "DuckDB gave no reason for a failure" : message, kind_);
  if (error.code() == kInterrupt) clock_.Check();
  throw Error(error);
}

}  // namespace headrace::duckdb
