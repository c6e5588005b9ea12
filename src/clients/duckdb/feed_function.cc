#include "clients/duckdb/feed_function.h"

#include <arrow/record_batch.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/os/per_process.h"
#include "base/strings.h"
#include "clients/duckdb/encode.h"
#include "clients/duckdb/library.h"

namespace headrace::duckdb {
namespace {

using c::api;

constexpr const char* kName = "headrace_feed";

// SQL names a scan by its id, never by its address.
struct Scans {
  std::mutex mutex;
  std::map<std::string, FeedScan*> by_id;
};

// Where one of DuckDB's threads is. Its batch stays alive until DuckDB has stored the chunk that points to
// it.
struct Position {
  std::optional<Feed::Item> item;
  int64_t row = 0;
};

void Bind(c::BindInfo info) noexcept {
  const c::Owned<c::Value, &c::Api::destroy_value> id(api().bind_parameter(info, 0));
  auto& [mutex, scans] = PerProcess<Scans>();
  const std::scoped_lock lock(mutex);
  const auto found = scans.find(c::TakeText(api().value_text(*id)));
  if (found == scans.end()) return api().bind_set_error(info, "this function is for Headrace's own use");
  for (int i = 0; const c::OwnedType& type : found->second->types) {
    api().bind_add_column(info, fmt::format("c{}", i++).c_str(), *type);
  }
  api().bind_set_data(info, found->second, nullptr);
}

void Start(c::InitInfo info) noexcept {
  api().init_set_max_threads(info, static_cast<FeedScan*>(api().init_bind_data(info))->threads);
}

void StartThread(c::InitInfo info) noexcept {
  api().init_set_data(info, std::make_unique<Position>().release(),
                      [](void* position) { delete static_cast<Position*>(position); });
}

void FillChunk(const FeedScan& scan, Position& position, c::Chunk chunk) {
  if (!position.item || position.row == position.item->batch->num_rows()) {
    position = {};
    position.item = scan.feed.Take();
    if (!position.item) return api().chunk_set_size(chunk, 0);
  }
  const arrow::RecordBatch& batch = *position.item->batch;
  const int64_t count = std::min(c::kChunkRows, batch.num_rows() - position.row);
  for (int i = 0; i < batch.num_columns(); ++i) {
    try {
      Encode(*batch.column_data(i), position.row, count, api().chunk_vector(chunk, i));
    } catch (const Error& error) {
      throw error.At("column " + batch.column_name(i));
    }
  }
  if (std::ssize(scan.types) > batch.num_columns()) {
    void* writers = api().vector_data(api().chunk_vector(chunk, batch.num_columns()));
    std::fill_n(static_cast<int32_t*>(writers), count, position.item->writer);
  }
  api().chunk_set_size(chunk, count);
  position.row += count;
}

void Scan(c::FunctionInfo info, c::Chunk chunk) noexcept {
  const auto& scan = *static_cast<FeedScan*>(api().scan_bind_data(info));
  try {
    FillChunk(scan, *static_cast<Position*>(api().scan_local_data(info)), chunk);
  } catch (...) {
    scan.feed.Fail(std::current_exception());
    api().scan_set_error(info, "the load was abandoned");
  }
}

}  // namespace

void RegisterFeedFunction(c::Connection connection) {
  const c::Owned<c::TableFunction, &c::Api::destroy_function> function(api().create_function());
  api().function_set_name(*function, kName);
  api().function_add_parameter(*function, *c::OwnedType(api().create_type(c::TypeId::kVarchar)));
  api().function_set_bind(*function, c::Callback<Bind>());
  api().function_set_init(*function, c::Callback<Start>());
  api().function_set_local_init(*function, c::Callback<StartThread>());
  api().function_set_scan(*function, c::Callback<Scan>());
  if (api().register_function(connection, *function) != c::State::kSuccess) {
    throw Error(ErrorKind::kInternal, "DuckDB refuses Headrace's table function");
  }
}

FeedScan::FeedScan(Feed& source, const std::vector<c::OwnedType>& column_types, int most_threads)
    : feed(source), types(column_types), threads(most_threads), id(RandomId()) {
  auto& [mutex, scans] = PerProcess<Scans>();
  const std::scoped_lock lock(mutex);
  scans.emplace(id, this);
}

FeedScan::~FeedScan() {
  auto& [mutex, scans] = PerProcess<Scans>();
  const std::scoped_lock lock(mutex);
  scans.erase(id);
}

std::string FeedScan::Sql() const { return fmt::format("{}('{}')", kName, id); }

}  // namespace headrace::duckdb
