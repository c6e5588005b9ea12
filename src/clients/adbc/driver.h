#pragma once

#include <string>
#include <utility>
#include <vector>

struct AdbcDriver;

namespace headrace::adbc {

using Settings = std::vector<std::pair<std::string, std::string>>;

struct Driver {
  // The system's name, as in "Snowflake". In lower case it also names the package adbc-driver-snowflake, its
  // library and its manifest, and in upper case the variable HEADRACE_SNOWFLAKE_DRIVER.
  std::string name;
  std::string entrypoint;  // Empty for the usual one.
  Settings environment;    // Set before the library is loaded, which may read them only then.
};

// Loads a driver, once for each process. The library is the one that the variable names, or else the first in
// `PackageFolders`, or else the one that the ADBC driver manager finds. Throws kUsage, saying how to install
// it, if there is none. Thread-safe.
const AdbcDriver& LoadDriver(const Driver& driver);

}  // namespace headrace::adbc
