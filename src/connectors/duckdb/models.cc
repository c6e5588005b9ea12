#include "connectors/duckdb/models.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "base/strings.h"

namespace headrace::duckdb {
namespace {

constexpr std::string_view kMacros =
#include "macros.inc"
    ;
constexpr std::string_view kInMemory = ":memory:";

// The name that DuckDB gives to the database in a file.
std::string CatalogOf(const std::string& path) {
  if (path == kInMemory) return "memory";
  const std::string file = std::filesystem::path(path).filename();
  const size_t start = std::min(file.find_first_not_of('.'), file.size());
  const std::string name = file.substr(start, file.find('.', start) - start);
  return name == "main" || name == "temp" || name == "system" ? name + "_db" : name;
}

std::string Resolved(const std::string& path, const std::string& folder) {
  if (path.starts_with("md:") || path.find("://") != std::string::npos)
    throw Unsupported("a remote DuckDB path");
  if (const char* home = std::getenv("HOME"); home != nullptr && path.starts_with("~/"))
    return home + path.substr(1);
  return path == kInMemory ? path : (std::filesystem::path(folder) / path).lexically_normal().string();
}

ModelDatabase ReadProfile(ProfileSettings& settings, const std::string& folder) {
  const std::string path = Resolved(settings.TextOr("path", kInMemory), folder);
  ModelDatabase target;
  target.database = CatalogOf(path);
  if (settings.TextOr("database", target.database) != target.database) {
    throw Error(ErrorKind::kUsage, "database must be the name of the file, " + target.database,
                "leave it out");
  }
  target.schema = settings.TextOr("schema", "main");
  target.in_memory = path == kInMemory;
  std::vector<std::string>& statements = target.session_statements;
  for (const std::string& extension : settings.Texts("extensions"))
    statements.push_back("LOAD " + Enclose(extension, '\''));
  for (const auto& [key, text] : settings.Mapping("settings"))
    statements.push_back(fmt::format("SET {} = {}", key, Enclose(text, '\'')));
  settings.ForEach("attach", [&](ProfileSettings& other) {
    const std::string file = Resolved(other.Need("path"), folder);
    statements.push_back(fmt::format("ATTACH IF NOT EXISTS {} AS {}{}", Enclose(file, '\''),
                                     Enclose(other.TextOr("alias", CatalogOf(file)), '"'),
                                     other.Flag("read_only") ? " (READ_ONLY)" : ""));
  });
  const bool is_known_by_name = path.ends_with(".duckdb") || target.in_memory;
  target.location = ParseLocation(is_known_by_name ? path : "duckdb:///" + PercentEncode(path));
  return target;
}

ModelDatabase ReadLocation(const Location& location) {
  return {.location = location,
          .database = CatalogOf(location.scheme.empty() ? location.text : PercentDecode(location.Rest())),
          .schema = "main",
          .in_memory = location.text == kInMemory};
}

std::string EnterFolder(const std::string& folder) {
  return "SET file_search_path = " + Enclose(std::filesystem::absolute(folder).native(), '\'');
}

constexpr ModelAdapter kAdapter = {
    .name = "duckdb",
    .family = "duckdb",
    .macros = kMacros,
    .quotes_names = true,
    .transactional = true,
    .external_sources = true,
    .keyed_strategy = "delete+insert",
    .scratch_kind = "TEMPORARY TABLE",
    .scratch_schema = "temp.main",
    .list_views =
        "SELECT view_name FROM duckdb_views() WHERE database_name = current_database()"
        " AND lower(schema_name) = lower({0}) AND NOT internal AND schema_oid NOT IN (SELECT oid FROM"
        " (FROM duckdb_schemas() UNION ALL BY NAME SELECT NULL::BIGINT AS parent_schema_oid)"
        " WHERE parent_schema_oid IS NOT NULL)",
    .integer = "INTEGER",
    .big_integer = "BIGINT",
    .real = "DOUBLE",
    .timestamp = "TIMESTAMP",
    .text = "VARCHAR",
    .seeds_keep_null_word = true,
    .read_profile = ReadProfile,
    .read_location = ReadLocation,
    .enter_folder = EnterFolder};

}  // namespace

const ModelAdapter& DuckDbAdapter() { return kAdapter; }

}  // namespace headrace::duckdb
