#pragma once

#include <map>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "connectors/postgres/destination/types/column_type.h"
#include "values/geometry/geometry.h"

namespace headrace::postgres {

// The declared types of one database. It asks the catalog once about each.
class PostgresTypes final : public ColumnTypes {
 public:
  // `server` outlives this.
  PostgresTypes(const DestinationFacts& server, AskServer ask);

  ColumnTypePtr Named(const std::string& sql) override;
  ColumnTypePtr OwnTypeOf(const Column& source) override;
  ColumnTypePtr DefaultFor(const NewColumn& column) override;

  // The types of a table's columns. What is not known yet is asked through `ask`.
  std::vector<ColumnTypePtr> TypesOf(std::span<const DeclaredType> declared, const AskServer& ask);

 private:
  ColumnTypePtr TypeOf(DeclaredType declared) { return TypesOf({&declared, 1}, ask_).front(); }
  // A built-in type, or with dimensions an array of it.
  ColumnTypePtr Builtin(DeclaredType element);
  void Learn(std::span<const DeclaredType> declared, const AskServer& ask);
  // Null unless PostGIS is there, and knows the reference system.
  ColumnTypePtr SpatialTypeFor(const GeoReference& reference);
  // The first row of a query's answer, which is remembered. Empty if it has none, or if the server refuses
  // it.
  TextRow Lookup(const std::string& query);

  const DestinationFacts& server_;
  AskServer ask_;
  ServerValues values_;
  std::mutex mutex_;  // Never held while the server is asked, since the asker may have to wait for a session.
  std::map<DeclaredType, ColumnTypePtr> by_declaration_;
  std::map<std::string, ColumnTypePtr> by_sql_;
  std::map<std::string, TextRow> lookups_;
};

}  // namespace headrace::postgres
