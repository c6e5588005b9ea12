#include "api/connector.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <type_traits>

#include "api/model_adapter.h"
#include "api/script_engine.h"
#include "api/warehouse.h"
#include "base/error.h"
#include "base/strings.h"

namespace headrace {
namespace {

const std::vector<std::string>& SuffixesOf(const Connector& connector, bool as_destination) {
  return as_destination && !connector.destination_suffixes.empty() ? connector.destination_suffixes
                                                                   : connector.suffixes;
}

bool Claims(const Connector& connector, const Location& location, bool as_destination = false) {
  if (!location.scheme.empty()) {
    return std::ranges::any_of(connector.schemes, [&](const std::string& scheme) {
      return location.scheme == scheme || location.scheme.starts_with(scheme + "+");
    });
  }
  std::error_code ignored;
  const std::string path =
      Lower(location.text) + (std::filesystem::is_directory(location.text, ignored) ? "/" : "");
  return std::ranges::any_of(SuffixesOf(connector, as_destination), [&](const std::string& suffix) {
    return suffix == "-" ? path == suffix : path.ends_with(suffix);
  });
}

[[noreturn]] void RefuseModelType(std::string_view type, const std::vector<const ModelAdapter*>& adapters) {
  std::string names;
  for (const ModelAdapter* adapter : adapters) {
    if (!names.empty()) names += adapter == adapters.back() ? " and " : ", ";
    names += adapter->name;
  }
  throw Error(ErrorKind::kUsage, "the type " + Excerpt(type) + " is not supported",
              "models are built in " + names);
}

// The ways to write the locations of some connectors.
class Forms {
 public:
  void Add(const Connector& connector, bool as_destination) {
    schemes_.insert(schemes_.end(), connector.schemes.begin(), connector.schemes.end());
    if (!connector.schemes.empty()) urls_.push_back(connector.schemes[0] + "://");
    for (const std::string& suffix : SuffixesOf(connector, as_destination)) {
      has_folders_ = has_folders_ || suffix == "/";
      if (suffix.rfind('.') == 0) suffixes_.push_back(suffix);
    }
  }

  std::string Urls() const { return "a URL that starts with " + Alternatives(urls_); }
  std::string Paths() const {
    return fmt::format("{}a file that ends in {}",
                       has_folders_ ? "a folder with a slash after its name, or " : "",
                       Alternatives(suffixes_));
  }

  // What was probably meant by a location that matches none of the connectors. Empty if there is no telling.
  std::string Guess(const Location& location) const {
    if (location.scheme.starts_with("jdbc:")) return "leave jdbc: out";
    if (location.scheme == "file") return "give the path alone";
    if (!location.scheme.empty()) {
      std::vector<std::string> urls;
      for (const std::string& scheme : schemes_) {
        // Short schemes are all alike, though gs is not s3.
        if (scheme.size() > 3) urls.push_back(scheme);
      }
      return Suggest(location.scheme, urls);
    }
    if (location.text.starts_with('$')) return "write env:NAME for a location that is in a variable";
    const bool is_plain = location.text.find_first_of(":@ ") == std::string::npos &&
                          !std::filesystem::path(location.text).has_extension();
    std::error_code ignored;
    if (!has_folders_ || !is_plain || std::filesystem::exists(location.text, ignored)) return "";
    return fmt::format("write {}/ for a folder; a file's name ends in {}", location.display,
                       Alternatives(suffixes_));
  }

