#include "connectors/postgres/destination/system.h"

#include "connectors/postgres/destination/catalog.h"
#include "connectors/postgres/destination/definitions.h"
#include "connectors/postgres/destination/dialect.h"
#include "connectors/postgres/destination/errors.h"
#include "connectors/postgres/destination/session.h"

namespace headrace::postgres {
namespace {

class PostgresSystem final : public database::System {
 public:
  PostgresSystem(const std::shared_ptr<Server>& server, const SessionOptions& options)
      : pool_([server](const SessionOptions& own) { return OpenSession(server, own); },
              ExplainForDestination),
        server_(AskAboutDestination(*pool_.Connect(options))),
        types_(server_,
               [this, options](std::span<const std::string> queries) {
                 return pool_.Connect(options)->QueryAll(queries);
               }),
        dialect_(NewDestinationDialect(server_, types_)),
        catalog_(NewCatalog(server_, types_)),
        definitions_(NewDefinitions(server_, types_, *dialect_)) {}

  std::string name() const override { return "PostgreSQL"; }
  bool names_ignore_case() const override { return false; }
  std::string default_schema() const override { return server_.default_schema; }

  database::Pool& pool() override { return pool_; }
  const database::DatabaseDialect& dialect() const override { return *dialect_; }
  const database::Catalog& catalog() const override { return *catalog_; }
  const database::Definitions& definitions() const override { return *definitions_; }

 private:
  database::Pool pool_;
  DestinationFacts server_;
  PostgresTypes types_;
  std::unique_ptr<database::DatabaseDialect> dialect_;
  std::unique_ptr<database::Catalog> catalog_;
  std::unique_ptr<database::Definitions> definitions_;
};

}  // namespace

std::unique_ptr<database::System> OpenSystem(const Location& location, const SessionOptions& options) {
  return std::make_unique<PostgresSystem>(std::make_shared<Server>(LibpqUrl(location)), options);
}

}  // namespace headrace::postgres
