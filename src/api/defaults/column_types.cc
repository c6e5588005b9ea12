#include "api/column_types.h"

#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>

#include <utility>

namespace headrace {
namespace {

constexpr const char* kSql = "headrace.declared";
constexpr const char* kObstacle = "headrace.obstacle";
// One digit for `may_change`, and one for each flag.
constexpr const char* kFlags = "headrace.flags";

char Digit(int value) { return static_cast<char>('0' + value); }

}  // namespace

Declaration Declaration::Of(const arrow::Field& field) {
  const std::shared_ptr<const arrow::KeyValueMetadata> metadata = field.metadata();
  if (!metadata || !metadata->Contains(kFlags)) return {};
  const std::string flags = metadata->Get(kFlags).ValueOr("");
  return {.sql = metadata->Get(kSql).ValueOr(""),
          .may_change = static_cast<TypeChange>(flags.at(0) - '0'),
          .obstacle = metadata->Get(kObstacle).ValueOr(""),
          .is_users = flags.at(1) == '1',
          .is_unwritten = flags.at(2) == '1',
          .is_own = flags.at(3) == '1',
          .reprints_json = flags.at(4) == '1',
          .is_load_time = flags.at(5) == '1'};
}

std::shared_ptr<arrow::Field> Declaration::Field(std::string name, TypePtr type) const {
  std::string flags{Digit(static_cast<int>(may_change))};
  for (const bool flag : {is_users, is_unwritten, is_own, reprints_json, is_load_time})
    flags += Digit(flag ? 1 : 0);
  return arrow::field(std::move(name), std::move(type),
                      arrow::key_value_metadata({kSql, kObstacle, kFlags}, {sql, obstacle, flags}));
}

}  // namespace headrace
