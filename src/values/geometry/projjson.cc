#include "values/geometry/projjson.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <string>
#include <vector>

#include "base/strings.h"
#include "values/geometry/projections.h"
#include "values/geometry/wkt_tokens.h"

namespace headrace {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kDeepest = 8;
constexpr double kDegree = std::numbers::pi / 180;

// Thrown within this file for WKT that cannot be restated.
struct Unsupported : std::exception {};

void Require(bool condition) {
  if (!condition) throw Unsupported();
}

// KEYWORD["text", 1.5, WORD, CHILD[...]], with its parts sorted by kind.
struct Node {
  std::string keyword;
  std::vector<std::string> texts;
  std::vector<double> numbers;
  std::vector<Node> children;

  const Node* Find(std::string_view wanted) const {
    const auto found = std::ranges::find(children, wanted, &Node::keyword);
    return found == children.end() ? nullptr : &*found;
  }
  const Node& Child(std::string_view wanted) const {
    const Node* child = Find(wanted);
    if (child == nullptr) throw Unsupported();
    return *child;
  }
  const std::string& Text(size_t index = 0) const {
    Require(index < texts.size());
    return texts[index];
  }
  double Number(size_t index = 0) const {
    Require(index < numbers.size() && std::isfinite(numbers[index]));
    return numbers[index];
  }
  // 0 if it has none.
  int EpsgCode() const {
    const Node* id = Find("AUTHORITY");
    return id != nullptr && id->Text() == "EPSG" ? static_cast<int>(ToInteger(id->Text(1)).value_or(0)) : 0;
  }
};

// Reads what follows a keyword's opening bracket.
Node ParseNode(std::string_view keyword, WktTokens& tokens, int depth) {
  Require(depth < kDeepest);
  Node node{.keyword = Upper(keyword)};
  do {
    if (const std::optional<std::string_view> text = tokens.Quoted()) {
      node.texts.emplace_back(*text);
    } else if (const std::optional<double> number = tokens.Number()) {
      node.numbers.push_back(*number);
    } else if (const std::string_view word = tokens.Word(); tokens.Accept('[')) {
      node.children.push_back(ParseNode(word, tokens, depth + 1));
    } else {
      node.texts.push_back(Lower(word));
    }
  } while (tokens.Accept(','));
  Require(tokens.Accept(']'));
  return node;
}

Json EpsgId(int code) { return {{"authority", "EPSG"}, {"code", code}}; }

Json WithId(Json object, const Node& node) {
  if (const Node* id = node.Find("AUTHORITY")) {
    const std::optional<int64_t> number = ToInteger(id->Text(1));
    object["id"] = {{"authority", id->Text()}, {"code", number ? Json(*number) : Json(id->Text(1))}};
  }
  return object;
}

Json Unit(const Node& system, bool is_angle) {
  const Node& unit = system.Child("UNIT");
  if (is_angle && std::abs(unit.Number() - kDegree) < 1e-14) return "degree";
  if (!is_angle && unit.Number() == 1) return "metre";
  return {{"type", is_angle ? "AngularUnit" : "LinearUnit"},
          {"name", unit.Text()},
          {"conversion_factor", unit.Number()}};
}

// The directions of a system's two axes. GDAL leaves out those of the register where the first goes north.
std::vector<std::string> Directions(const Node& system) {
  std::vector<std::string> directions;
  for (const Node& child : system.children) {
    if (child.keyword == "AXIS") directions.push_back(child.Text(1));
  }
  if (directions.empty()) directions = {"east", "north"};
  if (system.Find("AXIS") == nullptr && system.EpsgCode() != 0) std::ranges::reverse(directions);
  Require(directions.size() == 2 && std::ranges::all_of(directions, [](const std::string& direction) {
            return direction == "north" || direction == "south" || direction == "east" || direction == "west";
          }));
  return directions;
}

Json Axis(std::string_view name, std::string_view abbreviation, std::string_view direction,
          const Json& unit) {
  return {{"name", name}, {"abbreviation", abbreviation}, {"direction", direction}, {"unit", unit}};
}

Json Datum(const Node& system) {
  const Node& datum = system.Child("DATUM");
  // A shift to WGS 84 may be left out only if the register has the datum.
  Require(datum.Find("EXTENSION") == nullptr && (datum.Find("TOWGS84") == nullptr || datum.EpsgCode() != 0));
  const Node& spheroid = datum.Child("SPHEROID");
  Json ellipsoid{{"name", spheroid.Text()}};
  ellipsoid[spheroid.Number(1) == 0 ? "radius" : "semi_major_axis"] = spheroid.Number();
  if (spheroid.Number(1) != 0) ellipsoid["inverse_flattening"] = spheroid.Number(1);
  std::string name = datum.Text() == "WGS_1984" ? "World Geodetic System 1984" : datum.Text();
  std::ranges::replace(name, '_', ' ');
  Json result{{"type", "GeodeticReferenceFrame"}, {"name", name}, {"ellipsoid", ellipsoid}};
  if (const Node& meridian = system.Child("PRIMEM"); meridian.Number() != 0) {
    // Where the system's unit is another, GDAL gives the meridian in degrees and MySQL in that unit.
    const bool is_paris = meridian.EpsgCode() == 8903;
    Require(is_paris || Unit(system, /*is_angle=*/true) == "degree");
    result["prime_meridian"] = {{"name", meridian.Text()},
                                {"longitude", is_paris ? 2.33722917 : meridian.Number()}};
  }
  return WithId(result, datum);
}

Json Geodetic(const Node& system, std::string_view type, std::string_view subtype, const Json& axes) {
  return WithId({{"type", type},
                 {"name", system.Text()},
                 {"datum", Datum(system)},
                 {"coordinate_system", {{"subtype", subtype}, {"axis", axes}}}},
                system);
}

Json Geographic(const Node& system) {
  Json axes;
  for (const std::string& direction : Directions(system)) {
    const bool is_latitude = direction == "north" || direction == "south";
    axes.push_back(Axis(is_latitude ? "Geodetic latitude" : "Geodetic longitude", is_latitude ? "Lat" : "Lon",
                        direction, Unit(system, /*is_angle=*/true)));
  }
  return Geodetic(system, "GeographicCRS", "ellipsoidal", axes);
}

Json Geocentric(const Node& system) {
  Json axes;
  for (const std::string letter : {"X", "Y", "Z"})
    axes.push_back(Axis("Geocentric " + letter, letter, "geocentric" + letter, Unit(system, false)));
  return Geodetic(system, "GeodeticCRS", "Cartesian", axes);
}

// GDAL has one name for two polar projections, and one for both of Krovak's.
const Projection& ProjectionOf(const Node& system) {
  const Node& named = system.Child("PROJECTION");
  const Projection* projection = FindProjection(named.EpsgCode(), named.Text());
  if (projection == nullptr) throw Unsupported();
  const bool starts_at_pole = std::ranges::any_of(system.children, [](const Node& child) {
    return child.keyword == "PARAMETER" && Lower(child.Text()) == "latitude_of_origin" &&
           std::abs(child.Number()) == 90;
  });
  if (projection->code == 9829 && starts_at_pole) return *FindProjection(9810, {});
  if (projection->code == 9819 && Directions(system)[0] != "south") return *FindProjection(1041, {});
  return *projection;
}

Json Conversion(const Node& system) {
  using Measure = ProjectionParameter::Measure;
  const Projection& projection = ProjectionOf(system);
  Json parameters;
  for (const ProjectionParameter& parameter : projection.parameters) {
    const bool is_scale = parameter.measure == Measure::kScale;
    const bool is_angle = parameter.measure == Measure::kAngle;
    parameters.push_back(
        {{"name", parameter.name},
         {"value", is_scale ? 1 : 0},
         {"unit", is_scale ? "unity" : Unit(is_angle ? system.Child("GEOGCS") : system, is_angle)},
         {"id", EpsgId(parameter.code)}});
  }
  for (const Node& given : system.children) {
    if (given.keyword != "PARAMETER") continue;
    const auto found = std::ranges::find_if(projection.parameters, [&](const ProjectionParameter& parameter) {
      return parameter.code == given.EpsgCode() || EqualIgnoringCase(parameter.wkt_name, given.Text());
    });
    if (found == projection.parameters.end()) {
      Require(given.Text() == "scale_factor" && given.Number() == 1);
    } else {
      parameters[found - projection.parameters.begin()]["value"] = given.Number();
    }
  }
  return {{"name", system.Text()},
          {"method", {{"name", projection.name}, {"id", EpsgId(projection.code)}}},
          {"parameters", parameters}};
}

// On a map of a pole, the register has each axis run along a meridian. Other axes stay as they are.
void TurnToPole(const Json& conversion, Json& axes) {
  const int method = conversion["method"]["id"]["code"];
  const double latitude = conversion["parameters"][0]["value"];
  const double longitude = conversion["parameters"][1]["value"];
  if (method != 9829 && method != 9810 && (method != 9820 || std::abs(latitude) != 90)) return;
  for (Json& axis : axes) {
    Require(axis["direction"] == "east" || axis["direction"] == "north");
    const double turn = axis["direction"] == "east" ? 90 : latitude > 0 ? 180 : 0;
    axis["direction"] = latitude > 0 ? "south" : "north";
    axis["meridian"] = {{"longitude", std::remainder(longitude + turn, 360)}};
  }
}

Json Projected(const Node& system) {
  const std::vector<std::string> directions = Directions(system);
  // Axes that both lead to a pole, or from it, need their meridians.
  Require(directions[0] != directions[1]);
  Json axes;
  for (const std::string& direction : directions) {
    const std::string letter = Upper(direction.substr(0, 1));
    axes.push_back(Axis(letter + direction.substr(1) + "ing", letter, direction, Unit(system, false)));
  }
  const Json conversion = Conversion(system);
  TurnToPole(conversion, axes);
  return WithId({{"type", "ProjectedCRS"},
                 {"name", system.Text()},
                 {"base_crs", Geographic(system.Child("GEOGCS"))},
                 {"conversion", conversion},
                 {"coordinate_system", {{"subtype", "Cartesian"}, {"axis", axes}}}},
                system);
}

Json Vertical(const Node& system) {
  const Node& datum = system.Child("VERT_DATUM");
  const bool is_depth = system.Find("AXIS") != nullptr && system.Child("AXIS").Text(1) == "down";
  const Json axis = is_depth ? Axis("Depth", "D", "down", Unit(system, false))
                             : Axis("Gravity-related height", "H", "up", Unit(system, false));
  return WithId({{"type", "VerticalCRS"},
                 {"name", system.Text()},
                 {"datum", WithId({{"type", "VerticalReferenceFrame"}, {"name", datum.Text()}}, datum)},
                 {"coordinate_system", {{"subtype", "vertical"}, {"axis", Json::array({axis})}}}},
                system);
}

Json System(const Node& system) {
  // An extension overrules the rest.
  Require(system.Find("EXTENSION") == nullptr);
  if (system.keyword == "GEOGCS") return Geographic(system);
  if (system.keyword == "GEOCCS") return Geocentric(system);
  if (system.keyword == "PROJCS") return Projected(system);
  Require(system.keyword == "COMPD_CS" && !system.children.empty());
  return WithId(
      {{"type", "CompoundCRS"},
       {"name", system.Text()},
       {"components", Json::array({System(system.children[0]), Vertical(system.Child("VERT_CS"))})}},
      system);
}

}  // namespace

std::optional<Json> WktToProjJson(std::string_view wkt) {
  try {
    WktTokens tokens(wkt);
    const std::string_view keyword = tokens.Word();
    Require(IsUtf8(wkt) && tokens.Accept('['));
    const Node root = ParseNode(keyword, tokens, 0);
    Require(tokens.AtEnd());
    Json result{{"$schema", "https://proj.org/schemas/v0.7/projjson.schema.json"}};
    result.update(System(root));
    return result;
  } catch (const Unsupported&) {
    return std::nullopt;
  }
}

}  // namespace headrace
