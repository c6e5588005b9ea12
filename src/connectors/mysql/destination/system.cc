#include "connectors/mysql/destination/system.h"

#include <fmt/format.h>

#include <map>
#include <utility>

#include "base/option_names.h"
#include "connectors/mysql/destination/dialect.h"
#include "connectors/mysql/destination/session.h"
#include "connectors/mysql/destination/tables/catalog.h"
#include "connectors/mysql/destination/tables/definitions.h"

namespace headrace::mysql {
namespace {

std::string HintFor(const Error& error) {
  if (IsDenial(error)) return "ask for the privilege";
  const std::string read_only = "connect to the primary server; this one is read-only";
  const std::string long_index =
      "an index keeps a column from becoming a longer text; drop it, or limit it to a prefix";
  const std::map<std::string_view, std::string> hints = {
      {code::kDuplicateKey,
       fmt::format("if an append meets rows that the table has, use {}; if a row that is kept, or of another "
                   "shard, has the value, add _deleted_at or _shard to the index; if the source has texts "
                   "that differ only in case, accents or trailing blanks, give the column a binary "
                   "collation: utf8mb4_0900_bin, or utf8mb4_nopad_bin in MariaDB",
                   OptionSetting("mode", "merge"))},
      {"1451",
       "sync the tables on both sides of the foreign key in one run, or change the child's rows first"},
      {"1452", "load the tables on both sides of the foreign key in one run, or else the parent first"},
      {"1071", long_index},
      {"1114", "make room on the server's disk"},
      {"1118",
       fmt::format("the table has too many columns for InnoDB; copy fewer with {}", OptionName("select"))},
      {"1170", long_index},
      {"1290", read_only},
      {"1792", read_only},
      {"1836", read_only}};
  const auto found = hints.find(error.code());
  return found == hints.end() ? error.hint() : found->second;
}

Error ForDestination(const Error& error) {
  if (error.kind() != ErrorKind::kSource) return error;
  return Error(ErrorKind::kDestination, error.what(), HintFor(error)).WithCode(error.code());
}

Server AskServer(database::Pool& pool, const SessionOptions& options) {
  Server server;
  pool.Connect(options)->WithSession(
      [&](database::Session& session) { server = dynamic_cast<WritingSession&>(session).server(); });
  return server;
}

class MySqlSystem final : public database::System {
 public:
  MySqlSystem(const Settings& settings, const SessionOptions& options)
      : pool_(
            [settings](const SessionOptions& session) {
              return std::make_unique<WritingSession>(settings, session);
            },
            ForDestination),
        server_(AskServer(pool_, options)),
        // The warehouse may outlive the stop token that it was opened with.
        types_(server_, [this, options] {
          return pool_.Connect(options.stop.stop_requested() ? SessionOptions() : options);
        }) {}

  std::string name() const override { return server_.name(); }
  bool names_ignore_case() const override { return true; }
  std::string default_schema() const override { return server_.database; }

  database::Pool& pool() override { return pool_; }
  const database::DatabaseDialect& dialect() const override { return dialect_; }
  const database::Catalog& catalog() const override { return catalog_; }
  const database::Definitions& definitions() const override { return definitions_; }

 private:
  database::Pool pool_;
  const Server server_;
  ServerTypes types_;
  ServerCatalog catalog_{server_, types_};
  WritingDialect dialect_{server_, types_, catalog_};
  ServerDefinitions definitions_{server_, catalog_};
};

}  // namespace

std::unique_ptr<database::System> OpenSystem(const Location& location, const SessionOptions& options) {
  const Settings settings = Settings::Of(location);
  if (settings.database.empty()) {
    throw Error(ErrorKind::kUsage, fmt::format("{} names no database", location.display),
                "write mysql://USER@HOST/DATABASE");
  }
  return std::make_unique<MySqlSystem>(settings, options);
}

}  // namespace headrace::mysql
