#pragma once

#include <memory>
#include <string>

#include "clients/duckdb/database.h"

namespace headrace::duckdb {

enum class Access { kRead, kWrite };

// The size of a new file's blocks. Each table takes at least one, but large tables load slowly in small ones.
enum class Blocks { kUsual, kSmall };

// This process's one instance of a file, which is made if it is missing and to be written. A reader may get
// an instance that is open for writing. Waits up to the lock timeout for other processes.
std::shared_ptr<Database> OpenFile(const std::string& path, Access access, const SessionOptions& options,
                                   Blocks blocks = Blocks::kUsual);

// Opens a file for writing, in the library that the file `model` needs.
std::shared_ptr<Database> OpenFileLike(const std::string& path, const std::string& model,
                                       const SessionOptions& options);

// A new, empty database in the shipped library, which can be written. `use` decides its share of the memory
// limit.
std::shared_ptr<Database> OpenInMemory(const SessionOptions& options, Access use = Access::kWrite);
// The same for the user's own SQL, which moves to a newer library if it attaches a file that needs one.
std::shared_ptr<Database> OpenInMemoryForUser(const SessionOptions& options, Access use);

}  // namespace headrace::duckdb
