#include "clients/adbc/driver.h"

#include <arrow-adbc/adbc_driver_manager.h>
#include <fmt/format.h>

#include <cctype>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <mutex>

#include "base/error.h"
#include "base/os/environment.h"
#include "base/strings.h"
#include "clients/adbc/status.h"
#include "clients/common/python_packages.h"

namespace headrace::adbc {
namespace {

namespace fs = std::filesystem;

// The path of the library in a Python package. Empty if no Python environment has the package.
std::string PackagedLibrary(const std::string& package) {
  for (const fs::path& folder : PackageFolders()) {
    const fs::path library = folder / package / fmt::format("lib{}.so", package);
    if (std::error_code ignored; fs::is_regular_file(library, ignored)) return library;
  }
  return {};
}

// Loads a driver's library. Returns why it could not, or nothing if it is loaded.
std::string TryLoad(const std::string& library, const Driver& driver, AdbcDriver& functions) {
  Status status;
  const AdbcStatusCode code = AdbcFindLoadDriver(
      library.c_str(), driver.entrypoint.empty() ? nullptr : driver.entrypoint.c_str(), ADBC_VERSION_1_1_0,
      ADBC_LOAD_FLAG_DEFAULT & ~ADBC_LOAD_FLAG_ALLOW_RELATIVE_PATHS, nullptr, &functions, status.out());
  return code == ADBC_STATUS_OK ? "" : status.Take(code).message;
}

AdbcDriver Load(const Driver& driver) {
  for (const auto& [key, value] : driver.environment) ::setenv(key.c_str(), value.c_str(), /*replace=*/1);
  const std::string name = Lower(driver.name);
  const std::string package = "adbc_driver_" + name;
  const std::string variable = fmt::format("HEADRACE_{}_DRIVER", Upper(name));
  const std::string hint = fmt::format(
      "install it with `pip install 'headrace[{0}]'` or `pip install adbc-driver-{0}`, or set {1} "
      "to the path of its library",
      name, variable);

  AdbcDriver functions{};
  const std::string chosen = EnvironmentValue(variable);
  const std::string library = chosen.empty() ? PackagedLibrary(package) : fs::absolute(chosen).string();
  if (!library.empty()) {
    const std::string problem = TryLoad(library, driver, functions);
    if (problem.empty()) return functions;
    throw Error(ErrorKind::kUsage,
                fmt::format("cannot load the {} driver {}: {}", driver.name, library, problem), hint);
  }
  for (const std::string& known_as : {name, package}) {
    if (TryLoad(known_as, driver, functions).empty()) return functions;
  }
  throw Error(ErrorKind::kUsage, fmt::format("the ADBC driver for {} is not installed", driver.name), hint);
}

}  // namespace

// Drivers stay loaded: one that is written in Go cannot be unloaded.
const AdbcDriver& LoadDriver(const Driver& driver) {
  static std::mutex mutex;
  static auto& loaded = *new std::map<std::string, AdbcDriver>();
  const std::scoped_lock lock(mutex);
  const auto found = loaded.find(driver.name);
  return found != loaded.end() ? found->second : loaded.emplace(driver.name, Load(driver)).first->second;
}

}  // namespace headrace::adbc
