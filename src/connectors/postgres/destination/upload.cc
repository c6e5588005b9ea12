#include "connectors/postgres/destination/upload.h"

#include <fmt/format.h>

#include <utility>

#include "connectors/postgres/destination/session.h"
#include "connectors/postgres/destination/types/column_type.h"
#include "connectors/postgres/dialect/sql_text.h"
#include "connectors/postgres/protocol/copy_encoder.h"
#include "connectors/postgres/protocol/wire.h"

namespace headrace::postgres {
namespace {

// A server that has refused a row says so, and then discards the rest, but libpq tells only at the end of the
// COPY. So the COPY is ended whenever the server speaks, and if nothing was wrong, another takes the next
// rows.
class CopyUpload final : public database::Upload {
 public:
  CopyUpload(Client& client, std::string statement, std::vector<EncodedColumn> columns)
      : client_(client),
        statement_(std::move(statement)),
        encoder_(std::move(columns), [this](std::string_view rows) { Send(rows); }) {}

  void Write(const arrow::RecordBatch& batch) override { encoder_.Add(batch); }

  int64_t Finish() override {
    encoder_.Flush();
    if (is_copying_) End();
    return rows_;
  }

 private:
  void Send(std::string_view rows) {
    if (!std::exchange(is_copying_, true)) {
      client_.BeginCopyIn(statement_);
      client_.SendCopyData(kCopyHeader);
    }
    if (!client_.SendCopyData(rows)) End();
  }

  void End() {
    is_copying_ = false;
    client_.SendCopyData(kCopyTrailer);
    rows_ += client_.EndCopyIn();
  }

  Client& client_;
  std::string statement_;
  CopyEncoder encoder_;
  bool is_copying_ = false;
  int64_t rows_ = 0;
};

}  // namespace

std::unique_ptr<database::Upload> StartUpload(Client& client, const TableName& staging,
                                              std::span<const database::ColumnSpec> columns) {
  std::vector<std::string> names;
  std::vector<EncodedColumn> encoded;
  for (const database::ColumnSpec& column : columns) {
    if (!column.carrier) continue;
    names.push_back(column.name);
    encoded.push_back(
        {column.name, column.carrier, AsPostgres(*column.type).UploadOf(*column.carrier).format});
  }
  return std::make_unique<CopyUpload>(client,
                                      fmt::format("{}; COPY {} ({}) FROM STDIN (FORMAT binary)",
                                                  kCommitLazily, Quote(staging), QuoteAll(names)),
                                      std::move(encoded));
}

}  // namespace headrace::postgres
