#include "values/geometry/projections.h"

#include <algorithm>

#include "base/strings.h"

namespace headrace {
namespace {

using Parameter = ProjectionParameter;
using enum Parameter::Measure;

constexpr Parameter kLatitude{8801, "Latitude of natural origin", kAngle, "latitude_of_origin"};
constexpr Parameter kLongitude{8802, "Longitude of natural origin", kAngle, "central_meridian"};
constexpr Parameter kFactor{8805, "Scale factor at natural origin", kScale, "scale_factor"};
constexpr Parameter kEasting{8806, "False easting", kLength, "false_easting"};
constexpr Parameter kNorthing{8807, "False northing", kLength, "false_northing"};
constexpr Parameter kCentreLatitude{8811, "Latitude of projection centre", kAngle, "latitude_of_center"};
constexpr Parameter kCentreLongitude{8812, "Longitude of projection centre", kAngle, "longitude_of_center"};
constexpr Parameter kAzimuth{8813, "Azimuth at projection centre", kAngle, "azimuth"};
constexpr Parameter kSkew{8814, "Angle from Rectified to Skew Grid", kAngle, "rectified_grid_angle"};
constexpr Parameter kCentreFactor{8815, "Scale factor at projection centre", kScale, "scale_factor"};
constexpr Parameter kCentreEasting{8816, "Easting at projection centre", kLength, "false_easting"};
constexpr Parameter kCentreNorthing{8817, "Northing at projection centre", kLength, "false_northing"};
constexpr Parameter kFalseLatitude{8821, "Latitude of false origin", kAngle, "latitude_of_origin"};
constexpr Parameter kFalseLongitude{8822, "Longitude of false origin", kAngle, "central_meridian"};
constexpr Parameter kParallel1{8823, "Latitude of 1st standard parallel", kAngle, "standard_parallel_1"};
constexpr Parameter kParallel2{8824, "Latitude of 2nd standard parallel", kAngle, "standard_parallel_2"};
constexpr Parameter kFalseEasting{8826, "Easting at false origin", kLength, "false_easting"};
constexpr Parameter kFalseNorthing{8827, "Northing at false origin", kLength, "false_northing"};
constexpr Parameter kParallel{8832, "Latitude of standard parallel", kAngle, "latitude_of_origin"};
constexpr Parameter kOrigin{8833, "Longitude of origin", kAngle, "central_meridian"};
constexpr Parameter kConeAxis{1036, "Co-latitude of cone axis", kAngle, "azimuth"};
constexpr Parameter kPseudoParallel{8818, "Latitude of pseudo standard parallel", kAngle,
                                    "pseudo_standard_parallel_1"};
constexpr Parameter kPseudoFactor{8819, "Scale factor on pseudo standard parallel", kScale, "scale_factor"};

constexpr Parameter AtCentre(Parameter parameter) {
  parameter.wkt_name =
      parameter.wkt_name == kLatitude.wkt_name ? "latitude_of_center" : "longitude_of_center";
  return parameter;
}

std::vector<Projection> ListProjections() {
  const std::vector plain{kLatitude, kLongitude, kEasting, kNorthing};
  const std::vector scaled{kLatitude, kLongitude, kFactor, kEasting, kNorthing};
  const std::vector centred{AtCentre(kLatitude), AtCentre(kLongitude), kEasting, kNorthing};
  const std::vector cylinder{kParallel1, kLongitude, kEasting, kNorthing};
  const std::vector krovak{kCentreLatitude, AtCentre(kOrigin), kConeAxis, kPseudoParallel,
                           kPseudoFactor,   kEasting,          kNorthing};
  return {
      {"Transverse_Mercator", 9807, "Transverse Mercator", scaled},
      {"Transverse_Mercator_South_Orientated", 9808, "Transverse Mercator (South Orientated)", scaled},
      {"Lambert_Conformal_Conic_1SP", 9801, "Lambert Conic Conformal (1SP)", scaled},
      {"Lambert_Conformal_Conic_2SP",
       9802,
       "Lambert Conic Conformal (2SP)",
       {kFalseLatitude, kFalseLongitude, kParallel1, kParallel2, kFalseEasting, kFalseNorthing}},
      {"Albers_Conic_Equal_Area",
       9822,
       "Albers Equal Area",
       {AtCentre(kFalseLatitude), AtCentre(kFalseLongitude), kParallel1, kParallel2, kFalseEasting,
        kFalseNorthing}},
      {"Mercator_1SP", 9804, "Mercator (variant A)", scaled},
      {"Mercator_2SP", 9805, "Mercator (variant B)", cylinder},
      {"Pseudo_Mercator", 1024, "Popular Visualisation Pseudo Mercator", plain},
      {"Oblique_Stereographic", 9809, "Oblique Stereographic", scaled},
      {"Polar_Stereographic",
       9829,
       "Polar Stereographic (variant B)",
       {kParallel, kOrigin, kEasting, kNorthing}},
      {"Polar_Stereographic", 9810, "Polar Stereographic (variant A)", scaled},
      {"Hotine_Oblique_Mercator",
       9812,
       "Hotine Oblique Mercator (variant A)",
       {kCentreLatitude, kCentreLongitude, kAzimuth, kSkew, kCentreFactor, kEasting, kNorthing}},
      {"Hotine_Oblique_Mercator_Azimuth_Center",
       9815,
       "Hotine Oblique Mercator (variant B)",
       {kCentreLatitude, kCentreLongitude, kAzimuth, kSkew, kCentreFactor, kCentreEasting, kCentreNorthing}},
      {"Krovak", 9819, "Krovak", krovak},
      {"Krovak", 1041, "Krovak (North Orientated)", krovak},
      {"Cassini_Soldner", 9806, "Cassini-Soldner", plain},
      {"Polyconic", 9818, "American Polyconic", plain},
      {"New_Zealand_Map_Grid", 9811, "New Zealand Map Grid", plain},
      {"Lambert_Azimuthal_Equal_Area", 9820, "Lambert Azimuthal Equal Area", centred},
      {"Cylindrical_Equal_Area", 9835, "Lambert Cylindrical Equal Area", cylinder},
  };
}

}  // namespace

const Projection* FindProjection(int code, std::string_view wkt_name) {
  static const std::vector<Projection> projections = ListProjections();
  const auto found = std::ranges::find_if(projections, [&](const Projection& projection) {
    return code != 0 ? projection.code == code : EqualIgnoringCase(projection.wkt_name, wkt_name);
  });
  return found == projections.end() ? nullptr : &*found;
}

}  // namespace headrace
