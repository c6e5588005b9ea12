#include "connectors/postgres/scripts/results.h"

#include <arrow/type.h>
#include <arrow/type_traits.h>

#include "base/strings.h"
#include "connectors/postgres/protocol/message_buffer.h"
#include "connectors/postgres/types.h"
#include "values/parse_value.h"
#include "warehouse/script.h"

namespace headrace::postgres {
namespace {

enum class Format { kText = 0, kBinary = 1 };

void RunRowByRow(Client& client, const std::string& statement, Format format,
                 const Client::ResultTaker& take) {
  client.Exchange(
      statement,
      [format](PGconn* connection, const char* sql) {
        const int sent = PQsendQueryParams(connection, sql, 0, nullptr, nullptr, nullptr, nullptr,
                                           static_cast<int>(format));
        return sent != 0 ? PQsetSingleRowMode(connection) : 0;
      },
      take);
}

template <typename T>
void AppendBigEndian(T value, MessageBuffer& out) {
  for (int shift = 8 * (sizeof(T) - 1); shift >= 0; shift -= 8) {
    const auto byte = static_cast<char>(value >> shift);
    out.Append({&byte, 1});
  }
}

// Appends the result's only row as a binary COPY would send it.
void AppendRow(const PGresult* result, MessageBuffer& out) {
  AppendBigEndian(static_cast<int16_t>(PQnfields(result)), out);
  for (int i = 0; i < PQnfields(result); ++i) {
    const int size = PQgetlength(result, 0, i);
    AppendBigEndian<int32_t>(PQgetisnull(result, 0, i) != 0 ? -1 : size, out);
    out.Append({PQgetvalue(result, 0, i), static_cast<size_t>(size)});
  }
  out.EndMessage();
}

std::vector<ResultColumn> ColumnsOf(const PGresult* result) {
  std::vector<ResultColumn> columns;
  columns.reserve(PQnfields(result));
  for (int i = 0; i < PQnfields(result); ++i) {
    columns.push_back({.name = PQfname(result, i),
                       .type_id = PQftype(result, i),
                       .type_modifier = PQfmod(result, i),
                       .table_id = PQftable(result, i),
                       .table_column = PQftablecol(result, i)});
  }
  return columns;
}

std::vector<ColumnRead> TextReadsOf(const PGresult* result) {
  std::vector<ColumnRead> reads;
  for (const ResultColumn& field : ColumnsOf(result)) {
    Column column = MapType({field.type_id, field.type_modifier}, {});
    column.name = field.name;
    const arrow::Type::type id = column.type->id();
    const bool has_fixed_text = id == arrow::Type::BOOL || id == arrow::Type::EXTENSION ||
                                arrow::is_integer(id) || arrow::is_decimal(id);
    const bool is_typed = has_fixed_text && std::any_cast<NativeType>(column.native).cast == Cast::kNone;
    reads.push_back(ColumnRead::Of(column, is_typed ? Form::kNative : Form::kText));
  }
  return reads;
}

void ParseRow(const PGresult* result, std::span<const ColumnRead> reads, BatchBuilder& batch) {
  int64_t bytes = 0;
  for (int i = 0; i < std::ssize(reads); ++i) {
    const std::string_view text(PQgetvalue(result, 0, i), PQgetlength(result, 0, i));
    bytes += std::ssize(text);
    if (PQgetisnull(result, 0, i) != 0) {
      batch.column(i).AppendNull();
    } else {
      ParserFor (*reads[i].type)(text, batch.column(i));
    }
  }
  batch.EndRows(1, bytes);
}

}  // namespace

std::vector<ResultColumn> DescribeStatement(Client& client, const std::string& statement) {
  std::vector<ResultColumn> columns;
  const auto take = [&](PGresult* result) { columns = ColumnsOf(result); };
  client.Exchange(
      statement,
      [](PGconn* connection, const char* sql) { return PQsendPrepare(connection, "", sql, 0, nullptr); },
      take);
  client.Exchange(
      "", [](PGconn* connection, const char* name) { return PQsendDescribePrepared(connection, name); },
      take);
  return columns;
}

void ReadBinaryRows(Client& client, const std::string& statement, std::span<const ColumnRead> columns,
                    BatchLimits limits, const BatchSink& sink) {
  CopyDecoder decoder(columns, limits, sink);
  MessageBuffer messages;
  messages.Append(kCopyHeader);
  int64_t rows = 0;
  RunRowByRow(client, statement, Format::kBinary, [&](PGresult* result) {
    if (PQresultStatus(result) != PGRES_SINGLE_TUPLE) return;
    AppendRow(result, messages);
    ++rows;
    if (messages.full()) decoder.Add(messages.Take());
  });
  messages.Append(kCopyTrailer);
  messages.EndMessage();
  decoder.Add(messages.Take());
  decoder.Finish(rows);
}

std::optional<int64_t> ShowTextRows(Client& client, const std::string& statement, ScriptSink& sink) {
  std::vector<ColumnRead> reads;
  std::optional<BatchBuilder> batch;
  std::optional<int64_t> count;
  RunRowByRow(client, statement, Format::kText, [&](PGresult* result) {
    if (PQnfields(result) == 0) {
      count = ToInteger(PQcmdTuples(result));
      return;
    }
    if (!batch) {
      reads = TextReadsOf(result);
      sink.Add(EmptyBatch(reads));
      batch.emplace(reads, BatchLimits(), RefusingUnfit(sink));
    }
    if (PQntuples(result) > 0) ParseRow(result, reads, *batch);
  });
  if (!batch) return count;
  batch->Flush();
  sink.EndResult();
  return std::nullopt;
}

}  // namespace headrace::postgres
