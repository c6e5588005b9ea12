#pragma once

#include <filesystem>

#include "base/error.h"
#include "clients/duckdb/file.h"
#include "clients/duckdb/library.h"

namespace headrace::duckdb {

// The library for a file: the shipped one if that reads its format. Otherwise it is the one that
// HEADRACE_DUCKDB_LIBRARY names, or else the first that is new enough among the Python packages, and then
// among the libduckdb.so on the library path. If there is none, this throws an error of `kind` with the
// command that installs one, and the next call looks again. Thread-safe.
const c::Library& LibraryFor(const std::filesystem::path& file, const FileFormat& format, ErrorKind kind);

}  // namespace headrace::duckdb
