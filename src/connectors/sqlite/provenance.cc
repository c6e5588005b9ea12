#include "connectors/sqlite/provenance.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include "core/strings.h"

namespace headrace::sqlite {
namespace {

// Tells a file from another that takes its name, which may also get its inode.
std::string FileIdentity(const std::string& path) {
  struct statx status{};
  if (::statx(AT_FDCWD, path.c_str(), 0, STATX_INO | STATX_BTIME, &status) != 0) return {};
  return fmt::format("{} {}.{}", status.stx_ino, status.stx_btime.tv_sec, status.stx_btime.tv_nsec);
}

}  // namespace

Provenance ProvenanceOfDatabase(Connection& connection) {
  Provenance provenance{.tracks_storage = true, .single_writer = true, .text_equality = TextEquality::kExact};
  for (const TextRow& row : connection.Execute("PRAGMA database_list")) {
    const std::string database = Enclose(*row.at(1), '"');
    if (row[1] != "temp") {
      provenance.storage +=
          fmt::format("{} {}\n", *connection.Execute("PRAGMA " + database + ".schema_version").at(0).at(0),
                      FileIdentity(row.at(2).value_or("")));
    }
    if (!connection
             .Execute(
                 fmt::format("SELECT 1 FROM {}.sqlite_master WHERE sql LIKE '%collate%' LIMIT 1", database))
             .empty())
      provenance.text_equality = TextEquality::kIgnoresCase;
  }
  return provenance;
}

}  // namespace headrace::sqlite
