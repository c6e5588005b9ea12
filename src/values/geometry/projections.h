#pragma once

#include <string_view>
#include <vector>

// The map projections of the EPSG register, and the names that GDAL's WKT has for them.
namespace headrace {

struct ProjectionParameter {
  enum class Measure { kAngle, kLength, kScale };

  int code;
  std::string_view name;
  Measure measure;
  std::string_view wkt_name;
};

struct Projection {
  std::string_view wkt_name;
  int code;
  std::string_view name;
  std::vector<ProjectionParameter> parameters;
};

// Finds a projection by its EPSG code, or if that is 0 by its name in WKT. Null if it is not listed.
const Projection* FindProjection(int code, std::string_view wkt_name);

}  // namespace headrace
