#include "connectors/mysql/destination/upload/upload.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "base/option_names.h"
#include "base/strings.h"
#include "connectors/mysql/destination/types/declared_type.h"
#include "connectors/mysql/destination/upload/row_encoder.h"
#include "source/unless_refused.h"

namespace headrace::mysql {
namespace {

using database::ColumnSpec;

constexpr int64_t kPartSize = 256 << 10;  // Within the processor's cache.
// The server reports a failure only at the end of a load.
constexpr int64_t kLoadSize = 64 << 20;
constexpr std::string_view kUnsafeToReplicate = "1592";

std::string LoadSql(const TableName& table, std::span<const ColumnSpec> columns) {
  std::vector<std::string> fields;
  std::vector<std::string> assignments;
  for (const ColumnSpec& column : columns) {
    const TypeSpec& type = SpecOf(*column.type);
    const std::string variable = fmt::format("@headrace_{}", fields.size());
    // Bytes would be taken for the bits of a BIT, or for a text in the column's own character set. As text,
    // the YEAR 0 is 2000.
    const bool is_number = type.Is({Kind::kBit, Kind::kYear});
    const bool is_converted =
        type.Is({Kind::kJson, Kind::kUuid, Kind::kAddress}) || (type.has_characters() && !type.stores_utf8());
    fields.push_back(is_number || is_converted ? variable : QuoteName(column.name));
    if (is_number)
      assignments.push_back(fmt::format("{} = CAST({} AS UNSIGNED)", QuoteName(column.name), variable));
    if (is_converted)
      assignments.push_back(fmt::format("{} = CONVERT({} USING utf8mb4)", QuoteName(column.name), variable));
  }
  return fmt::format("LOAD DATA LOCAL INFILE 'headrace' INTO TABLE {} {} ({}){}{}", QuoteTable(table),
                     kLoadFormat, Join(fields, ", "), assignments.empty() ? "" : " SET ",
                     Join(assignments, ", "));
}

// What both ways share. The server works on each part while the next is encoded.
class EncodedUpload : public database::Upload {
 public:
  EncodedUpload(WireConnection& connection, RowSyntax syntax, int64_t part_size)
      : connection_(connection), encoder_(syntax), part_size_(part_size) {}
  ~EncodedUpload() override {
    if (is_running_) connection_.Close();
  }

  void Write(const arrow::RecordBatch& batch) override {
    for (encoder_.Start(batch); encoder_.Fill(part_size_); encoder_.Clear()) Send(encoder_);
  }

  int64_t Finish() override {
    if (!encoder_.text().empty()) Send(encoder_);
    encoder_.Clear();
    EndStatement();
    return rows_;
  }

 protected:
  virtual void EndStatement() {
    if (!is_running_) return;
    const Outcome outcome = connection_.Collect();
    is_running_ = false;
    if (outcome.warnings > 0) RefuseWarnings(outcome.warnings);
    rows_ += outcome.affected_rows;
  }

  WireConnection& connection() { return connection_; }
  bool is_running() const { return is_running_; }
  void SetRunning() { is_running_ = true; }
  int64_t part_size() const { return part_size_; }

 private:
  virtual void Send(const RowEncoder& rows) = 0;

  void RefuseWarnings(int64_t count) {
    TextRows warnings = connection_.Execute("SHOW WARNINGS LIMIT 10");
    const auto harmless =
        std::erase_if(warnings, [](const TextRow& row) { return row.at(1) == kUnsafeToReplicate; });
    if (std::cmp_equal(harmless, count)) return;
    throw Error(ErrorKind::kValue,
                fmt::format("the server would not store a value as it is: {}",
                            warnings.empty() ? Counted(count, "warning") : warnings[0].at(2).value_or("")),
                fmt::format("give the column another type at the destination, or leave it out with {}",
                            OptionName("exclude_column")));
  }

  WireConnection& connection_;
  RowEncoder encoder_;
  int64_t part_size_;
  bool is_running_ = false;  // A statement has started, and its answer has not been read.
  int64_t rows_ = 0;
};

class LoadUpload final : public EncodedUpload {
 public:
  // The first statement has been started.
  LoadUpload(WireConnection& connection, std::string sql, int64_t part_size)
      : EncodedUpload(connection, RowSyntax::kLoad, part_size), sql_(std::move(sql)) {
    SetRunning();
  }

 protected:
  void EndStatement() override {
    if (is_running()) connection().SendLoaded({});
    sent_ = 0;
    EncodedUpload::EndStatement();
  }

 private:
  void Send(const RowEncoder& rows) override {
    if (sent_ >= kLoadSize) {
      EndStatement();
      SetRunning();
      connection().StartLoad(sql_);
    }
    const std::string_view text = rows.text();
    const auto packet = static_cast<size_t>(part_size() * 3 / 2);
    for (size_t at = 0; at < text.size(); at += packet) connection().SendLoaded(text.substr(at, packet));
    sent_ += std::ssize(text);
  }

  std::string sql_;
  int64_t sent_ = 0;
};

class InsertUpload final : public EncodedUpload {
 public:
  InsertUpload(WireConnection& connection, std::string start, int64_t part_size, int64_t max_packet)
      : EncodedUpload(connection, RowSyntax::kValues, part_size),
        start_(std::move(start)),
        max_packet_(max_packet) {}

 private:
  void Send(const RowEncoder& rows) override {
    std::string_view text = rows.text();
    if (!Fits(text) && rows.last_row() > 0) {
      Insert(text.substr(0, rows.last_row()));
      text.remove_prefix(rows.last_row());
    }
    Insert(text);
  }

  bool Fits(std::string_view rows) const { return std::ssize(start_) + std::ssize(rows) < max_packet_; }

  void Insert(std::string_view rows) {
    if (!Fits(rows)) {
      throw Error(
          ErrorKind::kValue,
          fmt::format("a row takes {}, and the server's max_allowed_packet is {}",
                      Counted(std::ssize(start_) + std::ssize(rows), "byte"), Counted(max_packet_, "byte")),
          "raise max_allowed_packet on the server, or turn local_infile on");
    }
    EndStatement();
    SetRunning();
    connection().Post(start_, rows.substr(0, rows.size() - 1));
  }

  std::string start_;
  int64_t max_packet_;
};

}  // namespace

std::unique_ptr<database::Upload> NewUpload(WireConnection& connection, const Server& server,
                                            const TableName& table, std::span<const ColumnSpec> columns) {
  const int64_t part_size = std::min(kPartSize, server.max_packet / 2);
  std::string load = LoadSql(table, columns);
  const auto start_load = [&] {
    connection.StartLoad(load);
    return true;
  };
  if (server.takes_loads && UnlessRefused(start_load))
    return std::make_unique<LoadUpload>(connection, std::move(load), part_size);
  std::vector<std::string> names;
  for (const ColumnSpec& column : columns) names.push_back(QuoteName(column.name));
  return std::make_unique<InsertUpload>(
      connection, fmt::format("INSERT INTO {} ({}) VALUES ", QuoteTable(table), Join(names, ", ")), part_size,
      server.max_packet);
}

}  // namespace headrace::mysql
