#pragma once

#include <nlohmann/json.hpp>

#include <optional>
#include <string_view>

namespace headrace {

// Restates a reference system in PROJJSON, which GeoParquet and DuckDB want, from the first version of WKT,
// which databases keep. It takes geographic, geocentric, projected and compound systems. Returns nothing
// for any other text, and wherever the result might mean something else, as for a rare projection.
std::optional<nlohmann::ordered_json> WktToProjJson(std::string_view wkt);

}  // namespace headrace
