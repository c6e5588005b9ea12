#pragma once

#include "connectors/mysql/destination/tables/rights.h"
#include "connectors/mysql/destination/types/server_types.h"
#include "database/catalog.h"

namespace headrace::mysql {

// The catalog of MySQL and MariaDB, whose schemas are databases. Each has a ledger of its own, and only that
// of the URL's database is listed. The arguments outlive it.
class ServerCatalog final : public database::Catalog {
 public:
  ServerCatalog(const Server& server, ServerTypes& types) : server_(server), types_(types) {}

  std::optional<database::LiveTable> Describe(Connection& connection, const TableName& table) const override;
  std::vector<TableName> ListStartingWith(Connection& connection, const std::string& schema,
                                          std::string_view prefix) const override;
  bool HasSchema(Connection& connection, const std::string& schema) const override;

  std::string FaultOfName(const std::string& name) const override;
  void RequireCreate(Connection& connection, const std::string& schema) const override;
  void RequireRows(Connection& connection, const database::LiveTable& table,
                   const database::RowRights& rights) const override;
  void RequireLookups(Connection& connection, const database::LiveTable& table,
                      const std::vector<std::string>& key) const override;
  std::string FindUser(Connection& connection, const database::LiveTable& table,
                       const std::string& column) const override;

  database::LedgerPlace FindLedger(Connection& connection, const std::string& schema,
                                   bool writes) const override;
  std::vector<TableName> ListLedgers(Connection& connection) const override;

  bool TryLock(Connection& transaction, const std::string& name) const override;
  void Unlock(Connection& connection, const std::string& name) const override;
  std::vector<std::string> OpenSnapshots(Connection& /*connection*/) const override { return {}; }
  bool IsDuplicate(const Error& error) const override;

 private:
  const Server& server_;
  ServerTypes& types_;
  mutable Rights rights_;
};

}  // namespace headrace::mysql
