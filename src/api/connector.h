#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/connection.h"
#include "api/destination.h"
#include "api/file_options.h"
#include "api/source.h"
#include "location/location.h"

namespace headrace {

class ScratchSpace;
class ScriptEngine;
class Warehouse;
struct Diagnostics;
struct ModelAdapter;
struct ScratchOptions;

struct SourceOptions {
  SessionOptions session;
  SourceFileOptions files;
  // Gives `files` for one table, by its exact name. Empty if all tables are read alike.
  std::function<SourceFileOptions(const std::string&)> files_of_table;
  // `workers` and `split_by_hand` are for a source whose readers must all be open when it takes its snapshot.
  int workers = 1;  // The most readers that may read at once.
  bool split_by_hand = false;
};

// A login whose parts are given one by one, as a pipeline's settings and secrets give them.
struct LoginSettings {
  std::string host;  // Perhaps with http:// or https://, and with a port.
  std::string user;
  std::optional<std::string> password;
  std::optional<std::string> private_key;
  std::optional<std::string> passphrase;       // The private key's passphrase.
  std::map<std::string, std::string> session;  // The session's settings, such as the database and the role.
};

// One external system, with an entry point for each role that it can take. The other roles are left empty.
struct Connector {
  std::string name;                  // The system's name, as in "PostgreSQL".
  std::vector<std::string> schemes;  // URL schemes. "postgresql" also matches "postgresql+driver".
  // The ends of local paths, in lower case: ".sqlite", "/" for folders, or "-".
  std::vector<std::string> suffixes;
  // The suffixes of destinations, if the connector writes other paths than it reads.
  std::vector<std::string> destination_suffixes;
  std::function<std::unique_ptr<Source>(const Location&, const SourceOptions&)> open_source;
  std::function<std::unique_ptr<Destination>(const Location&, const DestinationOptions&)> open_destination;
  // Opens a database that takes loads into tables. This role alone lets no user's statement write.
  std::function<std::unique_ptr<Warehouse>(const Location&, const SessionOptions&)> open_warehouse;
  // Opens a database that runs users' scripts, writes included.
  std::function<std::unique_ptr<ScriptEngine>(const Location&, const SessionOptions&)> open_scripts;
  // The system holds applications' own data. Scripts and checks only read it, unless the user asks otherwise.
  bool is_operational = false;
  // Logs in and reports versions and rights, for `headrace check`. It throws only if the login fails.
  std::function<Diagnostics(const Location&, const SessionOptions&)> diagnose;
  // Opens the place where `headrace check` tries out a destination. A warehouse that leaves this empty is
  // tried out in its default schema.
  std::function<std::unique_ptr<ScratchSpace>(const Location&, const ScratchOptions&)> open_scratch;
  // The adapter that builds dbt models in what `open_warehouse` opens.
  const ModelAdapter* model_adapter = nullptr;
  // The pipeline operator, if any, that runs scripts here with a login in parts, and the location that such
  // a login stands for. The function throws kUsage for a bad host.
  std::string sql_operator;
  std::function<std::string(const LoginSettings&)> compose_location;
  // Whether a source is one table in itself, as a file is, so that it needs no --table. May be empty.
  std::function<bool(const Location&)> is_one_table;
};

// An opener stands for a place that is chosen but not yet opened.
using SourceOpener = std::function<std::unique_ptr<Source>(const SourceOptions&)>;
using DestinationOpener = std::function<std::unique_ptr<Destination>(const DestinationOptions&)>;
using WarehouseOpener = std::function<std::unique_ptr<Warehouse>(const SessionOptions&)>;
using ScriptEngineOpener = std::function<std::unique_ptr<ScriptEngine>(const SessionOptions&)>;

// A list of connectors. Each lookup finds the first one that matches a location and can take a role, and
// throws kUsage if there is none.
class Connectors {
 public:
  // Gives the location that `profile:NAME[.TARGET]` stands for, from what follows the colon.
  using ProfileResolver = std::function<Location(std::string_view, const Connectors&)>;

  explicit Connectors(std::vector<Connector> connectors, ProfileResolver resolve_profile = {})
      : connectors_(std::move(connectors)), resolve_profile_(std::move(resolve_profile)) {}

  // Parses a location as the user typed it, as `ParseLocation` does, and also follows `profile:`.
  Location Locate(std::string_view typed) const;
  // The location of a login that is given to a pipeline's operator, as text for `Locate`.
  std::string ComposeLocation(std::string_view sql_operator, const LoginSettings& login) const;

  SourceOpener SourceAt(const Location& location) const;
  DestinationOpener DestinationAt(const Location& location) const;
  WarehouseOpener WarehouseAt(const Location& location) const;
  ScriptEngineOpener ScriptEngineAt(const Location& location) const;
  const ModelAdapter& ModelAdapterAt(const Location& location) const;
  // The adapter for the `type` of a dbt profile.
  const ModelAdapter& ModelAdapterNamed(std::string_view type) const;
  std::vector<const ModelAdapter*> ModelAdapters() const;

  // The connector that reads the location, or else the one that writes it.
  const Connector& ConnectorAt(const Location& location) const;

  bool IsSource(const Location& location) const;
  bool IsDestination(const Location& location) const;
  bool IsWarehouse(const Location& location) const;
  bool RunsScripts(const Location& location) const;
  bool IsOperational(const Location& location) const;
  bool IsOneTable(const Location& location) const;

 private:
  template <typename Role>
  const Role& Find(const Location& location, Role Connector::* role, std::string_view role_name) const;
  template <typename Role>
  bool Offers(const Location& location, Role Connector::* role) const;

  std::vector<Connector> connectors_;
  ProfileResolver resolve_profile_;
};

}  // namespace headrace
