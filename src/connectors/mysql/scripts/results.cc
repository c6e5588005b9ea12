#include "connectors/mysql/scripts/results.h"

#include "base/strings.h"
#include "connectors/mysql/types.h"
#include "sql/unique_names.h"
#include "warehouse/script.h"

namespace headrace::mysql {

std::vector<ColumnRead> ResultDecoder::ReadsOf(std::span<const Field> fields) const {
  std::vector<std::string> names;
  for (const Field& field : fields) names.push_back(field.name);
  names = UniqueNames(std::move(names));
  std::vector<ColumnRead> reads;
  for (const Field& field : fields) {
    std::string type = field.TypeName();
    if (field.wire == WireType::kTimestamp && !in_utc_) type = "datetime";
    if (field.wire == WireType::kBit) type = "varbinary";
    reads.push_back(ColumnRead::Of(ColumnOf(names[reads.size()], type, "utf8mb4")));
  }
  return reads;
}

void ResultDecoder::Start(std::span<const Field> fields) {
  binary_.reset();
  columns_ = expected_.empty() ? ReadsOf(fields) : expected_;
  batch_.emplace(columns_, BatchLimits(), RefusingUnfit(sink_));
  if (is_binary_) binary_.emplace(fields, columns_, *batch_);
  has_rows_ = false;
}

void ResultDecoder::Add(std::string_view row) {
  has_rows_ = true;
  if (binary_) {
    binary_->Add(row);
    binary_->DecodeHeld();
    return;
  }
  if (!batch_) ThrowDamaged("a row comes before its columns");
  BatchBuilder& batch = *batch_;
  const TextRow values = TextRowOf(row, columns_.size());
  const bool is_report = columns_.size() == 4 && columns_[2].column.name == "Msg_type";
  if (is_report && failure_.empty() && EqualIgnoringCase(values[2].value_or(""), "error"))
    failure_ = values[0].value_or("") + ": " + values[3].value_or("");
  for (size_t i = 0; i < values.size(); ++i) {
    if (const TextCell& value = values[i]) {
      StringParser(columns_[i])(*value, batch.column(i));
    } else {
      batch.column(i).AppendNull();
    }
  }
  batch.EndRows(1, std::ssize(row));
}

void ResultDecoder::End() {
  if (batch_) batch_->Flush();
  if (!has_rows_) sink_.Add(EmptyBatch(columns_));
  sink_.EndResult();
}

}  // namespace headrace::mysql
