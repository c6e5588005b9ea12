#pragma once

#include <filesystem>

namespace headrace::duckdb {

// Loads a library that may be a Python extension module, for its C functions alone, even if this process has
// no Python. Returns the handle for `dlsym`. Throws kUsage with the loader's reason.
void* LoadPythonModule(const std::filesystem::path& path);

}  // namespace headrace::duckdb
