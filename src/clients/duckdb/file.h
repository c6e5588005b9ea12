#pragma once

#include <filesystem>
#include <string>

#include "clients/duckdb/library.h"

// What must be known and done about a database file around DuckDB's own opening of it.
namespace headrace::duckdb {

// The path without symbolic links, even those to a file that is yet to be made.
std::filesystem::path RealPath(const std::filesystem::path& path);

// What a file's headers say about who can read it.
struct FileFormat {
  c::Version needs;     // Zero if DuckDB 1.5 is enough, and for what is no database.
  std::string made_by;  // As in "2.0.1".
};
FileFormat FormatOf(const std::filesystem::path& path);

// The functions below open the file, and closing it drops all POSIX locks that this process has on it. So
// they are only for a file that is not open in this process.

enum class FileContent {
  kNone,  // The file is missing, empty, or all that a kill left while it was being made.
  kDatabase,
  kOther,
};
FileContent ContentOf(const std::filesystem::path& path);

// The right to make a database file, which one process has at a time.
class CreationLock {
 public:
  explicit CreationLock(const std::filesystem::path& path);
  CreationLock(const CreationLock&) = delete;
  // Makes the new name durable.
  ~CreationLock();

  // False if another process has the right for the moment.
  bool granted() const { return granted_; }

 private:
  int folder_;
  bool granted_;
};

// Removes the files in which a killed run kept what did not fit in memory.
void RemoveSpill(const std::filesystem::path& folder);

}  // namespace headrace::duckdb
