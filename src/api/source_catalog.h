#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "api/activity.h"
#include "api/connection.h"
#include "api/provenance.h"
#include "api/relation.h"
#include "api/row_versions.h"
#include "sql/names.h"

namespace headrace {

class FileCatalog;

// What a server says of its tables, queries and transactions. Every method is called on the coordinating
// connection's thread, and may remember its answer for the run.
class SourceCatalog {
 public:
  virtual ~SourceCatalog() = default;

  virtual std::vector<TableInfo> ListTables(Connection& connection) = 0;
  // Lists at least those of `wanted` that exist, for a catalog that is costly to list whole and whose tables
  // have no parents. Any other gives nothing. An empty name stands for a whole schema, in any letter case.
  virtual std::optional<std::vector<TableInfo>> ListSomeTables(Connection& /*connection*/,
                                                               std::span<const TableName> /*wanted*/) {
    return std::nullopt;
  }
  // The table that the server would take `typed` to mean, or else the one with exactly that name.
  virtual std::optional<TableName> FindTable(Connection& connection, std::span<const NamePart> typed) = 0;
  // One relation for each table, with everything but `selection` and `whole_table`.
  virtual std::vector<Relation> DescribeTables(Connection& connection, std::span<const TableName> tables) = 0;
  // The columns of a query, with everything but `expression`. Names may be empty or repeated.
  virtual std::vector<Column> DescribeQuery(Connection& connection, const std::string& query) = 0;
  // The last step in describing a relation, once every selection of the run has its final columns.
  virtual void CompleteRelation(Relation& /*relation*/) {}

  // The provenance of at least one table, within the snapshot. A selection's own table is the first.
  virtual Provenance ProvenanceOf(Connection& /*connection*/, std::span<const TableName> /*tables*/) {
    return {};
  }
  // A text that changes with the settings that this SQL reads, and with the user's own functions that it
  // calls.
  virtual std::string ContextOf(Connection& /*connection*/, const std::string& /*sql*/) { return {}; }

  // The row versions of the snapshot. Null if the server has none.
  virtual std::unique_ptr<RowVersions> ReadRowVersions(Connection& /*connection*/) { return nullptr; }

  // See `Source::SeesMark`.
  virtual bool SeesMark(Connection& /*connection*/, const std::string& /*mark*/) { return false; }

  // Null unless the tables are made of files.
  virtual FileCatalog* file_catalog() const { return nullptr; }

  virtual Activity CurrentActivity(Connection& /*connection*/) { return LocalActivity(); }
};

}  // namespace headrace
