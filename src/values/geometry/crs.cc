#include "values/geometry/crs.h"

#include <fmt/format.h>

#include <utility>

#include "base/strings.h"
#include "values/geometry/projjson.h"
#include "values/geometry/shallow_json.h"

namespace headrace {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::string_view kPrivate = "SRID";
constexpr std::string_view kDefaultName = "OGC:CRS84";
constexpr uint32_t kWgs84 = 4326;

// The registers whose codes databases use as SRIDs.
bool NumbersSrids(std::string_view authority) { return authority == "EPSG" || authority == "ESRI"; }

std::string Wgs84(std::string_view rest) {
  return fmt::format(R"(GEOGCS["WGS 84",DATUM["World Geodetic System 1984",SPHEROID["WGS 84",6378137,)"
                     R"(298.257223563],AUTHORITY["EPSG","6326"]],PRIMEM["Greenwich",0],)"
                     R"(UNIT["degree",0.0174532925199433],{}])",
                     rest);
}

// The WKT of the EPSG codes that people use without a table of them: WGS 84, its web map and its UTM zones.
// Empty for any other.
std::string CommonWkt(int64_t code) {
  std::string base = Wgs84(R"(AUTHORITY["EPSG","4326"])");
  if (std::cmp_equal(code, kWgs84)) return base;
  const auto projected = [&](std::string_view name, std::string_view projection) {
    return fmt::format(R"(PROJCS["WGS 84 / {}",{},{},UNIT["metre",1],AXIS["Easting",EAST],)"
                       R"(AXIS["Northing",NORTH],AUTHORITY["EPSG","{}"]])",
                       name, base, projection, code);
  };
  if (code == 3857) return projected("Pseudo-Mercator", R"(PROJECTION["Pseudo_Mercator"])");
  const int64_t zone = code % 100;
  const bool is_south = code / 100 == 327;
  if ((code / 100 != 326 && !is_south) || zone < 1 || zone > 60) return {};
  return projected(fmt::format("UTM zone {}{}", zone, is_south ? 'S' : 'N'),
                   fmt::format(R"(PROJECTION["Transverse_Mercator"],PARAMETER["central_meridian",{}],)"
                               R"(PARAMETER["scale_factor",0.9996],PARAMETER["false_easting",500000],)"
                               R"(PARAMETER["false_northing",{}])",
                               zone * 6 - 183, is_south ? 10'000'000 : 0));
}

}  // namespace

Crs Crs::Parse(std::string_view text) {
  text = Trim(text);
  if (text.starts_with('{')) return OfProjJson(text);
  if (const std::optional<Json> converted = WktToProjJson(text)) return OfProjJson(converted->dump());
  Crs crs;
  crs.text_ = text;
  const std::vector<std::string> parts = SplitAt(Upper(text), ':');
  if (parts.size() != 2 || text.find_first_of("[ ") != std::string_view::npos) {
    crs.name_ = text.empty() ? "" : Excerpt(text);
    return crs;
  }
  crs.Identify(parts[0], parts[1]);
  if (crs.name_ == kDefaultName) return Default();
  if (parts[0] == kPrivate && parts[1] == "0") return {};
  const std::string common = parts[0] == "EPSG" || parts[0] == kPrivate ? CommonWkt(crs.srid_) : "";
  return common.empty() ? crs : Parse(common);
}

Crs Crs::OfSrid(uint32_t srid, const std::optional<SpatialReference>& row) {
  if (srid == 0 || !row) return Parse(fmt::format("{}:{}", kPrivate, srid));
  const bool is_registered = NumbersSrids(Upper(row->authority)) && std::cmp_equal(row->code, srid);
  const std::string authority = is_registered ? Upper(row->authority) : std::string(kPrivate);
  // The usual WKT of 3857 is that of another projection, with a note for PROJ.
  const std::string common = authority == "EPSG" ? CommonWkt(srid) : "";
  if (std::optional<Json> definition = WktToProjJson(common.empty() ? row->wkt : common)) {
    (*definition)["id"] = {{"authority", authority}, {"code", srid}};
    return OfProjJson(definition->dump());
  }
  Crs crs;
  crs.Identify(authority, std::to_string(srid));
  crs.text_ = crs.name_;
  return crs;
}

const Crs& Crs::Default() {
  static const Crs crs =
      Parse(Wgs84(R"(AXIS["Longitude",EAST],AXIS["Latitude",NORTH],AUTHORITY["OGC","CRS84"])"));
  return crs;
}

bool Crs::operator==(const Crs& other) const {
  if (is_registered_ && other.is_registered_)
    return name_ == other.name_ || (srid_ == kWgs84 && other.srid_ == kWgs84);
  if (text_ == other.text_) return true;
  return has_definition_ && other.has_definition_ && name_ == other.name_ &&
         nlohmann::json::parse(text_) == nlohmann::json::parse(other.text_);
}

Crs Crs::OfProjJson(std::string_view text) {
  const Json definition = ParseShallowObject(text);
  Crs crs;
  crs.has_definition_ = definition.contains("type");
  crs.text_ = crs.has_definition_ ? definition.dump() : text;
  crs.name_ = crs.has_definition_ ? MemberText(definition, "name") : Excerpt(text);
  if (const auto id = definition.find("id"); id != definition.end() && id->contains("code"))
    crs.Identify(Upper(MemberText(*id, "authority")), MemberText(*id, "code"));
  return crs;
}

void Crs::Identify(std::string_view authority, std::string_view code) {
  name_ = fmt::format("{}:{}", authority, code);
  is_registered_ = authority != kPrivate;
  const int64_t number = NumbersSrids(authority) || !is_registered_ ? ToInteger(code).value_or(0) : 0;
  srid_ = name_ == kDefaultName ? kWgs84 : std::in_range<uint32_t>(number) ? number : 0;
}

}  // namespace headrace
