#include "connectors/mysql/destination/tables/alteration.h"

#include <fmt/format.h>

#include "api/warehouse_dialect.h"
#include "base/strings.h"
#include "connectors/mysql/destination/session.h"
#include "connectors/mysql/destination/tables/describe.h"

namespace headrace::mysql {

std::string ColumnSql(const database::ColumnSpec& column) {
  return fmt::format("{} {} NULL", QuoteName(column.name), column.type->sql());
}

// With AUTO_INCREMENT, MariaDB would let only one upload run at a time.
std::string SurrogateKeySql(const Server& server) {
  return fmt::format("{} bigint unsigned NOT NULL {} INVISIBLE PRIMARY KEY", kSurrogateKey,
                     server.mariadb ? "DEFAULT UUID_SHORT()" : "AUTO_INCREMENT");
}

std::string IndexSql(std::span<const database::ColumnSpec> columns) {
  constexpr size_t kMostParts = 16;
  constexpr int64_t kCharacters = 600;  // Of four bytes each, they leave room for numbers and times.
  std::vector<std::string> parts;
  for (const database::ColumnSpec& column : columns.first(std::min(columns.size(), kMostParts))) {
    const TypeSpec& type = SpecOf(*column.type);
    if (type.Is({Kind::kJson, Kind::kGeometry, Kind::kVector, Kind::kUnknown})) continue;
    const int64_t share = kCharacters / std::min<int64_t>(std::ssize(columns), kMostParts);
    const bool is_long =
        type.Is({Kind::kText, Kind::kBlob}) ||
        (type.Is({Kind::kChar, Kind::kVarchar, Kind::kBinary, Kind::kVarbinary}) && type.size > share);
    parts.push_back(QuoteName(column.name) +
                    (is_long ? fmt::format("({})", std::min(share, type.size / 4 + 1)) : ""));
  }
  return parts.empty() ? "" : fmt::format("({})", Join(parts, ", "));
}

void Alteration::Apply(const database::TableChange& change) {
  if (change.drops_key) {
    Add("DROP PRIMARY KEY");
    if (server_.needs_primary_keys) Add("ADD COLUMN " + SurrogateKeySql(server_));
  }
  for (const std::string& name : change.dropped) Add("DROP COLUMN " + QuoteName(name));
  for (const database::ColumnSpec& column : change.added) Add("ADD COLUMN " + ColumnSql(column));
  for (const database::ColumnSpec& column : change.retyped)
    changes_[column.name].type = &SpecOf(*column.type);
  for (const std::string& name : change.nullable) SetNotNull(name, false);
  for (const std::string& name : change.dropped) changes_.erase(name);
}

void Alteration::SetNotNull(const std::string& column, bool not_null) {
  const database::TableColumn* held = table_.Find(column);
  if (held != nullptr && held->not_null != not_null) changes_[column].not_null = not_null;
}

void Alteration::AddPrimaryKey(std::span<const std::string> columns) {
  if (NativeOf(table_).has_surrogate_key) Add(fmt::format("DROP PRIMARY KEY, DROP COLUMN {}", kSurrogateKey));
  std::vector<std::string> quoted;
  for (const std::string& name : columns) {
    SetNotNull(name, true);
    quoted.push_back(QuoteName(name));
  }
  Add(fmt::format("ADD PRIMARY KEY ({})", Join(quoted, ", ")));
}

std::string Alteration::Modified(Connection& connection, const ColumnClauses& clauses,
                                 const std::string& name, ColumnChange change) const {
  const database::TableColumn* held = table_.Find(name);
  if (held == nullptr) throw Error(ErrorKind::kInternal, fmt::format("the table has no column {}", name));
  const TypeSpec& type = SpecOf(*held->type);
  // MariaDB prints ? for a character beyond U+FFFF, and shows the true default only beside a row.
  if (server_.mariadb && type.has_characters() && held->has_default) {
    for (const TextRow& row : connection.Execute(
             fmt::format("SELECT DEFAULT({}) FROM {} LIMIT 1", QuoteName(name), QuoteTable(table_.name))))
      change.true_default = row.at(0);
  }
  // Such a server would make up a default, and set the column at each update.
  const bool needs_default = server_.implies_timestamp_defaults && type.kind == Kind::kTimestamp &&
                             change.not_null == true && !held->has_default;
  return clauses.Modify(name, type, change) + (needs_default ? " DEFAULT 0" : "");
}

void Alteration::Run(Connection& connection, const TableName& target) const {
  std::vector<std::string> all;
  if (!changes_.empty()) {
    const ColumnClauses clauses(
        connection.Execute("SHOW CREATE TABLE " + QuoteTable(target)).at(0).at(1).value_or(""),
        server_.mariadb);
    for (const auto& [name, change] : changes_) all.push_back(Modified(connection, clauses, name, change));
  }
  all.insert(all.end(), clauses_.begin(), clauses_.end());
  if (all.empty()) return;
  const std::string sql = fmt::format("ALTER TABLE {} {}", QuoteTable(target), Join(all, ", "));
  if (target.name.starts_with(kStagingPrefix)) {
    connection.Execute(sql);
  } else {
    ExecuteWithoutQueueing(connection, sql);
  }
}

}  // namespace headrace::mysql
