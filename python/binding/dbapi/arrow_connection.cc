#include "binding/dbapi/arrow_connection.h"

#include <arrow/c/abi.h>
#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>
#include <fmt/format.h>
#include <nanobind/stl/string.h>

#include "base/threads/cancel.h"
#include "binding/arrow_export.h"
#include "clients/common/arrow_rows.h"
#include "values/arrow_status.h"

namespace headrace::dbapi {
namespace {

// A driver cuts batches by rows alone, so few are asked for.
constexpr int64_t kMostRows = 8192;

}  // namespace

void ArrowConnection::ForEachStream(const std::string& query, int64_t rows,
                                    const std::function<bool(arrow::RecordBatchReader&)>& use) {
  const auto finish = [](Driver* owner) { owner->Finish(); };
  const std::unique_ptr<Driver, decltype(finish)> result(&driver(), finish);
  driver().Supervised([&] {
    driver().With([&](nb::handle self) {
      for (const nb::handle stream : self.attr("batches")(query, rows)) {
        const nb::object capsule = stream.attr("__arrow_c_stream__")();
        ArrowArrayStream* exported = python::StreamIn(capsule);
        const nb::gil_scoped_release no_gil;
        const auto reader = Unwrap(arrow::ImportRecordBatchReader(exported), ErrorKind::kSource);
        if (!use(*reader)) return;
      }
    });
  });
}

void ArrowConnection::ForEachBatch(const std::string& query, int64_t rows,
                                   const std::function<void(const arrow::RecordBatch&)>& take) {
  Watchdog silence = driver().WatchForStalls();
  try {
    ForEachStream(query, rows, [&](arrow::RecordBatchReader& reader) {
      while (const BatchPtr batch = Unwrap(reader.Next(), ErrorKind::kSource)) {
        silence.AwaitRows(false);
        silence.ThrowIfFired();  // The watchdog might otherwise hang up on the destination.
        ThrowIfStopped(driver().options().stop);
        take(*batch);
        silence.AwaitRows(true);
      }
      return true;
    });
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kCancelled) silence.ThrowIfFired();
    throw;
  }
  silence.ThrowIfFired();  // A driver may answer a cancellation by ending the result early.
}

std::vector<ResultColumn> ArrowConnection::Describe(const std::string& query) {
  std::vector<ResultColumn> columns;
  ForEachStream(fmt::format("SELECT * FROM ({}) headrace_query WHERE 1 = 0", query), 1,
                [&](arrow::RecordBatchReader& reader) {
                  columns = ResultColumnsOf(*reader.schema());
                  return false;
                });
  return columns;
}

void ArrowConnection::Read(const ReadRequest& request, BatchLimits limits, const BatchSink& sink) {
  const ArrowDelivery delivery(request.columns, limits, sink);
  ForEachBatch(request.sql, std::min(limits.rows, kMostRows),
               [&](const arrow::RecordBatch& batch) { delivery.Add(batch); });
}

}  // namespace headrace::dbapi
