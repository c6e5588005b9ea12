#include "warehouse/scratch_space.h"

#include <arrow/type.h>

#include <algorithm>
#include <chrono>
#include <utility>
#include <vector>

#include "base/error.h"
#include "warehouse/destination.h"
#include "warehouse/ledger.h"

namespace headrace {
namespace {

// Tables are dropped after a stop too, so only this ends the wait for a server that hangs.
constexpr std::chrono::minutes kStatementTimeout{2};

class WarehouseSpace final : public ScratchSpace {
 public:
  WarehouseSpace(std::shared_ptr<Warehouse> warehouse, DestinationOpener open,
                 const DestinationOptions& options, bool in_own_schema, TableForgetter forget)
      : warehouse_(std::move(warehouse)),
        open_(std::move(open)),
        forget_(forget),
        session_(SessionFor(options)) {
    session_.query_timeout = kStatementTimeout;
    WarehouseDestination(warehouse_, options);  // It refuses the options of files.
    if (in_own_schema || !MayMakeTables()) schema_ = kOwnSchema;
  }

  const Capabilities& capabilities() const override { return warehouse_->capabilities(); }
  std::string schema() const override { return schema_; }

  std::unique_ptr<Destination> OpenDestination(const std::string& /*table*/,
                                               const DestinationOptions& options) override {
    return open_ ? open_(options) : WarehouseDestination(warehouse_, options);
  }

  std::unique_ptr<TableLock> Lock(const std::string& name, std::chrono::milliseconds timeout,
                                  const std::stop_token& stop) override {
    SessionOptions locking = session_;
    locking.lock_timeout = timeout;
    locking.stop = stop;
    return warehouse_->Lock(StoredName(name), locking);
  }

  bool HasAny(std::span<const std::string> tables) override {
    const WarehouseDialect& dialect = warehouse_->dialect();
    const std::unique_ptr<WarehouseConnection> connection = warehouse_->Connect(session_);
    return std::ranges::any_of(tables, [&](const std::string& table) {
      return dialect.FindColumns(*connection, StoredName(table)).has_value();
    });
  }

  // Taking the locks clears up after a killed run.
  void Drop(std::span<const std::string> tables) override {
    std::vector<TableName> names;
    for (const std::string& table : tables) names.push_back(StoredName(table));
    TableLocks locks = warehouse_->LockTogether(names, session_);
    for (const TableName& name : names) {
      if (!locks.contains(name)) locks[name] = warehouse_->Lock(name, session_);
    }
    const WarehouseDialect& dialect = warehouse_->dialect();
    {
      const std::unique_ptr<WarehouseConnection> connection = warehouse_->Connect(session_);
      for (const TableName& name : names) connection->Execute("DROP TABLE IF EXISTS " + dialect.Quote(name));
    }
    if (const auto* transactional = dynamic_cast<const TransactionalDialect*>(&dialect))
      Ledger(*warehouse_, *transactional, /*server=*/nullptr, session_).RemoveRows(names);
    if (forget_ != nullptr) forget_(*warehouse_, names);
  }

 private:
  bool MayMakeTables() const {
    try {
      warehouse_->OpenTableStore(session_)->CheckRights(StoredName(std::string(kScratchPrefix)), nullptr,
                                                        arrow::schema({arrow::field("id", arrow::int64())}),
                                                        {.operation = op::Create{}});
      return true;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kDestination) throw;
      return false;
    }
  }

  std::shared_ptr<Warehouse> warehouse_;
  DestinationOpener open_;
  TableForgetter forget_;
  SessionOptions session_;
  std::string schema_;
};

}  // namespace

std::unique_ptr<ScratchSpace> WarehouseScratchSpace(std::shared_ptr<Warehouse> warehouse,
                                                    DestinationOpener open, const DestinationOptions& options,
                                                    bool in_own_schema, TableForgetter forget) {
  return std::make_unique<WarehouseSpace>(std::move(warehouse), std::move(open), options, in_own_schema,
                                          forget);
}

}  // namespace headrace
