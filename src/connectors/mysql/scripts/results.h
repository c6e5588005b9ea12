#pragma once

#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "api/script_engine.h"
#include "connectors/mysql/protocol/row_decoder.h"
#include "connectors/mysql/protocol/wire_connection.h"

namespace headrace::mysql {

// Decodes a statement's results for a sink, in the types that the server gives their columns.
class ResultDecoder final : public ResultTaker {
 public:
  // Unless the session is `in_utc`, a TIMESTAMP has no zone, and is the time on the session's clock.
  ResultDecoder(bool is_binary, bool in_utc, ScriptSink& sink)
      : is_binary_(is_binary), in_utc_(in_utc), sink_(sink) {}

  // Has the only result decoded as these, for a query that was made from them.
  void Expect(std::vector<ColumnRead> columns) { expected_ = std::move(columns); }
  bool has_results() const { return batch_.has_value(); }
  // The first error that a statement such as OPTIMIZE TABLE has given as a row. Empty if there is none.
  const std::string& failure() const { return failure_; }

  void Start(std::span<const Field> fields) override;
  void Add(std::string_view row) override;
  void End() override;

 private:
  std::vector<ColumnRead> ReadsOf(std::span<const Field> fields) const;

  bool is_binary_;
  bool in_utc_;
  ScriptSink& sink_;
  std::vector<ColumnRead> expected_;
  std::string failure_;

  // The current result.
  std::vector<ColumnRead> columns_;
  std::optional<BatchBuilder> batch_;
  std::optional<RowDecoder> binary_;
  bool has_rows_ = false;
};

}  // namespace headrace::mysql
