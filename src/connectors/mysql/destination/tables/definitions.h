#pragma once

#include "connectors/mysql/destination/server.h"
#include "database/catalog.h"
#include "database/definitions.h"

namespace headrace::mysql {

// The DDL of MySQL and MariaDB. Each change is one statement, which the server applies whole or not at all.
// Connections are those of the system's pool, and the arguments outlive it.
class ServerDefinitions final : public database::Definitions {
 public:
  using Columns = std::span<const database::ColumnSpec>;
  using LiveTable = database::LiveTable;
  using TableChange = database::TableChange;

  ServerDefinitions(const Server& server, const database::Catalog& catalog)
      : server_(server), catalog_(catalog) {}

  bool is_transactional() const override { return false; }
  bool replaces_by_exchange() const override { return false; }
  bool can_keep_writers_out() const override { return false; }
  bool can_suspend_triggers() const override { return false; }

  void CreateLedger(Connection& connection, const TableName& ledger) const override;
  void CreateStaging(Connection& connection, const TableName& staging, Columns columns,
                     database::StagingUse use) const override;
  // Uploads take the declared types.
  void CompleteStaging(Connection& /*connection*/, const TableName& /*staging*/, Columns /*columns*/,
                       database::StagingUse /*use*/) const override {}
  void PrepareLookups(Connection& connection, const TableName& staging, Columns key) const override;
  void CreateWorkTable(Connection& connection, const TableName& table, Columns columns,
                       std::span<const std::string> counters) const override;
  // InnoDB counts rows as they arrive, and ANALYZE TABLE would commit.
  void Analyze(Connection& /*transaction*/, const TableName& /*table*/) const override {}

  std::string Constrain(Connection& connection, const TableName& table, const TableName& published,
                        const Constraints& constraints) const override;
  void Alter(Connection& connection, const LiveTable& table, const TableChange& change) const override;
  void Mark(Connection& connection, const LiveTable& table) const override;
  void Publish(Connection& connection, const TableName& staging, const TableName& table) const override;

  void KeepWritersOut(Connection& transaction, const TableName& table) const override;
  void CreateShadow(Connection& connection, const LiveTable& table, const TableChange& change,
                    const TableName& shadow) const override;
  void CompleteShadow(Connection& connection, const LiveTable& table, const TableChange& change,
                      const TableName& shadow) const override;
  void Exchange(Connection& connection, const LiveTable& table, const TableName& shadow) const override;

  void BeforeRows(Connection& transaction, const LiveTable& table, std::span<const std::string> written,
                  bool without_triggers) const override;
  void AfterRows(Connection& transaction, const LiveTable& table, std::span<const std::string> written,
                 bool without_triggers) const override;

 private:
  LiveTable Described(Connection& connection, const TableName& table) const;

  const Server& server_;
  const database::Catalog& catalog_;
};

}  // namespace headrace::mysql
