#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "connectors/mysql/destination/server.h"
#include "connectors/mysql/destination/tables/column_clauses.h"
#include "database/definitions.h"

namespace headrace::mysql {

// One ALTER TABLE, put together step by step. The arguments outlive it.
class Alteration {
 public:
  Alteration(const Server& server, const database::LiveTable& table) : server_(server), table_(table) {}

  void Apply(const database::TableChange& change);
  void SetNotNull(const std::string& column, bool not_null);
  void AddPrimaryKey(std::span<const std::string> columns);
  void Add(std::string clause) { clauses_.push_back(std::move(clause)); }

  // Runs the statement, if it changes anything, on the table or on a copy of it. No reader queues for long.
  void Run(Connection& connection, const TableName& target) const;

 private:
  std::string Modified(Connection& connection, const ColumnClauses& clauses, const std::string& name,
                       ColumnChange change) const;

  const Server& server_;
  const database::LiveTable& table_;
  std::map<std::string, ColumnChange> changes_;
  std::vector<std::string> clauses_;
};

// A new column, which allows NULL.
std::string ColumnSql(const database::ColumnSpec& column);
// The column that `kSurrogateKey` names.
std::string SurrogateKeySql(const Server& server);
// The bracketed parts of an index on those of the columns that can have one, with the start of each long
// value. Empty if none can.
std::string IndexSql(std::span<const database::ColumnSpec> columns);

}  // namespace headrace::mysql