 private:
  std::vector<std::string> schemes_;
  std::vector<std::string> urls_;
  std::vector<std::string> suffixes_;
  bool has_folders_ = false;
};

}  // namespace

template <typename Role>
const Role& Connectors::Find(const Location& location, Role Connector::* role,
                             std::string_view role_name) const {
  const bool as_destination = std::is_same_v<Role, decltype(Connector::open_destination)>;
  const Connector* unable = nullptr;
  Forms forms;
  for (const Connector& connector : connectors_) {
    const bool takes_role = connector.*role != nullptr;
    if (takes_role) forms.Add(connector, as_destination);
    const bool claims = Claims(connector, location, as_destination);
    if (claims && takes_role) return connector.*role;
    if (claims || Claims(connector, location, !as_destination)) unable = &connector;
  }
  const std::string all = fmt::format("a {} is {}; or {}", role_name, forms.Urls(), forms.Paths());
  if (unable != nullptr) {
    const bool may_be_swapped = role_name != "warehouse";
    throw Error(ErrorKind::kUsage,
                fmt::format("{} ({}) cannot be a {}", location.display, unable->name, role_name),
                may_be_swapped ? "the source comes first, and " + all : all);
  }
  const std::string guess = forms.Guess(location);
  throw Error(ErrorKind::kUsage,
              fmt::format("cannot tell what kind of {} {} is", role_name, location.display),
              guess.empty() ? all : guess);
}

template <typename Role>
bool Connectors::Offers(const Location& location, Role Connector::* role) const {
  return std::ranges::any_of(connectors_, [&](const Connector& connector) {
    return connector.*role != nullptr && Claims(connector, location);
  });
}

Location Connectors::Locate(std::string_view typed) const {
  if (!resolve_profile_) return ParseLocation(typed);
  return ParseLocation(typed, [this](std::string_view profile) { return resolve_profile_(profile, *this); });
}

std::string Connectors::ComposeLocation(std::string_view sql_operator, const LoginSettings& login) const {
  const auto found = std::ranges::find(connectors_, sql_operator, &Connector::sql_operator);
  if (found != connectors_.end()) return found->compose_location(login);
  throw Error(ErrorKind::kUsage, fmt::format("this build has no connector for {}", sql_operator));
}

const Connector& Connectors::ConnectorAt(const Location& location) const {
  for (const bool as_destination : {false, true}) {
    const auto found = std::ranges::find_if(
        connectors_, [&](const Connector& connector) { return Claims(connector, location, as_destination); });
    if (found != connectors_.end()) return *found;
  }
  Forms forms;
  for (const Connector& connector : connectors_) forms.Add(connector, /*as_destination=*/false);
  const std::string guess = forms.Guess(location);
  throw Error(ErrorKind::kUsage, fmt::format("cannot tell what kind of location {} is", location.display),
              guess.empty() ? fmt::format("a location is {}; or {}", forms.Urls(), forms.Paths()) : guess);
}

bool Connectors::IsSource(const Location& location) const {
  return Offers(location, &Connector::open_source);
}

bool Connectors::IsDestination(const Location& location) const {
  return std::ranges::any_of(connectors_, [&](const Connector& connector) {
    return connector.open_destination && Claims(connector, location, /*as_destination=*/true);
  });
}

bool Connectors::IsWarehouse(const Location& location) const {
  return Offers(location, &Connector::open_warehouse);
}

bool Connectors::RunsScripts(const Location& location) const {
  return Offers(location, &Connector::open_scripts);
}

bool Connectors::IsOperational(const Location& location) const {
  return std::ranges::any_of(connectors_, [&](const Connector& connector) {
    return connector.is_operational && Claims(connector, location);
  });
}

bool Connectors::IsOneTable(const Location& location) const {
  return std::ranges::any_of(connectors_, [&](const Connector& connector) {
    return connector.is_one_table && Claims(connector, location) && connector.is_one_table(location);
  });
}

SourceOpener Connectors::SourceAt(const Location& location) const {
  return std::bind_front(Find(location, &Connector::open_source, "source"), location);
}

DestinationOpener Connectors::DestinationAt(const Location& location) const {
  return std::bind_front(Find(location, &Connector::open_destination, "destination"), location);
}

WarehouseOpener Connectors::WarehouseAt(const Location& location) const {
  return std::bind_front(Find(location, &Connector::open_warehouse, "warehouse"), location);
}

ScriptEngineOpener Connectors::ScriptEngineAt(const Location& location) const {
  return std::bind_front(Find(location, &Connector::open_scripts, "warehouse"), location);
}

const ModelAdapter& Connectors::ModelAdapterAt(const Location& location) const {
  if (location.scheme.empty() || Offers(location, &Connector::model_adapter))
    return *Find(location, &Connector::model_adapter, "warehouse");
  RefuseModelType(location.scheme.substr(0, location.scheme.find('+')), ModelAdapters());
}

const ModelAdapter& Connectors::ModelAdapterNamed(std::string_view type) const {
  const std::vector<const ModelAdapter*> adapters = ModelAdapters();
  const auto found = std::ranges::find(adapters, type, &ModelAdapter::name);
  if (found == adapters.end()) RefuseModelType(type, adapters);
  return **found;
}

std::vector<const ModelAdapter*> Connectors::ModelAdapters() const {
  std::vector<const ModelAdapter*> adapters;
  for (const Connector& connector : connectors_) {
    if (connector.model_adapter != nullptr) adapters.push_back(connector.model_adapter);
  }
  return adapters;
}

}  // namespace headrace
