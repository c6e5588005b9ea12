#include "connectors/postgres/protocol/record_decoder.h"

#include <fmt/format.h>

#include <algorithm>

namespace headrace::postgres {
namespace {

std::string_view Take(std::string_view& rest, size_t size) {
  if (rest.size() < size) ThrowDamaged("a record is cut short");
  rest.remove_prefix(size);
  return {rest.data() - size, size};
}

}  // namespace

std::string AsRecords(const std::string& query) {
  return fmt::format("SELECT pg_catalog.record_send(ROW(q.*)) FROM ({}) AS q", query);
}

RecordDecoder::RecordDecoder(std::span<const ColumnRead> columns, BatchLimits limits, const BatchSink& sink)
    : decoder_(columns, limits, sink) {
  pending_.Append(kCopyHeader);
  pending_.EndMessage();
}

// A record has a wider count of values than a row of COPY, and a type in front of each.
void RecordDecoder::Add(std::string_view records) {
  for (; !records.empty(); ++rows_) {
    const std::string_view count = Take(records, 4);
    pending_.Append(count.substr(2));
    for (auto left = LoadBigEndian<int32_t>(&count.front()); left > 0; --left) {
      const std::string_view length = Take(records, 8).substr(4);
      const size_t size = Take(records, std::max(LoadBigEndian<int32_t>(&length.front()), 0)).size();
      pending_.Append({length.data(), length.size() + size});
    }
    pending_.EndMessage();
    if (pending_.full()) decoder_.Add(pending_.Take());
  }
}

void RecordDecoder::Finish() {
  pending_.Append(kCopyTrailer);
  pending_.EndMessage();
  decoder_.Add(pending_.Take());
  decoder_.Finish(rows_);
}

}  // namespace headrace::postgres
